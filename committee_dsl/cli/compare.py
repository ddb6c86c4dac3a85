"""`cmtc compare`"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from committee_dsl.cli import options
from committee_dsl.cli.output import deliver
from committee_dsl.errors import DataError
from committee_dsl.tables.options import ReadOptions


@contextmanager
def _hinting_at_options() -> Iterator[None]:
    """The reader's advice is a `target` statement, and there may be no spec to put it in."""
    try:
        yield
    except DataError as error:
        if "`target " not in str(error):
            raise
        raise DataError(f"{error}; here that is --target COLUMN, with or without --positive VALUE") from None


@click.command("compare", short_help="Cross-validate committees beside standard classifiers.")
@options.data_argument
@click.argument("spec_paths", metavar="[SPEC]...", nargs=-1, type=options.FILE)
@click.option("--target", type=options.TEXT, metavar="COLUMN", help="The label column; the last by default.")
@click.option(
    "--positive",
    type=options.TEXT,
    metavar="VALUE",
    help="The target's positive class, against all the rest.",
)
@click.option(
    "--with",
    "statements",
    type=options.TEXT,
    multiple=True,
    metavar="STATEMENT",
    help='Added to every spec, as in "ignore id" or "maximize auc". May be repeated.',
)
@options.split_options
@click.option(
    "--test", "test_path", type=options.FILE, metavar="FILE", help="Judge the choice on a second table."
)
@click.option("--no-baselines", is_flag=True, help="Leave out scikit-learn's classifiers.")
@click.option(
    "-o", "--output", "model_path", type=options.FILE, metavar="FILE", help="Save the recommended model."
)
@options.json_option
@click.option("--time-limit", type=float, metavar="S", help="Seconds for the whole run; 30 by default.")
@click.option("--seed", type=int, default=0, metavar="N", help="Of the folds and the fits; 0 by default.")
@click.option("--threads", type=int, metavar="N", help="All cores by default.")
@click.option("--scheduler", metavar="ADDRESS", help="Run the folds on this Dask cluster.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
@options.read_options
def command(
    data_path: str,
    spec_paths: tuple[str, ...],
    statements: tuple[str, ...],
    no_baselines: bool,
    model_path: str | None,
    test_path: str | None,
    as_json: bool,
    quiet: bool,
    reading: ReadOptions,
    **settings: Any,
) -> None:
    """Cross-validate committees on the table DATA, and recommend the simplest that is not clearly beaten.

    Without a SPEC, it tries linear members, cards and conditions, under many logics and at many sizes.
    """
    if data_path.endswith(".cmt"):
        raise click.UsageError("the table comes first, then any specs")
    options.check_output(model_path, data_path, test_path, *spec_paths)
    if data_path == test_path == "-":
        raise click.UsageError("standard input can hold DATA or the --test table, but not both")
    specs = {path: options.load_spec(path, reading.encoding) for path in spec_paths}

    from committee_dsl.api import compare
    from committee_dsl.cli.progress import showing_progress
    from committee_dsl.output.text.comparison import comparison_report
    from committee_dsl.tables.read import read_table

    with showing_progress(quiet, verbose=False) as progress, _hinting_at_options():
        comparison = compare(
            read_table(data_path, reading),
            specs=specs,
            test=None if test_path is None else read_table(test_path, reading),
            statements="\n".join(statements),
            baselines=not no_baselines,
            progress=progress,
            **settings,
        )
    deliver(comparison, comparison_report, model_path, as_json=as_json, quiet=quiet)
