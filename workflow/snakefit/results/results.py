"""An experiment's results. The rules and the Python API both read them from here."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from snakefit.checks.residuals import Residuals
from snakefit.fitting.memo import stage
from snakefit.inference import nesting, summary
from snakefit.inference.inference import Inference
from snakefit.inference.schemas import Nested
from snakefit.io.output import Block
from snakefit.io.rules import Rules
from snakefit.io.table import Table
from snakefit.results.export import export
from snakefit.results.model import Model
from snakefit.results.new_rows import rules_of
from snakefit.results.registry import DECLARED
from snakefit.results.tables import Labelled
from snakefit.validation.grid_search import GridSearch
from snakefit.validation.variant import Variant


class Results:
    key = "results"

    def __init__(self, experiment: GridSearch) -> None:
        self.experiment, self.variants, self.memo = experiment, experiment.variants, experiment.memo
        self._inferences = {variant.label: Inference(variant) for variant in self.variants}
        self._residuals: Residuals | None = None
        self._rows: dict[tuple[str, str], list[Any]] = {}

    def table(self, name: str, variants: Iterable[Variant] | None = None) -> Labelled:
        chosen = self.variants if variants is None else variants
        return [(variant.label, row) for variant in chosen for row in self._rows_of(name, variant)]

    def _rows_of(self, name: str, variant: Variant) -> list[Any]:
        if (name, variant.label) not in self._rows:
            declared = DECLARED[name]
            wanted = not declared.selected_only or self.is_selected(variant)
            self._rows[name, variant.label] = list(declared.rows_of(self, variant)) if wanted else []
        return self._rows[name, variant.label]

    def is_selected(self, variant: Variant) -> bool:
        return variant is self.experiment.selected

    def inference(self, variant: Variant) -> Inference:
        return self._inferences[variant.label]

    def residuals(self, variant: Variant) -> Residuals:
        """Only the latest variant's are kept, as they are as long as the table."""
        if self._residuals is None or self._residuals.variant is not variant:
            self._residuals = None
            self._residuals = Residuals(variant, self.experiment.plan.panel)
        return self._residuals

    @cached_property
    def leave_one_out(self) -> dict[str, float]:
        return summary.leave_one_out(self.variants)

    @cached_property
    def nested_tests(self) -> dict[str, Nested]:
        return dict(nesting.nested_tests(self.variants))

    def model(self, variant: Variant | None = None) -> Model | None:
        """By default the selected variant's, which is None if none converged."""
        variant = variant or self.experiment.selected
        return self._model(variant.label) if variant else None

    @stage
    def _model(self, label: str) -> Model:
        return export(self._inferences[label])

    def observations(self, variant: Variant) -> Iterator[Block]:
        return ({"variant": variant.label} | block for block in self.residuals(variant).observations())

    @property
    def rules(self) -> Rules:
        """How to read a table that every variant is to predict for."""
        designs = (setup.design for setup in self.experiment.setups().values())
        return rules_of(designs, (variant.settings.weights for variant in self.variants), self.experiment.table)

    def predictions(self, table: Table) -> Iterator[Block]:
        """The selected variant's come first."""
        for variant in sorted(self.variants, key=lambda variant: not self.is_selected(variant)):
            for block in self._model(variant.label).predict(table):
                reason = block.pop("reason")
                yield {"variant": variant.label, **block, "selected": self.is_selected(variant), "reason": reason}
