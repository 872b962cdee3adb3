"""The experiments and terms that a table's keys ask for."""

from collections.abc import Iterable, Iterator, Mapping

from snakefit.config.plan import ExperimentPlan
from snakefit.config.report import PaperTable
from snakefit.errors import SnakefitError, suggestion
from snakefit.report.labels import is_named


def chosen_models(keys: PaperTable, experiments: Mapping[str, ExperimentPlan]) -> Iterator[tuple[str, str]]:
    """Each column's heading and experiment. A name with `each` stands for all the experiments that it made."""
    groups = keys.models if isinstance(keys.models, dict) else {"": keys.models}
    for heading, names in groups.items():
        for name in names:
            for plan in experiments.values():
                if name in (plan.name, plan.family):
                    yield heading or plan.name, plan.name


def chosen_terms(name: str, keys: PaperTable, available: Iterable[str]) -> list[str]:
    terms = sorted(dict.fromkeys(available), key=lambda term: term == "Intercept")
    for key, entries in (("keep", keys.keep), ("drop", keys.drop)):
        for entry in entries:
            if not any(is_named(term, entry) for term in terms):
                raise SnakefitError(
                    f"report.tables.{name}: `{key}` lists '{entry}', which none of the table's models has. "
                    + suggestion(entry, terms)
                )
    kept = dict.fromkeys(term for entry in keys.keep for term in terms if is_named(term, entry)) or terms
    return [term for term in kept if not any(is_named(term, entry) for entry in keys.drop)]
