"""From an experiment's variants to designs, with each mistake in the data found before any fit."""

from dataclasses import dataclass

import msgspec
import numpy as np

from snakefit.arrays import Integers, Mask
from snakefit.config.experiment import Experiment
from snakefit.config.methods import ABSORBED, OWN_BASIS, methods_taking, takes
from snakefit.config.plan import ExperimentPlan
from snakefit.config.unsupported import INSTRUMENTS
from snakefit.data.evaluate import parse_for
from snakefit.design.build import build_design, predictors_only
from snakefit.design.design import Design
from snakefit.design.equations import restrictions
from snakefit.design.features import Category
from snakefit.errors import SnakefitError, listing, suggestion, within
from snakefit.fitting.usable import Usable, common_rows, without_singletons
from snakefit.io.table import Table


@dataclass
class Setup:
    """A design, which of the dataset's rows it uses (one bit each), and how many are left out for each reason."""

    design: Design
    columns: list[str]
    used: np.ndarray
    # The rows that lack each column. A row may lack several.
    lacking: dict[str, int]
    zero_weights: int
    # Rows that only the other experiments of a dataset with `same_rows` cannot use.
    unshared: int
    singletons: int

    def rows(self, dataset_rows: Integers) -> Integers:
        used = np.unpackbits(self.used, count=len(dataset_rows)).view(bool)
        return dataset_rows if used.all() else dataset_rows[used]


def setup_key(settings: Experiment) -> str:
    """Variants with the same key share a setup."""
    centred = "powers" in settings.formula and _centres_powers(settings)
    own_basis = takes(settings.method, OWN_BASIS)
    return repr((settings.formula, centred, settings.required_columns, settings.imputes, own_basis))


def _centres_powers(settings: Experiment) -> bool:
    return takes(settings.method, "standardize") and settings.standardize


def set_up_all(plan: ExperimentPlan, table: Table, rows: Integers) -> dict[str, Setup]:
    distinct = {setup_key(variant.settings): variant.settings for variant in plan.variants}
    usables = {key: Usable(settings, plan.panel, table, rows) for key, settings in distinct.items()}
    with within("`same_rows` joins the dataset's experiments"):
        shared = common_rows(plan.peers, plan.panel, table, rows)
    setups = {key: _set_up(settings, usables[key], shared) for key, settings in distinct.items()}
    if len(targets := list(dict.fromkeys(setup.design.target.name for setup in setups.values()))) > 1:
        raise SnakefitError(f"variants must share one target, not {listing(targets)}. List the targets under `each`.")
    models = [(variant.settings, setups[setup_key(variant.settings)].design) for variant in plan.variants]
    for settings, design in models:
        table.require(name for key, name in settings.other_columns if key == "by")
        _check_absorbed(settings, design)
        if takes(settings.method, "hypotheses"):
            _check_tests(settings, design)
        if settings.teach.true_curve:
            with within("`true_curve`"):
                parse_for(settings.teach.true_curve, table)
    for focus in dict.fromkeys(focus for settings, _ in models for focus in settings.focus):
        _check_focus(focus, [design for settings, design in models if focus in settings.focus])
    return setups


def _set_up(settings: Experiment, usable: Usable, shared: Mask) -> Setup:
    formula, complete = usable.formula, usable.mask & shared
    used, effects = without_singletons(usable, complete)
    placer = usable.placer(used, settings.imputes)
    if takes(settings.method, OWN_BASIS):
        design = predictors_only(formula, placer)
    else:
        design = build_design(formula, placer, _centres_powers(settings))
    absorbed = [Category(expr, tuple(levels.labels), 0) for expr, levels in effects]
    design = msgspec.structs.replace(design, absorbed=absorbed, lags=usable.lags)
    n_usable, n_complete, n_used = (int(np.count_nonzero(mask)) for mask in (usable.mask, complete, used))
    return Setup(
        design,
        usable.columns,
        np.packbits(used),
        usable.lacking,
        usable.zero_weights,
        unshared=n_usable - n_complete,
        singletons=n_complete - n_used,
    )


def _check_absorbed(settings: Experiment, design: Design) -> None:
    if design.absorbed and not takes(settings.method, ABSORBED):
        raise SnakefitError(
            f"absorbing effects with | is for {methods_taking(ABSORBED)}, not `{settings.method}`. Make them terms, "
            f"as in + C({design.absorbed[0].expr})."
        )
    terms = {term.name for term in design.terms}
    for effect in design.absorbed:
        if effect.expr.label in terms:
            raise SnakefitError(
                f"{effect.expr} is on both sides of |, after which come the groups whose effects are absorbed. Remove "
                f"it from one side. {INSTRUMENTS}"
            )


def _check_tests(settings: Experiment, design: Design) -> None:
    for key, name in settings.other_columns:
        if key == "compare" and name not in design.variables:
            raise SnakefitError(
                f"`compare` needs '{name}' among the terms, before any |. {suggestion(name, design.variables)}"
            )
    for name, equations in settings.equations.items():
        with within(f"the hypothesis '{name}'"):
            restrictions(equations, design.names)


def _check_focus(focus: str, designs: list[Design]) -> None:
    """One variant that has it is enough."""
    if not any(design.columns_of(focus) or focus in design.variables for design in designs):
        choices = dict.fromkeys(name for d in designs for name in [*(term.name for term in d.terms), *d.variables])
        raise SnakefitError(f"the focus '{focus}' is no term of the formula. {suggestion(focus, choices)}")
