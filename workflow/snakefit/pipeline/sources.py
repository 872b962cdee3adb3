"""What the Snakefile learns from snakefit's source, which it has no time to import."""

import platform
import re
import tomllib
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the workflow inside the package; in a checkout it lies around it.
PROJECT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]

_IMPORT = re.compile(r"^\s*from (snakefit[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_TABLE = re.compile(r'^@table\(\s*"(\w+)",[^"]*\brule="(\w+)"', re.MULTILINE)
_ASSETS = (".py", ".html", ".css", ".js")


@cache
def project() -> dict[str, Any]:
    return tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@cache
def versions() -> dict[str, str]:
    """Of Python and the libraries that results can depend on."""
    found = {"python": platform.python_version()}
    for library in (re.split(r"[^\w-]", requirement)[0] for requirement in project()["dependencies"]):
        if library != "snakemake":
            with suppress(metadata.PackageNotFoundError):
                found[library] = metadata.version(library)
    return found


def tables_of(rule: str) -> list[str]:
    """The tables that results/tables declares for a rule."""
    return [name for name, writer in _TABLE.findall(_source(PACKAGE / "results/tables").decode()) if writer == rule]


def code_of(module: str) -> bytes:
    """The source of a module of jobs, and of all that it imports."""
    units = [PACKAGE / f"pipeline/{module}.py"]
    for unit in units:
        units += sorted(_imports(unit) - set(units))
    return b"".join(map(_source, sorted(units)))


@cache
def _source(unit: Path) -> bytes:
    """A unit is a file, or a folder with its templates but without its subpackages."""
    folders = [unit, *(inner for inner in unit.glob("*/") if not (inner / "__init__.py").exists())]
    files = [unit] if unit.is_file() else [file for folder in folders for file in folder.glob("*.*")]
    # By suffix, to pass over bytecode and what editors leave behind.
    return b"".join(file.read_bytes() for file in sorted(files) if file.suffix in _ASSETS and file.is_file())


@cache
def _imports(unit: Path) -> set[Path]:
    found: set[Path | None] = set()
    for module, names in set(_IMPORT.findall(_source(unit).decode())):
        found.update(_unit_of(name) for name in (module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))))
    return {unit for unit in found if unit} - {PACKAGE / "__init__.py"}


@cache
def _unit_of(module: str) -> Path | None:
    """A layer counts whole, as it may find its modules by name. This package and the top level count by file."""
    file = _modules().get(module)
    return file if not file or file.parent in (PACKAGE, PACKAGE / "pipeline") else file.parent


@cache
def _modules() -> dict[str, Path]:
    files = {".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts): file for file in PACKAGE.rglob("*.py")}
    return {name.removesuffix(".__init__"): file for name, file in files.items()}
