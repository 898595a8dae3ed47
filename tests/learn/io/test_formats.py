"""Files as clinics keep them give the table of a plain CSV."""

import bz2
import gzip
import lzma
import zipfile
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from evomed import EvomedError
from evomed_learn import limits, read_table
from evomed_learn.io import source
from evomed_learn.notices import DataNotice

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")

CELLS = {
    "age": [63, 41, None, 58],
    "dose": [0.1, 1.234, 2.5, 0.017],
    "smoker": ["no", "yes", "yes", None],
    "ill": ["no", "yes", "no", "yes"],
}
TABLE = pd.DataFrame(CELLS)
CSV = TABLE.to_csv(index=False, lineterminator="\n")


def cells(path, **options):
    table = read_table(path, **options)
    return table.astype(object).where(table.notna(), None).to_dict("list")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(content, name="t.csv"):
    with open(name, "wb") as file:  # noqa: PTH123
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def workbook(rows, merged=(), **strays):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell_range in merged:
        book.active.merge_cells(cell_range)
    for place, value in strays.items():
        book.active[place] = value
    book.save("t.xlsx")
    return "t.xlsx"


ROWS = [list(CELLS), *map(list, zip(*CELLS.values(), strict=True))]


@pytest.mark.parametrize(
    "notes",
    [
        "\n* dose is capped at 9\nExported 2026-03-01\n",
        "* capped\n",
        ",,,\nNotes:,,,\ndose in mg,,,\n",
        "Source: ward 3,,,\n",
        "Exported on 1 March, 2026\n\n",
        '\n"BMI, body mass index; n.d., not done"\nConfidential\n',
        "(4 rows affected)\n",
        "\nConfidential,,,\n",
        "Exported 2026-03-01,,,\n",
        "\nExported:,2026-03-01,,\n",
        "\nn = 4\n",
        "注\uff1a上限は90\n",
    ],
)
def test_footnotes_are_no_patients(notes):
    with pytest.warns(DataNotice, match="notes under the table"):
        assert cells(written(CSV + notes)) == CELLS


def test_footnotes_under_a_long_table_and_in_a_workbook(monkeypatch):
    assert cells(workbook([*ROWS, [], ["* capped at 9"]], ["A7:D7"])) == CELLS
    monkeypatch.setattr(source, "CELLS_AT_ONCE", 1)
    long = CSV + CSV.split("\n", 1)[1] * 120
    assert cells(written(long + "See the protocol,,,\n")) == cells(written(long))


def test_a_last_patient_with_few_values_is_no_footnote():
    assert cells(written("id,a,b\nP1,1,2\nP2,,\n"))["id"] == ["P1", "P2"]
    assert len(cells(written("name,a,b\nAnn Lee,1,2\nBo Ek,,\n"))["name"]) == 2
    assert len(cells(written("sex,a,b\nmale,1,2\nnot stated,,\n"))["sex"]) == 2
    assert len(cells(written(CSV + "haemolysed,,,\n"))["age"]) == 5
    for text in CSV + "58,0.1\n", CSV + "A note\n58,0.1,no,no\n":
        with pytest.raises(EvomedError, match="line 6 has"):
            cells(written(text))


@pytest.mark.parametrize(("name", "module"), [("t.csv.gz", gzip), ("t.bz2", bz2), ("t.csv", lzma)])
def test_compressed_text(name, module):
    packed = module.compress(CSV.encode())
    assert cells(written(packed, name)) == CELLS
    for damaged in packed[:-20], packed[:20] + b"x" * 99:
        with pytest.raises(EvomedError, match="damaged or cut short"):
            cells(written(damaged, name))


def test_an_archive_of_one_table():
    with zipfile.ZipFile("t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/t.csv", CSV)
        archive.writestr("__MACOSX/data/._t.csv", "x")
    assert cells("t.zip") == CELLS
    with zipfile.ZipFile("t.zip", "a") as archive:
        archive.writestr("other.csv", CSV)
    with pytest.raises(EvomedError, match="one file"):
        cells("t.zip")


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 2**20)
    with pytest.raises(EvomedError, match="line of over 1 MiB"):
        cells(written(gzip.compress(b"a," * 2**20)))


@pytest.mark.parametrize(("suffix", "kind"), [("sav", "sav"), ("dta", "dta"), ("xpt", "xport")])
def test_statistical_packages(suffix, kind):
    getattr(pyreadstat, f"write_{kind}")(TABLE, f"t.{suffix}")
    assert cells(f"t.{suffix}") == CELLS
    with open(f"t.{suffix}", "r+b") as file:  # noqa: PTH123
        file.truncate(100)
    with pytest.raises(EvomedError, match=f"t.{suffix}: it is damaged"):
        cells(f"t.{suffix}")


