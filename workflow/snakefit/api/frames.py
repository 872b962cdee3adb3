"""Results as DataFrames."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, TypeAlias

import msgspec
import pandas as pd

from snakefit.io.output import Block, header
from snakefit.results.tables import Labelled

Data: TypeAlias = pd.DataFrame | str | PathLike[str]
Row: TypeAlias = pd.Series | Mapping[str, Any]


def is_row(data: Data | Row) -> bool:
    """A dict of lists is a table."""
    return isinstance(data, pd.Series) or (
        isinstance(data, Mapping) and all(map(pd.api.types.is_scalar, data.values()))
    )


def from_blocks(blocks: Iterable[Block]) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(block, copy=False) for block in blocks], ignore_index=True)


def from_rows(table: Labelled, kind: type[msgspec.Struct]) -> pd.DataFrame:
    rows = [(label, *msgspec.structs.astuple(row)) for label, row in table]
    numbers = [field.encode_name for field in msgspec.structs.fields(kind) if field.type in (float, float | None)]
    return pd.DataFrame(rows, columns=["variant", *header(kind)]).astype(dict.fromkeys(numbers, float))
