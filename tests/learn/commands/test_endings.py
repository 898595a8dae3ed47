"""Commands that are stopped, or cannot write."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from evomed_learn import FormulaClassifier, load
from evomed_learn.commands._fitting import method_names
from learn.contract import Interrupter

pytestmark = pytest.mark.filterwarnings("default::evomed_learn.notices.DataNotice")
FIT = "fit t.csv --target ill -o m.json --jobs 1 --set max_rounds=1 --set population_size=20"


def shell(line):
    command = line.replace("evomed", f"{sys.executable} -m evomed_plugins")
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=False)
    return done.returncode, done.stdout, done.stderr


def test_ctrl_c_keeps_the_finished_model(evomed, monkeypatch):
    evomed(FIT)
    before, fit = Path("m.json").read_bytes(), FormulaClassifier.fit

    def interrupted(self, *arguments, **options):
        return fit(self.set_params(plugins=[Interrupter()]), *arguments, **options)

    monkeypatch.setattr(FormulaClassifier, "fit", interrupted)
    code, _, said = evomed(FIT)
    assert (code, Path("m.json").read_bytes()) == (130, before)
    assert "m.interrupted.json" in said
    assert load("m.interrupted.json").stop_reason_ == "interrupted"
    assert "search was interrupted" in evomed("show m.interrupted.json")[1]
    assert "search was interrupted" in evomed("show m.interrupted.json --format sql")[2]
    assert "interrupted" not in evomed("show m.json")[1]


def test_streams_and_disks_that_fail(evomed):
    evomed(FIT)
    scores = evomed("predict m.json t.csv")[1]
    Path("log.csv").write_text("before\n")
    shell("{ evomed predict m.json t.csv -o /dev/stdout; echo after; } >> log.csv")
    assert Path("log.csv").read_text() == f"before\n{scores}after\n"

    assert evomed("predict m.json t.csv -o /dev/full")[::2] == (
        2,
        "evomed: error: /dev/full: No space left on device\n",
    )
    for line, cause in [
        ("evomed plugins > /dev/full", "standard output: No space left on device"),
        ("evomed plugins >&-", "standard output: it is closed"),
        ("ulimit -f 1; evomed predict m.json t.csv -o out.csv", "out.csv: File too large"),
    ]:
        assert shell(line) == (2, "", f"evomed: error: {cause}\n")
    assert shell("evomed nothing 2>&-") == (2, "", "")
    assert {path.name for path in Path().iterdir()} == {"t.csv", "m.json", "log.csv"}


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_partial_file(tmp_path, ending):
    (tmp_path / "out.csv").write_text("old")
    script = f"""
import signal
from evomed_plugins.files import replacing
signal.signal({ending.value}, signal.SIG_DFL)
with replacing("out.csv") as file:
    file.write("half")
    signal.raise_signal({ending.value})
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -ending
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "old"}


@pytest.mark.parametrize("command", [FIT, "evaluate t.csv --target ill"])
def test_the_input_is_no_checkpoint(evomed, command):
    os.link("t.csv", "same.csv")
    for name in "t.csv", "./same.csv":
        code, _, said = evomed(f"{command} --checkpoint {name}")
        assert code == 2
        assert "is the input" in said
        assert "delete" not in said


@pytest.mark.parametrize("method", method_names())
def test_an_absurd_population_is_refused_before_the_search(evomed, method):
    options = f"--method {method} --set population_size=10000000000"
    code, _, said = evomed(f"fit t.csv --target ill -o m.json {options}")
    assert code == 2
    assert "population_size must be a whole number from" in said
