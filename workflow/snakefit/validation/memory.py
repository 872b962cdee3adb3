"""The memory that an experiment's matrices will take, known before any is computed."""

from snakefit.validation.grid_search import GridSearch
from snakefit.validation.variant import Variant

# Fitted to the peak memory of jobs with 2,000 to 9,500 columns: how many copies of the folds' factors are held, and how
# many matrices as large as the final factor while fits are solved and checked.
_COPIES_OF_FOLDS = 3
_FOR_PLAIN_LEAST_SQUARES, _FOR_LEAST_SQUARES, _FOR_OTHERS = 6, 12, 24
# With fewer cells than this in the folds' factors, it is not worth a pass over the rows to see if they are needed.
_WORTH_ASKING = 1 << 24


def megabytes(experiment: GridSearch) -> int:
    width = max(len(setup.design.names) for setup in experiment.setups().values())
    rows, validation, variants = len(experiment.folds.rows), experiment.folds.validation, experiment.variants
    in_folds = validation.repeats * min(rows, validation.folds * width)
    is_sparse = width * in_folds > _WORTH_ASKING and all(map(_stays_sparse, variants))
    in_fits = (max(_working_matrices(variant, is_sparse) for variant in variants) + len(variants)) * min(rows, width)
    return round(8 * width * ((0 if is_sparse else _COPIES_OF_FOLDS * in_folds) + in_fits) / 1e6)


def _stays_sparse(variant: Variant) -> bool:
    """A design that is mostly dummies is held as its rows, and its folds have no factors."""
    return not variant.sets.columns.learner.changes_all_rows and variant.sets.problem.sparse_rows is not None


def _working_matrices(variant: Variant, is_sparse: bool) -> int:
    settings = variant.settings
    if not variant.estimator.least_squares:
        centred = variant.sets.columns.design.intercept and not settings.penalize_intercept
        by_rows = is_sparse and variant.estimator.tuned and centred and not settings.descends
        return _FOR_LEAST_SQUARES if by_rows else _FOR_OTHERS
    plain = settings.errors == "classical" and settings.outlier_rule.rule == "keep" and not settings.imputes
    return _FOR_PLAIN_LEAST_SQUARES if plain else _FOR_LEAST_SQUARES
