import polars as pl
import pytest
from click.testing import CliRunner

from committee_dsl.cli import main
from tests.rule.committees import LOANS, loan_committee


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with loan.cmt, loans.csv and model.json."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CMTC_TRACEBACK", raising=False)
    committee = loan_committee()
    committee.save("model.json")
    (tmp_path / "loan.cmt").write_text(committee.spec_text)
    pl.DataFrame(LOANS).write_csv("loans.csv")
    return tmp_path


@pytest.fixture
def cmtc():
    def run(line, status=0, stdin=None):
        done = CliRunner().invoke(main, line, input=stdin, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    return run
