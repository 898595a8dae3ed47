"""Time each estimator, command and topology on tables of every shape, with peak memory.

    python tests/benchmarks/everything.py [PART ...] [--only NAME ...] [--cases CASE ...]

estimators  default fits, predict, save and load, in Python
limits      the same fits under max_time
corners     default fits on the hardest tables of 10,000 rows
commands    every command, through the shell
topologies  one search under each topology, in Python and through the shell

Each measurement has a process and a core of its own. Results are printed as they come, on
standard error, and at the end as Markdown tables.
"""

import argparse
import multiprocessing
import os
import queue
import resource
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from scenarios import BASE, CASES, CORNERS, Case

from evomed_learn.methods import BUILT_IN, REGRESSOR, SURVIVAL

METHODS = [name for name in BUILT_IN if not name.endswith((REGRESSOR, SURVIVAL))]
ESTIMATORS = [method.estimator for name, method in BUILT_IN.items() if not name.endswith(SURVIVAL)]
TOPOLOGIES = {
    "none": "",
    **{name: f'"{name}"' for name in ("ring", "fully-connected", "sega", "sasegasa")},
    "graph": '{ name = "graph", edges = [[0, 1], [1, 2], [1, 3]] }',
    "absorbing-evolution": '{ name = "absorbing-evolution", condition = "gain" }',
}
RECIPE = """
population_size = {population}
max_evaluations = 100_000
seed = 0
data = {{ file = "numbers.csv", target = "label" }}
plugins = [
    {{ name = "trees", primitives = {{ name = "primitive-set" }} }},
    "tournament",
    "typed-crossover",
    "tree-mutation",
    "elitist-replacement",
    "term-gain",
    {topology}
]
"""
MAX_TIME = 5
NEW_ROWS = 10_000
EVOMED = Path(sys.executable).with_name("evomed")
# A child inherits its parent's peak memory, so a small process starts each command.
LAUNCHER = """
import os, sys, time
began = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - began, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


def seconds(call):
    return timeit.timeit(call, "gc.enable()", number=1)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def estimator(name, case, **settings):
    """The estimator, and rows for it. A tiny fit first loads or compiles its code."""
    import evomed_learn

    kind = getattr(evomed_learn, name)
    kind(max_evaluations=400, population_size=20, random_state=0).fit(*rows_for(name, Case(60, 5)))
    if case.population:
        settings["population_size"] = case.population
    return kind(random_state=0, **settings), rows_for(name, case)


def rows_for(name, case, **settings):
    X, labels, measurements = case.table(**settings)
    return X, measurements if "Regressor" in name else labels


def whole_life(name, case):
    import evomed_learn

    model, rows = estimator(name, case)
    found = {"fit, s": seconds(partial(model.fit, *rows)), "peak memory, MB": peak_megabytes()}
    X, y = rows_for(name, case, rows=NEW_ROWS, seed=1)
    found["accuracy or R² on new rows"] = model.score(X, y)
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        calls = {
            f"predict {NEW_ROWS:,} rows, ms": partial(model.predict, X),
            "predict one row, ms": partial(model.predict, X[:1]),
            "save, ms": partial(evomed_learn.save, model, file.name),
            "load, ms": partial(evomed_learn.load, file.name),
        }
        return found | {
            measure: 1000 * min(seconds(call) for _ in range(2)) for measure, call in calls.items()
        }


def limited_fit(name, case):
    model, rows = estimator(name, case, max_time=MAX_TIME)
    return {
        f"fit with max_time={MAX_TIME}, s": seconds(partial(model.fit, *rows)),
        f"accuracy or R² with max_time={MAX_TIME}": model.score(
            *rows_for(name, case, rows=NEW_ROWS, seed=1)
        ),
    }


def corner_fit(name, case):
    model, rows = estimator(name, case)
    return {"default fit on 10,000 rows, s": seconds(partial(model.fit, *rows))}


def in_shell(folder, *arguments):
    """A command's seconds and peak memory."""
    command = [sys.executable, "-S", "-c", LAUNCHER, EVOMED, *arguments]
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    took, peak, status = map(float, ended.stdout.split())
    if status:
        raise ValueError(ended.stderr.strip().splitlines()[-1])
    return took, peak


def commands(name, case):
    """The commands of one method. `fit` gets a token budget, as the search is timed in Python."""
    X, y, _ = case.table()
    data = ["rows.csv", "--target", "label", "--method", name, "--set", "max_evaluations=100"]
    data += ["--set", f"population_size={case.population}"] * bool(case.population)
    lines = {
        "fit": ["fit", *data, "-o", "model.json"],
        "predict": ["predict", "model.json", "rows.csv"],
        "show": ["show", "model.json"],
        "evaluate": ["evaluate", *data, "--folds", "2", "--repeats", "1", "--report", "r.html"],
    }
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        X.assign(label=y).to_csv(Path(folder, "rows.csv"), index=False)
        for command, arguments in lines.items():
            took, peak = in_shell(folder, *arguments)
            found |= {f"evomed {command}, s": took, f"evomed {command}, MB": peak}
    return found


