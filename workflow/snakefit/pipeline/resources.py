"""The threads and the memory that a job asks for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakefit.config.plan import Plan


@dataclass
class Demands:
    plan: Plan

    def threads(self, wildcards: Any) -> int:
        size = self._megabytes(wildcards)
        return 1 if size < 20 else 2 if size < 500 else 4

    def half_threads(self, wildcards: Any) -> int:
        """For the two jobs of an experiment that run side by side."""
        return max(self.threads(wildcards) // 2, 1)

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return attempt * round(1000 + 1.5 * self._megabytes(wildcards))

    def _megabytes(self, wildcards: Any) -> float:
        """About the size as text of the data behind a job."""
        names = dict(wildcards)
        name = self.plan.experiments[names["experiment"]].dataset if "experiment" in names else names.get("dataset")
        datasets = [self.plan.datasets[name]] if name else self.plan.datasets.values()
        return max(_megabytes(Path(dataset.path)) for dataset in datasets)


def _megabytes(path: Path) -> float:
    packing = 1 if path.suffix.lower() in (".csv", ".tsv", ".txt") else 4
    return path.stat().st_size * packing / 1e6 if path.exists() else 0
