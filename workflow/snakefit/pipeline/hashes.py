"""The hashes of data files. A file is read again only when the file system says that it was written."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from snakefit.errors import SnakefitError

_REMEMBERED = Path(".snakemake/snakefit-hashes")
# A file written within one tick of its file system's clock could be written again and keep its times. These are the
# longest ticks of clocks that count whole seconds, and of others.
_COARSE_TICK, _FINE_TICK = 2, 0.1


def sha256(path: str) -> str | None:
    """None unless it is a regular file that can be read: nothing else has an end to read to."""
    if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises for a long name)
        return None
    try:
        return _remembered_or_read(Path(path))
    except OSError:
        return None


def require_unchanged(path: str, expected: str | None) -> None:
    """Call this after reading a file, so that no result is recorded under the hash of other content."""
    if expected and sha256(path) != expected:
        raise SnakefitError(f"{path} changed while the study ran. Run it again.")


def _remembered_or_read(path: Path) -> str:
    status = path.stat()
    # Unlike the date that users see, the time of change cannot be set back.
    state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino} "
    note = _REMEMBERED / hashlib.sha256(bytes(path)).hexdigest()
    with suppress(OSError):
        if (text := note.read_text()).startswith(state) and text.endswith("\n"):
            return text.removeprefix(state).strip()
    settled = time.time() - status.st_ctime > (_FINE_TICK if status.st_ctime_ns % 10**9 else _COARSE_TICK)
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if settled:
        with suppress(OSError):
            _REMEMBERED.mkdir(parents=True, exist_ok=True)
            note.write_text(f"{state}{digest}\n")
    return digest
