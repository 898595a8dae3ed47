"""Reading a file of limited size, and writing one whole or not at all."""

import codecs
import errno
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from evomed import EvomedError

# Only writing gives these, and they name no file.
WRITE_ERRORS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF
MAX_LINKS = 40


def read_limited(path: str | os.PathLike[str], largest: int, kind: str) -> bytes:
    """A file's bytes, without the mark that Windows puts before UTF-8. `kind` names such a file."""
    with Path(path).open("rb") as file:
        # A pipe has no size to go by.
        if os.fstat(file.fileno()).st_size <= largest:
            content = file.read(largest + 1)
            if len(content) <= largest:
                return content.removeprefix(codecs.BOM_UTF8)
    raise EvomedError(f"{path} is larger than {kind} may be, {largest >> 20} MiB")


@contextmanager
def replacing(path: str | os.PathLike[str], *, binary: bool = False) -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` once the block has ended without an error."""
    options: dict[str, Any] = (
        {"mode": "wb"} if binary else {"mode": "w", "encoding": "utf-8", "newline": ""}
    )
    try:
        if is_stream(path):
            # Opened anew, a file that the shell appends to would be emptied.
            number = _descriptor(Path(path))
            with open(path if number is None else os.dup(number), **options) as file:  # noqa: PTH123
                yield file
        else:
            with _draft_of(path) as draft, draft.open(**options) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
    except OSError as error:
        if error.filename is None and error.errno in WRITE_ERRORS:
            error.filename = os.fspath(path)
        raise


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether it is a pipe, a device or an open descriptor, which cannot be replaced."""
    given = Path(path)
    return _descriptor(given) is not None or (given.exists() and not given.is_file())


def _descriptor(path: Path) -> int | None:
    """The number of the open file that a path such as /dev/stdout stands for."""
    for _ in range(MAX_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _draft_of(path: str | os.PathLike[str]) -> Iterator[Path]:
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")

    def remove_and_end(number: int, _: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    # These end a process without running its `finally`, and only the main thread can catch them.
    ending = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    is_main = threading.current_thread() is threading.main_thread()
    caught = [each for each in ending if is_main and signal.getsignal(each) == signal.SIG_DFL]
    try:
        for number in caught:
            signal.signal(number, remove_and_end)
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    except OSError as error:
        if error.filename not in (draft, os.fspath(draft)):
            raise
        # Such as on Windows, while a spreadsheet program has the file open.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
