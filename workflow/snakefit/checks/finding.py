"""Findings as data. They get their words in `report.findings`, once the rest of the study is known."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct

ALPHA = 0.005
"""How sure a test must be before it makes a finding. A fit meets several, and a false alarm costs trust."""

Severity: TypeAlias = Literal["warning", "info"]
Idea: TypeAlias = tuple[str, str]
"""A remedy's code, and what it is applied to."""


class Remedy(Struct, frozen=True):
    """A step to take. `change` holds the config keys that take it, if a config can."""

    code: str
    change: dict[str, Any] = {}
    subject: str = ""

    @property
    def idea(self) -> Idea:
        return self.code, self.subject


class Finding(Struct, frozen=True):
    """`remedies` are in order of preference. The report offers the first that the study has not tried."""

    code: str
    severity: Severity
    values: dict[str, Any]
    remedies: list[Remedy]


class Check(Struct, frozen=True):
    """It did not run if there is an `obstacle`, and otherwise failed if there are `findings`."""

    findings: list[Finding] = []
    obstacle: str | None = None
    # Of the strongest departure in a check that passed.
    p_value: float | None = None


class Diagnosis(Struct, frozen=True):
    """All that the checks know of one variant. `applied` lists the remedies that it already uses."""

    variant: str
    selected: bool
    target: str
    # The quantile that it predicts, or None for the mean.
    quantile: float | None
    columns: list[str]
    checks: dict[str, Check]
    findings: list[Finding]
    applied: list[Idea]


def warning(code: str, *remedies: Remedy | None, **values: Any) -> Finding:
    return finding(code, True, *remedies, **values)


def note(code: str, *remedies: Remedy | None, **values: Any) -> Finding:
    return finding(code, False, *remedies, **values)


def finding(code: str, serious: bool, /, *remedies: Remedy | None, **values: Any) -> Finding:
    """A remedy that does not apply here is None."""
    return Finding(code, "warning" if serious else "info", values, [remedy for remedy in remedies if remedy])
