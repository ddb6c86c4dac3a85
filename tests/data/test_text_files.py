"""A file as people save it reads as the clean one does, or is refused with its cause."""

import csv
import gzip
import io
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from committee_dsl.errors import DataError, InputError
from committee_dsl.tables.options import ReadOptions
from committee_dsl.tables.read import read_table
from committee_dsl.tables.text_file import split_cells
from tests.data.tables import LOAN_CLASSES, LOAN_FEATURES, LOANS, as_csv, features, prepared, table_of

CLEAN = as_csv(LOANS)
LINES = CLEAN.splitlines()


def renumbered(write, separator=","):
    return as_csv(
        [[write(cell) if isinstance(cell, float) else cell for cell in row] for row in LOANS], separator
    )


SAME = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": as_csv(LOANS, "\t").replace("\n", "\r\n").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no final newline": CLEAN.rstrip(),
    "tabs": as_csv(LOANS, "\t"),
    "pipes": as_csv(LOANS, "|"),
    "semicolons": as_csv(LOANS, ";"),
    "spaces": as_csv(LOANS, " "),
    "all quoted": as_csv(LOANS, quoting=csv.QUOTE_ALL),
    "spaces around quotes": as_csv(LOANS, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "spaces around cells": CLEAN.replace(",", "\u00a0, "),
    "decimal commas": as_csv(LOANS, ";").replace(".", ","),
    "quoted decimal commas": renumbered(lambda x: str(x).replace(".", ",")),
    "thousands commas": renumbered(lambda x: f"{x:,}"),
    "thousands points": renumbered(lambda x: f"{x:,}".translate(str.maketrans(",.", ".,")), ";"),
    "thousands spaces": renumbered(lambda x: f"{x:,}".translate(str.maketrans(",.", "\u202f,")), ";"),
    "thousands apostrophes": renumbered(lambda x: f"{x:,}".replace(",", "'"), ";"),
    "typeset minus": CLEAN.replace("-", "−"),
    "accounting": renumbered(lambda x: f"(${-x})" if x < 0 else f"${x:,}"),
    "trailing minus": renumbered(lambda x: f"{-x}-" if x < 0 else x),
    "fullwidth digits": CLEAN.replace("31", "３１"),
    "sep line": "sep=;\n" + as_csv(LOANS, ";"),
    "title": "Loans, 2024; draft\n\n" + CLEAN,
    "padded title": "Loans,,,,\n,,,,\n" + CLEAN,
    "metadata": "Source,survey\nRows,5\n\n" + CLEAN,
    "comment": "# one, two, three, four, five\n" + CLEAN,
    "numpy header": "# " + CLEAN,
    "group header": "Person,,Account,,\n" + CLEAN,
    "empty rows": "\n" + "\n\n".join(LINES) + "\n,,,,\n  \n",
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},,\n" for line in LINES),
    "rows end in a separator": LINES[0] + "\n" + "".join(f"{line},\n" for line in LINES[1:]),
    "header ends in a separator": CLEAN.replace("approved", "approved,"),
    "empty named last column": LINES[0] + ",notes\n" + "".join(f"{line},\n" for line in LINES[1:]),
    "pandas index": "".join(f"{row - 1 if row else ''},{line}\n" for row, line in enumerate(LINES)),
    "total row": CLEAN + "1292019.5,197,0.625,Total,\n",
    "label case": CLEAN.replace("yes", "YES", 1),
}


@pytest.mark.parametrize("form", SAME)
def test_reads_as_the_clean_file(form, tmp_path):
    path = tmp_path / "данные [1].CSV"
    path.write_bytes(SAME[form].encode() if isinstance(SAME[form], str) else SAME[form])
    dataset = prepared(path)
    assert features(dataset) == LOAN_FEATURES
    assert dataset.y.tolist() == LOAN_CLASSES


REFUSED = {
    "": "is empty",
    " \n,,\n": "is empty",
    "a,b,y\n": "a header but no rows",
    "a,b,y\n1,2,0\n\n3,1\n": "row 4 has 2 cells, but the header has 3",
    "a,b,y\n1,2,0\n3,4,5,1\n5,6,1\n": "row 3 has 4 cells, but the header has 3",
    "a,y\n1,2,0\n3,4,1\n5,6,1\n": "row 2 has 3 cells, but the header has 2",
    "a,y\n1,0\n2,1,x\n3,0,x\n4,1\n5,0\n6,1\n": "row 3 has 3 cells",
    "a;y\n1,5;0\n2,5\n3,5\n4,5;1\n": "row 3 has 1 cell, but the header has 2",
    "a,b,y\n1,2,0\n3,4,1\n5\n": "row 4 has 1 cell",
    "a,b,a\n1,2,0\n": 'duplicate header "a" in columns 1 and 3',
    "5.1,3.5,setosa\n4.9,3.0,setosa\n6.3,3.3,virginica\n": "no header",
    "1,2,0\n3,4,1\n": "no header",
    "0,0,1\n0,1,0\n": "no header",
    "1,5;2,5;0\n3,5;4,5;1\n": "no header",
    "low,red,no\nlow,blue,yes\nhigh,red,no\n": "no header",
    "a,b,y\nkg,cm,\n1,2,0\n3,4,1\n": "row 2 .* units",
    "a,b,y\n1,2,0\n3,4,1\na,b,y\n5,6,1\n": "row 4 repeats the header",
    'a,b,y\n1,x,0\n2,x,"1\n3,z,1\n': "row 3: a quotation mark",
    'a,b,y\n1,"x,0\n2,z,1\n3,"w,1\n': "row 2: a quotation mark",
    '[{"a": 1, "y": 0}]': "JSON",
    "a:y\n1:0\n2:1\n": "only one column.*--separator",
}


