"""The report of `cmtc monitor`."""

from committee_dsl.assess.monitoring import Monitoring, Stability
from committee_dsl.common.words import counted, percent, rounded
from committee_dsl.output.text.document import Section, section, table

_HEADER = ["column", "PSI", "missing", "in training", "out of range", "unseen"]


def monitor_report(monitoring: Monitoring) -> list[Section]:
    alerts = [f"{alert.column}: {alert.reason}." for alert in monitoring.alerts]
    figures = table(_HEADER, map(_figures, (*monitoring.columns, monitoring.score)))
    report = section("Alerts", *(alerts or ["None."]), style="yellow" if alerts else "")
    report += section(f"{counted(monitoring.rows, 'row')} beside training", figures)
    if (now := monitoring.metrics) and (before := monitoring.training_metrics):
        rates = {"accuracy": "accuracy", "auc": "balanced accuracy"}
        rows = [[title, percent(now.rate(name)), percent(before.rate(name))] for name, title in rates.items()]
        report += section("On the rows with a label", table(["", "now", "in training"], rows))
    return report


def _figures(own: Stability) -> list[str]:
    shares = ["" if share is None else percent(share) for share in (own.missing, own.missing_in_training)]
    counts = ["" if count is None else rounded(count) for count in (own.out_of_range, own.unseen)]
    return [own.column, "n/a" if own.psi is None else f"{own.psi:.3f}", *shares, *counts]
