"""Catalogue files in, entities and names out."""

import bz2
import io
import json
import re
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pivotlink.indexer.catalogue import merge
from pivotlink.indexer.catalogue.fields import Fields, write_fields
from pivotlink.indexer.sources.facts import Reading
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.indexer.sources.rdf.triples import read_statements
from pivotlink.textio.errors import InputError, PivotlinkError

DBR = "http://dbpedia.org/resource/"
PREFIXES = {
    "dbr": DBR,
    "dbo": "http://dbpedia.org/ontology/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "dct": "http://purl.org/dc/terms/",
    "wd": "http://www.wikidata.org/entity/",
}


def triples(*lines):
    """Spell out the prefixes in lines like `dbr:A rdfs:label "A"`."""
    name = re.compile(rf"\b({'|'.join(PREFIXES)}):(\S+)")
    return "".join(name.sub(lambda m: f"<{PREFIXES[m[1]]}{m[2]}>", line) + " .\n" for line in lines)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Merge paths, or files given as {name: content}."""

    def build(files, **options):
        folder = tmp_path_factory.mktemp("merge")
        if isinstance(files, dict):
            for name, text in files.items():
                (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
            files = [folder / name for name in files]
        outputs = folder / "entities.arrow", folder / "names.arrow"
        report = merge.merge_sources(files, SourceOptions(**options), *outputs)
        rows, names = (pa.ipc.open_file(path).read_all().to_pylist() for path in outputs)
        by_id = {row["id"].removeprefix(DBR): {**row, "aliases": [], "lent": []} for row in rows}
        entities = list(by_id.values())
        write_fields(
            folder, pa.chunked_array([[row["id"] for row in rows]]), merge.read_details(folder)
        )
        for entity, fields in zip(entities, Fields(folder).of(np.arange(len(rows))), strict=True):
            entity["fields"] = fields
        for name in names:
            if name["role"]:
                entities[name["entity"]][["aliases", "lent"][name["role"] - 1]].append(name["text"])
        assert not list(folder.glob("merge-*"))
        return SimpleNamespace(report=report, rows=rows, names=names, by_id=by_id)

    return build


def test_rows_with_one_id_merge_across_files(build):
    result = build(
        {
            "a.csv": "id,label,lang,type,popularity\n007,Köln,DE,City;Place,2\n"
            "007,Cologne,en,City,5\nNA,null,,,\n",
            "b.tsv": "alias\tid\nKoeln\t007\nCologne\t007\nKoeln\t007\n",
            "c.jsonl": '{"id": "007", "description": "A city", "state": "NRW",'
            ' "qid": "https://www.wikidata.org/wiki/Q365"}\n',
        }
    )
    assert [list(row.values()) for row in result.rows] == [
        ["007", "Cologne", "A city", ["City", "Place"], "Q365", 5.0, 0, 2],
        ["NA", "null", None, [], None, 0.0, 0, 0],
    ]
    assert [tuple(name.values()) for name in result.names] == [
        (0, "Cologne", 0, "en"),
        (0, "Koeln", 1, None),
        (0, "Köln", 1, "de"),
        (1, "null", 0, None),
    ]
    assert (result.report.entities, result.report.names) == (2, 4)


def test_entities_are_ordered_by_class_popularity_aliases_length_and_id(build):
    table = (
        "id,label,alias,popularity\nb,éé,,\na,xx,,\n0,xxx,,\nknown,xxxx,y,\n"
        "dbr:Category:Top,xxxxx,,0.5\ndbo:City,xxxxxx,,\n"
    )
    rows = build({"a.csv": table}).rows
    assert [row["id"] for row in rows] == ["dbo:City", "dbr:Category:Top", "known", "a", "b", "0"]
    assert [row["kind"] for row in rows] == [1, 2, 0, 0, 0, 0]


_ROW = st.tuples(*map(st.sampled_from, ("123", "abc", ["", "en", "de"], "xy", "ST")))
_ROWS = st.lists(_ROW, min_size=1, max_size=5, unique_by=lambda row: (row[0], row[2]))


@settings(max_examples=6)
@given(_ROWS, _ROWS)
def test_no_name_is_lost_and_the_order_of_files_does_not_matter(build, first, second):
    files = {
        name: "id,label,lang,description,type\n" + "\n".join(map(",".join, rows))
        for name, rows in (("a.csv", first), ("b.csv", second))
    }
    result = build(files)
    assert result == build(dict(reversed(files.items())))
    found = sorted((result.rows[name["entity"]]["id"], name["text"]) for name in result.names)
    assert found == sorted({row[:2] for row in first + second})


def test_descriptions_and_types_survive_being_gathered_in_shares(build, monkeypatch):
    monkeypatch.setattr(merge, "FACTS_PER_PASS", 15)
    table = "id,label,description,type\n" + "".join(f"{n},x,d{n},t{n}\n" for n in range(10, 30))
    found = [(row["description"], row["types"]) for row in build({"a.csv": table}).rows]
    assert found == [(f"d{n}", [f"t{n}"]) for n in range(10, 30)]


def test_an_entity_with_no_label_is_named_after_its_iri_or_first_alias(build, caplog):
    result = build({"a.csv": "id,alias\ndbr:North_Sea,Nordsee\n7,Zed\n7,Abe\n8,\n"})
    assert {key: (each["label"], each["aliases"]) for key, each in result.by_id.items()} == {
        "dbr:North_Sea": ("North Sea", ["Nordsee"]),
        "7": ("Zed", ["Abe"]),
        "8": ("8", []),
    }
    assert "No label for 3 of 3 entities" in caplog.text


def test_common_column_names_are_known_and_others_are_fields(build):
    table = ",Title,FULL NAME,Synonym 1,Synonym 2,Town\n0,Dr,Ann Lee,Annie,A. Lee,Oslo\n"
    (ann,) = build({"a.csv": table + ",,,,,\n" + table}).by_id.values()
    assert (ann["id"], ann["label"], ann["description"]) == ("Ann Lee", "Ann Lee", None)
    assert ann["fields"] == {"Title": "Dr", "Town": "Oslo"}
    assert ann["aliases"] == ["A. Lee", "Annie"]


def test_options_name_the_columns_the_separator_and_the_encoding(build):
    table = "Nr;Größe;name;Andere;Preis\n1;Groß;x;a/b|c;9\n".encode("cp1252")
    columns = {"nr": "id", "Größe": "label", "Andere": "alias", "Preis": "ignore"}
    result = build({"a.csv": table}, columns=columns, alias_separator="/", encoding="cp1252")
    entity = result.by_id["1"]
    assert (entity["label"], entity["aliases"], entity["fields"]) == (
        "Groß",
        ["a", "b|c"],
        {"name": "x"},
    )
    with pytest.raises(PivotlinkError, match="no source has a column named 'Nmae'"):
        build({"a.csv": "id,name\n1,a\n"}, columns={"Nmae": "label"})
    with pytest.raises(PivotlinkError, match="must be one of id, label"):
        SourceOptions(columns={"x": "naem"})


def test_several_aliases_in_a_cell(build):
    cells = ["a | b;c\nd, e", '["a;b", "c"]', "['a', 'b']", "[sic]", "[]", ""]
    quoted = ['"' + cell.replace('"', '""') + '"' for cell in cells]
    table = "id,label,alias\n" + "".join(f"{n},x,{cell}\n" for n, cell in enumerate(quoted))
    result = build({"a.csv": table, "redirects.tsv": "alias\tid\nPeter Pan; or, the Boy\t5\n"})
    assert [result.by_id[str(n)]["aliases"] for n in range(6)] == [
        ["a", "b", "c", "d, e"],
        ["a;b", "c"],
        ["a", "b"],
        ["[sic]"],
        [],
        ["Peter Pan; or, the Boy"],
    ]


def labels(result):
    return {row["id"]: row["label"] for row in result.rows}


@pytest.mark.parametrize("heading", ["customer_id", "CustomerID", "Customer Id"])
def test_a_column_named_for_its_ids_keeps_namesakes_apart(build, heading):
    table = f"{heading},name,country_id\nc1,Acme,7\nc2,Acme,7\n"
    assert labels(build({"a.csv": table})) == {"c1": "Acme", "c2": "Acme"}
    assert labels(build({"a.csv": "paid,name\nyes,Acme\n"})) == {"Acme": "Acme"}


def test_the_options_that_a_refusal_names_settle_it(build):
    table = {"a.csv": "id,name\n1,Oslo\n1,Lima\n"}
    assert build(table, columns={"name": "alias"}).by_id["1"]["aliases"] == ["Lima"]
    assert set(build(table, columns={"id": "ignore"}).by_id) == {"Oslo", "Lima"}
    table = {"a.csv": "id,company,title\n1,Acme,Chef\n"}
    for column, label in (("company", "Acme"), ("title", "Chef")):
        assert labels(build(table, columns={column: "label"})) == {"1": label}
    assert labels(build({"a.csv": "id,title,author\n1,Emma,Austen\n"})) == {"1": "Emma"}


def test_a_table_of_aliases_finds_its_entities_and_splits_its_cells(build):
    files = {"a.csv": "id,name\np1,Oslo \n", "b.csv": "id,alias\np1 ,Christiania;Kristiania\n"}
    ((id_, oslo),) = build(files).by_id.items()
    assert (id_, oslo["label"], oslo["aliases"]) == ("p1", "Oslo", ["Christiania", "Kristiania"])


def test_every_spelling_of_an_iri_joins_the_one_that_a_table_has(build):
    result = build(
        {
            "a.csv": "id,label\ndbr:Berlin,Berlin\ndbr:Caf%C3%A9,Café\ndbr:Ulm,Ulm\n",
            "b.csv": "id,alias\nhttps://dbpedia.org/resource/Berlin,Berlino\n",
            "c.nt": triples(
                'dbr:Berlin rdfs:label "Berlín"@es',
                'dbr:Café rdfs:label "Kaffeehaus"@de',
                "dbr:Ulma dbo:wikiPageRedirects dbr:Ulm",
            ),
        }
    )
    assert {id_: entity["aliases"] for id_, entity in result.by_id.items()} == {
        "dbr:Berlin": ["Berlino", "Berlín"],
        "dbr:Caf%C3%A9": ["Kaffeehaus"],
        "dbr:Ulm": ["Ulma"],
    }


@pytest.mark.parametrize(
    ("table", "ids"),
    [
        ("id,name,sales\n1,Esso,5\n2,Total,5\nTotal,,10\n", {"1", "2"}),
        ("id,name,sales\n1,Esso,5\n,Total:,5\ntotal,Total,5\n", {"1", "total"}),
        ("name;sales\nEsso;1.000,5 €\nEni;2 €\nSumme;1.002,5 €\n", {"Esso", "Eni"}),
        ("name,sales\nEsso,5\nSubtotal,5\nEni,2\nTOTAL,7\n", {"Esso", "Eni"}),
        ("name,sales\nEsso,5\nEni,2\nTotal,9\n", {"Esso", "Eni", "Total"}),
        ("name\nEsso\nTotal\n", {"Esso", "Total"}),
    ],
)
def test_a_row_of_totals_is_no_entity_but_the_company_is(build, table, ids):
    assert set(build({"a.csv": table}).by_id) == ids


def test_a_missing_popularity_in_any_spelling_is_blank(build):
    cells = ["3", "NaN", "n/a", "#DIV/0!", "#N/A", "NA", "NULL", "-", "#WERT!", "\\N"]
    table = "name,popularity\n" + "".join(f"x{n},{cell}\n" for n, cell in enumerate(cells))
    assert [row["popularity"] for row in build({"a.csv": table}).rows] == [3] + [0] * 9


def test_the_files_that_come_with_a_download_are_no_catalogues(build):
    files = {"SHA256SUMS": f"{'0f' * 32}  a.txt\n", "README": "Cities\n", "a.txt": "Oslo\n"}
    assert set(build(files).by_id) == {"Oslo"}


def test_json_values_become_text(build):
    records = [{"id": 12, "name": "A", "aliases": ["x|y", 7], "at": {"city": "Oslo", "zip": None}}]
    entity = build({"a.jsonl": "\n".join(map(json.dumps, records))}).by_id["12"]
    assert (entity["aliases"], entity["fields"]) == (["7", "x|y"], {"at": "Oslo"})


def test_popularity_in_local_spellings(build, caplog):
    table = "name;popularity\na;2,5\nb;1\xa0000\xa0000\nc;1e3\nd;0,125\n"
    assert [row["popularity"] for row in build({"a.csv": table}).rows] == [1e6, 1e3, 2.5, 0.125]
    build({"a.csv": "name;popularity\na;12.330\nb;950\n"})
    assert "12.330 is read as a decimal" in caplog.text


def test_a_wrong_qid_is_reported_and_its_row_kept(build):
    result = build({"a.csv": "id,label,qid\n1,a,q5\n2,b,n/a\n"})
    assert [row["qid"] for row in result.rows] == ["Q5", None]
    assert "a.csv, line 3: 'n/a' is not a Wikidata id" in result.report.malformed_places[0]


def test_a_text_file_is_a_list_of_names_unless_it_has_columns(build):
    assert set(build({"a.txt": 'Name\nSmith, Ann\n\n"Heroes"\r\n'}).by_id) == {
        "Smith, Ann",
        '"Heroes"',
    }
    assert build({"a.txt": "id\tname\n1\tOslo\n".encode("utf-16")}).by_id["1"]


@pytest.mark.parametrize(
    "text",
    ["Oslo\n", "id,name\n1,Oslo\n", '{"name": "Oslo"}\n', triples('dbr:X rdfs:label "Oslo"')],
)
def test_standard_input_is_recognised_by_its_content(build, monkeypatch, text):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text.encode())))
    )
    assert [row["label"] for row in build(["-"]).rows] == ["Oslo"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "a.csv: the file is empty"),
        ("a.txt", "\n", "a.txt: the file is empty"),
        ("a.jsonl", "", "a.jsonl: the file is empty"),
        ("a.nt", "# started\n", "no entities in .*a.nt"),
        ("a.csv", "id,label\n,\n", "a header but no rows"),
        ("a.csv", "foo,bar\n1,2\n", "among 'foo', 'bar'.*--column"),
        ("a.csv", "type,bar\n1,2\n", "no column of ids or names among type, bar"),
        ("a.csv", "id,Bezeichnung\n1,Oslo\n", "ids but no names.*--column"),
        ("a.csv", "id,ID,label\n1,2,a\n", "only one column can be the id"),
        (
            "a.csv",
            "id,name\n1,Oslo\n2,x\n1 ,Lima\n",
            "line 4: line 2 .* 'id'.*name=alias",
        ),
        (
            "a.jsonl",
            '{"id": 1, "name": "a"}\n{"id": 1, "name": "b"}',
            "line 2: line 1 has",
        ),
        ("a.csv", "name,town\nAcme,Oslo\nAcme,Lima\n", "line 3: line 2 has the same name.*=id"),
        ("a.csv", "order_id,customer_id,name\n1,2,a\n", "'order_id' and 'customer_id'.*=id"),
        ("a.csv", "id,company,title\n1,Acme,Chef\n", "in 'company' or in 'title'.*=label"),
        ("a.csv", "id,title,company\n1,Chef,Acme\n", "in 'company' or in 'title'.*=label"),
        ("a.csv", "title,last name\nDr,Lee\n", "in 'last name' or in 'title'"),
        ("dump", "-- PostgreSQL database dump\n", "not a MediaWiki SQL dump"),
        ("page", "<!DOCTYPE html>\n<p>Not found</p>", "has no DOCTYPE"),
        ("a.csv", "id,label\n1,a\n,b\n", "line 3: the row has nothing in the column 'id'"),
        ("a.csv", "name,popularity\na,1\nb,high\n", "line 3: the popularity 'high'"),
        ("a.csv", "name,popularity\na,-1\n", "line 2: the popularity '-1'"),
        ("a.csv", 'name,popularity\na,"1,234"\n', "line 2: the popularity '1,234'"),
        ("a.csv", "name;popularity\na;2,5\nb;1.234\n", "line 3: .*thousands"),
        pytest.param("a.csv", "id,name\n1," + "x" * 10_001, "line 2: .* longer than", id="long"),
        ("a.jsonl", '{"id": 1, "label": ["a"]}', "line 1: 'label' must be one string"),
        ("a.jsonl", '{"id": 1, "label": "\\ud800"}', "line 1: .*surrogate"),
        ("a.json", '[{"id": 1}]', "not JSON Lines"),
        ("a.pdf", "%PDF", "unknown kind of file"),
        ("a.nt", "<html>\n", "no line of it is valid"),
        ("a.ttl", "@prefix a: <http://a/> .\na:b a:c d:e .\n", "line 2: not valid Turtle"),
    ],
)
def test_a_bad_source_is_refused_with_the_cause(build, name, text, message):
    with pytest.raises(PivotlinkError, match=message):
        build({name: text})


@pytest.mark.parametrize(
    ("name", "top", "line"),
    [
        ("a.tsv.bz2", "id\tlabel\n", "{0}\tname {0}\n"),
        ("a.nt.bz2", "", triples('dbr:{0} rdfs:label "{0}"')),
        ("a.ttl.bz2", "@prefix a: <http://a/> .\n", triples('dbr:{0} rdfs:label "{0}"')),
    ],
    ids=["table", "triples", "turtle"],
)
def test_a_truncated_archive_is_refused(build, name, top, line):
    archive = bz2.compress((top + "".join(map(line.format, range(9000)))).encode(), 1)
    with pytest.raises(InputError, match="truncated"):
        build({name: archive[:-100]})


def test_half_a_surrogate_pair_in_a_key_is_refused(build):
    with pytest.raises(InputError, match="a key holds half"):
        build({"a.jsonl": '{"name": "a", "\\ud800": 1}'})


@pytest.mark.parametrize("text", ["name\nOslo\n", '{"name": "Oslo"}\n', "id\tname\nOslo\tOslo\n"])
def test_text_copied_from_markdown_loses_its_fences(build, text):
    assert list(build({"a.txt": f"```text\n{text}```\n"}).by_id) == ["Oslo"]


def test_redirect_chains_resolve_and_loops_and_dead_ends_are_counted(build):
    pairs = ["Koeln Köln", "Köln Cologne", "Ping Pong", "Pong Ping", "Echo Echo", "Lost Missing"]
    result = build(
        {
            "labels.nt": triples(
                *(f'dbr:{name} rdfs:label "{name}"@en' for name in ("Cologne", "Köln", "Echo"))
            ),
            "redirects.nt": triples(
                *("dbr:{} dbo:wikiPageRedirects dbr:{}".format(*pair.split()) for pair in pairs)
            ),
        }
    )
    assert list(result.by_id) == ["Cologne"]
    assert result.by_id["Cologne"]["aliases"] == ["Koeln", "Köln"]
    report = result.report
    assert (report.redirects_resolved, report.redirect_loops, report.redirect_dead_ends) == (
        2,
        3,
        1,
    )


def test_a_disambiguation_page_lends_its_names_and_is_no_entity(build):
    dump = triples(
        'dbr:Mercury_(disambiguation) rdfs:label "Mercury (disambiguation)"@en',
        'dbr:Mercury_(planet) rdfs:label "Mercury (planet)"@en',
        'dbr:Mercury_(element) rdfs:label "Mercury (element)"@en',
        "dbr:Mercury_(disambiguation) dbo:wikiPageDisambiguates dbr:Mercury_(planet)",
        "dbr:Mercury_(disambiguation) dbo:wikiPageDisambiguates dbr:Hg",
        "dbr:Mercury_(disambiguation) dbo:wikiPageDisambiguates dbr:Missing",
        "dbr:Hg dbo:wikiPageRedirects dbr:Mercury_(element)",
        "dbr:Merkury dbo:wikiPageRedirects dbr:Mercury_(disambiguation)",
    )
    result = build({"a.ttl": dump})
    assert {key: (each["aliases"], each["lent"]) for key, each in result.by_id.items()} == {
        "Mercury_(element)": (["Hg"], ["Mercury", "Merkury"]),
        "Mercury_(planet)": ([], ["Mercury", "Merkury"]),
    }
    assert result.report.disambiguation_pages == 1


def test_spellings_of_an_iri_merge_and_bad_lines_cost_only_themselves(build):
    result = build(
        {
            "a.nt": triples('dbr:Caf%C3%A9_Nord rdfs:label "Café Nord"@en'),
            "b.nq": triples('dbr:Café_Nord rdfs:comment "A café"@en <http://example.org/graph>'),
            "c.nt": triples(
                'dbr:The_"Blue"_R\\u00F6\\u00F6m rdfs:label "Blue"@lt-x',
                'dbr:Broken rdfs:label "unclosed',
                "dbr:Caf\\u00E9_Nord owl:sameAs wd:Q42",
            ).encode()
            + b"\xff\n",
        }
    )
    assert set(result.by_id) == {"Café_Nord", "The_%22Blue%22_Rööm"}
    cafe, report = result.by_id["Café_Nord"], result.report
    assert (cafe["description"], cafe["qid"]) == ("A café", "Q42")
    assert (report.repaired_lines, report.malformed_lines) == (1, 2)
    assert [re.search(r"c\.nt, line (\d+)", at)[1] for at in report.malformed_places] == ["2", "4"]


def test_abstracts_types_classes_categories_and_links(build):
    sentence = "This sentence is forty characters long. "
    dump = triples(
        'dbr:A rdfs:comment "Kurz"@de',
        'dbr:A rdfs:comment "Short"@en',
        'dbr:A dbo:abstract "Long"@en',
        f'dbr:B dbo:abstract "{sentence * 30}"@en',
        "dbr:A rdf:type dbo:City",
        "dbr:A rdf:type owl:Thing",
        "dbr:A__1 rdf:type dbo:CareerStation",
        "dbr:A dct:subject dbr:Category:Old_towns",
        "dbo:City rdf:type owl:Class",
        "dbo:mayor rdf:type owl:ObjectProperty",
        'dbo:mayor rdfs:label "mayor"@en',
        "dbr:A dbo:wikiPageWikiLink dbr:B",
        "dbr:C dbo:wikiPageWikiLink dbr:Bee",
        "dbr:Bee dbo:wikiPageRedirects dbr:B",
    )
    fields = ("label", "description", "types", "popularity", "kind")
    assert [[row[field] for field in fields] for row in build({"a.nt": dump}).rows] == [
        ["City", None, [], 0, 1],
        ["B", (sentence * 12).strip(), [], 2, 0],
        ["A", "Short", ["http://dbpedia.org/ontology/City"], 0, 0],
        ["Old towns", None, [], 0, 2],
    ]


def test_turtle_with_prefixes_and_skos(build):
    turtle = """\ufeff@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
        <http://example.org/7> a skos:Concept ;
            skos:prefLabel "Eiche"@de, "Oak"@en-GB ;
            skos:altLabel "Quercus" ."""
    oak = build({"a.ttl": turtle}).by_id["http://example.org/7"]
    assert (oak["label"], oak["aliases"], oak["types"]) == ("Oak", ["Eiche", "Quercus"], [])


def test_the_w3c_suite(shared_data):
    folder = shared_data / "formats" / "ntriples"
    manifest = (folder / "manifest.ttl").read_text()
    tests = re.findall(
        r"TestNTriples(Positive|Negative)Syntax.*?mf:action\s+<(.*?)>", manifest, re.S
    )
    assert len(tests) == 70
    for expected, name in tests:
        reading = Reading(SourceOptions())
        try:
            list(read_statements(folder / name, reading))
            accepted = not (reading.malformed_lines or reading.repaired_lines)
        except InputError:
            accepted = False
        # Turtle is welcome in any RDF file, and these two are valid Turtle.
        turtle = name in ("nt-syntax-bad-prefix-01.nt", "nt-syntax-bad-base-01.nt")
        assert accepted == (expected == "Positive" or turtle), name


def test_real_dbpedia_files_of_several_releases(build, shared_data, caplog):
    result = build(sorted((shared_data / "formats" / "dbpedia").glob("*/*")))
    assert result.report.malformed_lines == 0
    assert "disambiguations_en.ttl.bz2 is empty" in caplog.text
    assert result.by_id["KLM"]["description"].startswith("KLM is the flag carrier")
    assert "http://dbpedia.org/ontology/Band" in result.by_id["!!!"]["types"]
    assert "Capital of East Germany" in result.by_id["Berlin"]["aliases"]
    assert not [key for key in result.by_id if "nif=" in key or key == "CityBerlin"]


def test_ids_can_be_compared_without_loading_the_readers():
    code = "import sys, pivotlink.indexer.sources.iris; sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="signals")
def test_ctrl_c_during_a_query_stays_ctrl_c(tmp_path):
    """DuckDB tells of it by the text of a bare RuntimeError, which a new release might change."""
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), merge.working_database(tmp_path, "merge") as db:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            db.execute("SELECT sum(hash(i)) FROM range(20_000_000_000) AS numbers(i)")
    finally:
        signal.signal(signal.SIGALRM, before)


def test_named_predicates_become_fields_and_a_population_is_a_popularity(build):
    dump = triples(
        'dbr:Bonn rdfs:label "Bonn"',
        'dbr:Bonn dbo:populationTotal "331,885"',
        "dbr:Bonn dbo:country wd:Q183",
        "dbr:Bonn dbo:country dbr:West_Germany",
        'dbr:Bonn dbo:mayor "private"',
        'dbr:FRG rdfs:label "Germany"',
        "dbr:FRG owl:sameAs wd:Q183",
        'dbr:Nowhere dbo:populationTotal "5"',
    )
    named = {"dbo:country": "country", f"{PREFIXES['dbo']}populationTotal": "population"}
    found = build({"a.nt": dump}, fields=named).by_id
    assert [(id_, one["popularity"], one["fields"]) for id_, one in found.items()] == [
        ("Bonn", 331_885, {"country": "Germany | West Germany", "population": "331,885"}),
        ("FRG", 0, {}),
    ]


def test_named_properties_of_wikidata_become_fields(build):
    def item(qid, label, **claims):
        stated = {
            name: [{"rank": rank, "mainsnak": {"datavalue": {"value": one}}} for rank, one in own]
            for name, own in claims.items()
        }
        return json.dumps({"id": qid, "labels": {"en": {"value": label}}, "claims": stated})

    bonn = item(
        "Q586",
        "Bonn",
        P17=[("normal", {"id": "Q183"}), ("deprecated", {"id": "Q142"})],
        P571=[("normal", {"time": "+1243-03-00T00:00:00Z", "precision": 10})],
        P625=[("normal", {"latitude": 50.7, "longitude": 7.1})],
        P1082=[("normal", {"amount": "+100"}), ("preferred", {"amount": "+331885"})],
    )
    named = {"P17": "country", "P571": "founded", "P625": "at", "P1082": "population"}
    found = build({"a.json": f"{bonn}\n{item('Q183', 'Germany')}\n"}, fields=named).by_id
    assert list(found[PREFIXES["wd"] + "Q586"]["fields"].values()) == [
        "Germany",
        "1243-03",
        "50.70000, 7.10000",
        "331885",
    ]
