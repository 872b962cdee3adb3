"""After a kill or a full disk, no partial file passes for a result, and another run mends the rest."""

import re
import shutil

KILL = """
import os, signal, sys

def kill(event, args):
    if event == "open" and str(args[0]).endswith({name!r}) and "w" in (args[1] or ""):
        os.killpg(0, signal.SIGKILL)

sys.addaudithook(kill)
"""
FULL_DISK = """
import resource, sys

sys.dont_write_bytecode = True
if set({steps!r}) & set(sys.argv):
    resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
"""


def test_a_kill_among_the_figures(finished, original, documented):
    shutil.rmtree(finished / "results/experiments/line")
    finished.in_jobs(KILL.format(name=".pdf"))
    finished.run(succeeds=False)
    assert list((finished / "results/experiments/line").glob(".partial-figures/*.png"))
    assert not (finished / "results/experiments/line/figures").exists()
    assert finished.results().items() < original.results().items()

    finished.in_jobs("")
    assert "Report:" not in finished.run(succeeds=False)
    finished.shell(documented("--unlock"))
    assert finished.results() == original.results()
    assert not list(finished.folder.rglob(".partial*"))


def test_a_kill_between_two_tables_of_changed_data_with_the_metadata_lost(finished, original):
    finished.edit("\n0.5,", "\n0.6,", "second.csv")
    finished.in_jobs(KILL.format(name="folds.csv"))
    finished.run(succeeds=False)
    shutil.rmtree(finished / ".snakemake")
    assert finished.pending() == {"cross_validate/lasso", "diagnose/lasso", "plot/lasso", "leaderboard", "report"}

    finished.in_jobs("")
    shutil.copy2(original / "second.csv", finished.folder)
    finished.run()
    assert finished.results() == original.results()


def test_a_full_disk(finished, original):
    shutil.rmtree(finished / "results/experiments/line")
    for steps in (["cross_validate"], ["diagnose", "plot"], ["report"]):
        finished.in_jobs(FULL_DISK.format(steps=steps))
        # Without Snakemake's own tidying up after a failed job.
        output = finished.run("--keep-incomplete", "--keep-going", succeeds=False)
        assert sorted(re.findall(r"snakefit (\w+)[ \w]*: .*Free some space", output)) == steps
        assert finished.results().items() < original.results().items()

    finished.in_jobs("")
    finished.run()
    assert finished.results() == original.results()
