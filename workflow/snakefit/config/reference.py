"""The JSON schema and the key reference, from the typed keys: `python -m snakefit.config.reference` rewrites both."""

import json
import re
import typing
from pathlib import Path
from typing import Any

import msgspec

from snakefit.config.convert import accepted, alternatives, fields_of
from snakefit.config.dataset import Dataset, Panel, Read, Validation
from snakefit.config.experiment import Comparison, DependentErrors, Experiment, OutlierRule
from snakefit.config.keys import Keys
from snakefit.config.report import Label, PaperTable, Report
from snakefit.config.study import Config
from snakefit.config.teaching import DescentSetup, Teaching
from snakefit.errors import listing

_SECTIONS = {
    "top level": Config,
    "datasets": Dataset,
    "read": Read,
    "panel": Panel,
    "validation": Validation,
    "experiments": Experiment,
    "outliers": OutlierRule,
    "errors": DependentErrors,
    "compare": Comparison,
    "descent": DescentSetup,
    "teach": Teaching,
    "report": Report,
    "labels": Label,
    "tables": PaperTable,
}
_GENERATED = re.compile(r"(?<=<!-- keys -->\n).*(?=<!-- end of keys -->)", re.DOTALL)


def schema() -> str:
    document = msgspec.json.schema(Config)
    for kind in _SECTIONS.values():
        definition = document["$defs"][kind.__name__]
        for key, field in fields_of(kind).items():
            entry = definition["properties"][key]
            # The loader takes one value for a list of one, and a number where text such as a sheet's name is wanted.
            if (
                any(isinstance(option, msgspec.inspect.VarTupleType) for option in alternatives(field.type))
                or key == "sheet"
            ):
                definition["properties"][key] = _loosened(entry)
    document["$defs"]["Experiment"]["required"] = []
    document["$defs"]["Experiment"]["anyOf"] = [{"required": [key]} for key in ("formula", "grid", "each")]
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _loosened(entry: dict[str, Any]) -> dict[str, Any]:
    notes: dict[str, Any] = {key: entry.pop(key) for key in ("description", "default") if key in entry}
    typed_loosely = json.loads(json.dumps(entry).replace('"items": {"type": "string"}', '"items": {}'))
    single = {"type": ["string", "number"]}
    by_name = [{"type": "object"}] if '"object"' in json.dumps(entry) else []
    return {"anyOf": [typed_loosely, single, *by_name], **notes}


def with_key_tables(readme: str) -> str:
    blocks = []
    for title, kind in _SECTIONS.items():
        lines = [f"### {title}", "", str(kind.__doc__), "", "| Key | Meaning | Takes | Default |", "|---|---|---|---|"]
        for key, field in fields_of(kind).items():
            about = typing.get_args(field.type)[-1]
            default = about.extra["default"] or _default(field)
            lines.append(f"| `{key}` | {about.description} | {accepted(field.type)} | {default} |")
        blocks.append("\n".join(lines) + "\n")
    return _GENERATED.sub(lambda _: "\n".join(blocks), readme)


def description(field: msgspec.structs.FieldInfo) -> str:
    """As plain text, where a link to a section gives way to that section's keys."""
    text = typing.get_args(field.type)[-1].description
    for option in alternatives(field.type):
        if isinstance(option, msgspec.inspect.StructType):
            keys = f"a dict with {listing(fields_of(option.cls), most=20)}. {option.cls.__doc__}"
            text = re.sub(r"[Ss]ee \[.*", keys, text)
    return re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", text)


def _default(field: msgspec.structs.FieldInfo) -> str:
    if field.required:
        return "required"
    if field.default in (None, ()) or isinstance(field.default, Keys):
        return "none"
    return "`" + json.dumps(field.default).replace('"', "") + "`"


if __name__ == "__main__":
    Path("config/schema.json").write_text(schema(), encoding="utf-8")
    readme = Path("config/README.md")
    readme.write_text(with_key_tables(readme.read_text(encoding="utf-8")), encoding="utf-8")
