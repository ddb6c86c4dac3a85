"""`cmtc compile`"""

from typing import Any

import click

from committee_dsl.cli import options, output
from committee_dsl.errors import InputError
from committee_dsl.tables.options import ReadOptions


@click.command("compile", short_help="Write the mixed-integer program for any solver.")
@options.spec_argument
@options.data_argument
@click.option(
    "-o", "--output", "path", type=options.FILE, metavar="FILE", required=True, help="An .lp or .mps file."
)
@options.formulation_options
@options.read_options
def command(spec_path: str, data_path: str, path: str, reading: ReadOptions, **settings: Any) -> None:
    """Write the program that fits SPEC to DATA, for CPLEX, Gurobi, CBC or another solver."""
    options.check_output(path, spec_path, data_path)
    if not path.lower().endswith((".lp", ".mps")):
        raise InputError(f"cannot write {path}: the name must end in .lp or .mps")
    spec = options.load_spec(spec_path, reading.encoding)

    from committee_dsl.api import compile
    from committee_dsl.output.text.summaries import program_report
    from committee_dsl.tables.read import read_table

    program = compile(spec, read_table(data_path, reading), **settings).program
    program.write(path)
    output.print_report(program_report(program))
    output.tell(f"Saved {path}.")
