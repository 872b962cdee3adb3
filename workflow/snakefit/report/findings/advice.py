"""One experiment's findings in words, with a remedy that the study has not tried."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import yaml

from snakefit.checks.finding import Diagnosis, Finding, Remedy
from snakefit.config.convert import fields_of
from snakefit.config.dataset import Dataset
from snakefit.config.experiment import Experiment
from snakefit.config.plan import ExperimentPlan
from snakefit.report.findings.phrases import WORDS, Phrases, sentences
from snakefit.report.findings.remedies import RIVALS, SENTENCES
from snakefit.report.findings.schemas import Advice
from snakefit.report.labels import Labels


@dataclass
class Attempt:
    """A variant somewhere in the study. `rank` is its experiment's, and infinite where there is none."""

    plan: ExperimentPlan
    diagnosis: Diagnosis
    rank: float

    @property
    def contest(self) -> tuple[object, ...]:
        return self.plan.dataset, self.diagnosis.target, self.diagnosis.quantile

    def beats(self, other: "Attempt") -> bool:
        return self.diagnosis.selected and (self.plan is other.plan or self.rank < other.rank)

    def warns(self, code: str) -> bool:
        return any(found.code == code and found.severity == "warning" for found in self.diagnosis.findings)

    def called_by(self, other: "Attempt") -> str:
        variant = f"variant `{self.diagnosis.variant}`"
        if self.plan is other.plan:
            return variant
        return f"experiment `{self.plan.name}`" + (f" ({variant})" if len(self.plan.variants) > 1 else "")


def worded(finding: Finding, own: Attempt, others: Sequence[Attempt], labels: Labels) -> Advice:
    """`others` are the other variants of the same dataset and target, the best first."""
    title, explain = WORDS[finding.code]
    say = Phrases(labels, own.diagnosis.target)
    subjects = {
        "predictor": labels.name(finding.values.get("predictor") or ""),
        "rows": Phrases(labels, "").rows(finding.values.get("rows", [])),
    }
    tried, remedy, keys = _next_step(finding, own, others, subjects)
    in_vain = (f"The study has tried {rival} in {user}, with no gain." for user, rival in tried.items())
    explanation = sentences(explain(say, **finding.values), *in_vain)
    change = _one_line(keys)
    section = "" if not keys else "dataset" if keys.keys() <= fields_of(Dataset).keys() else "experiment"
    setting = f"{'In the dataset, set' if section == 'dataset' else 'Set'} `{change}`." if change else None
    message = sentences(explanation, remedy, setting)
    details = "\n".join(say.details)
    return Advice(finding.code, finding.severity, message, title, explanation, remedy, change, section, details)


def _next_step(
    finding: Finding, own: Attempt, others: Sequence[Attempt], subjects: Mapping[str, str]
) -> tuple[dict[str, str], str, dict[str, object]]:
    """What each other model tried in vain, the remedy's sentence, and its config keys."""
    tried: dict[str, str] = {}
    for remedy in finding.remedies:
        users = [other for other in others if remedy.idea in other.diagnosis.applied]
        if not (rival := RIVALS.get(remedy.code, "").format_map(subjects)):
            if cured := next((user for user in users if not user.warns(finding.code)), None):
                return tried, f"Rely on {cured.called_by(own)}, which is the same model and allows for this.", {}
        elif better := next((user for user in users if user.beats(own)), None):
            return tried, f"See {better.called_by(own)}, which uses {rival} and ranks higher.", {}
        elif users:
            tried.setdefault(users[0].called_by(own), rival)
            continue
        aside = "This experiment varies that key, so do it in a new one." if _varies(own.plan, remedy) else None
        return tried, sentences(SENTENCES[remedy.code].format_map(subjects), aside), remedy.change
    return tried, "", {}


def _varies(plan: ExperimentPlan, remedy: Remedy) -> bool:
    keys = [*plan.each, *dict(plan.variants[0].choices)]
    return any((key if key in fields_of(Experiment) else "formula") in remedy.change for key in keys)


def _one_line(keys: dict[str, object]) -> str:
    """As a key is typed in a config: `errors: {cluster: state}`."""
    if not keys:
        return ""
    style = None if all(isinstance(value, dict) for value in keys.values()) else False
    return yaml.safe_dump(keys, default_flow_style=style, allow_unicode=True, width=math.inf, sort_keys=False).strip()
