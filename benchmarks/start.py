"""How soon commands start and end, beside the last release in the same run. Run it in a git checkout."""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.markdown import print_table
from benchmarks.tables import planted

RELEASE = "a3fda6f"
ROOT = Path(__file__).parent.parent
PENGUINS = ROOT / "specs/penguins.cmt", ROOT / "specs/data/penguins.csv"
LOANS = ROOT / "specs/loan-card.cmt", ROOT / "specs/data/loans.csv"
XOR = "members 2\nlogic xor"
CMTC = "from committee_dsl.cli import main; main()"
ONE_ROW = """
import sys, time, committee_dsl
committee = committee_dsl.Committee.load(sys.argv[1])
row = dict(island="Dream", bill_length_mm=49.0, bill_depth_mm=18.7, sex="male")
row |= dict(flipper_length_mm=195, body_mass_g=3750)
committee.predict(row)
wall, cpu = time.perf_counter(), time.process_time()
for _ in range(1000):
    committee.predict(row)
print(time.perf_counter() - wall, time.process_time() - cpu)
"""

Times = tuple[float, float | None]  # wall and CPU


@dataclass(frozen=True)
class Version:
    """A copy of the package in a folder of its own, which also holds its kernels and its model."""

    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model.json"

    def run(self, code: str, *words: object) -> tuple[float, float, str]:
        """Wall and CPU seconds, and what it printed."""
        env = os.environ | {"PYTHONPATH": str(self.folder), "NUMBA_CACHE_DIR": str(self.folder / "kernels")}
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        command = [sys.executable, "-P", "-c", code, *map(str, words)]
        wall, cpu = time.perf_counter(), _cpu_of_children()
        done = subprocess.run(command, env=env, text=True, capture_output=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        return time.perf_counter() - wall, _cpu_of_children() - cpu, done.stdout

    def command(self, *words: object) -> Times:
        return self.run(CMTC, *words)[:2]

    def first_fit(self) -> Times:
        shutil.rmtree(self.folder / "kernels", ignore_errors=True)
        return self.warm_fit()

    def warm_fit(self) -> Times:
        return self.command("solve", *PENGUINS, "-q", "-o", self.model)

    def warm_card(self) -> Times:
        return self.command("solve", *LOANS, "-q", "--effort", 0.3)

    def outside_limit(self, spec: Path, data: Path, seconds: float) -> Times:
        wall, _ = self.command("solve", spec, data, "-q", "--time-limit", seconds)
        return wall - seconds, None

    def one_row(self) -> Times:
        """Seconds for a thousand, which are milliseconds for one."""
        wall, cpu = map(float, self.run(ONE_ROW, self.model)[2].split())
        return wall, cpu


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def versions_in(folder: Path) -> list[Version]:
    """The release, and the working tree."""
    archive, release, current = folder / "release.tar", folder / "release", folder / "current"
    subprocess.run(["git", "archive", "-o", archive, RELEASE], cwd=ROOT, check=True)
    with tarfile.open(archive) as packed:
        packed.extractall(release, filter="data")
    shutil.copytree(ROOT / "committee_dsl", current / "committee_dsl")
    (release / "grammars").rename(release / "committee_dsl_grammars")
    for own in (release, current):
        subprocess.run([sys.executable, "-m", "compileall", "-q", own / "committee_dsl"], check=True)
    return [Version(release), Version(current)]


def compared(versions: list[Version], measure: Callable[[Version], Times], runs: int) -> list[object]:
    """The versions take turns. For wall and then CPU time: each one's median, and their ratio."""
    rounds = [[measure(version) for version in versions] for _ in range(runs)]
    cells: list[object] = []
    for kind in range(2):
        release, current = ([times[at][kind] for times in rounds] for at in range(2))
        if None in release:
            cells += [""] * 3
        else:
            cells += [median(release), median(current), median(current) / median(release)]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9, help="of each quick command")
    parser.add_argument("--long-runs", type=int, default=3, help="of the first fit and the million rows")
    parser.add_argument("--limit", type=float, default=30, help="seconds, for the million rows")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        spec, data, versions = Path(name, "xor.cmt"), Path(name, "planted.csv"), versions_in(Path(name))
        spec.write_text(XOR)
        planted(XOR, 1_000_000, 20, 50_000, seed=0).write_csv(data)
        cases: dict[str, tuple[Callable[[Version], Times], int]] = {
            "first `cmtc solve` of penguins (s)": (Version.first_fit, given.long_runs),
            "the same, warm (s)": (Version.warm_fit, given.runs),
            "the README's loan card, warm (s)": (Version.warm_card, given.runs),
            f"a million rows, outside a {given.limit:g} s limit (s)": (
                lambda own: own.outside_limit(spec, data, given.limit),
                given.long_runs,
            ),
            "`predict` of one row in Python (ms)": (Version.one_row, 1),
            "`cmtc --help` (s)": (lambda own: own.command("--help"), given.runs),
            "`cmtc check` of penguins (s)": (lambda own: own.command("check", *PENGUINS), given.runs),
            "`cmtc predict` of penguins (s)": (
                lambda own: own.command("predict", own.model, PENGUINS[1]),
                given.runs,
            ),
        }
        rows = []
        for title, case in cases.items():
            rows.append([title, *compared(versions, *case)])
            print(*rows[-1], file=sys.stderr)
    print_table(["case", "wall: 0.2.0", "now", "ratio", "CPU: 0.2.0", "now", "ratio"], rows)


if __name__ == "__main__":
    main()
