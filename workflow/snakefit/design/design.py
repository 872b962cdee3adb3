"""A design: named columns, each a product of powers of features, and their values on a block of rows.

The user's columns (`weight^3`) are never formed. Fits use the working basis, the same products of shifted features,
which spans the same space and is far better conditioned. `expansion` converts between the two.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

import msgspec
import numpy as np

from snakefit.arrays import Floats, Integers, Mask
from snakefit.data import gaps as missing
from snakefit.data.evaluate import Reader
from snakefit.data.lags import Lags
from snakefit.design.events import Event
from snakefit.design.features import Category, Feature, Numeric
from snakefit.design.names import matching
from snakefit.design.placing import median
from snakefit.design.products import Monomial, Products
from snakefit.design.target import Target
from snakefit.io.table import Table


class Term(msgspec.Struct, frozen=True):
    factors: tuple[str, ...]
    start: int
    stop: int

    @property
    def name(self) -> str:
        return ":".join(self.factors)


class Design(msgspec.Struct, dict=True):
    formula: str
    target: Target
    features: list[Feature]
    monomials: list[Monomial]
    names: list[str]
    terms: list[Term]
    centres: dict[str, tuple[float, float]]
    imputes: bool = False
    # What has gaps that are filled with a number. Each has the term is_missing(...).
    gaps: list[str] = []
    absorbed: list[Category] = []
    lags: Lags | None = None

    @property
    def intercept(self) -> bool:
        return not self.monomials[0]

    @cached_property
    def variables(self) -> list[str]:
        """The columns that the terms use. A lag counts as a column of its own."""
        return list(dict.fromkeys(name for feature in self.features for name in feature.expr.columns))

    @cached_property
    def inputs(self) -> list[str]:
        """The columns that a table to predict for must have."""
        names = [*self.variables, *(name for effect in self.absorbed for name in effect.expr.columns)]
        return self.lags.sources_of(names) if self.lags else list(dict.fromkeys(names))

    @cached_property
    def categories(self) -> dict[int, Category]:
        return {index: feature for index, feature in enumerate(self.features) if isinstance(feature, Category)}

    @cached_property
    def offsets(self) -> Floats:
        """How far each column was shifted. Rounding in the data grows with it."""
        offsets = np.zeros(len(self.monomials))
        for column, monomial in enumerate(self.monomials):
            match monomial:
                case [(index, _, 1)] if isinstance(feature := self.features[index], Numeric):
                    offsets[column] = abs(feature.shift) / feature.scale
        return offsets

    def matrix(self, read: Reader, n_rows: int, known: dict[int, np.ndarray] | None = None) -> Floats:
        """The working columns. A level that is new, or false in `known[feature]`, counts as the reference."""
        out = np.empty((n_rows, len(self.monomials)), order="F")
        Products(self.features, read, known).fill(self.monomials, out)
        return out

    def with_lags(self, table: Table, rows: Integers) -> Table:
        """The table that the features read. `rows` are all of the dataset's, also those that only supply a lag."""
        return self.lags.added_to(table, rows) if self.lags else table

    def lacking(self, table: Table, rows: Integers) -> Iterator[tuple[str, Mask]]:
        """Each column whose gaps leave some of the rows without a prediction, and which rows."""
        table.require(self.inputs)
        needed = self.absorbed if self.imputes else [*self.features, *self.absorbed]
        found: dict[str, Mask] = {}
        for name, mask in missing.lacking([feature.expr for feature in needed], table, rows):
            found[name] = found[name] | mask if name in found else mask
        return iter(found.items())

    @cached_property
    def fills(self) -> dict[str, float]:
        numeric = [feature for feature in self.features if not isinstance(feature, Category)]
        return {name: value for feature in numeric for name, value in feature.fills or ()}

    def medians(self, read: Reader) -> dict[str, float]:
        """The fills that these rows give, for the columns with gaps. A column without any value is constant anyway."""
        return {name: median(np.asarray(read(name))) or 0.0 for name in self.gaps if name in self.fills}

    def with_fills(self, fills: Mapping[str, float]) -> "Design":
        """The same columns in the same working basis, with other values in the gaps."""

        def refilled(feature: Feature) -> Feature:
            if isinstance(feature, Category) or not feature.fills:
                return feature
            return msgspec.structs.replace(feature, fills=tuple((n, fills.get(n, old)) for n, old in feature.fills))

        return msgspec.structs.replace(self, features=list(map(refilled, self.features)))

    def predictors_of(self, term: Term) -> list[str]:
        indices = dict.fromkeys(atom[0] for monomial in self.monomials[term.start : term.stop] for atom in monomial)
        return list(dict.fromkeys(name for index in indices for name in self.features[index].expr.columns))

    def columns_of(self, focus: str) -> list[int]:
        """The columns of a term or a coefficient, or else those of the terms that a predictor enters. May be none."""
        terms = [self.terms[place] for place in matching(focus, [term.name for term in self.terms])]
        if not terms and (columns := matching(focus, self.names)):
            return columns
        terms = terms or self._terms_using(focus)
        return [column for term in terms for column in range(term.start, term.stop)]

    def _terms_using(self, focus: str) -> list[Term]:
        """Those that have the predictor alone, if there are any. Indicators of its gaps are not its effect."""
        name, using = focus.strip("`"), []
        for term in self.terms:
            predictors = self.predictors_of(term)
            sources = self.lags.columns_behind(predictors) if self.lags else predictors
            if (name in sources or matching(focus, predictors)) and not term.name.startswith("is_missing("):
                using.append(term)
        return [term for term in using if len(term.factors) == 1] or using

    @cached_property
    def events(self) -> list[Event]:
        """The event studies that are terms by themselves."""
        found = []
        for term in self.terms:
            (index, _, _), *others = self.monomials[term.start]
            if not others and index in self.categories and self.features[index].expr.calls("periods"):
                found.append(Event.of(term.name, self.categories[index], term.start))
        return found
