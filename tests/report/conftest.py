import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def run_study():
    """Run the config in a folder as a user does, and return what the terminal shows."""

    def run(folder, config):
        (folder / "config").mkdir(exist_ok=True)
        (folder / "config/config.yaml").write_text(config, encoding="utf-8")
        command = [sys.executable, "-c", "from snakefit.cli import main; main()", "run", "--cores", "2"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
