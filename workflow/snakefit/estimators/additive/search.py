"""The search for the scale, the pairs, the columns and their variances, on a bounded number of rows."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from snakefit.arrays import Floats
from snakefit.estimators.additive.levels import Levels, backfit, large_categories
from snakefit.estimators.additive.matrix import Matrix
from snakefit.estimators.additive.pairs import faint_pairs, promising_pairs
from snakefit.estimators.additive.priors import Term, choose_columns, margin_of, pieces, prior_of
from snakefit.estimators.additive.rows import Rows, by_term
from snakefit.estimators.additive.scales import Scale, best_scale
from snakefit.linalg.evidence import Posterior, maximise_evidence, posterior_of
from snakefit.linalg.spread import scale_curve

# The later pairs are found in the residuals of the earlier ones.
_PAIR_ROUNDS, _MOST_TESTED_PAIRS = 2, 20
# Updates of the variances between two choices of columns. More do not predict better.
_STEPS = 4
# Where the search starts, as a share of the target's variance.
_FIRST_NOISE = 0.3
# In sds of the noise, so that normal noise is all but untouched.
_HUBER = 4.0
# A pair stays if it explains this many times what noise would with its degrees of freedom.
_WORTHWHILE = 3.0
# Faint pairs stay if they raise the log evidence by this much, each if its sum of squares is this share of the noise.
_FAINT_EVIDENCE, _LEAST_FAINT = 1.0, 0.3
# No row's noise counts as more than this many times the mean variance. That holds once some has twice as much again,
# and only if the curves leave this share of the target's variance: with less, large errors are mostly missing pairs.
_UNEVEN, _NOISY = 2, 0.15
# A leverage is held this far below 1, where a left-out error would be rounding over rounding.
_LEAST_SPARE = 0.01
# Below this mean leverage, the mean stands for each row's own.
_SMALL_LEVERAGE = 0.02


def limited(residuals: Floats, weights: Floats, noise: float) -> Floats:
    """Huber's limit on each residual. It widens with the rows, so that skewed noise biases a large table little."""
    limit = max(_HUBER, len(residuals) ** 0.25) * np.sqrt(noise / weights)
    return np.clip(residuals, -limit, limit)


