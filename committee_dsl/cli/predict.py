"""`cmtc predict`"""

from typing import TYPE_CHECKING, Any

import click

from committee_dsl.cli import options, output
from committee_dsl.errors import InputError
from committee_dsl.tables.options import ReadOptions

if TYPE_CHECKING:
    from numpy.typing import NDArray


@click.command("predict", short_help="Add a saved model's predictions to a table.")
@options.model_argument
@options.data_argument
@click.option("-o", "--output", "path", type=options.FILE, metavar="FILE", help="Write the CSV here.")
@click.option("--explain", is_flag=True, help="Add each member's vote and score, and the reasons.")
@click.option("--flip", is_flag=True, help="Add the smallest change that turns each decision.")
@click.option(
    "--bad-rows",
    type=click.Choice(["error", "skip"]),
    default="error",
    help="Stop at a row that cannot be scored (default), or say why in a `problem` column and go on.",
)
@options.read_options
def command(
    model_path: str,
    data_path: str,
    path: str | None,
    explain: bool,
    flip: bool,
    bad_rows: str,
    reading: ReadOptions,
) -> None:
    """Print DATA as CSV with `prediction`, any `score` and `risk`, and the `points` of a rule of one score.

    Columns are matched by name, and labels may be absent.
    """
    from committee_dsl.committee import Committee, prediction_columns
    from committee_dsl.common.words import counted, missing_sentences, visible
    from committee_dsl.rule.rule import points_name
    from committee_dsl.rule.scoring import Logistic
    from committee_dsl.tables.read import read_table

    path = None if path == "-" else path
    options.check_output(path, model_path, data_path)
    if path and path.lower().endswith((".xlsx", ".xls", ".ods", ".parquet", ".json")):
        raise InputError(f"cannot write {path}: predictions are written as CSV; end the name in .csv")
    committee = Committee.load(model_path)
    table = read_table(data_path, reading)
    added, decisions, faults = prediction_columns(
        committee, table, committee.labels.names, explain=explain, flip=flip, skip=bad_rows == "skip"
    )
    added = {name: _tidied(values) for name, values in added.items()}
    if (
        isinstance(committee.risk, Logistic) and committee.scoring
    ):  # from the score as it is printed, so that equal scores show equal risks
        added["risk"] = _tidied(committee.risk.of(added["score"]))
    if committee.points and committee.cards[0].is_whole:  # 18, and not 18.0
        name, points = points_name(table.names), added[points_name(table.names)][decisions.encoded.kept]
        added[name] = (
            decisions.spread(points.astype(int)) if abs(points).max(initial=0) < 1e15 else added[name]
        )
    output.write(table.to_csv(added), path)
    for fault in faults:
        first = table.row_numbers[fault.rows[0]]
        output.tell(f"Skipped {counted(len(fault.rows), 'row')}, from row {first}: {visible(fault.reason)}.")
    dropped = decisions.dropped - sum(len(fault.rows) for fault in faults)
    for line in missing_sentences(decisions.encoded.filled, dropped):
        output.tell(line)


def _tidied(values: "NDArray[Any]") -> "NDArray[Any]":
    """A score of -0.05 rather than -0.050000000000000044. Its sign never changes."""
    import polars as pl

    return pl.Series(values).round_sig_figs(10).to_numpy() if values.dtype.kind == "f" else values
