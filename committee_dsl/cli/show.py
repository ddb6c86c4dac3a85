"""`cmtc show`"""

from collections.abc import Sequence
from typing import Any

import click

from committee_dsl.cli import options, output
from committee_dsl.output.export.forms import DIALECTS, FORMS


def _renames(_: click.Context, __: click.Parameter, pairs: Sequence[str]) -> dict[str, str] | None:
    renames: dict[str, str] = {}
    for pair in pairs:
        name, _equals, other = pair.rpartition("=")
        if not name or not other:
            raise click.BadParameter(f"write NAME=OTHER, as in income=annual_income, not {pair}")
        if renames.setdefault(name, other) != other:
            raise click.BadParameter(f"{name} is given two other names; keep one")
    return renames or None


@click.command("show", short_help="Print a saved rule, or export it to deploy.")
@options.model_argument
@click.option(
    "--as",
    "form",
    type=click.Choice(["text", *FORMS], case_sensitive=False),
    default="text",
    help="Text by default.",
)
@click.option(
    "--table", type=options.TEXT, metavar="NAME", help="The table that the SQL reads; data by default."
)
@click.option(
    "--dialect",
    type=click.Choice(DIALECTS, case_sensitive=False),
    metavar="NAME",
    help=f"Short SQL for typed columns: {', '.join(DIALECTS)}.",
)
@click.option(
    "--column",
    "columns",
    type=options.TEXT,
    multiple=True,
    callback=_renames,
    metavar="NAME=OTHER",
    help="With --dialect, read the model's column NAME from OTHER. Repeatable.",
)
@click.option("--reasons", is_flag=True, default=None, help="With --dialect, add each row's reasons.")
@click.option(
    "-o", "--output", "path", type=options.FILE, metavar="FILE", help="Write it here; text is UTF-8."
)
def command(model_path: str, form: str, path: str | None, **choices: Any) -> None:
    """Print the rule saved in MODEL, to read or to deploy. An export needs nothing of this package."""
    given = {name: value for name, value in choices.items() if value is not None}
    for name in given:
        takers = [other for other, export in FORMS.items() if name in export.options]
        if form not in takers:
            raise click.UsageError(f"--{'column' if name == 'columns' else name} goes with --as {takers[0]}")
    if path is None and form in FORMS and FORMS[form].is_binary:
        raise click.UsageError(f"--as {form} writes a file; add -o rule.{form}")
    options.check_output(path, model_path)

    from committee_dsl.committee import Committee

    committee = Committee.load(model_path)
    if form in FORMS:
        content = committee.export(form, path, **given)
        if path is None and isinstance(content, str):
            output.write(content)
        return

    from committee_dsl.output.text import console
    from committee_dsl.output.text import reports as text

    if path:
        output.write(console.laid_out(text.model_report(committee)) + "\n", path)
    else:
        output.print_report(text.model_report(committee))
