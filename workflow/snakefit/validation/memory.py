"""The memory that an experiment's matrices will take, known before any is computed."""

from snakefit.validation.grid_search import GridSearch
from snakefit.validation.variant import Variant

# Fitted to the peak memory of jobs with 2,000 to 9,500 columns: how many copies of the folds' factors or of sparse rows
# are held, and how many matrices as large as the final factor while fits are solved and checked.
_COPIES_OF_FOLDS, _COPIES_OF_VALUES = 3, 15
_FOR_PLAIN_LEAST_SQUARES, _FOR_LEAST_SQUARES, _FOR_OTHERS = 6, 12, 24
# As long as the table, for two fits at a time.
_VECTORS_OF_A_LEARNT_BASIS = 60
# With fewer cells than this in the design, it is not worth a pass over the rows to see if they are mostly zeros.
_WORTH_ASKING = 1 << 24


def megabytes(experiment: GridSearch) -> int:
    width = max(len(setup.design.names) for setup in experiment.setups().values())
    rows, validation, variants = len(experiment.folds.rows), experiment.folds.validation, experiment.variants
    in_folds = validation.repeats * min(rows, validation.folds * width)
    values = list(map(_sparse_values, variants)) if width * max(rows, in_folds) > _WORTH_ASKING else [0]
    is_sparse = all(values)
    in_fits = (max(_working_matrices(variant, is_sparse) for variant in variants) + len(variants)) * min(rows, width)
    in_rows = _COPIES_OF_VALUES * max(values) + (0 if is_sparse else _COPIES_OF_FOLDS * in_folds * width)
    in_rows += _VECTORS_OF_A_LEARNT_BASIS * rows * any(variant.estimator.learns_basis for variant in variants)
    return round(8 * (in_rows + in_fits * width) / 1e6)


def _sparse_values(variant: Variant) -> int:
    """A design that is mostly dummies is held as its rows, and its folds have no factors. Any other has 0."""
    rows = None if variant.sets.columns.learner.changes_all_rows else variant.sets.problem.sparse_rows
    return 0 if rows is None else int(rows.nnz)


def _working_matrices(variant: Variant, is_sparse: bool) -> int:
    settings = variant.settings
    if not variant.estimator.least_squares:
        centred = variant.sets.columns.design.intercept and not settings.penalize_intercept
        by_rows = is_sparse and variant.estimator.tuned and centred and not settings.descends
        return _FOR_LEAST_SQUARES if by_rows else _FOR_OTHERS
    plain = settings.errors == "classical" and settings.outlier_rule.rule == "keep" and not settings.imputes
    return _FOR_PLAIN_LEAST_SQUARES if plain else _FOR_LEAST_SQUARES
