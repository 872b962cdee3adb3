"""A whole study's results, gathered for presentation: its datasets, rankings and experiments."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from snakefit.config.plan import Manifest
from snakefit.data import audit
from snakefit.report.captions import CAPTIONS, Caption, read_captions
from snakefit.report.grouping import grouped
from snakefit.report.labels import Labels, with_file_labels
from snakefit.report.overview import Overview, centre, records
from snakefit.report.rounding import number
from snakefit.validation.schemas import BASELINE, Standing


@dataclass
class DataOverview:
    columns: list[audit.ColumnAudit]
    flow: list[audit.RowCount]
    reading: list[audit.Fact]
    excluded: list[audit.Cell]

    @classmethod
    def read(cls, folder: Path) -> "DataOverview":
        kinds = {"audit": audit.ColumnAudit, "flow": audit.RowCount, "reading": audit.Fact, "excluded_rows": audit.Cell}
        return cls(*(records(folder / f"{name}.csv", kind) for name, kind in kinds.items()))

    def count(self, kind: str) -> int:
        return sum(step.rows for step in self.flow if step.kind == kind)

    @property
    def left_out(self) -> list[audit.RowCount]:
        return [step for step in self.flow if step.rows and step.kind not in ("file", "kept", "repeats")]


@dataclass
class Contest:
    """The leaderboard of one dataset and target. Models of a `quantile` have their own, by the pinball loss."""

    dataset: str
    target: str
    quantile: float | None
    standings: list[Standing]

    def error(self, row: Standing) -> float:
        return row.rmse if self.quantile is None else row.pinball

    @property
    def measure(self) -> str:
        return "RMSE" if self.quantile is None else "pinball loss"

    @property
    def guess(self) -> str:
        """What the baseline predicts."""
        return centre(self.quantile)

    @property
    def ranked(self) -> list[Standing]:
        return [row for row in self.standings if row.rank and row.experiment != BASELINE]

    @property
    def baseline(self) -> Standing:
        return next(row for row in self.standings if row.experiment == BASELINE)

    @property
    def beats_the_mean(self) -> bool | None:
        """None where there are too few folds to tell."""
        if self.baseline.rank == 1:
            return False
        return None if self.baseline.tied is None else not self.baseline.tied


@dataclass
class StudyOverview:
    """`experiments` are in the order of their ranks, and the manifest's in that of their names."""

    manifest: Manifest
    contests: list[Contest]
    datasets: dict[str, DataOverview]
    experiments: dict[str, Overview]
    labels: Labels = field(default_factory=Labels)
    folder: Path = Path()

    @classmethod
    def read(cls, manifest: Manifest, results: Path) -> "StudyOverview":
        standings = records(results / "leaderboard.csv", Standing)
        by_contest = grouped(standings, lambda row: (row.dataset, row.target, row.quantile))
        contests = [Contest(*key, rows) for key, rows in by_contest.items()]
        contests.sort(key=lambda contest: -len(contest.standings))
        names = [row.experiment for contest in contests for row in contest.standings if row.experiment != BASELINE]
        datasets = {name: DataOverview.read(results / "datasets" / name) for name in manifest.datasets}
        columns = [row for data in datasets.values() for row in data.columns]
        labels = Labels(with_file_labels(manifest.report.labels, columns), (row.column for row in columns))
        experiments = {
            name: Overview.read(manifest.experiments[name], results / "experiments" / name, labels) for name in names
        }
        return cls(manifest, contests, datasets, experiments, labels, results)

    @cached_property
    def has_focus(self) -> bool:
        return any(model.settings.focus for model in self.experiments.values())

    @cached_property
    def captions(self) -> list[Caption]:
        """Of the figures that span experiments."""
        return read_captions(self.folder / "figures") if (self.folder / "figures" / CAPTIONS).exists() else []

    @property
    def in_order(self) -> list[Overview]:
        """The experiments in the manifest's order."""
        return [self.experiments[name] for name in self.manifest.experiments]

    def models_of(self, dataset: str) -> list[Overview]:
        return [model for model in self.in_order if model.plan.dataset == dataset]

    def standing(self, model: Overview) -> tuple[Contest, Standing]:
        entries = ((contest, row) for contest in self.contests for row in contest.standings)
        return next(entry for entry in entries if entry[1].experiment == model.plan.name)

    def error(self, contest: Contest, row: Standing) -> str:
        """The one figure by which a model's error is given, with its unit."""
        return self.labels.amount(number(contest.error(row)), contest.target)

    def within(self, dataset: str) -> str:
        """Names the dataset only where there is more than one."""
        return f" in {dataset}" if len(self.datasets) > 1 else ""

    def predicted(self, contest: Contest) -> str:
        target = self.labels.name(contest.target)
        return target if contest.quantile is None else f"the {contest.guess} of {target}"
