import numpy as np
import pandas as pd
import pytest

from evomed import EvomedError, hookimpl
from evomed_learn import OffspringSelectionClassifier

X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), columns=["a", "b", "c"])
Y = np.digitize(X["a"] + X["b"], [-0.6, 0.6])


class CtrlC:
    affects_result = False

    def __init__(self, looks):
        self.looks = looks

    @hookimpl
    def evomed_observe(self):
        self.looks -= 1
        if self.looks == 0:
            raise KeyboardInterrupt


def fit(*plugins, rows=X, **settings):
    settings = {"population_size": 40, "max_generations": 4, "random_state": 0} | settings
    return OffspringSelectionClassifier(plugins=plugins, **settings).fit(rows, Y)


def test_a_fit_of_three_stages_resumes_and_names_what_differs(tmp_path):
    path = tmp_path / "journal"
    with pytest.raises(KeyboardInterrupt):
        fit(CtrlC(8), checkpoint=path)
    resumed, whole = fit(checkpoint=path), fit()
    assert (resumed.formula_, resumed.logbook_) == (whole.formula_, whole.logbook_)
    with pytest.raises(EvomedError, match=r"the data in \w+\.X differs"):
        fit(rows=X**3, checkpoint=path)
    with pytest.raises(EvomedError, match=r"max_depth was 8 and is now 5"):
        fit(max_depth=5, checkpoint=path)
