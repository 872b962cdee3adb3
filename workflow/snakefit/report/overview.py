"""The small result tables of an experiment, gathered for presentation."""

import itertools
import math
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec

from snakefit.config.experiment import Experiment
from snakefit.config.grid import VariantPlan
from snakefit.config.plan import ExperimentPlan
from snakefit.data import audit
from snakefit.estimators import estimator_of
from snakefit.estimators.base import Estimator
from snakefit.inference.schemas import Facts, Importance, Sensitivity, Summary
from snakefit.io.output import read_csv
from snakefit.report.captions import Caption, Section, read_captions
from snakefit.report.findings import WORDED
from snakefit.report.findings.schemas import Advice
from snakefit.report.labels import Labels, names_in
from snakefit.report.rounding import number
from snakefit.results.tables import TABLES, Labelled
from snakefit.results.tables.shapes import TermRow
from snakefit.validation.schemas import Lost

PREDICTIONS_SHOWN = 200


class Prediction(msgspec.Struct):
    row: int
    fit: float
    ci_low: float
    ci_high: float
    pi_low: float
    pi_high: float
    extrapolated: bool | None
    unseen_level: bool | None
    reason: str


def centre(quantile: float | None) -> str:
    return {None: "mean", 0.5: "median"}.get(quantile) or f"{quantile:g} quantile"


def records(path: Path, kind: Any) -> list[Any]:
    return [row for _, row in read_csv(path, kind)]


class Overview:
    """`load` gives a table by its name, and is asked only for those that are used."""

    def __init__(
        self, plan: ExperimentPlan, load: Callable[[str], Labelled], folder: Path = Path(), labels: Labels | None = None
    ) -> None:
        self.plan, self.table, self.folder, self.labels = plan, cache(load), folder, labels or Labels()
        self.rows = cache(self._rows)

    @classmethod
    def read(cls, plan: ExperimentPlan, folder: Path, labels: Labels | None = None) -> "Overview":
        kinds = TABLES | WORDED
        return cls(plan, lambda name: list(read_csv(folder / f"{name}.csv", kinds[name])), folder, labels)

    def _rows(self, table: str) -> list[Any]:
        shown = self.shown.label
        return [row for label, row in self.table(table) if label == shown]

    @cached_property
    def shown(self) -> VariantPlan:
        """The selected variant or, when none converged, the one that came closest."""
        summaries = [row for _, row in self.table("summary")]
        order = [(not row.selected, row.status == "diverged") for row in summaries]
        return self.plan.variants[order.index(min(order))]

    @property
    def settings(self) -> Experiment:
        return self.shown.settings

    @cached_property
    def estimator(self) -> Estimator:
        return estimator_of(self.settings)

    @property
    def summary(self) -> Summary:
        return self.rows("summary")[0]

    @property
    def facts(self) -> Facts:
        return self.rows("facts")[0]

    @property
    def target(self) -> str:
        return self.facts.target

    @property
    def left_side(self) -> str:
        return self.facts.left_side

    def amount(self, value: float | None) -> str:
        """So much of the target, with its unit."""
        return self.labels.amount(number(value), self.target)

    @property
    def warnings(self) -> list[Advice]:
        return [finding for finding in self.rows("findings") if finding.severity == "warning"]

    @property
    def has_equation(self) -> bool:
        return not self.estimator.learns_basis

    @cached_property
    def has_errors(self) -> bool:
        return any(math.isfinite(row.std_error) for row in self.rows("coefficients"))

    @property
    def calibrated(self) -> bool:
        return self.facts.intervals == "calibrated"

    @property
    def absorbed(self) -> dict[str, int]:
        """The number of levels of each absorbed effect."""
        return {row.effect: row.levels for row in self.rows("absorbed")}

    @property
    def clusters(self) -> list[int]:
        return [count for count in (self.facts.clusters, self.facts.clusters_2) if count]

    @cached_property
    def costly_columns(self) -> list[Lost]:
        """Those whose gaps lose rows, the costliest first."""
        return [row for row in self.rows("lost") if row.cause in ("missing", "lag")]

    @cached_property
    def refits(self) -> list[Sensitivity]:
        """Without those that only repeat the fit itself, which show nothing."""
        own = {
            row.term: (row.n, row.estimate, row.ci_low) for row in self.rows("sensitivity") if row.fit == "as_fitted"
        }
        rows = [row for row in self.rows("sensitivity") if math.isfinite(row.estimate + row.ci_low)]
        distinct = {row.fit for row in rows if (row.n, row.estimate, row.ci_low) != own[row.term]}
        return [row for row in rows if row.fit in distinct]

    @cached_property
    def fragile(self) -> set[str]:
        """The terms whose sign or significance changes in some refit."""
        return {row.term for row in self.refits if row.sign_changed or row.significance_changed}

    @cached_property
    def ranked_predictors(self) -> list[Importance]:
        rows = [row for row in self.rows("importance") if math.isfinite(row.share)]
        return sorted(rows, key=lambda row: -row.share)

    def predictor_of(self, term: str) -> str:
        """The column behind an additive model's term, such as `sold` for `month(sold)`. Of several, the strongest."""
        names = [term] if term in {row.predictor for row in self.ranked_predictors} else names_in(term)
        return next((row.predictor for row in self.ranked_predictors if row.predictor in names), term)

    @property
    def clear_pairs(self) -> list[TermRow]:
        return [row for row in self.rows("terms") if row.kind == "pair" and row.shape != "flat"]

    @cached_property
    def predictions(self) -> list[Prediction]:
        """The first ones, and one more if the file goes on."""
        if not self.plan.predict or not self.summary.selected:
            return []
        rows = itertools.islice(read_csv(self.folder / "predictions.csv", Prediction), PREDICTIONS_SHOWN + 1)
        return [row for label, row in rows if label == self.shown.label]

    @property
    def predicted_rows(self) -> list[audit.Cell]:
        return records(self.folder / "predicted_rows.csv", audit.Cell)

    @cached_property
    def captions(self) -> list[Caption]:
        return read_captions(self.folder / "figures")

    def figure(self, section: Section) -> Caption | None:
        return next((caption for caption in self.captions if caption.section == section), None)


def share_rows(variants: Iterable[tuple[Overview, str]]) -> bool:
    """Whether these variants of one dataset, each given by its label, are sure to fit the very same rows."""

    def fingerprint(model: Overview, label: str) -> tuple[int, frozenset[str | None], frozenset[int]]:
        (summary,), lost, removed = (
            [row for variant, row in model.table(name) if variant == label] for name in ("summary", "lost", "outliers")
        )
        return summary.n, frozenset(row.column for row in lost), frozenset(row.row for row in removed)

    return len({fingerprint(*variant) for variant in variants}) <= 1
