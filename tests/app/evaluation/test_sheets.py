"""`evaluate` and `train` on tables that a person has corrected."""

import json
from pathlib import Path

import pandas as pd
import pytest

from pivotlink import Decision, Linker, PivotlinkError

CATALOGUE = pd.DataFrame(
    {
        "id": ["w1", "w2", "-oslo", "lima"],
        "name": ["Westport", "Westport", "Oslo", "Lima"],
        "country": ["United States", "New Zealand", "Norway", "Peru"],
        "gold": ["w1", "w2", "-oslo", "lima"],
    }
)
TOWNS = "Ort;Land\nWestport;Neuseeland\nWestport;Irland\nOslo;Norwegen\n;\nLima;Peru\n"
READING = ["--column", "Ort", "--match", "Land=country"]


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    linker = Linker.build(CATALOGUE, folder := tmp_path_factory.mktemp("towns") / "index")
    linker.decide(Decision("Lima", None))  # which `link` obeys, and `evaluate` must not
    return folder


def test_a_linked_sheet_gives_the_measures_a_threshold_and_a_plot(run, towns):
    Path("towns.csv").write_text(TOWNS)
    run("link", "--input", "towns.csv", *READING, "--index", towns, "--output", "linked.csv")
    assert "Lima;Peru;;" in Path("linked.csv").read_text("utf-8-sig")
    evaluate = ["evaluate", "linked.csv", *READING, "--index", towns, "--misses"]
    report = json.loads(run(*evaluate, "--format", "json").stdout)
    expected = {"rows": 4, "listed": 2, "wrong links": 1, "top-1": 1, "recall": 1, "F1": 0.8}
    assert report["rows_all"].items() >= expected.items()
    assert [(row["id"], row["best"]) for row in report["wrong_rows"]] == [(6, "lima")]
    said = run(*evaluate, "--precision", 0.6, "--plot", "curve.svg").stdout
    assert "For a precision of 60%, use --threshold 0." in said
    assert "It links 3 rows (75%), of which 66.7% are right" in said
    assert "Precision against coverage on 4 rows" in Path("curve.svg").read_text()


def test_the_answers_are_no_evidence_even_if_a_field_has_their_heading(towns):
    rows = pd.DataFrame({"mention": ["Westport"] * 2, "lang": ["de", "fr"], "gold": ["w1", "w2"]})
    report = Linker.open(towns).evaluate(rows)
    assert report["rows_all"]["top-1"] == 0.5
    assert list(report["rows"]) == ["de", "fr"]
    assert "<img" in report._repr_html_()


def test_mentions_in_json_lines_are_scored_as_rows_if_a_precision_is_wanted(towns, tmp_path):
    lines = [{"mention": "Lima", "gold": "lima"}, {"mention": "Oslo", "gold": None}]
    (file := tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, lines)))
    report = Linker.open(towns).evaluate(file, precision=0.5)
    assert (report["rows_all"]["precision"], report["mean"]["R@1"]) == (0.5, 1)


def test_an_id_that_the_index_lacks_is_named_and_counts_as_no_entity(run, towns):
    Path("gold.csv").write_text("mention,id\nOslo,-oslo\nLima,Lima\n")
    result = run("evaluate", "gold.csv", "--index", towns, "--format", "json")
    assert "gold.csv, line 3: the id 'Lima' is not in this index" in result.stderr
    assert json.loads(result.stdout)["rows_all"]["listed"] == 1


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"Ort": "Oslo", "gold": "lima"}, {}, "Say which has the names, with --column"),
        ({"Ort": "Oslo", "id": "lima"}, {"column": "Ort"}, "with --id-column"),
        ({"mention": "Oslo", "id": "1"}, {}, "'id' has no id of this index"),
        ({"mention": "", "id": "lima"}, {}, "'mention' has no names"),
        ({"mention": "a", "pivotlink_id": "", "pivotlink_2_id": ""}, {}, "more than once"),
        ({"mention": "Oslo"}, {"id_column": "mention"}, "different columns"),
        ({"mention": "Oslo", "gold": "lima"}, {"plot": "curve.jpg"}, "ends in one of"),
        ({"mention": "Oslo", "gold": "lima"}, {"precision": 95}, "such as 0.95"),
    ],
    ids=range(8),
)
def test_what_cannot_be_evaluated_is_told_why(towns, columns, options, message):
    with pytest.raises(PivotlinkError, match=message):
        Linker.open(towns).evaluate(pd.DataFrame([columns]), **options)


def test_training_on_a_sheet_moves_the_confidence_towards_its_verdicts(sample, run):
    ids = sample.ids_starting_with("dbr:", 40)
    labels = [entity.label for entity in sample.entities(ids)]
    confidence = {}
    for name, golds in {"trusting": ids, "wary": ids[:4] + [None] * 36}.items():
        pd.DataFrame({"Ort": labels, "pivotlink_id": golds}).to_excel(f"{name}.xlsx", index=False)
        said = run("train", f"{name}.xlsx", "--column", "Ort", "--output", f"{name}.json").stderr
        assert "Fitted on 40 mentions" in said
        linked = Linker.open(ranker=f"{name}.json").link_names(["Oslo"], threshold=0)
        confidence[name] = linked[0].score
    assert confidence["wary"] < 0.5 < confidence["trusting"]


def test_training_searches_where_the_fields_allow(tmp_path):
    codes = [f"K-{number:03}" for number in range(200)]
    catalogue = pd.DataFrame({"id": codes, "name": "Westport", "code": codes})
    linker = Linker.build(catalogue, tmp_path / "index")
    rows = catalogue[:30].rename(columns={"name": "mention"})
    linker.decide(rows[10:])
    assert linker.train(rows[:15], tmp_path / "ranker.json", decisions=True) == 30
    trained = Linker.open(tmp_path / "index", ranker=tmp_path / "ranker.json")
    assert trained.link_table(catalogue[30:32], "name")["pivotlink_id"].tolist() == codes[30:32]
