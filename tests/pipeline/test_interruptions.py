"""A run that fails or is killed loses nothing and leaves nothing running, and the next one mends the rest."""

import os
import time

import psutil

FULL_DISK = "raise OSError(28, 'No space left on device')"
HANG = "os.symlink(str(os.getpid()), 'hanging'); time.sleep(600)"


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_while_plotting(study):
    """Returns once the job has ended too."""
    study.on_opening(".pdf", HANG)
    run = study.start("exec snakefit run --cores 1 --forcerun plot")
    try:
        wait_for((study / "hanging").is_symlink)
        assert "another run is writing to results" in study.run(succeeds=False)
    finally:
        run.kill()
    wait_for(lambda: has_ended(int(os.fspath((study / "hanging").readlink()))))
    run.communicate()


def test_a_killed_run_and_a_failed_one_lose_nothing_and_the_next_does_only_the_rest(finished, original):
    kill_while_plotting(finished)
    assert finished.results().items() < original.results().items()

    finished.edit("\n0.0,", "\n-1,", "second.csv")
    finished.on_opening("folds.csv", FULL_DISK)
    _, reason, comfort = finished.run(succeeds=False).splitlines()
    assert reason.startswith("snakefit cross_validate lasso: [Errno 28] No space left on device. Free some space")
    assert comfort == "snakefit: results holds the results of the last run that succeeded."
    assert finished.results() == original.results()

    finished.undisturbed()
    fitted = (finished / "results/logs/fit/lasso.log").stat().st_mtime_ns
    finished.run()
    assert (finished / "results/logs/fit/lasso.log").stat().st_mtime_ns == fitted
    assert finished.results().keys() == original.results().keys()
    changed = {name for name, _ in finished.results().items() - original.results().items()}
    assert changed >= {"datasets/second/audit.csv", "experiments/lasso/coefficients.csv", "experiments/lasso/folds.csv"}
    assert not [name for name in changed if name.startswith("experiments/line/")]
    assert not (finished / "results/work/previous").exists()
    assert not list(finished.folder.rglob(".partial*"))


def test_a_file_saved_while_it_is_read_is_not_recorded_under_its_old_hash(fresh):
    fresh.on_opening("/layout", "print('9,9,9', file=open('first.csv', 'a'))")
    assert "first.csv changed while the study ran. Run it again." in fresh.run(succeeds=False)
    assert not (fresh / "results").exists()
