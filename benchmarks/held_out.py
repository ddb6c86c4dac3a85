"""Held-out accuracy of the committee that `compare` recommends, beside other models on the same folds.

uv run --group benchmark python -m benchmarks.held_out
uv run --group benchmark python -m benchmarks.held_out --classes
"""

import warnings
from collections.abc import Callable
from importlib import import_module
from statistics import median
from typing import Any

import click
import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import committee_dsl as cmt
from benchmarks.markdown import print_table
from benchmarks.tables import as_numbers, frame
from committee_dsl.common.arrays import Bools

TABLES = (
    "pima", "bupa", "wdbc", "heart", "australian", "saheart",
    "ionosphere", "monk-2", "tic-tac-toe", "banana", "phoneme", "spambase",
)  # fmt: skip
TABLES_OF_CLASSES = ("wine", "hayes-roth", "led7digit", "vehicle", "segment", "satimage", "penbased")
FOLDS = 3

Rival = tuple[Callable[[], Any], Callable[[Any], int]]

# Each with its size: the numbers that it holds, where a tree has one for each node.
RIVALS: dict[str, Rival] = {
    "logistic regression": (
        lambda: LogisticRegression(max_iter=1000),
        lambda model: model.coef_.size + model.intercept_.size,
    ),
    "CART, depth 3": (
        lambda: DecisionTreeClassifier(max_depth=3, random_state=0),
        lambda model: model.tree_.node_count,
    ),
    "ConTree, depth 3": (
        lambda: import_module("pycontree").ConTree(max_depth=3, time_limit=10),
        lambda model: 2 * model.get_num_leaf_nodes() - 1,
    ),
    "network of 3": (
        lambda: MLPClassifier((3,), "tanh", solver="lbfgs", alpha=1.0, max_iter=500, random_state=0),
        lambda model: sum(part.size for part in model.coefs_ + model.intercepts_),
    ),
    "gradient boosting": (
        lambda: HistGradientBoostingClassifier(random_state=0),
        lambda model: sum(len(tree.nodes) for [tree] in model._predictors),
    ),
}
RIVALS_OF_CLASSES: dict[str, Rival] = {
    "logistic regression": RIVALS["logistic regression"],
    "CART, 21 leaves": (
        lambda: DecisionTreeClassifier(max_leaf_nodes=21, random_state=0),
        lambda model: model.tree_.node_count,
    ),
    "LightGBM": (
        lambda: import_module("lightgbm").LGBMClassifier(random_state=0, verbose=-1, n_jobs=1),
        lambda model: sum(2 * tree["num_leaves"] - 1 for tree in model.booster_.dump_model()["tree_info"]),
    ),
}


def recommended(table: pl.DataFrame, held: Bools, seconds: float) -> tuple[float, int, int]:
    """Accuracy, size and members. `compare` sees the training rows alone."""
    committee = cmt.compare(
        table.filter(~held), target="label", baselines=False, time_limit=seconds
    ).committee
    assert committee
    size = committee.size
    return committee.evaluate(table.filter(held)).accuracy or 0, size, len(committee.members)


def rival(name: str, table: pl.DataFrame, held: Bools) -> tuple[float, int]:
    (make, size), x = (RIVALS | RIVALS_OF_CLASSES)[name], as_numbers(table.cast({"label": pl.String}))[0]
    y = np.unique(table["label"], return_inverse=True)[1]
    x = StandardScaler().fit(x[~held]).transform(x)
    model = make().fit(x[~held], y[~held])
    return float((model.predict(x[held]) == y[held]).mean()), size(model)


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--seconds", default=20.0, help="For each run of compare.")
@click.option("--classes", is_flag=True, help="Tables of several classes.")
def main(names: tuple[str, ...], seconds: float, classes: bool) -> None:
    warnings.simplefilter("ignore")  # networks that have not converged, and categories that a fold lacks
    rows: list[list[object]] = []
    figures = []
    tables, rivals = (TABLES_OF_CLASSES, RIVALS_OF_CLASSES) if classes else (TABLES, RIVALS)
    for name in names or tables:
        table = frame(name, all_classes=classes)
        folds = np.random.RandomState(0).permutation(len(table)) % FOLDS
        ours = [recommended(table, folds == fold, seconds) for fold in range(FOLDS)]
        theirs = [[rival(other, table, folds == fold) for fold in range(FOLDS)] for other in rivals]
        means = np.mean([[run[:2] for run in ours], *theirs], axis=1)
        figures.append(means)
        members = ", ".join(str(run[2]) for run in ours)
        rows.append([name, members, *(f"{100 * accuracy:.1f} ({size:,.0f})" for accuracy, size in means)])
        click.echo(f"{name} is done", err=True)
    overall = [f"**{100 * a.mean():.1f}** ({median(s):,.0f})" for a, s in np.transpose(figures, (1, 2, 0))]
    print_table(["table", "members", "committee", *rivals], [*rows, ["**mean** (median size)", "", *overall]])


if __name__ == "__main__":
    main()
