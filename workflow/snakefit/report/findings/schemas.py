"""The rows of findings.csv and checks.csv. `Backticks` mark what is typed in a config."""

from typing import Literal

from msgspec import Struct


class Advice(Struct):
    """A finding in words. `message` is the explanation, the remedy and its change in one text."""

    code: str
    severity: str
    message: str
    title: str
    explanation: str
    remedy: str
    # One line of YAML, which goes into the `section` "experiment" or "dataset". Both may be empty.
    change: str
    section: str
    # The whole of a list that the explanation cuts short, one item a line.
    details: str


class Verdict(Struct):
    """`severity` is that of a failed check's finding: `info` where the settings already allow for the departure."""

    check: str
    state: Literal["passed", "failed", "not_run"]
    severity: str
    title: str
    detail: str
