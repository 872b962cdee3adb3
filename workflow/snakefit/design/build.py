"""From a parsed formula and the rows it uses to a design."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence

from snakefit import limits
from snakefit.arrays import Integers
from snakefit.data.evaluate import check_levels, constant
from snakefit.data.expressions import OPERATORS, Expr, call
from snakefit.design.design import Design, Monomial, Term
from snakefit.design.features import Category, Feature, Numeric
from snakefit.design.formula import BASES, CATEGORIES, Formula
from snakefit.design.placing import Placer, arguments, whole_number
from snakefit.design.target import place_target
from snakefit.errors import SnakefitError
from snakefit.io.table import Table

Named = list[tuple[str, Monomial]]
# The factors of a term, and those among them that leave out their reference level.
Scope = tuple[frozenset[Expr], frozenset[Expr]]


def build_design(formula: Formula, table: Table, rows: Integers, centred_powers: bool = False) -> Design:
    return _Builder(Placer(table, rows), centred_powers).build(formula)


class _Builder:
    def __init__(self, placer: Placer, centred_powers: bool) -> None:
        self._placer, self._centred_powers = placer, centred_powers
        self._features: dict[Feature, int] = {}
        self._codings: dict[tuple[Expr, bool], Named] = {}

    def build(self, formula: Formula) -> Design:
        for factor in {formula.target, *itertools.chain(*formula.terms)}:
            check_levels(factor, self._placer.table.whole)
        target = place_target(formula.target, self._placer, formula.intercept)
        columns: Named = [("Intercept", ())] if formula.intercept else []
        spanned: set[Scope] = {(frozenset(), frozenset())} if formula.intercept else set()
        terms = []
        for factors in formula.terms:
            start = len(columns)
            for present, reduced in self._scopes(factors, spanned):
                codings = [self._coding(factor, factor in reduced) for factor in factors if factor in present]
                _check_size(len(columns) + math.prod(map(len, codings)))
                for parts in itertools.product(*reversed(codings)):
                    labels, atoms = zip(*reversed(parts), strict=True)
                    columns.append((":".join(labels), _product(atoms)))
            terms.append(Term(tuple(factor.label for factor in factors), start, len(columns)))
        monomials = [monomial for _, monomial in columns]
        features, names = self._shifted(monomials), [name for name, _ in columns]
        return Design(formula.text, target, features, monomials, names, terms, self._placer.centres)

    def _spans_constant(self, factor: Expr) -> bool:
        return factor.calls(*CATEGORIES, "cr") or self._placer.is_text(factor)

    def _scopes(self, factors: tuple[Expr, ...], spanned: set[Scope]) -> list[Scope]:
        """The pieces that add to `spanned` just what this term adds, so that the columns have full rank."""
        reducible = [factor for factor in factors if self._spans_constant(factor)]
        _check_size(2 ** len(reducible))
        numeric = frozenset(factors) - set(reducible)
        scopes: list[Scope] = []
        for size in range(len(reducible) + 1):
            for chosen in map(frozenset, itertools.combinations(reducible, size)):
                if (scope := (numeric | chosen, chosen)) not in spanned:
                    spanned.add(scope)
                    # A reduced factor and the same piece without it together make that factor whole.
                    while pair := next(_mergeable(scope, scopes), None):
                        scopes.remove(pair[0])
                        scope = (scope[0], scope[1] - {pair[1]})
                    scopes.append(scope)
        return scopes

    def _coding(self, factor: Expr, reduced: bool) -> Named:
        if (factor, reduced) not in self._codings:
            self._codings[factor, reduced] = self._code(factor, reduced)
        return self._codings[factor, reduced]

    def _code(self, factor: Expr, reduced: bool) -> Named:
        label = factor.label
        if factor.calls(*CATEGORIES) or self._placer.is_text(factor):
            return self._indicators(label, self._placer.category(factor), reduced)
        if factor.calls("powers"):
            return self._powers(factor)
        if factor.calls("poly") and constant((given := arguments(factor)).get("raw", Expr("number", 0.0))):
            raw = self._powers(call("powers", given["x"], given.get("degree", 1)))
            return [(f"{label}[{index}]", monomial) for index, (_, monomial) in enumerate(raw)]
        if not factor.calls(*BASES):
            return [(label, self._monomial(factor))]
        basis = self._placer.basis(factor)
        index = self._index(basis)
        parts = [
            f"{('sin', 'cos')[i % 2]}{i // 2 + 1}" if basis.kind == "fourier" else i + 1 for i in range(basis.size)
        ]
        return [(f"{label}[{name}]", ((index, part, 1),)) for part, name in enumerate(parts[: basis.size - reduced])]

    def _indicators(self, label: str, category: Category, reduced: bool) -> Named:
        index = self._index(category)
        # A lone level keeps its column, which is then reported as aliased instead of vanishing.
        reduced = reduced and len(category.levels) > 1
        return [
            (f"{label}[{'T.' * reduced}{level}]", ((index, part, 1),))
            for part, level in enumerate(category.levels)
            if not (reduced and part == category.reference)
        ]

    def _powers(self, factor: Expr) -> Named:
        if len(factor.args) < 2:
            raise SnakefitError(f"{factor} needs columns and then a degree, as in powers(x, 3).")
        *variables, last = factor.args
        degree = whole_number(last.args[0] if last.kind == "option" else last, factor, 1, limits.DEGREE)
        _check_size(math.comb(len(variables) + degree, degree))
        if self._centred_powers:
            variables = [x if x.calls("center", "scale") else call("center", x) for x in variables]
        labels = {x: f"({x})" if x.calls(*OPERATORS) else x.label for x in variables}
        atoms = {x: self._monomial(x) for x in variables}
        return [
            (
                ":".join(labels[x] + (f"^{power}" if power > 1 else "") for x, power in Counter(chosen).items()),
                _product([atoms[x] for x in chosen]),
            )
            for total in range(1, degree + 1)
            for chosen in itertools.combinations_with_replacement(variables, total)
        ]

    def _monomial(self, expr: Expr) -> Monomial:
        """Hand-written products and powers, such as I(x^2), are as accurate as those of `powers`."""
        if expr.calls("I") and len(expr.args) == 1:
            return self._monomial(expr.args[0])
        if expr.calls("*") and all(arg.columns for arg in expr.args):
            return _product([self._monomial(arg) for arg in expr.args])
        if expr.calls("^") and expr.args[1].kind == "number" and expr.args[1].value in range(1, limits.DEGREE + 1):
            return _product([self._monomial(expr.args[0])] * int(expr.args[1].value))
        return ((self._index(Numeric(self._placer.resolved(expr))), 0, 1),)

    def _index(self, feature: Feature) -> int:
        return self._features.setdefault(feature, len(self._features))

    def _shifted(self, monomials: list[Monomial]) -> list[Feature]:
        """A feature may be shifted when each column that has it is also there with one power less."""
        present = set(monomials)
        pinned = set()
        highest = Counter[int]()
        for monomial in monomials:
            for index, _, power in monomial:
                highest[index] = max(highest[index], power)
                lower = tuple((i, part, p - (i == index)) for i, part, p in monomial if p > (i == index))
                if lower not in present:
                    pinned.add(index)
        return [
            self._placer.numeric(feature.expr, highest[index], index not in pinned)
            if isinstance(feature, Numeric)
            else feature
            for feature, index in self._features.items()
        ]


def _mergeable(scope: Scope, earlier: list[Scope]) -> Iterator[tuple[Scope, Expr]]:
    for other in earlier:
        extra = scope[0] - other[0]
        if len(extra) == 1 and extra <= scope[1] and other == (scope[0] - extra, scope[1] - extra):
            yield other, next(iter(extra))


def _product(monomials: Sequence[Monomial]) -> Monomial:
    powers = Counter[tuple[int, int]]()
    for index, part, power in itertools.chain(*monomials):
        powers[index, part] += power
    if max(powers.values()) > limits.DEGREE or math.prod(power + 1 for power in powers.values()) > 10**5:
        raise SnakefitError(f"a term's degree is past the limit of {limits.DEGREE}, or it has too many factors.")
    return tuple((index, part, power) for (index, part), power in sorted(powers.items()))


def _check_size(columns: int) -> None:
    if columns > limits.DESIGN_COLUMNS:
        raise SnakefitError(
            f"the formula needs {columns:,} columns or more, past the limit of {limits.DESIGN_COLUMNS:,}. "
            "Use fewer interactions, levels or powers."
        )
