"""A script's options, and its output: Markdown tables on stdout, progress on stderr."""

import argparse
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from .tables import MissingTableError, load


def run(main, description, quick, full):
    """Call `main` with the quick or the full settings, each of which is also an option."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--full", action="store_true", help="the public tables, from OpenML")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="full mode, on CSV files")
    for name, value in full.items():
        kind = {"type": _count, "metavar": "N"}
        if isinstance(value, list):
            kind = {"nargs": "+", "choices": list(dict.fromkeys(quick[name] + value))}
        parser.add_argument(f"--{name}", help=f"quick: {quick[name]}; full: {value}", **kind)
    options = parser.parse_args()
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is no folder")
    for name, value in (full if options.full or options.data else quick).items():
        if getattr(options, name) is None:
            setattr(options, name, value)
    # Notices about the tables would be repeated for every fold.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(options)
    progress("done")


def _count(text):
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def chosen_tables(options, reader=load):
    """The name, features and labels of each table that is asked for and can be had."""
    found = []
    for name in options.tables:
        try:
            found.append((name, *reader(name, options.data)))
        except MissingTableError as reason:
            print(f"Skipped {name}: {reason}.\n")
        except (OSError, ValueError, KeyError) as reason:
            source = options.data or "OpenML (--data reads a folder instead)"
            sys.exit(f"cannot read {name} from {source}: {reason}")
    return found


def progress(step):
    print(f"[{time.process_time():.0f} CPU s] {step}", file=sys.stderr)


def mean_and_error(values, spec=".3f"):
    """The mean ± its standard error, if there are values enough for one."""
    mean = format(np.mean(values), spec).replace("-", "−")
    if len(values) < 2:
        return mean
    return f"{mean} ± {np.std(values, ddof=1) / np.sqrt(len(values)):{spec.lstrip('+')}}"


def print_table(title, rows):
    """Each row is a dict from heading to cell."""
    if rows:
        headings = list(dict.fromkeys(heading for row in rows for heading in row))
        cells = [[str(row.get(heading, "")) for heading in headings] for row in rows]
        lines = (f"| {' | '.join(line)} |" for line in (headings, ["---"] * len(headings), *cells))
        print(f"{title}\n", *lines, "", sep="\n", flush=True)
