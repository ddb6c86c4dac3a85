"""Names, labels and categories stay text, whatever they hold."""

import json
from dataclasses import replace

import numpy as np
import pytest

from committee_dsl.common.words import literal, visible
from committee_dsl.pictures.report import html_report
from tests.output.pages import Page
from tests.output.plots import texts, wedges
from tests.rule.committees import build, result_of

AWKWARD = [
    "<script>x()</script>",
    "\"' onload='x",
    r"$\frac{a$ ${$",
    "=[red];{{ 7*7 }}&lt;",
    "_доход\nв год",
]
ORDINARY_TAGS = {
    *(
        "html",
        "head",
        "meta",
        "title",
        "style",
        "body",
        "header",
        "main",
        "section",
        "div",
        "span",
        "a",
        "p",
        "br",
    ),
    *("h1", "h2", "h3", "pre", "code", "strong", "ul", "li", "figure", "figcaption", "img", "svg", "path"),
    *("table", "thead", "tbody", "tr", "th", "td"),
}


def as_read(text):
    return text.replace("\n", " ")


def table_of(text):
    data = wedges()
    return {text: data["a"], "b": data["b"], f"{text}?": np.where(data["label"] == "yes", text, "other")}


def spec_for(text, members):
    return f"# {visible(text)}\ntarget {json.dumps(f'{text}?')} = {json.dumps(text)}\n{members}"


@pytest.mark.parametrize("text", AWKWARD)
def test_in_html(text):
    data = table_of(text) | {"kind": [text, "plain"] * 30}
    committee = build(spec_for(text, "members 1"), data)
    committee = replace(committee, sums=(replace(committee.sums[0], name=text),))
    report = html_report(committee, data, title=text, by="kind")
    for html in (report, committee._repr_html_(), result_of(committee, warnings=(text,))._repr_html_()):
        page = Page(html)
        assert page.tags <= ORDINARY_TAGS
        assert not any(name.startswith("on") for name, _ in page.attributes)
        assert f"actual {literal(as_read(text))}" in page.text
        assert f"*{literal(as_read(text))}" in page.text
        assert f"{visible(text)} votes yes when" in page.text
    assert committee.spec_text in Page(report).text
    for section in ("table", "columns"):  # as a group, and as a column
        assert as_read(text) in [row[0].replace("\\n", " ") for row in Page(report).rows[section]]
    assert "mathjax_ignore" in committee._repr_html_()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", AWKWARD)
def test_in_a_plot(text, tmp_path):
    committee = build(spec_for(text, "members 2\nlogic xor"), table_of(text))
    figure = committee.plot(table_of(text), path=tmp_path / "plot.svg")  # a bad formula would fail here
    assert figure.axes[0].get_xlabel() == as_read(text)
    assert f"Predict {literal(as_read(text))}" in texts(figure)
    assert "script" not in Page((tmp_path / "plot.svg").read_text(encoding="utf-8")).tags
