"""Everything that the last job writes for readers."""

from pathlib import Path

from snakefit.errors import counted
from snakefit.report import page
from snakefit.report.answers import Answer, prediction_answer
from snakefit.report.focus import focus_answers
from snakefit.report.paper import latex, markdown, methods
from snakefit.report.paper.regression import regression_tables
from snakefit.report.study import Contest, StudyOverview


def answers(study: StudyOverview) -> list[Answer]:
    """An effect where the config asks for one, and otherwise the best prediction."""
    effects = list(focus_answers(study))
    return [*effects, *(prediction_answer(contest, study) for contest in _about_prediction(study, effects))]


def _about_prediction(study: StudyOverview, effects: list[Answer]) -> list[Contest]:
    answered = {answer.model.target for answer in effects}
    return [contest for contest in study.contests if contest.target not in answered]


def documents(study: StudyOverview, manifest: str) -> dict[str, bytes]:
    """By their paths below the results folder."""
    tables = regression_tables(study)
    texts = {
        "report.html": page.render(study, answers(study), tables, manifest),
        "paper/models.md": markdown.document(tables),
        "paper/models.tex": latex.document(tables),
        "paper/models.html": page.paper_tables(study.manifest.report.title, tables),
        "paper/methods.md": markdown.paragraphs(methods.paragraphs(study)),
        **{f"paper/table_{table.file_name}.tex": latex.fragment(table) for table in tables if table.name},
    }
    files = {path: text.encode() for path, text in texts.items()}
    if study.has_focus or study.manifest.report.tables:
        # Importing its library and filling its cells would double the job's time for a study that is no paper.
        from snakefit.report.paper import word

        files["paper/models.docx"] = word.document(tables)
    return files


def closing_lines(study: StudyOverview, report: Path) -> str:
    effects = list(focus_answers(study))
    lines = [f"{answer.headline}." for answer in effects]
    lines += [_best(contest, study) for contest in _about_prediction(study, effects)]
    count = sum(len(overview.warnings) for overview in study.experiments.values())
    if count:
        lines.append(f"{counted(count, 'finding')} to read about the selected models.")
    return "\n".join([*lines, f"Report: {report}"])


def _best(contest: Contest, study: StudyOverview) -> str:
    if not contest.ranked or contest.beats_the_mean is False:
        return f"{prediction_answer(contest, study).headline}{study.within(contest.dataset)}."
    best, *others = contest.ranked
    variant = f" ({best.variant})" if len(study.experiments[best.experiment].plan.variants) > 1 else ""
    error = f"{contest.measure} {study.error(contest, best)}"
    line = f"Best for {study.predicted(contest)}{study.within(contest.dataset)}: {best.experiment}{variant}, {error}"
    ties = sum(bool(row.tied) for row in others)
    return f"{line}, tied with {counted(ties, 'other')}" if ties else line
