"""The worked steps that `teach` asks for, as tables."""

from collections.abc import Iterator
from typing import Any

from snakefit.report.figures.common import variant_name
from snakefit.report.grouping import gathered, grouped
from snakefit.report.overview import Overview
from snakefit.report.rounding import datum
from snakefit.report.tables.table import Cells, Table

_MOST_STEPS = 12
_MOST_RUNS = 6
_MATRICES = {
    "X": ("The design matrix X and the target y", "Each row of the data is a row of X."),
    "XtX": ("XᵀX and Xᵀy", "Least squares solves XᵀX θ = Xᵀy. With weights, both sums are weighted."),
    "penalty": ("The penalty's matrix", "It is added to XᵀX before solving."),
    "inverse": ("The inverse, and θ", "θ is the inverse times Xᵀy. With a penalty, it is the inverse of the sum."),
    "pseudo_inverse": ("The pseudo-inverse X⁺, transposed", "X⁺y is the shortest θ among those of least squares."),
}


def worked_tables(overview: Overview) -> list[Table]:
    return [*_matrices(overview), *_steps(overview)]


def _matrices(overview: Overview) -> Iterator[Table]:
    for matrix, cells in grouped(overview.rows("matrices"), lambda cell: cell.matrix).items():
        rows, (title, note) = list(grouped(cells, lambda cell: cell.row).values()), _MATRICES[matrix]
        numbers = _columns([overview.labels.name(cell.column) for cell in rows[0]], "value")
        names = {"Row": lambda row: overview.labels.name(row[0].row)}
        yield Table(title, rows, names, numbers, note=note, file="matrices.csv")


def _columns(headings: list[str], field: str) -> Cells:
    """For rows that are lists with one record for each heading."""

    def cell(place: int) -> Any:
        return lambda row: datum(getattr(row[place], field))

    return {heading: cell(place) for place, heading in enumerate(headings)}


def _steps(overview: Overview) -> Iterator[Table]:
    runs = gathered(overview.table("steps"))
    plans = [plan for plan in overview.plan.variants if plan.label in runs]
    plans = [plan for plan in plans if "steps" in plan.settings.teach.show or not plan.settings.descent.scales]
    for plan in plans[:_MOST_RUNS]:
        rows = list(grouped(runs[plan.label], lambda row: row.step).values())[: _MOST_STEPS + 1]
        terms = [overview.labels.name(row.term) for row in rows[0]]
        numbers = {
            **_columns([f"θ, {term}" for term in terms], "theta"),
            **_columns([f"Gradient, {term}" for term in terms], "gradient"),
            "Loss": lambda row: datum(row[0].loss),
        }
        name = variant_name(overview, plan.label)
        note = (
            "The loss is the mean squared error on all rows, plus any penalty. The gradient is that of the step's rows."
        )
        note += " Columns and target are centred and scaled." if plan.settings.descent.scales else ""
        title = f"The first steps: {name}" if name else "The first steps"
        yield Table(title, rows, {"Step": lambda row: str(row[0].step)}, numbers, note=note, file="steps.csv")
