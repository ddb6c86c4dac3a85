"""`cmtc compare`"""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import committee_dsl as cmt
from committee_dsl.cli import main

PENGUINS = str(Path("specs/data/penguins.csv").resolve())
QUICK = ["--no-baselines", "--time-limit", "0.5"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cmtc(*words, status=0):
    done = CliRunner().invoke(main, ["compare", *words], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def test_it_prints_the_spec_of_the_model_that_it_saves():
    options = ["--target", "species", "--positive", "Gentoo", "--with", "ignore year", "-o", "model.json"]
    printed = cmtc(PENGUINS, *options, *QUICK).stdout
    committee = cmt.Committee.load("model.json")
    assert committee.spec_text.startswith('target species = "Gentoo"\nignore year\n')
    assert all(f"  {line}\n" in printed for line in committee.spec_text.splitlines())
    assert committee.evaluate(PENGUINS).accuracy > 0.95


def test_json_names_the_specs_by_their_files():
    Path("one.cmt").write_text("members 1\nregularize 1")
    report = json.loads(
        cmtc(PENGUINS, "one.cmt", "--target", "species", "--positive", "Adelie", "--json", *QUICK).stdout
    )
    assert report["recommended"] == report["contenders"][0]["name"] == "one.cmt"
    assert report["result"]["rows"] == 344


def test_no_model_has_its_own_exit_status():
    Path("rows.csv").write_text("a,y\n" + "1,yes\n1,no\n2,yes\n2,no\n" * 5)
    Path("exact.cmt").write_text("members 1\nrequire errors <= 0")
    done = cmtc("rows.csv", "exact.cmt", "-o", "model.json", *QUICK, status=3)
    assert "exact.cmt: " in done.stdout
    assert not Path("model.json").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["one.cmt", PENGUINS], "the table comes first"),
        ([PENGUINS, "absent.cmt"], "cannot read absent.cmt"),
        ([PENGUINS, "--target", "speces"], 'did you mean "species"'),
        ([PENGUINS, "--target", "body_mass_g", "--with", "missing drop in body_mass_g"], "--positive"),
        ([PENGUINS, "-o", "absent/model.json"], "cannot write"),
    ],
)
def test_a_bad_call_gets_a_message(words, message):
    assert message in cmtc(*words, status=2).stderr
