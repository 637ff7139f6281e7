"""`pra dictionary`, and the reference page that it writes."""

from pathlib import Path

from click.testing import CliRunner

from pra.cli import cli
from pra.compiler.frontend import entries


def dictionary(line=""):
    return CliRunner().invoke(cli, f"dictionary {line}", catch_exceptions=False)


def test_the_reference_page_is_current():
    page = (Path(__file__).parents[2] / "docs" / "dictionary.md").read_text("utf-8")
    is_current = dictionary("--format markdown").stdout == page
    assert is_current, "run: pra dictionary --format markdown -o docs/dictionary.md"


def test_the_list_has_every_entry():
    listed = dictionary().stdout
    assert [name for name in entries() if f"\n  {name}(" not in listed] == []


def test_an_entry_says_what_it_needs():
    text = dictionary("score_knn").stdout
    assert "inputs: term(term, doc), test_term(term, doc), part_of(doc, class)" in text
    assert "plug points: final_weight, final_test_weight, top_similarity" in text
    assert "parameters: $k = 45" in text
    assert "score_knn(c, d) = sum" in text


def test_aliases_files_and_misspellings():
    assert dictionary("p_c_d_bayes").stdout.startswith("score_nb(C, D)")
    assert "test_ltc(T, D)" in dictionary("weighting").stdout
    wrong = dictionary("score_kn")
    assert wrong.exit_code == 2 and "score_knn" in wrong.stderr
