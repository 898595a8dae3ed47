"""The `evomed` command. Its subcommands come from the installed packages."""

import argparse
import atexit
import errno
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NoReturn

from evomed import EvomedError, catalogue

BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 2, 130, 141
OBJECTS_BETWEEN_COLLECTIONS = 20_000


class _StoreOnce(argparse.Action):
    """argparse would let a second value replace the first in silence."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: str | None = None) -> None:
        first = parser.given.setdefault(self.dest, value)
        if first is not value and first != value:
            parser.error(f"{option} takes one value, and was given {first!r} and {value!r}")
        setattr(namespace, self.dest, value)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.given: dict[str, Any] = {}
        self.register("action", None, _StoreOnce)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.given = {}
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        raise EvomedError(f"{message} (see {self.prog} --help)")


def tell(message: object, *_: Any) -> None:
    """Say something on standard error, in one line."""
    print("evomed:", " ".join(str(message).split("\n")), file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="evomed", description="Evolve readable classifiers for medical diagnosis."
    )
    parser.add_argument("--version", action="version", version=f"evomed {version('evomed')}")
    subcommands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, entry in catalogue().commands.items():
        try:
            command = entry.load()
            # On a parser of its own first, so that a failure leaves no half-made subcommand.
            subcommand = _Parser(prog=f"evomed {name}")
            command.add_arguments(subcommand)
            summary, run = command.summary, command.run
            options: dict[str, Any] = {"help": summary.replace("%", "%%"), "description": summary}
        except Exception as error:
            # It takes any arguments, so that the user hears of the real cause.
            subcommand = _Parser(add_help=False)
            subcommand.add_argument("ignored", nargs="*")
            options = {"help": "failed to load", "prefix_chars": "\0"}
            run = _refusal(f"the command {name!r} is broken: {error}")
        added = subcommands.add_parser(name, parents=[subcommand], add_help=False, **options)
        added.set_defaults(run=run)
    return parser


def _refusal(message: str) -> Any:
    def refuse(arguments: argparse.Namespace) -> None:
        raise EvomedError(message)

    return refuse


def _collect_less() -> None:
    """Libraries make most of a command's objects, and searching them for garbage finds none."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


class _StandardOutput(io.FileIO):
    """Names itself when a write fails, and then takes no more, lest it fail again on exit."""

    has_failed = False

    def write(self, content: Any) -> int:
        try:
            return len(content) if self.has_failed else super().write(content)
        except OSError as error:
            self.has_failed, error.filename = True, "standard output"
            if os.name == "nt" and error.errno == errno.EINVAL:
                raise BrokenPipeError from error
            raise


def _prepare_streams() -> None:
    # Python gives None for a closed stream, and `print` then writes nothing, or to the other.
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    # A Windows console would show UTF-8 bytes as other letters; Python's own stream knows that.
    if sys.stdout is not sys.__stdout__ or (os.name == "nt" and sys.stdout and sys.stdout.isatty()):
        return
    number = os.open(os.devnull, os.O_RDONLY) if sys.stdout is None else sys.stdout.fileno()
    raw = _StandardOutput(number, "w", closefd=False)
    sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), line_buffering=True)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand. Bad input gets one line on standard error, and no traceback."""
    if argv is None:
        _collect_less()
        _prepare_streams()
    for stream, errors in (sys.stdout, "strict"), (sys.stderr, "backslashreplace"):
        if isinstance(stream, io.TextIOWrapper):
            # Labels may hold any letter, and the locale's encoding may not.
            stream.reconfigure(encoding="utf-8", errors=errors)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = tell  # type: ignore[assignment]
            arguments = _parser().parse_args(argv)
            arguments.run(arguments)
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has left.
        return BROKEN_PIPE
    except OSError as error:
        cause = "it is closed" if error.errno == errno.EBADF else error.strerror
        tell(f"error: {error.filename}: {cause}" if error.filename else f"error: {error}")
        return BAD_INPUT
    except MemoryError as error:
        tell(f"error: out of memory; use less data or smaller settings. {error}".strip())
        return BAD_INPUT
    except ValueError as error:
        tell(f"error: {error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        tell("interrupted")
        return INTERRUPTED
    return 0
