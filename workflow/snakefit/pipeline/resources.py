"""The threads and the memory that a job asks for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakefit.config.methods import OWN_BASIS, takes
from snakefit.pipeline.pipeline import Pipeline

MOST_THREADS = 4
# A design that takes this much memory has enough work for two threads, however small its file.
_WIDE_MEGABYTES = 100


@dataclass
class Demands:
    pipeline: Pipeline

    def threads(self, wildcards: Any) -> int:
        size = self._of_data(wildcards)
        if size >= 500:
            return MOST_THREADS
        return 2 if size >= 20 or self._of_job(wildcards) >= _WIDE_MEGABYTES else 1

    def threads_for_folds(self, wildcards: Any) -> int:
        """A method that learns its own basis searches anew in each fold, which takes long however small the file."""
        variants = self.pipeline.plan.experiments[wildcards.get("experiment")].variants
        searches = any(takes(variant.settings.method, OWN_BASIS) for variant in variants)
        return MOST_THREADS if searches else self.threads(wildcards)

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return attempt * round(1000 + 1.5 * self._of_data(wildcards) + self._of_job(wildcards))

    def of_design(self, experiment: str) -> int:
        """In megabytes, as the preflight found or, in a module, the `design` job once it has run."""
        folders = (self.pipeline.design_ahead(experiment), self.pipeline.results.root / "work/experiments" / experiment)
        return next((int(path.read_text()) for folder in folders if (path := folder / "megabytes").exists()), 0)

    def _of_job(self, wildcards: Any) -> int:
        return self.of_design(experiment) if (experiment := wildcards.get("experiment")) else 0

    def _of_data(self, wildcards: Any) -> float:
        """About the size as text of the data behind a job."""
        experiment, datasets = wildcards.get("experiment"), self.pipeline.plan.datasets
        name = self.pipeline.dataset_of(experiment) if experiment else wildcards.get("dataset")
        return max(_megabytes(Path(datasets[each].path)) for each in ([name] if name else datasets))


def _megabytes(path: Path) -> float:
    packing = 1 if path.suffix.lower() in (".csv", ".tsv", ".txt") else 4
    return path.stat().st_size * packing / 1e6 if path.exists() else 0
