import csv
import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evomed import EvomedError
from evomed_learn import limits, read_table
from evomed_learn.io import delimited, source
from evomed_learn.io.reading import open_table
from evomed_learn.notices import DataNotice
from evomed_plugins.column_names import find_column

pytestmark = pytest.mark.filterwarnings("ignore::evomed_learn.notices.DataNotice")

CLEAN = "âge,dose µg,sex\n63,1.5,male\n41,-0.25,None\n58,,male\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
CELLS = {"âge": [63, 41, 58], "dose µg": [1.5, -0.25, None], "sex": ["male", "None", "male"]}
SAVED = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces around": CLEAN.replace(",", " , "),
    "quotes": re.sub("([^,\n]+)", r'"\1"', CLEAN),
    "spaces before quotes": re.sub(",([^,\n]+)", r', "\1"', CLEAN),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("-0.25", '"-0,25"'),
    "both marks": SEMICOLONS.replace("1,5", "1.5"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty lines": CLEAN.replace("\n", "\n\n") + ",,\n",
    "empty row": CLEAN.replace("41", " ,,\n41"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "one trailing comma": CLEAN.replace("None", "None,"),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "title": "Export of ward 3\n\n" + CLEAN,
    "title with a comma": "Export, of ward 3\n" + CLEAN,
    "padded title": "Export, of ward 3;;\n;;\n" + SEMICOLONS,
    "separator line": "sep=;\n" + SEMICOLONS,
    **{blank: CLEAN.replace(",,", f",{blank},") for blank in ("?", "NA", " n/A ", ".", "NULL")},
}


def cells(table):
    return table.astype(object).where(table.notna(), None).to_dict("list")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", name="t.csv", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return cells(read_table(tmp_path / name, **options))

    return read


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(read, form):
    assert read(SAVED[form]) == CELLS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [CLEAN, CLEAN.replace("\n", "\r\n")], ids=len)
def test_encodings(read, text, encoding):
    assert read(text, encoding) == CELLS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_first_accent_may_come_late(read, encoding):
    assert read("a,b\n" + "1,plain\n" * 40_000 + "2,très\n", encoding)["b"][-1] == "très"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["µg", "°C", "m²", "½", "±", "€", "Ø", "§", "10³/µl"])
def test_a_lone_sign_keeps_its_meaning(read, word, encoding):
    assert read(f"a,b\n1,{word}\n2,{word}\n", encoding)["b"] == [word, word]


def test_an_accent_beyond_the_bytes_judged_is_utf_8_or_refused(read, monkeypatch):
    monkeypatch.setattr(delimited, "BYTES_JUDGED", 100)
    text = "a,b\n" + "1,plain\n" * 50 + "2,très\n"
    assert read(text)["b"][-1] == "très"
    with pytest.raises(EvomedError, match="save it as UTF-8"):
        read(text, "cp1252")


def test_a_row_of_totals_is_no_patient(read):
    text = "who,age,ill\n" + "a,50.5,1\nb,61,0\n" * 6
    with pytest.warns(DataNotice, match="totals"):
        assert read(text + "Total,669,6\n") == read(text)
    assert read(text + "c,669,1\n")["age"][-1] == 669
    # The second patient with a rare finding equals the sum of the others too.
    assert read("rare,ill\n1,a\n" + "0,b\n" * 20 + "1,c\n")["ill"][-1] == "c"
    assert read("relapses,ill\n1,yes\n1,no\n" + "0,no\n" * 20 + "2,yes\n")["relapses"][-1] == 2


def test_skipped_rows_are_said(read):
    with pytest.warns(DataNotice, match="skipped 2 empty rows"):
        read("a,b\n1,2\n,\n\n3,4\n\n\n\n")


@pytest.mark.parametrize(
    ("text", "options", "numbers"),
    [
        ("a;b\n1,234;0,5\n2,500;1", {}, [1.234, 2.5]),
        ("a;b\n1.234;0.5\n2.500;1", {}, [1.234, 2.5]),
        ("a,b\n1.234,5\n2.500,1", {}, [1.234, 2.5]),
        ("a;b\n1.234,5;1\n2.500;1", {}, [1234.5, 2500]),
        ('a,b\n"1,234.5",1\n"2,500",1', {}, [1234.5, 2500]),
        ("a;b\n1 234,5;1\n2'500;1", {}, [1234.5, 2500]),
        ("a;b\n1.234;1\n980;1", {"decimal": ","}, [1234, 980]),
        ("a;b\n1.234;1\n980;1", {"decimal": "."}, [1.234, 980]),
        ("a;b\n1,234;1\n980;1", {"decimal": "."}, [1234, 980]),
        ("a;b\n1,5E-3;1\n980;1", {}, [0.0015, 980]),
        ('a,b\n"1,2",0.5\n3,1', {}, ["1,2", "3"]),
        ("a,b\n12345678901234567891,1\n7,1", {}, ["12345678901234567891", "7"]),
        ("a,b\n007,1\n1.50,1", {"as_text": ["A"]}, ["007", "1.50"]),
    ],
)
def test_numbers(read, text, options, numbers):
    assert read(text, **options)["a"] == numbers


