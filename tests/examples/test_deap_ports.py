import re
import runpy
from pathlib import Path

import pytest

PORTS = Path(__file__).parents[2] / "examples" / "deap_ports"
# The range for the last number that each prints. The shortest tour is from Held and Karp's method.
EXPECTED = {
    "onemax": (98, 100),
    "islands": (99, 100),
    "symbolic_regression": (0, 0.01),
    "typed_classification": (0.87, 1),
    "tsp": (414.1, 1.05 * 414.1),
    "nsga2": (0, 0.01),
}


@pytest.mark.parametrize("script", sorted(PORTS.glob("*.py")), ids=lambda path: path.stem)
def test_each_port_solves_its_problem(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    low, high = EXPECTED[script.stem]
    assert low <= float(re.search(r": (\S+)\n$", capsys.readouterr().out)[1]) <= high
