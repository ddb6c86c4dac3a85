"""`cmtc check`"""

import click

from committee_dsl.cli import options, output
from committee_dsl.tables.options import ReadOptions


@click.command("check", short_help="Check a spec, and a table with it, without solving.")
@options.spec_argument
@click.argument("data_path", metavar="[DATA]", type=options.FILE, required=False)
@options.read_options
def command(spec_path: str, data_path: str | None, reading: ReadOptions) -> None:
    """Check SPEC and show its logic's truth table. With DATA, also show how the table would be read."""
    from committee_dsl.output.text.summaries import dataset_report, spec_report

    spec = options.load_spec(spec_path, reading.encoding)
    sections = spec_report(spec, spec_path)
    if data_path is not None:
        from committee_dsl.encoding.dataset import prepare
        from committee_dsl.tables.read import read_table

        table = read_table(data_path, reading)
        sections += dataset_report(prepare(spec.schema, table), table.source)
    output.print_report(sections)
