"""`cmtc show`"""

import click

from committee_dsl.cli import options, output


@click.command("show", short_help="Print a saved rule as text, SQL, Python or LaTeX.")
@options.model_argument
@click.option(
    "--as",
    "form",
    type=click.Choice(["text", "sql", "python", "latex"], case_sensitive=False),
    default="text",
    help="Text by default.",
)
@click.option("--table", metavar="NAME", help="The table that the SQL reads; data by default.")
def command(model_path: str, form: str, table: str | None) -> None:
    """Print the rule saved in MODEL, to read or to deploy. SQL and Python need nothing of this package."""
    if table is not None and form != "sql":
        raise click.UsageError("--table goes with --as sql")

    from committee_dsl.model.committee import Committee
    from committee_dsl.render import latex, python, sql, text

    committee = Committee.load(model_path)
    match form:
        case "sql":
            output.write(sql.to_sql(committee, "data" if table is None else table))
        case "python":
            output.write(python.to_python(committee))
        case "latex":
            output.write(latex.to_latex(committee))
        case _:
            output.print_report(text.model_report(committee))
