import pytest

import snakefit
from snakefit import storage
from snakefit.report.figures import experiment_charts
from snakefit.report.labels import Labels
from snakefit.report.overview import Overview
from snakefit.results.plots import PlotData, plot_data


class Drawn(dict):
    """An experiment's charts by name, made from plot data that went through its file format."""

    def __init__(self, data, formula, labels=None, **keys):
        self.study = snakefit.fit(data, formula, **{"validation": {"folds": 3}} | keys)
        results = self.study._results
        self.overview = Overview(results.experiment.plan, results.table, labels=Labels(labels))
        self.plots = storage.decode(storage.encode(plot_data(results)), PlotData)
        super().__init__((chart.caption.name, chart) for chart in experiment_charts(self.overview, self.plots))

    def marks(self, name, kind, panel=0):
        return [mark for mark in self[name].panels[panel].marks if isinstance(mark, kind)]

    def mark(self, name, label, panel=0):
        """The one whose legend entry starts with `label`."""
        (found,) = [mark for mark in self[name].panels[panel].marks if mark.label.startswith(label)]
        return found


@pytest.fixture(scope="session")
def draw():
    return Drawn
