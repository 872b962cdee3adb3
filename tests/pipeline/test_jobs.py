"""Where a job runs, and what it asks for."""

import logging
import os
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from snakefit.config.nodes import read_yaml
from snakefit.config.plan import resolve
from snakefit.pipeline import worker
from snakefit.pipeline.folder import ResultsFolder
from snakefit.pipeline.pipeline import JobFailed, Pipeline
from snakefit.pipeline.resources import Demands

CONFIG = "config/config.yaml"
# A machine of 30 MB.
SMALL_MACHINE = "import os; real = os.sysconf; os.sysconf = lambda name: 7500 if 'PHYS' in name else real(name)"


@pytest.fixture
def module(fresh, monkeypatch):
    """As a module it neither reads nor hashes its data."""
    monkeypatch.chdir(fresh.folder)
    plan = resolve(read_yaml(Path(CONFIG), []), CONFIG, [])
    return Pipeline(plan, ResultsFolder(Path("results")), as_module=True, preload=False)


@pytest.mark.parametrize(
    ("file", "design", "threads", "memory"), [(1, 0, 1, 1002), (100, 0, 2, 1150), (1000, 0, 4, 2500), (0, 300, 2, 1300)]
)
def test_threads_and_memory_follow_the_file_and_the_design(fresh, module, file, design, threads, memory):
    os.truncate("first.csv", file * 10**6)
    fresh.write("results/work/experiments/line/megabytes", str(design))
    demands, job = Demands(module), {"experiment": "line"}
    assert (demands.threads(job), demands.mem_mb(job, 1), demands.mem_mb(job, 2)) == (threads, memory, 2 * memory)


def test_a_design_that_cannot_fit_is_refused_before_any_job(fresh):
    fresh.write("first.csv", "x,y\n" + "".join(f"level {i % 700},{i % 13}\n" for i in range(1400)))
    fresh.write("../site/sitecustomize.py", SMALL_MACHINE)
    output = fresh.run(succeeds=False)
    assert f"{CONFIG}, line 2: in 'line', the design needs about 0.1 GB of memory" in output
    assert not (fresh / "results").exists()


def test_under_conda_a_job_runs_in_the_environments_python_and_a_killed_one_says_so(fresh, module, capfd):
    fresh.command("python", f'touch started; exec {shlex.quote(sys.executable)} "$@"')
    rule = {
        "input": [f"results/{module.settings_file('read/first')}"],
        "output": ["results/table"],
        "log": ["read.log"],
        "wildcards": ["first"],
        "threads": 1,
        "resources": SimpleNamespace(tmpdir="."),
        "conda_env": str(fresh.folder.parent),
    }
    module.run("data.read", rule)
    assert Path("started").exists()
    assert Path("results/table/layout").exists()

    fresh.write("other/bin/python", "#!/bin/sh\nkill -9 $$")
    Path("other/bin/python").chmod(0o755)
    with pytest.raises(JobFailed):
        module.run("data.read", rule | {"conda_env": "other"})
    assert "snakefit read first: the job was killed" in capfd.readouterr().err


def test_a_long_job_shows_signs_of_life_until_its_run_ends(monkeypatch, caplog):
    monkeypatch.setattr(os, "_exit", sys.exit)
    ended = iter([False, False, True])
    with caplog.at_level(logging.INFO, "snakefit"), pytest.raises(SystemExit):
        worker._watch(SimpleNamespace(poll=lambda _: next(ended)), 0.0)
    assert caplog.text.count("still working after") == 2
