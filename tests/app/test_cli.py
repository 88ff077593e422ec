import csv
import gzip
import io
import json
import subprocess
import sys

import pytest

RESOURCE = "http://dbpedia.org/resource/"


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_first_query_needs_no_index(run):
    result = run("retrieve", "Финляндия", "--explain")
    assert "bundled sample" in result.stderr
    assert "Финляндия → finland" in result.stdout
    assert "dbr:Finland" in result.stdout


def test_index_info_retrieve(run, tmp_path, where):
    (tmp_path / "parts.csv").write_text(
        "SKU;Product;Also\n007;Red Kettle;Tea pot|Boiler\n8;Blue Mug;\n"
    )
    columns = ["--column", "SKU=id", "--column", "Product=label", "--column", "Also=alias"]
    assert run("index", "parts.csv", "--index", where, *columns).exit_code == 0
    info = json.loads(run("info", "--index", where, "--format", "json").stdout)
    assert (info["entities"], info["names"], info["sources"]) == (2, 4, ["parts.csv"])
    (line,) = json_lines(run("retrieve", "bouilloire rouge", "--index", where, "--format", "jsonl"))
    assert (line["mention"], line["candidates"][0]["id"]) == ("bouilloire rouge", "007")


def test_a_failed_build_leaves_the_old_index(run, tmp_path, where):
    (tmp_path / "names.txt").write_text("Oslo\n")
    (tmp_path / "cut.tsv.gz").write_bytes(gzip.compress(b"id\tlabel\n" + b"1\tBern\n" * 999)[:-9])
    run("index", "names.txt", "--index", where)
    failed = run("index", "cut.tsv.gz", "--index", where)
    assert failed.exit_code == 1
    assert "cut.tsv.gz" in failed.stderr
    assert "truncated" in failed.stderr
    assert "Oslo" in run("retrieve", "Осло", "--index", where).stdout


def test_redirects_and_disambiguation_pages(run, tmp_path):
    def triple(subject, predicate, target):
        iris = [RESOURCE + subject, f"http://dbpedia.org/ontology/{predicate}", RESOURCE + target]
        return "".join(f"<{iri}> " for iri in iris) + ".\n"

    pages = ["Cologne", "Mercury", "Mercury_(planet)", "Mercury_(element)", "Koeln"]
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    (tmp_path / "dump.nt").write_text(
        "".join(f'<{RESOURCE}{page}> {label} "{page.replace("_", " ")}"@en .\n' for page in pages)
        + triple("Koeln", "wikiPageRedirects", "Cologne")
        + "".join(triple("Mercury", "wikiPageDisambiguates", page) for page in pages[2:4])
    )
    run("index", "dump.nt", "--index", "kb")
    koeln, mercury = json_lines(
        run("retrieve", "Koeln", "Mercury", "--index", "kb", "--format", "jsonl")
    )
    assert koeln["candidates"][0]["id"] == RESOURCE + "Cologne"
    found = [candidate["id"].removeprefix(RESOURCE) for candidate in mercury["candidates"]]
    assert set(found[:2]) == set(pages[2:4])
    assert "Mercury" not in found

    (tmp_path / "gold.jsonl").write_text('{"mention": "Köln", "gold": "dbr:Cologne"}\n')
    report = json.loads(run("evaluate", "gold.jsonl", "--index", "kb", "--format", "json").stdout)
    assert report["mean"]["R@1"] == 1


def test_each_input_line_gets_an_output_line(run):
    lines = [
        '{"id": "a", "mention": "Осло"}',
        "",
        '{"mention": ',
        '{"name": "x"}',
        '{"mention": "Köln"}',
    ]
    result = run("retrieve", "--input", "-", "--format", "jsonl", stdin="\n".join(lines))
    answers = json_lines(result)
    assert [answer["id"] for answer in answers] == ["a", 2, 3, 4, 5]
    assert [bool(answer["candidates"]) for answer in answers] == [True, False, False, False, True]
    assert "line 3: not valid JSON" in answers[2]["error"]
    assert 'line 4: there is no "mention"' in result.stderr
    assert result.exit_code == 1


def test_another_encoding_is_named(run, tmp_path):
    (tmp_path / "names.txt").write_bytes("Oslo\nZürich\n".encode("cp1252"))
    assert "line 2: not UTF-8 text; name its encoding with --encoding" in (
        run("retrieve", "--input", "names.txt").stderr
    )
    assert "dbr:Zürich" in run("retrieve", "--input", "names.txt", "--encoding", "cp1252").stdout


