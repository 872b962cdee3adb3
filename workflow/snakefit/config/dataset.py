"""The keys of a dataset."""

from typing import Annotated, Literal

from msgspec import Meta

from snakefit.config.keys import Count, Keys, Share, about


class Read(Keys, frozen=True, kw_only=True):
    """How to read a file that is ambiguous without help."""

    separator: Annotated[str | None, about("The character between cells, or `tab` or `space`.", "detected")] = None
    decimal: Annotated[Literal[".", ","] | None, about("The decimal mark.", "detected")] = None
    encoding: Annotated[str | None, about("Text encoding, such as `utf-8` or `cp1252`.", "detected")] = None
    skip_rows: Annotated[Annotated[int, Meta(ge=0, le=10_000)] | None, about("Lines above the header.", "detected")] = (
        None
    )
    sheet: Annotated[str | None, about("Name or number (from 1) of a workbook's sheet.", "the only one")] = None
    names: Annotated[tuple[str, ...], about("A name for every column, in order.", "the header's")] = ()
    totals: Annotated[bool, about("Refuse a row that looks like totals. `false` takes it as data.")] = True
    dates: Annotated[
        Annotated[str, Meta(pattern="^((day|month|year)_first|.*%[yYF].*)$")] | None,
        about(
            "How to read `03/04/24`: `day_first`, `month_first`, `year_first`, or a format such as `'%y/%m/%d'`.",
            "detected",
        ),
    ] = None
    century: Annotated[Literal[1900, 2000] | None, about("Of two-digit years from 40 to 69.", "refused")] = None
    labels: Annotated[bool, about("Read labelled codes of Stata and SPSS as categories. `false` keeps the codes.")] = (
        True
    )


class Validation(Keys, frozen=True, kw_only=True):
    """How a dataset's rows are split. All of its experiments share the folds."""

    folds: Annotated[int, Meta(ge=2, le=1000), about("Number of folds.")] = 10
    repeats: Annotated[int, Meta(ge=1, le=100), about("Times the rows are shuffled and split.")] = 1
    shuffle: Annotated[bool, about("Shuffle the rows before splitting.")] = True
    seed: Annotated[int, Meta(ge=0, le=2**32 - 101), about("Seed of the folds, the sample and the descent.")] = 0
    holdout: Annotated[Share | None, about("Share of the rows for one further split.")] = None
    group: Annotated[str | None, about("Column whose groups are kept whole.")] = None
    time: Annotated[str | None, about("Column of numbers or dates; folds train on earlier rows only.")] = None


class Panel(Keys, frozen=True, kw_only=True):
    """The order of rows for `lag`, `lead` and `diff`. It does not change the folds."""

    unit: Annotated[str | None, about("Column that tells the units apart.", "one series")] = None
    time: Annotated[str, about("Column of numbers or dates that orders each unit's rows.")]


class Dataset(Keys, frozen=True, kw_only=True):
    """A table and the rows to use."""

    path: Annotated[str, about("The table, from the working directory, in [any format](../docs/data.md).")]
    filter: Annotated[str | None, about("Condition that a row must meet.", "all rows")] = None
    exclude: Annotated[tuple[Count, ...], about("Numbers of rows known to be wrong: not fitted, not scored.")] = ()
    sample: Annotated[Count | None, about("Keep this many rows, drawn with the validation seed.", "all rows")] = None
    categorical: Annotated[tuple[str, ...], about("Columns that are categories although they hold numbers.")] = ()
    missing: Annotated[
        tuple[str, ...] | dict[str, tuple[str, ...]] | None,
        about(
            "Spellings of a missing value, for all columns or as a mapping per column; replaces the default. "
            "An empty cell is always missing.",
            "`NA`, `N/A`, `#N/A`, `NaN`, `null`, in any case",
        ),
    ] = None
    drop_duplicates: Annotated[bool, about("Drop exact repeats of a row. The audit counts them either way.")] = False
    same_rows: Annotated[bool, about("Fit all of the dataset's experiments on the rows that are complete for all.")] = (
        False
    )
    panel: Annotated[Panel | None, about("See [panel](#panel).", "none")] = None
    read: Annotated[Read, about("See [read](#read).", "detected")] = Read()
    validation: Annotated[Validation, about("See [validation](#validation).", "10 shuffled folds")] = Validation()
