"""The familiar plain-text summary of a model."""

import textwrap

from snakefit.report import describe
from snakefit.report.effect import sentences
from snakefit.report.overview import Overview
from snakefit.report.rounding import fixed, number, p_equals, percent, within
from snakefit.report.tables import checks, model, questions
from snakefit.report.tables.table import Table

_WIDTH = 100


def plain_summary(overview: Overview) -> str:
    asked = [table for tables in questions.questions(overview).values() for table in tables]
    estimates = model.coefficients(overview) if overview.has_equation else _curves(overview)
    parts = [
        f"{overview.settings.formula}\n{_paragraph(describe.description(overview))}",
        "\n".join(_paragraph(f"{text}.") for text in sentences(overview)),
        _table(estimates),
        _figures(overview),
        *map(_table, asked),
        _table(checks.residual_tests(overview)),
        *(_paragraph(f"{row.code}: {row.message}", "  ") for row in overview.rows("findings")),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _curves(overview: Overview) -> Table:
    """Plain text cannot fold, so the predictors without a pattern share one sentence."""
    table, readings = model.importance(overview), model.curve_readings(overview)
    if idle := [row for row in table.rows if row.predictor not in readings]:
        names = describe.everything([overview.labels.name(row.predictor) for row in idle])
        share = percent(sum(row.share for row in idle))
        table.rows = [row for row in table.rows if row.predictor in readings]
        table.note = f"There is no clear pattern in {names} ({share} of the importance). {table.note}"
    return table


def _paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(text, _WIDTH, subsequent_indent=indent)


def _figures(overview: Overview) -> str:
    summary = overview.summary
    if not overview.estimator.fits_mean:
        return f"Cross-validated pinball loss: {loss}" if (loss := number(summary.cv_pinball)) else ""
    adjusted, error = fixed(summary.adj_r2, 4), within(summary.cv_mse_se, summary.cv_mse_se)
    criteria = f"AIC {fixed(summary.aic, 1)}, BIC {fixed(summary.bic, 1)}"
    figures = [
        ("Residual standard error", number(summary.sigma, 4), f"{number(summary.df_resid)} degrees of freedom"),
        ("R-squared", fixed(summary.r2, 4), adjusted and f"adjusted {adjusted}"),
        ("Within R-squared", fixed(summary.within_r2, 4), ""),
        ("F-statistic", number(summary.f, 4), p_equals(summary.f_p_value) if summary.f_p_value >= 0 else ""),
        ("Log-likelihood", fixed(summary.loglik, 1), criteria),
        ("Cross-validated MSE", within(summary.cv_mse, summary.cv_mse_se), error and f"standard error {error}"),
    ]
    return "\n".join(
        f"{name + ':':25}{value}" + (f" ({detail})" if detail else "") for name, value, detail in figures if value
    )


def _table(table: Table) -> str:
    """Numbers to the right and words to the left."""
    if not table.rows:
        return ""
    padded = []
    for column in table.columns():
        cells = [" ".join(cell.split()) for cell in (column.heading, *column.cells)]
        width = max(map(len, cells))
        padded.append([cell.rjust(width) if column.kind == "number" else cell.ljust(width) for cell in cells])
    head, *lines = ("   ".join(cells).rstrip() for cells in zip(*padded, strict=True))
    return "\n".join(filter(None, [table.title, head, "-" * len(head), *lines, _paragraph(table.note)]))
