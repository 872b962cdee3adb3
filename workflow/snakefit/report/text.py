"""The familiar plain-text summary of a model."""

import textwrap

from snakefit.report import prose
from snakefit.report.overview import Overview
from snakefit.report.rounding import fixed, number, p_value, within

_WIDTH = 100


def plain_summary(overview: Overview) -> str:
    settings, summary = overview.shown.settings, overview.summary
    tail = (1 - settings.level) / 2
    coefficients = [
        [
            row.term,
            *(within(value, row.std_error) for value in (row.estimate, row.std_error)),
            fixed(row.statistic, 2),
            p_value(row.p_value),
            *(within(value, row.std_error) for value in (row.ci_low, row.ci_high)),
        ]
        for row in overview.rows("coefficients")
    ]
    figures = {
        "Residual standard error": (number(summary.sigma, 4), f"{number(summary.df_resid)} degrees of freedom"),
        "R-squared": (fixed(summary.r2, 4), f"adjusted {fixed(summary.adj_r2, 4) or 'undefined'}"),
        "F-statistic": (number(summary.f, 4), f"p {p_value(summary.f_p_value)}"),
        "Log-likelihood": (fixed(summary.loglik, 1), f"AIC {fixed(summary.aic, 1)}, BIC {fixed(summary.bic, 1)}"),
        "Cross-validated MSE": (
            within(summary.cv_mse, summary.cv_mse_se),
            f"standard error {number(summary.cv_mse_se, 2) or 'undefined'}",
        ),
    }
    lines = [f"{name + ':':25}{value} ({detail})" for name, (value, detail) in figures.items() if value]
    lines += [f"{'Standard errors:':25}{prose.errors(settings)}"] * (settings.method == "ols")
    tests = [[prose.TESTS[row.test], number(row.statistic, 4), p_value(row.p_value)] for row in overview.rows("tests")]
    parts = [
        f"{settings.formula}\n{textwrap.fill(prose.description(overview), _WIDTH)}",
        _table(["term", "estimate", "std error", "t", "p", f"{100 * tail:g}%", f"{100 - 100 * tail:g}%"], coefficients),
        "\n".join([*filter(None, [prose.centres(overview)]), *lines]),
        _table(["residual check", "statistic", "p"], tests),
        *(
            textwrap.fill(f"{row.code}: {row.message}", _WIDTH, subsequent_indent="  ")
            for row in overview.rows("findings")
        ),
    ]
    return "\n\n".join(parts) + "\n"


def _table(header: list[str], rows: list[list[str]]) -> str:
    """Names to the left and numbers to the right, without the columns that are empty."""
    names, *numbers = (column for column in zip(header, *rows, strict=True) if any(column[1:]))
    columns = [[name.ljust(max(map(len, names))) for name in names]]
    columns += [[cell.rjust(max(map(len, column))) for cell in column] for column in numbers]
    head, *lines = ("   ".join(cells).rstrip() for cells in zip(*columns, strict=True))
    return "\n".join([head, "-" * len(head), *lines])
