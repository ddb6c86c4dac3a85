"""`cmtc report`"""

from pathlib import Path

import click

from committee_dsl.cli import options, output
from committee_dsl.errors import InputError
from committee_dsl.tables.options import ReadOptions


@click.command("report", short_help="Write an HTML report on a saved model and a table.")
@options.model_argument
@options.data_argument
@click.option(
    "-o", "--output", "path", type=options.FILE, metavar="FILE", required=True, help="A .html file."
)
@click.option("--title", type=options.TEXT, metavar="TEXT", help="The heading of the page.")
@click.option(
    "--by",
    type=options.TEXT,
    metavar="COLUMN",
    multiple=True,
    help="Add figures for each value of this column. Dates take COLUMN:month, :quarter or :year. Repeatable.",
)
@options.read_options
def command(
    model_path: str, data_path: str, path: str, title: str | None, by: tuple[str, ...], reading: ReadOptions
) -> None:
    """Write one page that works offline: whether MODEL meets its spec, held out and on DATA, and the evidence."""
    from committee_dsl.committee import Committee
    from committee_dsl.tables.read import read_table

    options.check_output(path, model_path, data_path)
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"cannot write {path}: the name of a report must end in .html; a browser prints it as PDF"
        )
    committee, table = Committee.load(model_path), read_table(data_path, reading)

    from committee_dsl.pictures.report import html_report

    output.write(
        html_report(committee, table, title=title, record=_model_record(Path(model_path)), by=by), path
    )


def _model_record(model: Path) -> dict[str, str]:
    import hashlib
    import json

    if not model.is_file():  # a pipe cannot be read twice
        return {}
    content = model.read_bytes()
    version = json.loads(content).get("committee_dsl", "of an unknown version")
    return {
        "Model file": model.name,
        "SHA-256 of the file": hashlib.sha256(content).hexdigest(),
        "Model saved by": f"committee_dsl {version}",
    }
