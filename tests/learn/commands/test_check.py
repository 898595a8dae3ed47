import re

import numpy as np
import pandas as pd
import pytest

from evomed import EvomedError
from evomed_learn import FormulaClassifier


def lines_of(out):
    cells = (re.split(" {2,}", line) for line in out.split("\n\n")[0].splitlines()[2:])
    return {name: rest for name, *rest in cells}


def test_a_line_for_each_column(evomed):
    table = pd.read_csv("t.csv", keep_default_na=False, na_values=[""])
    table.assign(id=range(120), seen="2021-03-04", site=1).to_csv("t.csv", index=False)
    code, out, _ = evomed("check t.csv --target ill --drop site")
    lines = lines_of(out)
    assert (code, out.splitlines()[-1]) == (0, "No problems.")
    roles = ["feature"] * 4 + ["target", "identifier", "date", "dropped"]
    assert [line[0] for line in lines.values()] == roles
    assert lines["age"][1:] == ["number", "12%", "20 to 80", "used; missing values are imputed"]
    assert lines["smoker"][1] == "two-valued"
    assert all(level in lines["ward"][3] for level in ("north", "south", "None"))
    assert lines_of(evomed("check t.csv")[1])["ill"][0] == "feature"


def test_check_and_fit_tell_every_problem_and_the_options_settle_them(evomed):
    table = pd.read_csv("t.csv", keep_default_na=False, na_values=[""]).astype(object)
    table.loc[2, "ill"], table.loc[7, "glucose"], table.loc[20, "age"] = None, "n.d.", "old"
    table.assign(patient_id=np.arange(120) // 3, dose=range(120)).to_csv("t.csv", index=False)
    code, out, _ = evomed("check t.csv --target ill")
    refused, _, said = evomed("fit t.csv --target ill -o m.json")
    assert code == refused == 2
    assert [line[0] for line in lines_of(out).values()].count("problem") == 4
    for text in out, said:
        for part in "'n.d.' (first in data row 8)", "'old'", "--group 'patient_id'", "--keep":
            assert part in text
    options = "--missing n.d. --missing age=old --group patient_id --keep dose"
    assert evomed(f"check t.csv --target ill {options}")[0] == 0
    with pytest.raises(EvomedError, match=r"(?s)2 problems.*'glucose'.*'age'"):
        FormulaClassifier().fit(table.drop(columns="ill"), np.arange(120) % 2)


def test_a_bad_target_or_group_does_not_hide_the_other_problems(evomed):
    code, out, _ = evomed("check t.csv --target glucose --group age")
    assert code == 2
    assert "continuous" in out
    assert "group is missing in data row 1" in out
