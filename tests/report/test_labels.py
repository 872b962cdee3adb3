import pytest

from snakefit.config.report import Label
from snakefit.report.labels import Labels

GIVEN = {"w": Label(name="Weight", unit="kg"), "g": "Group", "log": "Timber", "a b": "Odd", "I(w^2)": "Weight squared"}
LABELS = Labels(GIVEN, columns=["floor:area", "size [m]"])


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("w", "Weight (kg)"),
        ("log(w)", "log(Weight)"),
        ("w2", "w2"),
        ("event(t, s, window=[-4, 3])[-4]", "event time: -4"),
        ("cut(w, [0, 5, 9])[T.(5,9]]", "cut(Weight, [0, 5, 9]): (5,9]"),
        ("relevel(factor(g), 21)[T.18]", "Group: 18"),
        ("C(`a b`)[T.1]", "Odd: 1"),
        ("bs(w, 4)[1]", "bs(Weight, 4)[1]"),
        ("I(w^2)", "Weight squared"),
        ("g[T.w]:w", "Group: w × Weight"),
        ("C(g, contr.treatment('w'))[T.a:b [x]]", "Group: a:b [x]"),
        ("sqrt(`a b`):a b", "sqrt(Odd) × Odd"),
        ("I(g == 'w')", "I(Group == 'w')"),
        ("floor:area:w", "floor:area × Weight"),
        ("size [m]", "size [m]"),
    ],
)
def test_a_term_takes_the_labels_of_its_columns(term, text):
    assert LABELS(term) == text


def test_only_the_column_itself_has_its_unit():
    assert [LABELS.amount("2", term) for term in ("w", "log(w)", "g")] == ["2 kg", "2", "2"]
