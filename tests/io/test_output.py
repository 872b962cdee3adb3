import numpy as np
import pandas as pd
import pytest

from snakefit.io.output import read_csv, write_blocks, write_csv
from snakefit.validation.schemas import Selection

RISKY = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1", "'=1"]


def test_text_cannot_become_a_formula_and_reads_back_as_it_was(tmp_path):
    write_csv(path := tmp_path / "t.csv", ["variant", "term", "share"], [["v", text, -0.1] for text in RISKY])
    written = pd.read_csv(path)
    assert written["term"].str.startswith("'").all()
    assert list(written["share"]) == [-0.1] * len(RISKY)
    assert [row.term for _, row in read_csv(path, Selection)] == RISKY


def test_long_tables_have_one_header_empty_cells_and_safe_text(tmp_path):
    block = {"variant": "=x", "fit": np.array([0.1 + 0.2, np.nan]), "flag": np.array([True, False])}
    write_blocks(path := tmp_path / "t.csv", [block, block])
    assert path.read_text().splitlines() == ["variant,fit,flag", *["'=x,0.30000000000000004,true", "'=x,,false"] * 2]


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    def rows():
        yield [2]
        raise OSError("disk full")

    write_csv(path := tmp_path / "t.csv", ["a"], [[1]])
    with pytest.raises(OSError, match="disk full"):
        write_csv(path, ["a"], rows())
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("t.csv", "a\n1\n")]
