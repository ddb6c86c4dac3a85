"""Files from R and from statistical programs, files with two headers or none, and compressed ones."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile

import pandas as pd
import pyreadstat
import pytest

from committee_dsl import load
from committee_dsl.errors import DataError, InputError
from committee_dsl.tables.options import ReadOptions
from committee_dsl.tables.read import read_table
from tests.data.tables import LOAN_FEATURES, LOANS, as_csv, features, prepared, table_of

CLEAN = as_csv(LOANS).encode()
NAMES = ",".join(LOANS[0])


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "t").write_bytes(content)
        return tmp_path / "t"

    return write


def zipped(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        '"x" "g" "y"\n"1" 1.5 "a b" 0\n"7" NA "c \\"d\\"" 1\n"3" 2.5 "a b" 1\n',
        '"x";"g";"y"\n"Ann";1,5;"a b";0\n"Bob";NA;"c ""d""";1\n"Cy";2,5;"a b";1\n',
        'x\tg\ty\n1\t1.5\ta b\t0\n2\tNA\tc "d"\t1\n3\t2.5\ta b\t1\n',
    ],
)
def test_r_write_table(text):
    assert features(prepared(text)) == {"x": [1.5, 2, 2.5], "g=a b": [1, 0, 1], 'g=c "d"': [0, 1, 0]}


def test_a_header_that_lacks_a_name_is_not_taken_for_rs():
    with pytest.raises(DataError, match="row 2 has 4 cells"):
        table_of("name,a,b\nAnn,1,2,0\nBob,3,4,1\n")


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",X1,X2,Y\nID,limit,age,default", "ID,limit,age,default"),
        ("A,B,C,D\nID,limit,age,default", "ID,limit,age,default"),
        ("ID,Money,,Class\n,low,high,", "ID,low,high,Class"),
        ("a,a,b,y\nmean,sd,mean,", "a mean,sd,b mean,y"),
        ("Size,,,Class\na,b,c,", "a,b,c,Class"),
    ],
)
def test_two_header_rows(header, names):
    table = table_of(f"{header}\n1,200,24,1\n2,900,31,0\n3,100,50,1\n")
    assert (",".join(table.names), len(table)) == (names, 3)


@pytest.mark.parametrize("second", ["kg,cm,class", "(kg),[cm],label", "unknown,refused,yes"])
def test_units_and_rows_of_words_are_no_header(second):
    with pytest.raises(DataError, match=r"row 2 .* units"):
        table_of(f"a,b,y\n{second}\n1,2,yes\n3,4,no\n")


@pytest.mark.parametrize("top", ["", "|1x3 Cross validator\n", NAMES.upper() + "\n"])
def test_names_for_a_file_with_no_header(top):
    assert features(prepared(top + as_csv(LOANS[1:]), columns=NAMES)) == LOAN_FEATURES


def test_names_that_do_not_fit():
    for data, columns, message in [
        ("1,2,0\n3,4,1\n", "a,y", "3 columns, but --columns names 2"),
        ("1,2,0\n3,4,1\n", "a,b,c,y", "3 columns, but --columns names 4"),
        ("1,2,0\n3,4,1\n", "a,a,y", "duplicate"),
        ("1,2,0\n3,4,1\n", "a,,y", "a name for each column"),
        ("p,q,r\n1,2,0\n3,4,1\n", "a,b,y", "looks like a header"),
        ({"p": [1]}, "a", "names its own columns"),
    ]:
        with pytest.raises(InputError, match=message):
            table_of(data, columns=columns)
    assert read_table([[1, 2]], ReadOptions(columns=["a", "b"])).names == ("a", "b")


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda data: zipped({"d/": "", "d/t.csv": data, "README.txt": "", "__MACOSX/d/._t.csv": "\0"}),
    ],
)
def test_compressed_files(pack, file, monkeypatch):
    assert features(prepared(file(pack(CLEAN)))) == LOAN_FEATURES
    with pytest.raises(DataError, match="cannot read"):
        read_table(file(pack(CLEAN)[:-30]))
    monkeypatch.setattr("committee_dsl.tables.read.MAX_UNPACKED", len(CLEAN) - 1)
    with pytest.raises(DataError, match="unpacks to more than"):
        read_table(file(pack(CLEAN)))


def test_an_archive_of_several_tables(file):
    with pytest.raises(DataError, match=r'several files \("a.csv", "b.csv"\)'):
        read_table(file(zipped({"a.csv": CLEAN, "b.csv": CLEAN})))


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "cp850", "mac_roman", "utf_16_be", "utf-32"])
def test_pythons_names_for_encodings(encoding, file):
    assert table_of(file("größe,y\n1,0\n".encode(encoding)), encoding=encoding).names == ("größe", "y")
    assert load(file("member größe".encode(encoding)), encoding).members[0].name == "größe"


def test_a_codec_that_is_no_encoding(file):
    with pytest.raises(DataError, match="unknown --encoding"):
        table_of(file(CLEAN), encoding="base64")


def test_a_separator_of_several_bytes():
    assert table_of('a§b\n"x§y"§2\n', separator="§").cells.rows() == [("x§y", "2")]


@pytest.mark.parametrize("writer", ["write_dta", "write_sav", "write_xport"])
def test_statistical_files(writer, tmp_path, monkeypatch):
    frame = pd.DataFrame({"x": [1.5, None, 2.5], "g": [1, 2, 1], "y": ["no", "yes", "no"]})
    labels = {} if writer == "write_xport" else {"variable_value_labels": {"g": {1: "north", 2: "south"}}}
    getattr(pyreadstat, writer)(frame, path := str(tmp_path / "t"), **labels)
    groups = {"g=north": [1, 0, 1], "g=south": [0, 1, 0]} if labels else {"g": [1, 2, 1]}
    assert features(prepared(read_table(path))) == {"x": [1.5, 2, 2.5], **groups}
    (tmp_path / "cut").write_bytes((tmp_path / "t").read_bytes()[:100])
    with pytest.raises(DataError, match="cannot read"):
        read_table(tmp_path / "cut")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(DataError, match=r"is a (Stata|SPSS|SAS) file.*\[stats\]"):
        read_table(path)


def test_arff_is_named_with_the_way_out():
    with pytest.raises(DataError, match=r"ARFF.*--columns"):
        table_of("% iris\n\n@RELATION iris\n@attribute x real\n@data\n1\n")
