"""`cmtc solve`"""

from typing import Any

import click

from committee_dsl.cli import options, output
from committee_dsl.cli.output import deliver
from committee_dsl.tables.options import ReadOptions


def _pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    parts = [pair.partition("=") for pair in given]
    for key, equals, _value in parts:
        if not (key.strip() and equals):
            raise click.BadParameter("write it as KEY=VALUE, as in presolve=off")
    chosen = {key.strip(): value for key, _, value in parts}
    for key, _equals, value in parts:
        if value != chosen[key.strip()]:
            output.warn(f"--solver-option {key}={value} gives way to the later {key}={chosen[key.strip()]}")
    return chosen


@click.command("solve", short_help="Fit a committee to a table.")
@options.spec_argument
@options.data_argument
@click.option("-o", "--output", "model_path", type=options.FILE, metavar="FILE", help="Save the model.")
@options.json_option
@click.option("--time-limit", type=float, metavar="S", help="Seconds for the whole fit; 10 by default.")
@click.option("--effort", type=float, metavar="N", help="A repeatable limit on work; 1 is a quick fit.")
@click.option("--holdout", type=float, metavar="SHARE", help="Judge on this share of the rows, as in 0.25.")
@click.option("--test", "test_path", type=options.FILE, metavar="FILE", help="Judge on a second table.")
@click.option("--cv", type=int, metavar="N", help="Judge by N folds, and fit on all rows.")
@options.split_options
@click.option("--seed", type=int, default=0, metavar="N", help="Of the search and the split; 0 by default.")
@click.option("--threads", type=int, metavar="N", help="All cores by default.")
@click.option("--start", "start_path", type=options.FILE, metavar="MODEL", help="Go on from a saved model.")
@click.option(
    "--method",
    type=click.Choice(["auto", "mip", "search"]),
    default="auto",
    help="Every stage (default), the solver alone, or the search alone.",
)
@click.option(
    "--backend", default="highs", metavar="NAME", help="highs (default), scip, cvxpy or cvxpy:NAME."
)
@click.option(
    "--solver-option",
    "solver_options",
    multiple=True,
    callback=_pairs,
    metavar="KEY=VALUE",
    help="Passed to the solver. May be repeated.",
)
@options.formulation_options
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
@click.option("-v", "--verbose", is_flag=True, help="Show the solver's own log.")
@options.read_options
def command(
    spec_path: str,
    data_path: str,
    model_path: str | None,
    start_path: str | None,
    test_path: str | None,
    as_json: bool,
    quiet: bool,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Fit the committee that SPEC describes to the table DATA, and print its rule, figures and proof."""
    options.check_output(model_path, spec_path, data_path, start_path, test_path)
    if data_path == test_path == "-":
        raise click.UsageError("standard input can hold DATA or the --test table, but not both")
    spec = options.load_spec(spec_path, reading.encoding)

    from committee_dsl.api import solve
    from committee_dsl.cli.progress import showing_progress
    from committee_dsl.committee import Committee
    from committee_dsl.output.text.reports import result_report
    from committee_dsl.tables.read import read_table

    start = None if start_path is None else Committee.load(start_path)
    if test_path is not None:
        settings["test"] = read_table(test_path, reading)
    with showing_progress(quiet, settings["verbose"]) as progress:
        result = solve(spec, read_table(data_path, reading), start=start, progress=progress, **settings)
    deliver(result, result_report, model_path, as_json=as_json, quiet=quiet)
