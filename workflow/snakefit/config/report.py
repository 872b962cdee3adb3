"""The keys of the report."""

from typing import Annotated, Literal

from snakefit.config.keys import Keys, about


class Report(Keys, frozen=True, kw_only=True):
    """The report and its figures."""

    title: Annotated[str, about("The report's heading.")] = "Regression study"
    figures: Annotated[
        tuple[Literal["png", "svg", "pdf"], ...], about("Formats of the figure files. PNG is always written.")
    ] = ("png",)
