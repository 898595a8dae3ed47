"""The command line of benchmarks that run one of several experiments on the medical tables."""

import argparse
import warnings

from threadpoolctl import threadpool_limits


def main(description, *experiments):
    by_name = {each.__name__: each for each in experiments}
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("experiment", choices=by_name)
    parser.add_argument("--data", required=True, metavar="FOLDER")
    parser.add_argument("--tables", nargs="+", default=["heart", "pima", "diabetes_labs"])
    parser.add_argument("--repeats", type=int, default=1, help="of the five outer folds")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        by_name[arguments.experiment](arguments)
