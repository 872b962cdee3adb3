"""From a parsed formula and the rows it uses to a design."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from snakefit import limits
from snakefit.data.evaluate import constant
from snakefit.data.expressions import OPERATORS, Expr, call
from snakefit.data.functions import BASES, arguments
from snakefit.data.gaps import causes
from snakefit.design.categories import is_category, place_category
from snakefit.design.design import Design, Term
from snakefit.design.features import Category, Feature, Numeric
from snakefit.design.formula import Formula, Product
from snakefit.design.placing import Placer, whole_number
from snakefit.design.products import Monomial
from snakefit.design.target import place_target
from snakefit.errors import SnakefitError

Named = list[tuple[str, Monomial]]
# The variables of a term, and those among them that leave out their reference level.
Scope = tuple[frozenset[Expr], frozenset[Expr]]

# A product expands into this many lower ones at most, when shifted columns are converted to the user's.
_MOST_LOWER_TERMS = 100_000
# A method that builds its own basis needs no dummies, but beyond this a category is an identifier.
_MOST_SHRUNKEN_LEVELS = 30_000


def build_design(formula: Formula, placer: Placer, centred_powers: bool = False) -> Design:
    builder = _Builder(placer, centred_powers, formula.intercept)
    for product in formula.terms:
        builder.add_term(product)
    missing = _missing(builder.features, placer)
    for cause in missing:
        builder.add_term((call("is_missing", cause),))
    if not builder.columns:
        raise SnakefitError("the right side has no columns. Write `~ 1` for a model of the mean alone.")
    names, monomials = (list(side) for side in zip(*builder.columns, strict=True))
    target = place_target(formula.target, placer, formula.intercept)
    features, gaps = builder.shifted_features(), [cause.label for cause in missing]
    return Design(formula.text, target, features, monomials, names, builder.terms, placer.centres, placer.imputes, gaps)


def predictors_only(formula: Formula, placer: Placer) -> Design:
    """For a method that builds its own basis: each number or category once, and no column but the intercept."""
    features: dict[Expr, Feature] = {}
    for variable in formula.variables:
        if is_category(variable, placer):
            category = place_category(variable, placer, _MOST_SHRUNKEN_LEVELS)
            features.setdefault(category.expr, category)
            continue
        inner = [arguments(variable)["x"]] if variable.calls(*BASES) else [variable]
        for expr in map(placer.resolved, variable.args[:-1] if variable.calls("powers") else inner):
            features.setdefault(expr, placer.numeric(expr, 1, shifted=False))
    target, gaps = place_target(formula.target, placer, True), [c.label for c in _missing(features.values(), placer)]
    return Design(formula.text, target, list(features.values()), [()], ["Intercept"], [], placer.centres, True, gaps)


def _missing(features: Iterable[Feature], placer: Placer) -> list[Expr]:
    """The columns whose gaps are filled with a number."""
    numeric = [feature.expr for feature in features if placer.imputes and not isinstance(feature, Category)]
    return list(dict.fromkeys(cause for expr in numeric for cause, _ in causes(expr, placer.read)))


class _Builder:
    def __init__(self, placer: Placer, centred_powers: bool, intercept: bool) -> None:
        self._placer, self._centred_powers = placer, centred_powers
        self.features: dict[Feature, int] = {}
        self.columns: Named = [("Intercept", ())] if intercept else []
        self.terms: list[Term] = []
        self._spanned: set[Scope] = {(frozenset(), frozenset())} if intercept else set()
        self._codings: dict[tuple[Expr, bool], Named] = {}

    def add_term(self, product: Product) -> None:
        start = len(self.columns)
        for present, reduced in self._scopes(product):
            codings = [self._coding(variable, variable in reduced) for variable in product if variable in present]
            _check_size(len(self.columns) + math.prod(map(len, codings)))
            if len(codings) == 1:
                self.columns += codings[0]
                continue
            for parts in itertools.product(*reversed(codings)):
                labels, atoms = zip(*reversed(parts), strict=True)
                self.columns.append((":".join(labels), _product(atoms)))
        if len(self.columns) > start:
            self.terms.append(Term(tuple(variable.label for variable in product), start, len(self.columns)))

    def _spans_constant(self, variable: Expr) -> bool:
        return variable.calls("cr") or (is_category(variable, self._placer) and not variable.calls("event"))

    def _scopes(self, product: Product) -> list[Scope]:
        """The pieces that span just what this term adds, so that the columns have full rank."""
        reducible = [variable for variable in product if self._spans_constant(variable)]
        _check_size(2 ** len(reducible))
        numeric = frozenset(product) - set(reducible)
        scopes: list[Scope] = []
        for size in range(len(reducible) + 1):
            for chosen in map(frozenset, itertools.combinations(reducible, size)):
                if (scope := (numeric | chosen, chosen)) not in self._spanned:
                    self._spanned.add(scope)
                    # A reduced variable and the same piece without it together make that variable whole.
                    while pair := next(_mergeable(scope, scopes), None):
                        scopes.remove(pair[0])
                        scope = (scope[0], scope[1] - {pair[1]})
                    scopes.append(scope)
        return scopes

    def _coding(self, variable: Expr, reduced: bool) -> Named:
        if (variable, reduced) not in self._codings:
            self._codings[variable, reduced] = self._code(variable, reduced)
        return self._codings[variable, reduced]

    def _code(self, variable: Expr, reduced: bool) -> Named:
        label = variable.label
        if is_category(variable, self._placer):
            return self._indicators(variable, reduced)
        if variable.calls("powers"):
            return self._powers(variable, self._centred_powers)
        if variable.calls("poly"):
            given = arguments(variable)
            degree = whole_number(given.get("degree", Expr("number", 1.0)), variable, 0, limits.DEGREE)
            if degree == 0 or ("raw" in given and constant(given["raw"])):
                raw = self._powers(call("powers", given["x"], degree), centred=False)
                return [(f"{label}[{index}]", monomial) for index, (_, monomial) in enumerate(raw)]
        if not variable.calls(*BASES):
            return [(label, self._monomial(variable))]
        basis = self._placer.basis(variable)
        index = self._index(basis)
        parts = [
            f"{('sin', 'cos')[i % 2]}{i // 2 + 1}" if basis.kind == "fourier" else i + 1 for i in range(basis.size)
        ]
        return [(f"{label}[{name}]", ((index, part, 1),)) for part, name in enumerate(parts[:-1] if reduced else parts)]

    def _indicators(self, variable: Expr, reduced: bool) -> Named:
        category = place_category(variable, self._placer, limits.LEVELS)
        # A lone level keeps its column, which is then reported as aliased instead of vanishing.
        reduced = (reduced or variable.calls("event")) and len(category.levels) > 1
        if category.sum_coded and not reduced:
            category = msgspec.structs.replace(category, sum_coded=False)
        index = self._index(category)
        mark = "" if not reduced or variable.calls("event") else "S." if category.sum_coded else "T."
        label = variable.label
        return [
            (f"{label}[{mark}{level}]", ((index, part, 1),))
            for part, level in enumerate(category.levels)
            if not (reduced and part == category.reference)
        ]

    def _powers(self, expr: Expr, centred: bool) -> Named:
        *variables, last = expr.args
        degree = whole_number(last.args[0] if last.kind == "option" else last, expr, 0, limits.DEGREE)
        _check_size(math.comb(len(variables) + degree, degree))
        if centred:
            variables = [x if x.calls("center", "scale") else call("center", x) for x in variables]
        labels = {x: f"({x})" if x.calls(*OPERATORS) else x.label for x in variables}
        atoms = {x: self._monomial(x) for x in variables if degree}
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
        if expr.calls("I"):
            return self._monomial(arguments(expr)["x"])
        if expr.calls("*") and all(arg.columns for arg in expr.args):
            return _product([self._monomial(arg) for arg in expr.args])
        if expr.calls("^") and expr.args[1].kind == "number" and expr.args[1].value in range(1, limits.DEGREE + 1):
            return _product([self._monomial(expr.args[0])] * int(expr.args[1].value))
        return ((self._index(Numeric(self._placer.resolved(expr))), 0, 1),)

    def _index(self, feature: Feature) -> int:
        return self.features.setdefault(feature, len(self.features))

    def shifted_features(self) -> list[Feature]:
        """A feature may be shifted when each column that has it is also there with one power less."""
        present = {monomial for _, monomial in self.columns}
        pinned = set()
        highest = Counter[int]()
        for monomial in present:
            for place, (index, part, power) in enumerate(monomial):
                highest[index] = max(highest[index], power)
                lowered = [(index, part, power - 1)] if power > 1 else []
                if (*monomial[:place], *lowered, *monomial[place + 1 :]) not in present:
                    pinned.add(index)
        return [
            self._placer.numeric(feature.expr, highest[index], index not in pinned)
            if isinstance(feature, Numeric)
            else feature
            for feature, index in self.features.items()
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
    if max(powers.values()) > limits.DEGREE or math.prod(power + 1 for power in powers.values()) > _MOST_LOWER_TERMS:
        raise SnakefitError(f"a term's degree is past the limit of {limits.DEGREE}, or it has too many factors.")
    return tuple((index, part, power) for (index, part), power in sorted(powers.items()))


def _check_size(columns: int) -> None:
    if columns > limits.DESIGN_COLUMNS:
        raise SnakefitError(
            f"the formula needs {columns:,} columns or more, past the limit of {limits.DESIGN_COLUMNS:,}. "
            "Use fewer interactions, levels or powers."
        )
