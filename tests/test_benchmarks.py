"""The way from a benchmark's figures into the docs."""

import pytest

from benchmarks import tables
from benchmarks.results import Results, read_tables

DOC = "Intro\n<!-- table: a -->\nstale\n<!-- end -->\n\n<!-- table: b -->\nkept\n<!-- end -->\n"


def test_a_doc_is_filled_from_results_and_filling_again_changes_nothing(tmp_path, capsys):
    doc, kept = tmp_path / "doc.md", tmp_path / "results.json"
    doc.write_text(DOC)
    Results(kept).table(
        "a", ["x|y", "n", "s", "big", "none"], [["µ", 12345, 0.012345, 1234.5, None]]
    )
    Results(kept).table("c", ["x"], [])
    assert list(read_tables(kept)) == ["a", "c"]
    table = "| x\\|y | n | s | big | none |\n|---|---|---|---|---|\n"
    table += "| µ | 12,345 | 0.0123 | 1,234 |  |\n"
    for _ in range(2):
        tables.main(doc, [kept])
        assert doc.read_text(encoding="utf-8") == DOC.replace("stale", table)
    assert "left as they were: b\nWithout a place in this doc: c\n" in capsys.readouterr().out


def test_a_row_must_fit_its_columns():
    with pytest.raises(ValueError, match="shorter"):
        Results().table("a", ["x", "y"], [[1]])
