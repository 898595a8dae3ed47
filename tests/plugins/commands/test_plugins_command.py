import os
import re
import subprocess
import sys

from evomed import catalogue
from evomed_plugins.cli import main


def test_the_list_has_name_role_package_and_summary(capsys):
    assert main(["plugins"]) == 0
    out, err = capsys.readouterr()
    rows = {name: rest for name, *rest in (re.split("  +", line) for line in out.splitlines())}
    assert (rows.keys() - {"NAME"}, err) == (catalogue().components.keys(), "")
    assert all(len(rest) == 3 for rest in rows.values())
    assert rows["random-selection"] == [
        "select",
        "evomed",
        "Choose parents at random, whatever their fitness.",
    ]
    assert rows["offspring-selection"][0] == "demand, cost_limit, survive"
    assert rows["r-squared"][0] == "evaluate"


def test_one_plugin_shows_its_parameters(capsys):
    assert main(["plugins", "trees"]) == 0
    out = capsys.readouterr().out
    assert "  primitives (required)\n  max_depth = 8\n" in out
    assert "The most levels" in out


def test_every_plugin_can_be_shown(capsys):
    assert {main(["plugins", name]) for name in catalogue().components} == {0}


def test_a_wrong_name_gets_the_nearest(capsys):
    assert main(["plugins", "OffspringSelection"]) == 2
    assert "did you mean 'offspring-selection'?" in capsys.readouterr().err


def test_errors_are_utf_8_whatever_the_locale():
    command = [sys.executable, "-m", "evomed_plugins", "plugins", "βé"]
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "'βé'" in subprocess.run(command, env=env, capture_output=True).stderr.decode()