@pytest.mark.parametrize("text", REFUSED)
def test_refuses_with_the_cause(text):
    with pytest.raises(DataError, match=REFUSED[text]):
        prepared(text)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("x\n1\n", ["x"], [("1",)]),
        ("x\n1,5\n2,5\n", ["x"], [("1,5",), ("2,5",)]),
        ("x\n1\n\n3\n\n", ["x"], [("1",), (None,), ("3",)]),
        ('x\n""\n', ["x"], [("",)]),
        ("debt ratio\n1\n", ["debt ratio"], [("1",)]),
        ("home city\nNew York\nSan Diego\n", ["home city"], [("New York",), ("San Diego",)]),
        ("a;b\n1,5;2,5\n", ["a", "b"], [("1,5", "2,5")]),
        ("a, kg;b, cm\n1,5;2,5\n", ["a, kg", "b, cm"], [("1,5", "2,5")]),
        ("a,b,c\n,,3\n", ["a", "b", "c"], [(None, None, "3")]),
        ("a,b\n#N/A,1\n", ["a", "b"], [("#N/A", "1")]),
        ("a,b\nx|y,1\nx|z,2\n", ["a", "b"], [("x|y", "1"), ("x|z", "2")]),
        ('a,b\n5" nail,1\n', ["a", "b"], [('5" nail', "1")]),
        ("#,a\n1,2\n3,4\n", ["#", "a"], [("1", "2"), ("3", "4")]),
        ("Title\na,b\n1,2\n", ["a", "b"], [("1", "2")]),
        ("Source,survey\nBy,us\n\na,b\n1,2\n3,4\n", ["a", "b"], [("1", "2"), ("3", "4")]),
        ("2019,2020,y\n1,2,no\n", ["2019", "2020", "y"], [("1", "2", "no")]),
        ("0,1,2\n5,6,1\n", ["0", "1", "2"], [("5", "6", "1")]),
    ],
)
def test_tiny_and_odd_files(text, names, rows):
    table = table_of(text)
    assert (list(table.names), table.cells.rows()) == (names, rows)


def test_row_numbers_are_the_editors():
    table = table_of('Title\n\na,b\n"two\nlines",1\n\nx,2\n')
    assert table.row_numbers.tolist() == [4, 7]
    assert table.take([1]).place(0, "b") == 't.csv, row 7, column "b"'


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.text('a1,";\nя\ufeff', max_size=3), min_size=2, max_size=3), min_size=1, max_size=8)
)
def test_the_cells_are_those_that_were_written(rows):
    grid = split_cells(as_csv(rows).encode(), ",", "t.csv")
    read = [[cell or "" for cell in row[:n]] for row, n in zip(grid.cells.rows(), grid.lengths, strict=True)]
    assert read == rows


def test_a_fault_deep_in_a_long_file_has_its_row():
    rows = [f"{row},{row % 7},{row % 2}\n" for row in range(20_000)]
    assert table_of("a,b,y\n" + "".join(rows)).cells["a"].to_list() == list(map(str, range(20_000)))
    rows[15_000] = "1,2\n"
    with pytest.raises(DataError, match="row 15002 has 2 cells"):
        table_of("a,b,y\n" + "".join(rows))


def test_other_encodings_need_the_option(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes("доход;итог\n1;да\n2;нет\n".encode("cp1251"))
    with pytest.raises(DataError, match="--encoding"):
        read_table(path)
    with pytest.raises(DataError, match="unknown --encoding"):
        read_table(path, ReadOptions(encoding="russian"))
    assert read_table(path, ReadOptions(encoding="cp1251")).names == ("доход", "итог")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16le"), "utf-16le"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-20], "compressed"),
        (b"PK\x03\x04 cut short", "as a workbook"),
        (b"PAR1\x15 cut short", "as Parquet"),
    ],
    ids=["utf-16", "gzip", "zip", "parquet"],
)
def test_other_bytes_are_named(content, message, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(DataError, match=message):
        read_table(tmp_path / "t.csv")


def test_paths_that_are_no_files(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(DataError, match="cannot read"):
            read_table(path)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    table = read_table("-")
    assert (table.source, len(table)) == ("standard input", 5)


def test_options():
    assert table_of("a:b\n1:2\n", separator=":").names == ("a", "b")
    assert ReadOptions(separator="tab", decimal="comma") == ReadOptions(separator="\t", decimal=",")
    for wrong in ({"separator": ";;"}, {"decimal": ";"}):
        with pytest.raises(InputError, match="takes"):
            ReadOptions(**wrong)


def test_a_csv_loads_no_other_reader(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    code = (
        "import sys, committee_dsl.encoding.dataset, committee_dsl.tables.read as r; r.read_table(sys.argv[1]);"
        "print({'pandas', 'python_calamine', 'narwhals', 'clevercsv', 'pyreadstat'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "t.csv"], text=True) == "set()\n"
