"""The small result tables of an experiment or a whole study, gathered for presentation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec

from snakefit.checks.schemas import Finding
from snakefit.config.grid import VariantPlan
from snakefit.config.plan import ExperimentPlan, Manifest
from snakefit.data import audit
from snakefit.inference.schemas import Summary
from snakefit.io.output import read_csv
from snakefit.report.labels import Labels
from snakefit.results.tables import TABLES, Labelled
from snakefit.validation.schemas import BASELINE, Standing

CAPTIONS = "captions.json"


class Caption(msgspec.Struct):
    """`shows` describes a figure, and `reading` says what to look for. `check` ties it to an assumption."""

    name: str
    title: str
    shows: str
    reading: str
    check: str | None = None
    wide: bool = False


class Overview:
    """`load` gives a table by its name, and is asked only for those that are used."""

    def __init__(
        self, plan: ExperimentPlan, load: Callable[[str], Labelled], folder: Path = Path(), labels: Labels | None = None
    ) -> None:
        self.plan, self.table, self.folder, self.labels = plan, cache(load), folder, labels or Labels()

    @classmethod
    def read(cls, plan: ExperimentPlan, folder: Path, labels: Labels | None = None) -> "Overview":
        return cls(plan, lambda name: list(read_csv(folder / f"{name}.csv", TABLES[name])), folder, labels)

    @cached_property
    def shown(self) -> VariantPlan:
        """The selected variant or, when none converged, the one that came closest."""
        summaries = [row for _, row in self.table("summary")]
        order = [(not row.selected, row.status == "diverged") for row in summaries]
        return self.plan.variants[order.index(min(order))]

    def rows(self, table: str) -> list[Any]:
        return [row for label, row in self.table(table) if label == self.shown.label]

    @property
    def summary(self) -> Summary:
        return self.rows("summary")[0]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.rows("findings") if finding.severity == "warning"]

    @property
    def left_side(self) -> str:
        return self.shown.settings.formula.partition("~")[0].strip().strip("`")

    @cached_property
    def captions(self) -> list[Caption]:
        return msgspec.json.decode((self.folder / "figures" / CAPTIONS).read_bytes(), type=list[Caption])


@dataclass
class DataOverview:
    columns: list[audit.ColumnAudit]
    flow: list[audit.RowCount]
    reading: list[audit.Fact]

    @classmethod
    def read(cls, folder: Path) -> "DataOverview":
        def rows(name: str, kind: type[msgspec.Struct]) -> list[Any]:
            return [row for _, row in read_csv(folder / f"{name}.csv", kind)]

        return cls(rows("audit", audit.ColumnAudit), rows("flow", audit.RowCount), rows("reading", audit.Fact))


@dataclass
class Contest:
    """The leaderboard of one dataset and target."""

    dataset: str
    target: str
    standings: list[Standing]

    @property
    def ranked(self) -> list[Standing]:
        return [row for row in self.standings if row.rank and row.experiment != BASELINE]

    @property
    def baseline(self) -> Standing:
        return next(row for row in self.standings if row.experiment == BASELINE)


@dataclass
class StudyOverview:
    manifest: Manifest
    contests: list[Contest]
    datasets: dict[str, DataOverview]
    experiments: dict[str, Overview]
    labels: Labels = field(default_factory=Labels)

    def target_of(self, experiment: str) -> str:
        return next(
            row.target for contest in self.contests for row in contest.standings if row.experiment == experiment
        )

    @classmethod
    def read(cls, manifest: Manifest, results: Path) -> "StudyOverview":
        contests: dict[tuple[str, str], Contest] = {}
        for _, row in read_csv(results / "leaderboard.csv", Standing):
            contests.setdefault((row.dataset, row.target), Contest(row.dataset, row.target, [])).standings.append(row)
        ordered = sorted(contests.values(), key=lambda contest: -len(contest.standings))
        names = [row.experiment for contest in ordered for row in contest.standings if row.experiment != BASELINE]
        datasets = {name: DataOverview.read(results / "datasets" / name) for name in manifest.datasets}
        labels = Labels(manifest.report.labels, (row.column for data in datasets.values() for row in data.columns))
        experiments = {
            name: Overview.read(manifest.experiments[name], results / "experiments" / name, labels) for name in names
        }
        return cls(manifest, ordered, datasets, experiments, labels)
