"""One document, on a terminal and in HTML."""

from committee_dsl.output.text.console import laid_out
from committee_dsl.output.text.document import section, table
from committee_dsl.pictures.html.templating import _environment
from tests.output.pages import Page

AWKWARD = "[red]<b>\x1b"
SHOWN = r"[red]<b>\x1b"
REPORT = section(
    AWKWARD,
    table(["name", "rows"], [[AWKWARD, "7"]]),
    table(["other"], [["x"]], caption=AWKWARD),
    AWKWARD,
) + section("Empty")


def test_on_a_terminal():
    assert laid_out(REPORT).split("\n") == [
        SHOWN,
        "  name          rows",
        f"  {SHOWN}     7",
        "",
        f"  {SHOWN}",
        "  other",
        "  x",
        "",
        f"  {SHOWN}",
    ]


def test_in_html_neighbouring_tables_stand_side_by_side():
    html = str(_environment().get_template("parts.html").module.sections(REPORT))
    assert Page(html).rows[None] == [["name", "rows"], [SHOWN, "7"], ["other"], ["x"]]
    assert Page(html).text.count(SHOWN) == 4
    assert html.count('class="pair"') == html.count("<h3>") == 1
