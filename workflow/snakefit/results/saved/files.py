"""Writing and opening a saved model."""

import csv
import hashlib
from pathlib import Path

import msgspec

from snakefit import storage
from snakefit.errors import SnakefitError, suggestion
from snakefit.results.model import Model
from snakefit.results.saved import schema
from snakefit.results.saved.migration import from_format_1, from_format_2
from snakefit.validation.schemas import BASELINE

FORMAT = 3
FILE_NAME = "model.msgpack"
_WHAT_TO_GIVE = f"A model is a study's `results` folder, a folder in results/experiments, or a {FILE_NAME}."


class _Envelope(msgspec.Struct):
    """Every format has the first two fields. `model` is empty when no variant converged."""

    format: int
    variant: str | None = None
    model: bytes = b""
    sha256: bytes = b""


def save_model(model: Model | None, path: Path) -> None:
    body = storage.encode(_to_schema(model)) if model else b""
    envelope = _Envelope(FORMAT, model.variant if model else None, body, hashlib.sha256(body).digest())
    storage.write_bytes(path, storage.encode(envelope))


def load_model(path: Path) -> Model:
    """`path` is a model's file, an experiment's folder, or a results folder, which gives its best model."""
    path = _model_file(path)
    try:
        content = path.read_bytes()
        envelope = storage.decode(content, _Envelope)
        if envelope.format > FORMAT:
            raise SnakefitError(f"{path} has format {envelope.format}, from a newer snakefit. Upgrade to open it.")
        if envelope.variant is None and not envelope.model:
            raise SnakefitError(f"{path} holds no model, because no variant converged. See findings.csv beside it.")
        if envelope.format == 1:
            return _from_schema(from_format_1(content))
        intact = hashlib.sha256(envelope.model).digest() == envelope.sha256
        if intact and envelope.format == 2:
            return _from_schema(from_format_2(envelope.model))
        if intact and envelope.format == FORMAT:
            return _from_schema(storage.decode(envelope.model, schema.Model))
    except SnakefitError:
        raise
    except OSError as error:
        raise SnakefitError(f"{path}: {error.strerror}. {_WHAT_TO_GIVE}") from None
    except (msgspec.DecodeError, ValueError, EOFError, KeyError, TypeError):
        pass
    if path.suffix != Path(FILE_NAME).suffix:
        raise SnakefitError(f"{path} is not a snakefit model. {_WHAT_TO_GIVE}")
    raise SnakefitError(f"{path} is damaged or not a snakefit model. Run its study again.")


def _to_schema(model: Model) -> schema.Model:
    """Where a class comes to differ from the schema, this and `_from_schema` make up the difference."""
    return storage.convert(model, schema.Model)


def _from_schema(saved: schema.Model) -> Model:
    return storage.convert(saved, Model)


def _model_file(path: Path) -> Path:
    if not path.exists() and (others := sorted(file.parent.name for file in path.parent.glob(f"*/{FILE_NAME}"))):
        raise SnakefitError(f"{path} does not exist. {suggestion(path.name, others)}")
    if not (path / "leaderboard.csv").is_file():
        return path / FILE_NAME if path.is_dir() else path
    with (path / "leaderboard.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["experiment"] != BASELINE]
    # The rows of each contest come in their order of rank.
    best: dict[tuple[str | None, ...], str] = {}
    for row in [row for row in rows if row["rank"]] or rows:
        best.setdefault((row["dataset"], row["target"], row.get("quantile")), row["experiment"].removeprefix("'"))
    folders = [path / "experiments" / name for name in best.values()]
    if len(folders) != 1:
        raise SnakefitError(
            f"{path} has a best model for each of several datasets or targets. Give the folder of one: "
            f"{', '.join(map(str, folders))}."
        )
    return folders[0] / FILE_NAME