def test_later_pieces_are_read_like_the_first(read, monkeypatch):
    monkeypatch.setattr(source, "CELLS_AT_ONCE", 1)
    early = "a;b\n" + "1;2\n" * 1500
    assert read(early + "\n1,5;2\n" + "1;2\n" * 300 + "1,234;2")["a"][-302::301] == [1.5, 1.234]
    with pytest.raises(EvomedError, match="line 1502 has 1 cells"):
        read(early + "1\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "more than one column is called 'a'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells, but the table has 2"),
        ("a,b,\n1,2,\n3,4,5,\n6,7,\n", "line 3 has 4 cells"),
        ("T\n\na,b,c\n1,2,3\n4,5\n6,7,8\n", "line 5 has 2 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3 has a stray quote"),
        ("a,b\n" + "1,x\n" * 300 + '2,"y\n3,z\n4,"z\n', "line 302 has a stray quote"),
        ("a;b\n1,5;1.234\n2,5;980\n", "'1.234'.*thousands.*--decimal"),
        ("a;b\n1;1.234\n2;980\n", "'1.234'.*thousands"),
        ('a,b\n1,"1,234"\n2,980\n', "'1,234'.*thousands"),
        ("63,1,male\n41,0,female\n", "line 1 holds numbers.*--no-header"),
        ("\0\1\2\3", "no table"),
        ("PK\3\4 and no more", "no workbook"),
        ("PAR1 and no more", "Parquet"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_file_is_refused_by_cause(read, text, message):
    with pytest.raises(EvomedError, match=rf"t\.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize("text", ["0.73,0,?\n0.24,1,3\n", " 0.73 0   ?  \n0.24 1 3  \n"])
def test_files_without_a_header(read, text):
    assert read(text, header=False) == {
        "column_1": [0.73, 0.24],
        "column_2": [0, 1],
        "column_3": [None, 3],
    }


def test_numbers_as_names(read):
    assert list(read("0,1,2,3\n5,6,7,8\n")) == ["0", "1", "2", "3"]
    assert list(read("2021,2020\n5,6\n", header=True)) == ["2021", "2020"]


def test_finding_a_column():
    names = ["Blood pressure", "2", "ill"]
    asked = ["blood_pressure", "1", "2", "3", "-1"]
    assert [find_column(names, each) for each in asked] == [names[0], *names, "ill"]
    with pytest.raises(EvomedError, match="no column 4: the table has 3"):
        find_column(names, "4")


def test_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["Some notes"])
    sheet = book.create_sheet("Ward 3")
    for row in ["Export"], [], list(CELLS), *zip(*CELLS.values(), strict=True):
        sheet.append([None, *row])
    sheet["C4"] = "1,5"
    book.save(path)
    assert cells(read_table(path)) == CELLS

    for row in ["a", "b"], [1.234, "0,5"]:
        book["Sheet"].append(row)
    book.save(path)
    with pytest.raises(EvomedError, match="--sheet: 'Sheet', 'Ward 3'"):
        read_table(path)
    assert cells(read_table(path, sheet="Sheet")) == {"a": [1.234], "b": [0.5]}


def test_parquet(tmp_path):
    table = pd.DataFrame(CELLS, index=[5, 9, 2])
    table.to_parquet(tmp_path / "t.parquet")
    assert cells(read_table(tmp_path / "t.parquet")) == CELLS
    table.assign(seen=pd.Timestamp("2020-01-01").date()).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet")["seen"].dtype.kind == "M"


def test_arff_keeps_its_categories(read, tmp_path):
    head = "% note\r\n@relation r\r\n@attribute 'an age' real\r\n@attribute code {1, 2}\r\n"
    text = head + "@attribute num { '<50', '>50_1'}\r\n@data\r\n63,1,'<50'\r\n?,2,'>50_1'\r\n"
    assert read(text, name="t.arff") == {
        "an age": [63, None],
        "code": ["1", "2"],
        "num": ["<50", ">50_1"],
    }
    assert read_table(tmp_path / "t.arff")["code"].dtype == "category"
    for wrong in head + "@data\r\n63,9\r\n", head + "@data\r\n63\r\n", "a,b\n1,2\n":
        with pytest.raises(EvomedError, match="no ARFF file"):
            read(wrong, name="t.arff")


def test_a_table_past_the_limit_is_refused_unread_but_can_be_streamed(read, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 300)
    monkeypatch.setattr(source, "CELLS_AT_ONCE", 1)
    with pytest.raises(EvomedError, match="501 rows of 2 columns; the limits are 300 rows"):
        read("a,b\n" + "1,2\n" * 500 + "never,gets,this,far\n")
    (tmp_path / "t.csv").write_text("a,b\n" + "1,2\n" * 500)
    with open_table(tmp_path / "t.csv") as file:
        assert [piece.shape for piece in file.pieces(["b"], ())] == [(200, 1), (200, 1), (100, 1)]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.floats(-1e30, 1e30), st.text('ab ,;"\n\té', max_size=4)),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from([",.", ";,", ";.", "\t,", "\t."]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_is_written_is_read(tmp_path_factory, rows, marks, quoting):
    (separator, decimal), text = marks, io.StringIO()
    rows = [(0.5, "x", 1), *((number, f"x{words}x", 1) for number, words in rows)]
    spelt = [(repr(number).replace(".", decimal), *rest) for number, *rest in rows]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("n", "w", "c"), *spelt])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    table = read_table(path)
    np.testing.assert_array_equal(table["n"], [row[0] for row in rows])
    assert table["w"].tolist() == [row[1] for row in rows]
