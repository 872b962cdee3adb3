"""Which reader opens a file, by its ending."""

from pathlib import Path

from snakefit.config.dataset import Read
from snakefit.errors import SnakefitError, require_file
from snakefit.io.cells import Cells
from snakefit.io.text import open_text

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TYPED = {
    ".parquet": "Parquet", ".pq": "Parquet", ".feather": "Feather", ".arrow": "Feather", ".ipc": "Feather",
    ".jsonl": "JSON Lines", ".ndjson": "JSON Lines", ".json": "JSON", ".dta": "Stata", ".sav": "SPSS", ".zsav": "SPSS",
    ".por": "SPSS portable", ".sas7bdat": "SAS", ".xpt": "SAS transport",
}  # fmt: skip
_NOT_READ = {
    "R's own": (".rds", ".rda", ".rdata", ".fst", ".qs"),
    "pickled": (".pkl", ".pickle", ".joblib"),
    "database": (".db", ".sqlite", ".sqlite3", ".duckdb", ".mdb", ".accdb", ".dbf", ".sql"),
    "array": (".h5", ".hdf5", ".nc", ".mat", ".npy", ".npz"),
    "document": (".pdf", ".doc", ".docx", ".odt", ".rtf", ".htm", ".html", ".xml", ".numbers"),
    "such data": (".orc", ".avro", ".arff", ".yaml", ".yml"),
    "such archive": (".tar", ".tgz", ".7z", ".rar", ".zst"),
}


def open_cells(path: Path, options: Read, code_page: str | None = None) -> Cells:
    """`code_page` is the encoding to expect of text that is not Unicode."""
    require_file(path)
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    for kind, endings in _NOT_READ.items():
        if ending in endings:
            raise SnakefitError(f"{kind} files ({ending}) are not read. Save the table as CSV, Parquet or a workbook.")
    if ending in _TYPED:
        from snakefit.io.typed import open_typed

        return open_typed(path, _TYPED[ending], options)
    if ending in _WORKBOOKS:
        from snakefit.io.workbook import open_workbook

        return open_workbook(path, options)
    return open_text(path, options, code_page)