class Search:
    """Its variances are those of the standardised target. The first of `scales` is where it starts."""

    def __init__(self, rows: Rows, scales: list[Scale]) -> None:
        self.rows, self._scales, self.scale = rows, scales, scales[0]
        large = large_categories(rows)
        self.large = [Levels.of(rows, axis) for axis in large]
        self._margins = {
            index: margin_of(axis)
            for index, axis in enumerate(rows.axes)
            if index not in large and np.count_nonzero(axis.shares) > 1
        }
        # The target on the present scale with its residuals limited, those residuals, and the large categories' parts.
        self._target = self.scale.apply(rows.target)
        self._residuals: Floats = self._target
        self._large_parts = [np.zeros(len(rows)) for _ in large]
        self.terms, self.noise, self._matrix = self._first_terms(), _FIRST_NOISE, Matrix(rows)

    def run(self, most_pairs: int) -> None:
        self._tune()
        self._choose_scale()
        self._tune()
        rows, trust = self.rows, self._trust()
        if trust is None:
            self._find_pairs(most_pairs)
            return
        # The evidence takes noise to be even, and so takes a noisy region for one that is rich in signal.
        # The variances are therefore learnt with less weight on it. The coefficients get the user's weights.
        self._scales = [self.scale]
        self._reweigh(replace(rows, weights=rows.weights * trust))
        self._tune()
        self._find_pairs(most_pairs)
        squares = rows.weights * self._residuals**2
        self.noise *= squares.sum() / (trust @ squares)
        self._reweigh(rows)
        self._cross_multiply()
        self.current = self.posterior()

    def _find_pairs(self, most: int) -> None:
        for rounds_left in range(_PAIR_ROUNDS, 0, -1):
            room = min(most, _MOST_TESTED_PAIRS) - len(self._pairs)
            if not room or not self._add_pairs(math.ceil(room / rounds_left)):
                break
            self._tune()
        self._choose_scale()
        self._drop_weak_pairs()
        self._tune()
        self._try_faint_pairs(most - len(self._pairs))

    def _trust(self) -> Floats | None:
        """Factors for the weights, if some predictions have far more noise than the others."""
        if self.noise < _NOISY:
            return None
        target = self.scale.apply(self.rows.target)
        errors = self._left_out_errors(target[:, None])[:, 0]
        order = np.argsort(fitted := target - errors)
        variances = np.interp(fitted, *scale_curve(fitted[order], (errors * self._matrix.roots)[order])) ** 2
        trust = np.minimum(_UNEVEN * variances.mean() / variances, 1)
        return trust / np.average(trust, weights=self.rows.weights) if trust.min() < 1 / _UNEVEN else None

    def _reweigh(self, rows: Rows) -> None:
        self.rows, self._matrix = rows, Matrix(rows)
        self.large = [Levels.of(rows, levels.axis, levels.ratio) for levels in self.large]

    def posterior(self, weight: float = 1.0) -> Posterior:
        """As if each row stood for `weight` rows."""
        return posterior_of(self._products(weight), self._priors, self.noise)

    @property
    def _priors(self) -> Floats:
        return np.concatenate([[], *(term.priors for term in self.terms)])

    @property
    def _df(self) -> float:
        return len(self.rows) - sum(levels.edf for levels in self.large[1:])

    @property
    def _pairs(self) -> set[tuple[int, ...]]:
        return {term.axes for term in self.terms[len(self._margins) :]}

    def _strengths(self) -> Floats:
        """The sum of squares of each term."""
        theta, columns = self.current.mean, by_term(self.terms, np.arange(len(self.current.mean)))
        return np.array([theta[own] @ self._gram[np.ix_(own, own)] @ theta[own] for own in columns])

    def _add_pairs(self, most: int) -> bool:
        strengths = self._strengths()[: len(self._margins)]
        found = promising_pairs(self.rows, self._margins, strengths, self._residuals, self._pairs)[:most]
        self.terms += [Term.of({axis: self._margins[axis] for axis in pair}, self.noise) for pair in found]
        return bool(found)

    def _try_faint_pairs(self, most: int) -> None:
        """Many pairs may each be too weak for a test, and yet matter together."""
        sizes = dict.fromkeys(self._margins, 0.0)
        for term, strength in zip(self.terms, self._strengths() / len(self.rows), strict=True):
            for axis in term.axes:
                sizes[axis] += strength / len(term.axes)
        if faint := faint_pairs(self._margins, sizes, self._pairs, most, self.noise, len(self.rows)):
            self.terms += faint
            self._tune()
            least = _LEAST_FAINT * self.noise if self._evidence_for_faint_pairs() > _FAINT_EVIDENCE else np.inf
            judged = zip(self.terms, self._strengths(), strict=True)
            self.terms = [term for term, strength in judged if not term.faint or strength > least]
            self._tune()

    def _evidence_for_faint_pairs(self) -> float:
        kept = np.r_[: 1 + sum(len(term.columns) for term in self.terms if not term.faint), -1]
        without = Posterior(self.current.products[np.ix_(kept, kept)], self.current.ratios[kept[:-1]])
        return self.current.log_evidence(self._df) - without.log_evidence(self._df)

    def _drop_weak_pairs(self) -> None:
        judged = zip(self.terms, self._strengths(), by_term(self.terms, self.current.edf), strict=True)
        self.terms = [
            term
            for term, strength, edf in judged
            if len(term.axes) == 1 or strength > _WORTHWHILE * self.noise * edf.sum()
        ]

    def _first_terms(self) -> list[Term]:
        """Those that go with the target start with more variance, and so get columns when not all can."""
        terms = [Term.of({axis: margin}, 1.0) for axis, margin in self._margins.items()]
        for term in terms:
            term.columns = np.arange(len(term.shapes))
        scores = pieces(self.rows.gradient(terms, self._target)[1:], [len(term.columns) for term in terms])
        squares = [term.priors @ score**2 / term.signals.sum() for term, score in zip(terms, scores, strict=True)]
        sizes = 1 + np.sqrt(np.divide(squares, len(self.rows)))
        for term, size in zip(terms, sizes / sizes.sum(), strict=True):
            term.variances *= size
        return terms

    def _tune(self) -> None:
        choose_columns(self.terms, self.noise / len(self.rows))
        self._cross_multiply()
        prior = prior_of(self.terms)
        variances, self.noise = maximise_evidence(self._products(), self._df, prior, self.noise, _STEPS)
        for term, part in zip(self.terms, pieces(variances, [len(term.kinds) for term in self.terms]), strict=True):
            term.variances = part
        self.current = self.posterior()
        self._update_residuals()

    def _cross_multiply(self) -> None:
        """The weighted cross-products of [1 X y], and its weighted sums at each level of the largest category."""
        self._matrix.update(self.terms)
        target, weights = self._target - sum(self._large_parts[1:]), self.rows.weights
        across = self._matrix.transposed_times(target[:, None])
        self._gram = np.block([[self._matrix.gram, across], [across.T, weights @ target**2]])
        if self.large:
            self._seen, codes = np.unique(self.large[0].codes, return_inverse=True)
            indicators = sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
            self._level_sums = np.vstack([self._matrix.transposed_times(indicators), (weights * target) @ indicators])

    def _products(self, weight: float = 1.0) -> Floats:
        """With the largest category integrated out, so that a predictor of its levels is judged by their number."""
        if not self.large:
            return weight * self._gram
        levels = self.large[0]
        scaled = self._level_sums / np.sqrt(levels.totals[self._seen] + 1 / (weight * levels.ratio))
        return weight * (self._gram - scaled @ scaled.T)

    def _update_residuals(self) -> None:
        fitted = self._matrix.times(self.current.mean)
        effects, left = backfit(self.large, self._target - fitted)
        for levels, effect in zip(self.large, effects, strict=True):
            others = self.current.edf.sum() + sum(other.edf for other in self.large if other is not levels)
            levels.tune(left + effect[levels.codes], len(self.rows) - others)
        effects, _ = backfit(self.large, self._target - fitted)
        self._large_parts = [effect[levels.codes] for levels, effect in zip(self.large, effects, strict=True)]
        fitted += sum(self._large_parts)
        self._residuals = limited(self.scale.apply(self.rows.target) - fitted, self.rows.weights, self.noise)
        self._target = fitted + self._residuals

    def _choose_scale(self) -> None:
        if len(self._scales) > 1:
            targets = np.column_stack([scale.apply(self.rows.target) for scale in self._scales])
            best = best_scale(self._scales, self.rows.target, self.rows.weights, self._left_out_errors(targets))
            if best is not self.scale:
                self.scale, self._target = best, best.apply(self.rows.target)

    def _left_out_errors(self, targets: Floats) -> Floats:
        """Each row's error when it is left out, for each column of `targets`, under the present variances."""
        rows, root = self.rows, self.current.root

        def unexplained(values: Floats) -> Floats:
            return np.column_stack([backfit(self.large, column)[1] for column in values.T])

        thetas = root @ (root.T @ self._matrix.transposed_times(unexplained(targets)))
        residuals = targets - self._matrix.times(thetas)
        leverage = np.full(len(rows), self.current.edf.sum() / len(rows))
        spare = 1 - (leverage if leverage[0] < _SMALL_LEVERAGE else self._matrix.leverage(root))
        for levels in self.large:
            spare *= 1 - rows.weights * levels.variances[levels.codes]
        return unexplained(residuals) / np.maximum(spare, _LEAST_SPARE)[:, None]
