"""Specs and models saved by a release open and predict the same in every later one. Never rewrite these files."""

import json
from pathlib import Path

import polars as pl
import pytest

import committee_dsl as cmt

MODELS = sorted(Path(__file__).parent.glob("format-*/*.json"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_predicts_as_it_did(path):
    committee, table = cmt.Committee.load(path), path.with_suffix(".csv")
    assert committee.predict(table).tolist() == pl.read_csv(table, infer_schema=False)["prediction"].to_list()
    assert len(cmt.load(path.with_suffix(".cmt")).members) == len(committee.members)
    assert cmt.parse(committee.spec_text) == cmt.load(path.with_suffix(".cmt"))


def test_there_are_saved_files_of_the_format_that_is_written_now(tmp_path):
    cmt.Committee.load(MODELS[-1]).save(tmp_path / "model.json")
    written = json.loads((tmp_path / "model.json").read_text(encoding="utf-8"))["format"]
    assert MODELS[-1].parent.name == f"format-{written}"
