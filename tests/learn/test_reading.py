import pytest

from evomed import EvomedError
from evomed_learn import read_table

CLEAN = "âge,dose µg,sex\n63,1.5,male\n41,-0.25,female\n58,,male\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((CLEAN, encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(
            (text, "utf-8")
            for text in (
                SEMICOLONS,
                CLEAN.replace(",", "\t"),
                CLEAN.replace(",", ", "),
                CLEAN.replace("\n", "\r\n"),
                CLEAN.replace("\n", "\n\n") + ",,\n",
                CLEAN.replace("\n", ",\n"),
                "Export of ward 3\n\n" + CLEAN,
                "Export, of ward 3;;\n;;\n" + SEMICOLONS,
            )
        ),
    ],
)
def test_files_as_people_save_them(tmp_path, text, encoding):
    table = read(tmp_path, text, encoding)
    assert table.fillna(99).to_dict("list") == {
        "âge": [63, 41, 58],
        "dose µg": [1.5, -0.25, 99],
        "sex": ["male", "female", "male"],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "more than one column is called 'a'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells, but the table has 2"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells"),
        ("a;b\n1,5;1.234\n2,5;980\n", "thousands"),
    ],
)
def test_a_bad_file_is_refused_by_cause(tmp_path, text, message):
    with pytest.raises(EvomedError, match=message):
        read(tmp_path, text)
