"""Checkpoints that release 0.1.0 wrote: each is resumed, or gives the first population."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

import evomed_learn
from evomed import hookimpl
from evomed_plugins.checkpoints.encoding import unpack
from evomed_plugins.checkpoints.journal import Journal

FOLDER = Path(__file__).with_name("saved_checkpoints")
pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")


class FirstSight:
    affects_result = False

    def __init__(self):
        self.seen = None

    @hookimpl
    def evomed_observe(self, run):
        if self.seen is None:
            checkpoint = run.scratch["checkpoint"]
            self.seen = checkpoint.name, run.algorithm.representation, run.demes[0].population.genes


@pytest.mark.parametrize("stored", sorted(FOLDER.glob("*.checkpoint")), ids=lambda path: path.name)
def test_a_fit_begins_with_the_stored_individuals(stored, tmp_path):
    original, path = (shutil.copy(stored, tmp_path / name) for name in ("original", "journal"))
    table, observer = pd.read_csv(FOLDER / "table.csv"), FirstSight()
    model = getattr(evomed_learn, stored.name.partition(".")[0])(
        population_size=12, max_evaluations=60, random_state=0, checkpoint=path, plugins=[observer]
    )
    if "n_networks" in model.get_params():
        model.set_params(n_networks=1, n_formulas=1)
    model.fit(table.drop(columns="ill"), table["ill"])
    if is_classifier(model):
        assert model.score(table.drop(columns="ill"), table["ill"]) > 0.6

    stage, representation, genes = observer.seen
    state = Journal(original).read(stage)[1]
    states = unpack(state, representation)
    demes = (states["ahead"] or states["boundary"])["demes"]
    old = [gene for deme in demes if len(deme["population"]) for gene in deme["population"].genes]
    if hasattr(representation, "adopt"):
        old = representation.adopt(np.stack(old))
        assert len(old) > 3
    if stored.name.startswith("SelfConfiguring"):
        # Its trees have had their numbers fitted.
        old, genes = np.stack(old)["symbol"], genes["symbol"]
    inherited = sum(any(np.array_equal(each, gene) for each in old) for gene in genes)
    assert inherited >= min(len(old), len(genes))
    kept = Journal(path).read(f"{stage} (outdated)")[1]
    assert kept in (None, state)
