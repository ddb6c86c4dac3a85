import re
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "backends.md"


def test_examples_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"^```python\n(.*?)^```", MANUAL.read_text(encoding="utf-8"), re.M | re.S)
    exec("\n".join(examples), {})
    assert {path.name for path in tmp_path.iterdir()} == {"knapsack.lp", "knapsack.mps"}
