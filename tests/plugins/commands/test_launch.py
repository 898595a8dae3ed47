import json
import subprocess
from argparse import Namespace
from pathlib import Path

import pytest

from cluster_hosts import EVOMED
from evomed import map_plugin
from evomed_plugins.cli import main
from evomed_plugins.commands._workers import on_workers

DEAP_SCRIPT = """
import os, sys
from deap import base, creator
from scoop import futures, shared
import helper

creator.create("Fitness", base.Fitness, weights=(1,))
creator.create("Individual", list, fitness=creator.Fitness)

class Score(int):
    pass

def evaluate(individual):
    print("evaluated")
    return Score(helper.total(individual) + shared.getConst("bonus", 60)), os.getpid()

if __name__ == "__main__":
    shared.setConst(bonus=10)
    scores, workers = zip(*futures.map(evaluate, [creator.Individual([n, 1]) for n in range(3)]))
    print(scores, os.getpid() in workers, list(futures.map(lambda x: -x, [1, 2])), sys.argv)
"""
ISLANDS = """
population_size = 40
max_generations = 6
seed = 1
plugins = [
    { name = "bit-strings", length = 30 }, "bit-flip", "tournament", "elitist-replacement",
    "one-max", { name = "ring", islands = 4, interval = 2 },
]
"""


@pytest.fixture(autouse=True)
def few_imports(monkeypatch):
    monkeypatch.setattr("evomed_plugins.backends.cluster.broker.PRELOADED", ())


@pytest.fixture
def evomed(tmp_path):
    def evomed(*arguments, **files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_text(text)
        done = subprocess.run(
            [*EVOMED, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=120
        )
        return done.returncode, done.stdout, done.stderr

    return evomed


def test_a_deap_script_for_scoop_runs_unchanged(evomed):
    command = "launch", "--workers", "2", "a.py", "--workers", "x y"
    assert evomed(*command, a_py=DEAP_SCRIPT, helper_py="total = sum") == (
        0,
        "(11, 12, 13) False [-1, -2] ['a.py', '--workers', 'x y']\n",
        "evaluated\n" * 3,
    )


def test_a_tasks_exception_gives_both_tracebacks_and_a_failure(evomed):
    script = "import evomed\ndef parse(_, task):\n    return int(task)\n"
    script += "evomed.map_plugin().map(parse, None, '1x')"
    code, _, err = evomed("launch", "--workers", "2", "a.py", a_py=script)
    assert code == 1
    assert "line 3, in parse" in err
    assert 'File "a.py", line 4' in err
    assert err.endswith("ValueError: invalid literal for int() with base 10: 'x'\n")


def test_a_scripts_exit_code_is_kept(evomed):
    assert evomed("launch", "--workers", "1", "a.py", a_py="raise SystemExit(3)") == (3, "", "")


def test_a_recipe_gives_the_serial_result_and_idle_workers_are_mentioned(tmp_path, capsys):
    def run(text, *options):
        (tmp_path / "a.toml").write_text(text)
        assert main(["run", str(tmp_path / "a.toml"), *options]) == 0
        out, err = capsys.readouterr()
        return json.loads(out), "the workers got no task" in err

    own_map = ISLANDS.replace('"one-max"', '"one-max", "local-cores"')
    assert run(own_map, "--workers", "2") == (run(ISLANDS)[0], False)
    assert run(ISLANDS.partition('{ name = "ring"')[0] + "]", "--workers", "2")[1]


def test_a_command_shows_the_traceback_of_a_task(capsys):
    def parse(_, task):
        return int(task)

    command = on_workers(lambda _: map_plugin().map(parse, None, "x"))
    with pytest.raises(ValueError, match="invalid literal"):
        command(Namespace(workers=1, hosts=None))
    assert "in parse" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("launch a.py", "--workers --hosts is required"),
        ("launch --workers 2", "required: SCRIPT.py ("),
        ("launch --workers 0 a.py", "from 1 to 1024"),
        ("launch --workers 2 none.py", "none.py: No such file"),
        ("launch --hosts none a.py", "none: No such file"),
        ("run a.toml --workers 2 --hosts none", "not allowed with"),
    ],
)
def test_bad_options_get_one_line(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [])
    Path("a.py").touch()
    assert main(arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_file_that_the_script_leaves_open_is_flushed(evomed, tmp_path):
    script = "def note(): log.write('kept')\n"
    script += "if __name__ == '__main__': log = open('log', 'w'); note()"
    assert evomed("launch", "--workers", "1", "s.py", s_py=script)[0] == 0
    assert (tmp_path / "log").read_text() == "kept"
