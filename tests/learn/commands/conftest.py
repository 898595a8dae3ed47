import numpy as np
import pytest

from evomed_plugins.cli import main
from learn.contract import patients


@pytest.fixture
def evomed(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds t.csv; returns its exit code and two streams."""
    monkeypatch.chdir(tmp_path)
    X, risk = patients()
    X.assign(ill=np.where(risk > 0, "yes", "no")).to_csv("t.csv", index=False)
    return lambda line: (main(line.split()), *capsys.readouterr())
