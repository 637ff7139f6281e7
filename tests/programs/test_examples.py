"""The walk-throughs in examples/ run, and say what they should."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
EXPECTED = {
    "classify_csv": ["billing: Refund", "delivery: Where", "login: Password"],
    "variant": ["k-NN, votes by rank  accuracy", "score(c, d) ="],
    "search": ["bm25: bread ", "bm25_feedback: bread ", "pizza", "lm_jelinek_mercer: bread "],
    "match_names": ["Reikjavík -> Reykjavik", "ABEBA -> Addis Ababa", "Rimini -> no match"],
    # lamp: 2 / √(3 · 2) with tent, and 1 / √(3 · 2) with stove.
    "recommend": ["camper: lamp 1.22", "baker: yeast 1.00"],
}


@pytest.mark.parametrize("name", EXPECTED)
def test_walk_through(name, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    printed = capsys.readouterr().out
    assert [line for line in EXPECTED[name] if line not in printed] == []