CODED = TABLE.assign(age=[63, 41, 77, 58], smoker=[1, 2, 2, 9], ill=[0, 1, 0, 1])
LABELS = {"smoker": {1: "no", 2: "yes", 9: "refused"}, "ill": {0: "no", 1: "yes"}}


def test_value_labels_and_declared_missing_values_of_spss():
    labels = LABELS | {"age": {41: "the youngest"}}
    missing = {"age": [{"lo": 70, "hi": 99}], "smoker": [9]}
    pyreadstat.write_sav(CODED, "t.sav", variable_value_labels=labels, missing_ranges=missing)
    assert cells("t.sav") == CELLS
    assert cells("t.sav", as_text=["ill"])["ill"] == CELLS["ill"]


def test_value_labels_and_single_precision_of_stata():
    table = TABLE.astype({"dose": np.float32, "smoker": "category", "ill": "category"})
    table.to_stata("t.dta", write_index=False)
    assert cells("t.dta") == CELLS


def test_sas_takes_its_labels_from_the_catalog_beside_it(monkeypatch):
    """No library writes SAS7BDAT, so a Stata file stands in for what pyreadstat would read."""
    pyreadstat.write_dta(CODED, "t.sas7bdat", variable_value_labels=LABELS)
    sets = pyreadstat.read_dta("t.sas7bdat")[1].value_labels

    def without_labels(*arguments, **options):
        table, about = pyreadstat.read_dta(*arguments, **options)
        about.value_labels = {}
        return table, about

    with pytest.raises(EvomedError, match="no sas7bdat file"):
        cells("t.sas7bdat")
    catalog = None, SimpleNamespace(value_labels=sets)
    monkeypatch.setattr(pyreadstat, "read_sas7bdat", without_labels)
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: catalog)
    assert cells("t.sas7bdat")["ill"] == [0, 1, 0, 1]
    written("", "formats.sas7bcat")
    assert cells("t.sas7bdat")["ill"] == CELLS["ill"]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["не курит", "курит"]),
        ("gbk", ["吸烟", "不吸烟"]),
        ("gbk", ["男", "女"]),
        ("mac-roman", ["très", "sévère"]),
        ("mac-roman", ["männlich", "Größe"]),
        ("cp932", ["男性", "女性"]),
    ],
)
def test_older_encodings(encoding, words):
    text = "age,word\n" + "".join(f"{n},{words[n % 2]}\n" for n in range(300))
    with pytest.warns(DataNotice, match="--encoding"):
        assert cells(written(text.encode(encoding)))["word"] == words * 150


def test_a_named_encoding():
    written("a,b\n1,mężczyzna\n".encode("cp1250"))
    assert cells("t.csv", encoding="cp1250")["b"] == ["mężczyzna"]
    for encoding, message in ("utf-8", "not all in utf-8"), ("klingon", "no encoding 'klingon'"):
        with pytest.raises(EvomedError, match=message):
            cells("t.csv", encoding=encoding)


def test_merged_cells_hold_their_value_in_every_row():
    rows = [
        ["Ward 3"],
        ["id", "age", "eye", None, "ill"],
        [None, None, "left", "right", None],
        ["P1", 63, "clear", None, "no"],
        [None, None, "red", "clear", "yes"],
        ["P2", None, "red", None, "no"],
    ]
    merged = ["B1:F1", "B2:B3", "C2:C3", "D2:E2", "F2:F3", "B4:B5", "C4:C5", "D4:E4"]
    assert cells(workbook([[None, *row] for row in rows], merged)) == {
        "id": ["P1", "P1", "P2"],
        "age": [63, 63, None],
        "left": ["clear", "red", "red"],
        "right": ["clear", "clear", None],
        "ill": ["no", "yes", "no"],
    }
    lower = workbook([[], [], ["id", "age"], ["P1", 63], ["P2", None], ["P3", 5]], ["B4:B5"])
    assert cells(lower)["age"] == [63, 63, 5]


@pytest.mark.parametrize("place", ["XFD5000", "XFD1048576", "A1048576", "XFD3", "K40"])
def test_a_stray_cell_is_no_patient(place):
    """The rectangle up to XFD1048576 would take 500 GB."""
    found = cells(workbook(ROWS, **{place: "x"}))
    assert {name: found[name] for name in CELLS} == CELLS
