"""`cmtc plot`"""

import click

from committee_dsl.cli import options
from committee_dsl.tables.options import ReadOptions


@click.command("plot", short_help="Draw a saved model and a table's rows.")
@options.model_argument
@options.data_argument
@click.option(
    "-o", "--output", "path", type=options.FILE, metavar="FILE", required=True, help="A .png, .svg or .pdf."
)
@click.option(
    "--member",
    "members",
    type=options.TEXT,
    metavar="NAME",
    multiple=True,
    help="Draw this member's score. Repeatable.",
)
@options.read_options
def command(
    model_path: str, data_path: str, path: str, members: tuple[str, ...], reading: ReadOptions
) -> None:
    """Draw the rows of DATA as MODEL divides them, with the wrong ones ringed. Labels may be absent.

    A rule of one or two columns is drawn in those columns, and any other by its members' scores.
    """
    from committee_dsl.committee import Committee
    from committee_dsl.pictures.plots.images import format_of
    from committee_dsl.tables.read import read_table

    options.check_output(path, model_path, data_path)
    format_of(path)
    Committee.load(model_path).plot(read_table(data_path, reading), members=members, path=path)
