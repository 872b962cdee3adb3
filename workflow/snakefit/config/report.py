"""The keys of the report."""

from typing import Annotated, Literal

from msgspec import Meta, field

from snakefit.config.keys import Keys, Share, about

Statistic = Literal["errors", "clusters", "n", "r2", "adj_r2", "within_r2", "aic", "rmse"]


class Label(Keys, frozen=True, kw_only=True):
    """What readers see in place of a column's or a term's name. Text alone is the `name`."""

    name: Annotated[str | None, about("The readable name.", "the column's")] = None
    unit: Annotated[str | None, about("The unit, as it reads after a number: `kg`, `dollars per case`.")] = None


class PaperTable(Keys, frozen=True, kw_only=True):
    """A regression table for a paper, with one column for each model."""

    title: Annotated[str | None, about("The caption.", "the table's name")] = None
    models: Annotated[
        tuple[str, ...] | dict[str, tuple[str, ...]],
        about(
            "Experiments in order, or a mapping from headings to them. A name with `each` stands for all of its own."
        ),
    ]
    keep: Annotated[tuple[str, ...], about("The terms or columns to show, in order.", "all")] = ()
    drop: Annotated[tuple[str, ...], about("Terms or columns to leave out.")] = ()
    statistics: Annotated[tuple[Statistic, ...], about("The rows below the estimates, in order.")] = (
        "errors",
        "clusters",
        "n",
        "r2",
        "within_r2",
    )
    stars: Annotated[
        bool | tuple[Share, ...],
        about("`true` for stars at 0.05, 0.01 and 0.001, or the levels, as in [0.1, 0.05, 0.01]."),
    ] = False
    decimals: Annotated[
        Annotated[int, Meta(ge=0, le=15)] | None, about("Decimals of estimates and errors.", "two digits of the error")
    ] = None
    note: Annotated[str | None, about("Text to add below the table.")] = None


class Report(Keys, frozen=True, kw_only=True):
    """The report and its figures."""

    title: Annotated[str, about("The report's heading.")] = "Regression study"
    figures: Annotated[
        tuple[Literal["png", "svg", "pdf"], ...], about("Formats of the figure files. PNG is always written.")
    ] = ("png",)
    labels: Annotated[
        dict[str, str | Label], about("Readable names by column or term, each text or see [labels](#labels).", "none")
    ] = field(default_factory=dict)
    tables: Annotated[
        dict[str, PaperTable], about("Regression tables by name. See [tables](#tables).", "every model, by target")
    ] = field(default_factory=dict)
