"""evomed launch"""

import atexit
import sys
import traceback
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path
from types import ModuleType

from evomed import Command
from evomed_plugins.commands._workers import add_worker_arguments, workers_of


def add_arguments(parser: ArgumentParser) -> None:
    add_worker_arguments(parser, required=True)
    parser.add_argument("script", metavar="SCRIPT.py", help="the Python script to run")
    rest = parser.add_argument("arguments", nargs=REMAINDER, metavar="ARGS", help="passed on")
    # argparse would list them as missing along with the script.
    rest.required = False


def run(arguments: Namespace) -> None:
    script = arguments.script
    sys.argv = [script, *arguments.arguments]
    with workers_of(arguments, script=sys.argv):
        sys.path.insert(0, str(Path(script).resolve().parent))
        try:
            _run_as_main(script)
        except Exception as error:
            # As Python would show it, without our own frames.
            frames = error.__traceback__
            while frames and frames.tb_frame.f_code.co_filename != script:
                frames = frames.tb_next
            traceback.print_exception(type(error), error, frames)
            raise SystemExit(1) from None


def _run_as_main(script: str) -> None:
    """With `runpy`, what the script has written to a file that it leaves open would be lost."""
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = script
    atexit.register(vars(module).clear)
    exec(compile(Path(script).read_bytes(), script, "exec"), vars(module))  # noqa: S102


command = Command("run a script on several cores or hosts", add_arguments, run)
