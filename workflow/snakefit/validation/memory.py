"""The memory that an experiment's factors will take, known before any is computed."""

from snakefit.validation.grid_search import GridSearch

# Fitted to the peak memory of jobs with 1,000 to 4,000 columns: how many copies of the folds' factors are held while
# they are stored or loaded, and how many matrices as large as the final factor while a fit is solved and checked.
_COPIES_OF_FOLDS = 3
_WORKING_MATRICES = 11
# With fewer cells than this in the folds' factors, it is not worth a pass over the rows to see if they are needed.
_WORTH_ASKING = 1 << 24


def megabytes(experiment: GridSearch) -> int:
    width = max(len(setup.design.names) for setup in experiment.setups().values())
    rows, validation = len(experiment.folds.rows), experiment.folds.validation
    in_folds = validation.repeats * min(rows, validation.folds * width)
    if width * in_folds > _WORTH_ASKING and all(
        variant.problem.sparse_rows is not None for variant in experiment.variants
    ):
        # A design that is mostly dummies is held as its rows, and its folds have no factors.
        in_folds = 0
    in_fits = (_WORKING_MATRICES + len(experiment.plan.variants)) * min(rows, width)
    return round(8 * width * (_COPIES_OF_FOLDS * in_folds + in_fits) / 1e6)
