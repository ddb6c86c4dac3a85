"""Time and memory as rows grow tenfold. `benchmarks.speed` runs it."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import committee_dsl as cmt
from benchmarks.markdown import print_table
from benchmarks.tables import planted
from committee_dsl.compiler.tight import lower_tight
from committee_dsl.encoding.dataset import prepare
from committee_dsl.fit.posing import pose_spec

XOR = "members 2\nlogic xor"
COLUMNS, NOISE, NEAR = 20, 0.05, 1.02


def fit_in_this_process(path: str, flipped: int, seconds: float) -> None:
    began, steps = time.perf_counter(), []
    table = cmt.read_table(path)
    prepare(cmt.parse(XOR).schema, table)
    reading = time.perf_counter() - began
    result = cmt.solve(XOR, table, time_limit=seconds, progress=steps.append)
    near = next((step.seconds for step in steps if step.loss and step.loss <= NEAR * flipped), None)
    # `getrusage` would count the parent's memory too, which a child inherits as its first peak.
    status = dict(
        line.split(":") for line in Path("/proc/self/status").read_text().splitlines() if "Vm" in line
    )
    print(json.dumps([result.errors, reading, near, int(status["VmHWM"].split()[0]) // 1024]))


def fits(folder: Path, share: float) -> list[list[object]]:
    rows = []
    for count in (1_000, 10_000, 100_000, 1_000_000):
        path, flipped = folder / "planted.csv", int(NOISE * count)
        planted(XOR, count, COLUMNS, flipped, seed=0).write_csv(path)
        command = [sys.executable, "-m", "benchmarks.growth", path, str(flipped), str(10 * share)]
        rows.append([count, flipped, *json.loads(subprocess.check_output(command))])
    return rows


def lowerings() -> list[list[object]]:
    spec, rows = cmt.parse("members 3\nlogic majority"), []
    for count in (1_000, 10_000, 100_000):
        dataset = prepare(spec.schema, cmt.read_table(planted(spec.text, count, COLUMNS, 0, seed=0)))
        began = time.perf_counter()
        program = lower_tight(pose_spec(spec, dataset).problem).program
        rows.append([count, len(program.coefficients), time.perf_counter() - began])
    return rows


def print_all(share: float) -> None:
    with tempfile.TemporaryDirectory() as name:
        header = ["rows", "flipped", "errors", "reading (s)", "within 2% after (s)", "peak memory (MB)"]
        print_table(header, fits(Path(name), share))
        print_table(["rows", "coefficients", "lowering (s)"], lowerings())


if __name__ == "__main__":
    fit_in_this_process(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
