"""The keys that make an experiment a lesson."""

from typing import Annotated, Literal

from msgspec import Meta

from snakefit.config.keys import Keys, about

Lesson = Literal["residuals", "noise", "errors", "matrices", "basis", "variants", "prior", "penalty", "steps"]


class Teaching(Keys, frozen=True, kw_only=True):
    """Figures and worked steps for a class. See [Teaching](../docs/teaching.md)."""

    show: Annotated[tuple[Lesson, ...], about("What to add to the report.")] = ()
    true_curve: Annotated[
        str | None, about("The target's true mean as an expression, such as `1 + 2 * x`, to draw over the fits.")
    ] = None


class DescentSetup(Keys, frozen=True, kw_only=True):
    """A descent that can be checked by hand."""

    start: Annotated[
        tuple[Annotated[float, Meta(ge=-1e100, le=1e100)], ...],
        about("The coefficients to start from, the intercept first.", "zeros"),
    ] = ()
    scale: Annotated[
        bool | None, about("Descend on centred and scaled columns.", "`true`, unless `start` is given")
    ] = None
    shuffle: Annotated[bool, about("For `stochastic` and `minibatch`: `false` takes the rows in file order.")] = True

    @property
    def scales(self) -> bool:
        return not self.start if self.scale is None else self.scale
