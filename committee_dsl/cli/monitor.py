"""`cmtc monitor`"""

import click

from committee_dsl.cli import options, output
from committee_dsl.tables.options import ReadOptions


@click.command("monitor", short_help="Set a new table beside a saved model's training rows.")
@options.model_argument
@options.data_argument
@options.json_option
@click.option("--strict", is_flag=True, help="Exit with status 3 on an alert.")
@options.read_options
def command(model_path: str, data_path: str, as_json: bool, strict: bool, reading: ReadOptions) -> None:
    """Show how the columns that MODEL uses, and its score, differ in DATA from training. Labels may be absent."""
    from committee_dsl.committee import Committee
    from committee_dsl.output.text.monitor import monitor_report
    from committee_dsl.tables.read import read_table

    monitoring = Committee.load(model_path).monitor(read_table(data_path, reading))
    if as_json:
        output.print_json(monitoring.to_json())
    else:
        output.print_report(monitor_report(monitoring))
    if strict and monitoring.alerts:
        raise click.exceptions.Exit(output.ExitStatus.ALERT)
