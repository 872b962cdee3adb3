"""A fitted model that predicts without its training data, and its file format."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

import msgspec
import numpy as np

from snakefit import storage
from snakefit.arrays import Floats, Mask
from snakefit.data.evaluate import Reader
from snakefit.design.design import Design
from snakefit.design.expansion import Expansion
from snakefit.design.target import Smear
from snakefit.errors import SnakefitError
from snakefit.fitting.scaling import Unseen
from snakefit.inference.covariance import Covariance, critical_value, whiten, whiten_all
from snakefit.io.table import Table
from snakefit.linalg.influence import row_squares
from snakefit.parallel import ordered_map
from snakefit.results.new_rows import check_new_rows

FORMAT = 1
FILE_NAME = "model.msgpack"
_BLOCK_CELLS = 1 << 20


class Hull(msgspec.Struct):
    """Where the training rows lie: within a leverage, and on the dependencies that their columns obey."""

    root: Floats
    leverage: float
    dependencies: Floats

    def outside(self, x: Floats) -> Mask:
        broken = np.abs(x @ self.dependencies) > 1e-8 * (1 + np.abs(x) @ np.abs(self.dependencies))
        return (row_squares(whiten(x, self.root)) > self.leverage * (1 + 1e-8)) | broken.any(axis=1)


class Model(msgspec.Struct, dict=True):
    """Changing this type, or one that it holds, changes the file format: see docs/architecture.md."""

    variant: str
    method: str
    design: Design
    estimates: Floats
    theta: Floats
    root: Floats
    unseen: Unseen | None
    covariance: Covariance
    residual_df: float
    level: float
    weights: str | None
    mean_weight: float
    known_levels: dict[int, Mask]
    smear: Smear | None
    hull: Hull
    format: int = FORMAT

    def save(self, path: Path) -> None:
        storage.write_bytes(path, storage.encode(self))

    @cached_property
    def _expansion(self) -> Expansion:
        return Expansion(self.design)

    def whiten(self, x: Floats) -> Floats:
        return whiten_all(x, self.root, self.unseen, self._expansion)

    def bands(self, x: Floats, weights: Floats | None = None) -> dict[str, Floats]:
        """The fit, with its confidence and prediction intervals, in the target's own units."""
        target, covariance = self.design.target, self.covariance
        centre, sd = x @ self.theta + target.shift, covariance.sd(self.whiten(x))
        noise = covariance.sigma**2 / (self.mean_weight if weights is None else weights)
        margin = covariance.critical(self.level) * sd
        spread = critical_value(self.level, self.residual_df) * np.sqrt(sd**2 + noise)
        means = [target.mean(centre + sign * margin, self.smear, monotone=True) for sign in (-1, 1)]
        values = [target.undo(centre + sign * spread) for sign in (-1, 1)]
        return {
            "fit": target.mean(centre, self.smear),
            "ci_low": np.minimum(*means),
            "ci_high": np.maximum(*means),
            "pi_low": np.minimum(*values),
            "pi_high": np.maximum(*values),
        }

    def predict(self, table: Table) -> Iterator[dict[str, np.ndarray]]:
        """Blocks of the predictions table. A row that lacks a needed value has NaN, and is not `extrapolated`."""
        n_rows = table.layout.n_rows
        complete = check_new_rows(self.design, table)
        weighted = self.weights in table.layout.columns and table.layout.columns[self.weights].kind == "number"
        size = max(_BLOCK_CELLS // len(self.theta), 1)

        def predict_block(start: int) -> dict[str, np.ndarray]:
            usable = complete[start : start + size]
            rows = start + np.flatnonzero(usable)
            part = slice(start, start + size) if usable.all() else rows
            read = partial(table.read, rows=part)
            unseen = self._new_levels(read, len(rows))
            x, weights = self.design.matrix(read, len(rows), self.known_levels), None
            if weighted:
                given = np.asarray(table.read(str(self.weights), part))
                weights = np.where(given > 0, given, self.mean_weight)
            found = self.bands(x, weights) | {"extrapolated": self.hull.outside(x) | unseen, "unseen_level": unseen}
            columns = {"row": np.arange(start, start + len(usable)) + 1}
            for name, values in found.items():
                columns[name] = np.full(len(usable), False if values.dtype == bool else np.nan)
                columns[name][usable] = values
            return columns

        return ordered_map(predict_block, range(0, n_rows, size), "blocks of predictions")

    def _new_levels(self, read: Reader, n_rows: int) -> Mask:
        """Which rows have a level that the fit has not seen."""
        unseen = np.zeros(n_rows, bool)
        for index, category in self.design.categories.items():
            known = np.append(self.known_levels.get(index, np.ones(len(category.levels), bool)), False)
            unseen |= ~known[category.codes(read)]
        return unseen


class _Header(msgspec.Struct):
    format: int
    variant: str | None = None


def save_no_model(path: Path) -> None:
    storage.write_bytes(path, storage.encode(_Header(FORMAT)))


def load_model(path: Path) -> Model:
    """`path` is a model's file, or the folder of an experiment's results."""
    path = path / FILE_NAME if path.is_dir() else path
    try:
        content = path.read_bytes()
        header = storage.decode(content, _Header)
        if header.format <= FORMAT and header.variant is not None:
            return storage.decode(content, Model)
    except OSError as error:
        raise SnakefitError(f"{path}: {error.strerror}. Give a folder such as results/experiments/simple.") from None
    except (msgspec.DecodeError, ValueError, EOFError):
        raise SnakefitError(f"{path} is damaged or not a snakefit model. Run its study again.") from None
    if header.format > FORMAT:
        raise SnakefitError(f"{path} has format {header.format}, from a newer snakefit. Upgrade to open it.")
    raise SnakefitError(f"{path} holds no model, because no variant converged. See findings.csv beside it.")