def test_users_text_stays_text(run, tmp_path):
    (tmp_path / "c.tsv").write_text("id\tlabel\n1\t=SUM(Oslo)\x1b[2J\n")
    run("index", "c.tsv", "--index", "kb")
    table = run("retrieve", "@Oslo", "--index", "kb", "--format", "csv").stdout
    (row,) = csv.DictReader(io.StringIO(table))
    assert (row["mention"], row["label"][:5]) == ("'@Oslo", "'=SUM")
    assert "\x1b" not in run("retrieve", "Oslo", "--index", "kb").stdout


def test_recall_follows_the_papers_protocol(run, tmp_path):
    questions = [
        {
            "lang": "de",
            "keywords": ["Finnland", "Köln"],
            "entities": ["dbr:Cologne", "dbr:Finland"],
        },
        {"lang": "de", "keywords": ["Oslo"], "entities": ["dbr:Oslo", "dbr:Nowhere"]},
        {"lang": "fr", "keywords": [], "entities": ["dbr:Oslo"]},
    ]
    (tmp_path / "q.jsonl").write_text("".join(json.dumps(q) + "\n" for q in questions))
    report = json.loads(
        run("evaluate", "q.jsonl", "--at", 1, "--misses", "--format", "json").stdout
    )
    assert report["languages"] == {"de": {"gold": 4, "R@1": 0.75}, "fr": {"gold": 1, "R@1": 0}}
    assert report["mean"] == {"R@1": 0.375}
    assert [(m["gold"], m["in_catalogue"]) for m in report["misses"]] == [
        ("dbr:Nowhere", False),
        ("dbr:Oslo", True),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["retrieve", "x", "--index", "nowhere"], "there is no index at nowhere"),
        (["retrieve", "x", "--dictionary", "none.txt"], "none.txt: no such file"),
        (["retrieve", "x", "--pivots", "3"], "--pivots goes with --method paper"),
        (["retrieve"], "give either mentions or --input"),
        (["index", "none.csv"], "none.csv"),
        (["evaluate", "none.jsonl"], "none.jsonl: no such file"),
    ],
)
def test_mistakes_get_a_message(run, arguments, message):
    result = run(*arguments)
    assert result.exit_code != 0
    assert message in result.stderr


def test_help_loads_nothing_heavy():
    code = "import sys, pivotlink.cli; print(*{'numpy', 'pyarrow', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.jsonl", b'{"mention": "Oslo"}\n{"mention": "K\xf6ln"}\n{"mention": "Paris"}\n'),
        ("in.csv", b"id,mention\n1,Oslo\n2,Apollo, 11\n3,Paris\n"),
        ("-", b"id;mention\n1;Oslo\n2;Apollo; 11\n3;Paris\n"),
        ("-", b'{ "mention": "Oslo"}\n{ "name": 1}\n{ "mention": "Paris"}\n'),
    ],
)
def test_a_bad_row_spoils_no_other(run, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    result = run("retrieve", "--input", name, "--format", "jsonl", "--top", 1, stdin=content)
    found = [
        [candidate["label"] for candidate in line["candidates"]] for line in json_lines(result)
    ]
    assert (found, result.exit_code) == ([["Oslo"], [], ["Paris"]], 1)


def test_a_mention_without_gold_is_not_skipped_silently(run, tmp_path):
    (tmp_path / "g.jsonl").write_text(
        '{"mention": "a", "gold": "b"}\n{"mention": "a", "entity": "b"}\n'
    )
    assert 'line 2: there is no "gold"' in run("evaluate", "g.jsonl").stderr


def test_retrieve_takes_wikimes_options(run):
    assert "go together" in run("retrieve", "x", "--method", "wikime").stderr
    absent = run("retrieve", "x", "--method", "wikime", "--wikime", "absent")
    assert "`pivotlink train-wikime` makes one" in absent.stderr


def test_an_id_too_large_for_a_float_does_not_spoil_the_json(run, sample):
    line = '```json\n{"id": 1e999, "mention": "Köln"}\n```'
    result = run("retrieve", "--input", "-", "--format", "jsonl", stdin=line)
    answer = json.loads(result.stdout.splitlines()[1])
    assert (answer["id"], answer["mention"]) == (None, "Köln")
