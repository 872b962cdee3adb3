"""The memory that an experiment's factors will take, known before any is computed."""

from snakefit.validation.grid_search import GridSearch

# Fitted to the peak memory of jobs with 1,000 to 4,000 columns: how many copies of the folds' factors are held while
# they are stored or loaded, and how many matrices as large as the final factor while a fit is solved and checked.
_COPIES_OF_FOLDS = 3
_WORKING_MATRICES = 11


def megabytes(experiment: GridSearch) -> int:
    width = max(len(setup.design.names) for setup in experiment.setups().values())
    rows, validation = len(experiment.folds.rows), experiment.folds.validation
    in_folds = validation.repeats * min(rows, validation.folds * width)
    in_fits = (_WORKING_MATRICES + len(experiment.plan.variants)) * min(rows, width)
    return round(8 * width * (_COPIES_OF_FOLDS * in_folds + in_fits) / 1e6)
