"""`cmtc evaluate`"""

import click

from committee_dsl.cli import options, output
from committee_dsl.tables.options import ReadOptions


@click.command("evaluate", short_help="Measure a saved model on labelled rows.")
@options.model_argument
@options.data_argument
@click.option(
    "--by",
    type=options.TEXT,
    metavar="COLUMN",
    help="Also for each value of this column. Dates take COLUMN:month, :quarter or :year.",
)
@click.option(
    "--group-by",
    type=options.TEXT,
    metavar="COLUMN",
    help="Rows that share this, such as a customer's, are not independent. The intervals allow for it.",
)
@options.json_option
@options.read_options
def command(
    model_path: str, data_path: str, by: str | None, group_by: str | None, as_json: bool, reading: ReadOptions
) -> None:
    """Print the confusion matrix, metrics and requirements of MODEL on the labelled table DATA, with intervals."""
    from committee_dsl.committee import Committee
    from committee_dsl.output.text.evaluation import evaluation_report
    from committee_dsl.tables.read import read_table

    evaluation = Committee.load(model_path).assess(read_table(data_path, reading), by=by, group_by=group_by)
    if as_json:
        output.print_json(evaluation.to_json())
    else:
        output.print_report(evaluation_report(evaluation))
