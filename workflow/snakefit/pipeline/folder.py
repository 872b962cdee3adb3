"""The results folder: one run at a time, nothing lost when a run fails, and no result that the config has dropped.

Snakemake deletes a job's outputs before the job starts, so they are first linked into `work/previous`. When a run fails
they are put back, and what it had finished waits in `work/unfinished`. The next run begins by undoing that exchange:
Snakemake sees only the files that it left, and never takes an earlier result for a current one.
"""

import fcntl
import itertools
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from snakefit.config.plan import Plan
from snakefit.errors import SnakefitError, listing

_PUBLISHED = ("report.html", "leaderboard.csv", "manifest.json", "paper", "figures", "datasets", "experiments")
_SCOPES = {"datasets": ("read", "clean"), "experiments": ("fit", "predict")}
# Below the results folder, the paths that rules write.
_WRITTEN = re.compile(r"leaderboard\.csv|(work|figures|(datasets|experiments)/[^/]+)/.*")


class ResultsFolder:
    def __init__(self, root: Path) -> None:
        # Absolute, because Snakemake has left the working directory by the time that a run is closed.
        self.root, self.name = root.absolute(), root
        self._work = self.root / "work"
        self.store = self._work / "ahead"
        self._previous, self._unfinished = self._work / "previous", self._work / "unfinished"
        self._is_new = not self.root.exists()

    def writes(self, path: str) -> bool:
        real, root = Path(os.path.realpath(path)), self.root.resolve()
        return real.is_relative_to(root) and bool(_WRITTEN.fullmatch(real.relative_to(root).as_posix()))

    def claim(self) -> bool:
        """Take the folder, unless another run has it. The system frees the lock however this process ends."""
        self._refuse_strangers()
        self._work.mkdir(parents=True, exist_ok=True)
        try:
            fcntl.flock(os.open(self._work / "lock", os.O_CREAT | os.O_WRONLY, 0o666), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        if self._unfinished.exists():
            for name in _outputs(self._previous):
                _remove(self.root / name)
                _move(self._unfinished / name, self.root / name)
            _remove(self._unfinished)
        return True

    def _refuse_strangers(self) -> None:
        ours = any((self.root / name).exists() for name in ("manifest.json", "work/lock", "work/settings"))
        if not ours and (taken := [name for name in _PUBLISHED if (self.root / name).exists()]):
            raise SnakefitError(
                f"{self.name} holds {listing(taken)}, which snakefit did not write and would replace. Move that away, "
                "or name another folder under `output`."
            )

    def protect(self, outputs: Iterable[str]) -> None:
        """Keep the present version of the outputs that a run is about to replace."""
        for name in self._published(outputs):
            if (self.root / name).exists() and not (self._previous / name).exists():
                link(self.root / name, self._previous / name)

    def keep_other_study(self, config: str) -> Path | None:
        """If another config file made these results, copy them to `retired`, and say where."""
        note, kept = self._work / "config", None
        if note.exists() and note.read_text() != config and (self.root / "report.html").exists():
            kept = self._retired("studies", Path(note.read_text()).stem)
            for name in _PUBLISHED:
                if (self.root / name).exists():
                    link(self.root / name, kept / name)
        note.write_text(config)
        return kept

    def close(self, made: Iterable[str]) -> bool:
        """Put back every earlier result, but for those `made` by a run that succeeded. Tells if there were any."""
        if self._is_new and not (self._work / "settings").exists():
            # No job ran, so the check leaves nothing behind.
            _remove(self._work)
            with suppress(OSError):
                self.root.rmdir()
        for name in self._published(made):
            _remove(self._previous / name)
        for name in _outputs(self._previous):
            self._unfinished.mkdir(exist_ok=True)
            _move(self.root / name, self._unfinished / name)
            link(self._previous / name, self.root / name)
        return self._unfinished.exists()

    def mirror(self, plan: Plan, fingerprints: set[str]) -> list[Path]:
        """Once the whole study is made, retire what has left the config. Returns where it went."""
        retired = []
        for kind, current in (("datasets", plan.datasets), ("experiments", plan.experiments)):
            for folder in sorted((self.root / kind).glob("*/")):
                if folder.name not in current:
                    retired.append(self._retired(kind, folder.name))
                    _move(folder, retired[-1])
                    for place in (kind, *(f"settings/{scope}" for scope in _SCOPES[kind])):
                        _remove(self._work / place / folder.name)
        for name, experiment in plan.experiments.items():
            if not experiment.predict:
                for file in ("predictions.csv", "predicted_rows.csv"):
                    _remove(self.root / "experiments" / name / file)
                _remove(self._work / "settings/predict" / name)
        outdated = [entry for entry in self.store.glob("*") if entry.name.rpartition("-")[2] not in fingerprints]
        for path in (*outdated, self._unfinished, self._previous):
            _remove(path)
        return retired

    def _published(self, paths: Iterable[str]) -> Iterator[Path]:
        names = (Path(path).relative_to(self.name) for path in paths if Path(path).is_relative_to(self.name))
        return (name for name in names if name.parts[0] in _PUBLISHED)

    def _retired(self, kind: str, name: str) -> Path:
        names = itertools.chain([name], (f"{name}.{number}" for number in itertools.count(2)))
        return next(path for name in names if not (path := self.root / "retired" / kind / name).exists())


def link(source: Path, target: Path) -> None:
    """Copy a file or a folder without using space, where the file system can."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, copy_function=_link_file, dirs_exist_ok=True)
    else:
        _link_file(source, target)


def _link_file(source: Path | str, target: Path | str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _outputs(folder: Path, below: Path = Path()) -> Iterator[Path]:
    """The files in a folder, and the folders that Snakemake has marked as one output."""
    for path in list((folder / below).glob("*")):
        if path.is_file() or (path / ".snakemake_timestamp").exists():
            yield below / path.name
        else:
            yield from _outputs(folder, below / path.name)


def _move(source: Path, target: Path) -> None:
    if source.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
