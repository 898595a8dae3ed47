"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


@contextmanager
def replacing(path: str | os.PathLike[str], *, binary: bool = False) -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` once the block has ended without an error."""
    options: dict[str, Any] = (
        {"mode": "wb"} if binary else {"mode": "w", "encoding": "utf-8", "newline": ""}
    )
    if Path(path).exists() and not Path(path).is_file():
        # Such as /dev/stdout, which must not be replaced.
        with Path(path).open(**options) as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        try:
            draft.touch()
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        if target.exists():
            shutil.copymode(target, draft)
        with draft.open(**options) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
