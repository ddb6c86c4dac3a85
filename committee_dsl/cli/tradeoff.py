"""`cmtc tradeoff`"""

import click

from committee_dsl.cli import options, output
from committee_dsl.errors import NoModelError
from committee_dsl.tables.options import ReadOptions


@click.command("tradeoff", short_help="Show what each cut gains and costs, or move the cut.")
@options.model_argument
@options.data_argument
@click.option(
    "--with",
    "statements",
    type=options.TEXT,
    metavar="STATEMENT",
    multiple=True,
    help="An objective or a requirement that places the cut. Repeatable.",
)
@click.option("-o", "--output", "path", type=options.FILE, metavar="FILE", help="Save the moved rule here.")
@click.option("--plot", type=options.FILE, metavar="FILE", help="Draw the curve: a .png, .svg or .pdf.")
@options.json_option
@options.read_options
def command(
    model_path: str,
    data_path: str,
    statements: tuple[str, ...],
    path: str | None,
    plot: str | None,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Show how MODEL would do on the labelled table DATA at each cut of its score.

    With --with, move the cut without refitting. An objective replaces the model's own, and requirements replace
    all its own on metrics. `with confidence` is tested on DATA, which the fit must never have seen.
    """
    if path is not None and not statements:
        raise click.UsageError(
            '-o saves a moved cut; say where it goes, as in --with "require recall >= 0.9"'
        )
    if path is not None and path == plot:
        raise click.UsageError("-o and --plot name the same file")

    import warnings
    from dataclasses import asdict

    from committee_dsl.committee import Committee
    from committee_dsl.common.plain import plain
    from committee_dsl.output.text.cuts import tradeoff_report
    from committee_dsl.output.text.reports import model_report
    from committee_dsl.pictures.plots.images import format_of
    from committee_dsl.tables.read import read_table

    for target in (path, plot):
        options.check_output(target, model_path, data_path)
    if plot is not None:
        format_of(plot)
    committee, table = Committee.load(model_path), read_table(data_path, reading)
    if statements:
        try:
            committee = committee.move_cut(statements, table)
        except NoModelError as error:
            output.tell(output.error_message(error))
            raise click.exceptions.Exit(output.ExitStatus.NO_MODEL) from None
    with warnings.catch_warnings(action="ignore" if statements else None):  # the move has given them
        curve = committee.tradeoff(table)
    if path is not None:
        committee.save(path)
    if plot is not None:
        curve.plot(plot)
    if as_json:
        training, moved = committee.training, None
        if statements and training.metrics:
            moved = {
                "metrics": training.metrics.to_json(),
                "weighted_metrics": training.weighted_metrics and training.weighted_metrics.to_json(),
                "requirements": [asdict(check) for check in training.requirements],
                "notes": training.notes,
                "warnings": training.warnings,
            }
        output.print_json(curve.to_json() | {"moved": plain(moved)})
    else:
        output.print_report([*tradeoff_report(curve), *(model_report(committee) if statements else [])])
    if statements:
        output.tell("Nothing was saved; add -o FILE to keep this cut." if path is None else f"Saved {path}.")