def plain_command(name, case):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "empty.py").touch()
        took, peak = in_shell(folder, *name.split())
    return {"commands without a table, s": took, "commands without a table, MB": peak}


def topology(name, case):
    from evomed_plugins.recipes.recipe import Recipe

    X, y, _ = case.table()
    text = RECIPE.format(population=case.population or 1000, topology=TOPOLOGIES[name])
    with tempfile.TemporaryDirectory() as folder:
        numbers = X.fillna(X.median()).assign(label=[ord(label[0]) for label in y])
        numbers.to_csv(Path(folder, "numbers.csv"), index=False)
        Path(folder, "recipe.toml").write_text(text)
        recipe = Recipe.read(Path(folder, "recipe.toml"))
        Recipe(recipe.plugins, recipe.settings | {"max_generations": 1}).run()
        took, peak = in_shell(folder, "run", "recipe.toml")
        return {"evolve, s": seconds(recipe.run), "evomed run, s": took, "evomed run, MB": peak}


def applies(name, case):
    if name in TOPOLOGIES:
        return not case.text
    return "Regressor" not in name or case.classes == 2 or case.columns > BASE.columns or case.text


def plan(part):
    """Each measurement of a part: its function, its row and its column."""
    matrices = {
        "estimators": [(whole_life, ESTIMATORS, CASES)],
        "limits": [(limited_fit, ESTIMATORS, CASES)],
        "corners": [(corner_fit, ESTIMATORS, CORNERS)],
        "commands": [
            (commands, ["formula"], CASES),
            (commands, [name for name in METHODS if name != "formula"], {"base": BASE}),
            (
                plain_command,
                ["--help", "plugins", "demo", "launch --workers 2 empty.py"],
                {"base": BASE},
            ),
        ],
        "topologies": [(topology, TOPOLOGIES, CASES)],
    }
    for function, names, cases in matrices[part]:
        for name in names:
            for label, case in cases.items():
                if applies(name, case):
                    yield function, name, label, case


def on_core(core, function, name, case):
    from threadpoolctl import threadpool_limits

    os.sched_setaffinity(0, {core})
    warnings.simplefilter("ignore")
    try:
        with threadpool_limits(1):
            return function(name, case)
    except ValueError as refusal:
        print(f"{name}: {refusal}", file=sys.stderr)
        return {}


def figure(value):
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2f}"


def print_tables(results):
    """A table for each measure, with its growth at ten times the base's rows and columns."""
    for measure in dict.fromkeys(each for found in results.values() for each in found):
        cells = {key: found[measure] for key, found in results.items() if measure in found}
        names, labels = (list(dict.fromkeys(side)) for side in zip(*cells, strict=True))
        tenfold = {"50,000 rows": "growth, rows", "500 columns": "growth, columns"}
        grown = [key for key in tenfold if {key, "base"} <= set(labels) and "R²" not in measure]
        print(f"\n| {measure} | {' | '.join([*labels, *map(tenfold.get, grown)])} |")
        print("| --- " * (1 + len(labels) + len(grown)) + "|")
        for name in names:
            row = [cells.get((name, label)) for label in labels]
            for large in (cells.get((name, label)) for label in grown):
                row.append(large and large / cells[name, "base"])
            print(f"| `{name}` | {' | '.join(map(figure, row))} |")


def main():
    parts = ["estimators", "limits", "corners", "commands", "topologies"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="estimators, methods, topologies")
    parser.add_argument("--cases", nargs="+", metavar="CASE", choices=[*CASES, *CORNERS])
    parser.add_argument("--cores", type=int, nargs="+", default=[min(os.sched_getaffinity(0))])
    arguments = parser.parse_args()
    free, context = queue.Queue(), multiprocessing.get_context("spawn")
    for core in arguments.cores:
        free.put(core)

    def measure(task):
        function, name, label, case = task
        core = free.get()
        with ProcessPoolExecutor(1, context) as process:
            found = process.submit(on_core, core, function, name, case).result()
        free.put(core)
        said = "; ".join(f"{key} {figure(value)}" for key, value in found.items())
        print(f"{time.strftime('%X')} {name}, {label}: {said}", file=sys.stderr, flush=True)
        return (name, label), found

    for part in arguments.parts or parts:
        tasks = [
            task
            for task in plan(part)
            if task[1] in (arguments.only or task) and task[2] in (arguments.cases or task)
        ]
        with ThreadPoolExecutor(len(arguments.cores)) as threads:
            print_tables(dict(threads.map(measure, tasks)))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
