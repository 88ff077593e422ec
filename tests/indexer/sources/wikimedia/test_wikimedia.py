"""Wikipedia's and Wikidata's dumps in, entities and names out."""

import gzip
import io
import json
import sys
from types import SimpleNamespace
from xml.sax.saxutils import escape

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotlink.indexer.catalogue.merge import merge_sources
from pivotlink.indexer.sources.facts import Reading
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.indexer.sources.wikimedia.wikidata import read_wikidata
from pivotlink.indexer.sources.wikimedia.wikipedia import lead_sentence
from pivotlink.textio.errors import InputError

DBR = "http://dbpedia.org/resource/"
WD = "http://www.wikidata.org/entity/"


def xml(language, texts):
    """Write pages, numbered from 1."""
    body = "".join(
        f"<page><title>{escape(title)}</title><ns>0</ns><id>{number}</id>"
        f"<revision><text>{escape(text)}</text></revision></page>\n"
        for number, (title, text) in enumerate(texts.items(), 1)
    )
    return f'<mediawiki xml:lang="{language}">\n{body}</mediawiki>'


def sql(table, *rows):
    columns = {
        "page": "page_id page_namespace page_title page_is_redirect",
        "redirect": "rd_from rd_namespace rd_title rd_interwiki",
        "langlinks": "ll_from ll_lang ll_title",
    }.get(table, "a")
    created = "".join(f"  `{name}` blob,\n" for name in columns.split())
    values = ",".join(map(repr, rows))
    return f"CREATE TABLE `{table}` (\n{created});\nINSERT INTO `{table}` VALUES {values};\n"


def item(qid, labels, kind=None, aliases=(), **titles):
    claim = {"mainsnak": {"datavalue": {"value": {"numeric-id": kind}}}}
    return {
        "type": "item",
        "id": qid,
        "labels": {code: {"language": code, "value": text} for code, text in labels.items()},
        "aliases": {"de": [{"value": text} for text in aliases]} if aliases else [],
        "claims": {"P31": [claim, {"mainsnak": {"snaktype": "somevalue"}}]} if kind else [],
        "sitelinks": {site: {"title": title} for site, title in titles.items()},
    }


def wikidata(*items):
    return "[\n" + ",\n".join(json.dumps(each, ensure_ascii=False) for each in items) + "\n]\n"


@pytest.fixture
def merged(tmp_path):
    """Merge paths, or files given as {name: content}."""

    def merge(files, **options):
        if isinstance(files, dict):
            for name, text in files.items():
                (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
            files = [tmp_path / name for name in files]
        outputs = tmp_path / "entities.arrow", tmp_path / "names.arrow"
        report = merge_sources(files, SourceOptions(**options), *outputs)
        rows, names = (pa.ipc.open_file(path).read_all().to_pylist() for path in outputs)
        ids = [row["id"].removeprefix(DBR) for row in rows]
        aliases = {each: {} for each in ids}
        for name in names:
            if name["role"]:
                aliases[ids[name["entity"]]][name["text"]] = name["lang"]
        return SimpleNamespace(report=report, rows=dict(zip(ids, rows, strict=True)), names=aliases)

    return merge


ENGLISH = xml(
    "en",
    {
        "Cologne": "{{Infobox}}\n'''Cologne''' is on the [[Rhine]]. It is old. [[Rhine]]",
        "Koeln": "#REDIRECT [[Colonia]]",
        "Colonia": "#REDIRECT [[Cologne]]",
        "Ping": "#REDIRECT [[Ping]]",
        "Rhine": "It passes [[Koeln|a city]] and [[Nowhere]].",
        "100% C++?": "A film.",
        "CGN": "CGN is:\n* [[Colonia]], a city on the [[Rhine]]\n{{disambiguation}}",
    },
)
GERMAN = xml(
    "de",
    {
        "Köln": "Eine Stadt.",
        "Cöln": "#REDIRECT [[Köln]]",
        "Nippes": "Teil der [[Cöln|Domstadt]].",
        "Bonn": "Bei der [[Köln|Domstadt]].",
    },
)
GERMAN_LINKS = sql("langlinks", (1, "en", "Cologne"), (1, "fr", "Cologne F"), (4, "en", "Bonn"))


def test_articles_are_entities_and_other_pages_lend_their_names(merged):
    result = merged({"enwiki-latest-pages-articles1.xml-p1p7.gz": gzip.compress(ENGLISH.encode())})
    assert result.names == {
        "Cologne": {"Koeln": "en", "Colonia": "en", "CGN": "en"},
        "Rhine": {},
        "100%25_C++%3F": {},
    }
    assert result.rows["Cologne"]["description"] == "Cologne is on the Rhine."
    assert [row["popularity"] for row in result.rows.values()] == [1, 1, 0]
    assert (result.report.redirects_resolved, result.report.redirect_loops) == (2, 1)


def test_only_anchors_that_are_names_become_aliases(merged):
    links = {
        "[[A|Twice]] [[A|here]] [[A|1999]] [[A|Mostly B]] [[A|北京]]": 2,
        "[[A|Once]] [[A|Once]]": 1,
        "[[B|Mostly B]] [[B|b]]": 50,
        "[[A|common noun]] [[A|this]] [[B|this]] [[C|this]]": 5,
    }
    texts = [text for text, count in links.items() for _ in range(count)]
    pages = {"A": "", "B": "", **{f"P{number}": text for number, text in enumerate(texts)}}
    names = merged({"a.xml": xml("en", pages)}).names
    assert (set(names["A"]), set(names["B"])) == ({"Twice", "北京", "common noun"}, {"Mostly B"})


@pytest.mark.parametrize("order", [1, -1])
def test_a_foreign_dump_with_its_langlinks_gives_aliases(merged, order):
    files = [("en.xml", ENGLISH), ("de.xml", GERMAN), ("dewiki-langlinks.sql", GERMAN_LINKS)]
    result = merged(dict(files[::order]))
    assert set(result.rows) == {"Cologne", "Rhine", "100%25_C++%3F"}
    german = {name for name, language in result.names["Cologne"].items() if language == "de"}
    assert german == {"Köln", "Cöln", "Domstadt"}
    assert result.rows["Cologne"]["popularity"] == 3
    report = result.report
    assert (report.foreign_pages_matched, report.foreign_pages_unmatched) == (1, 1)


def test_foreign_names_reach_a_table_with_short_ids(merged):
    table = "id,label\ndbr:Bonn,Bonn\ndbr:Cologne,Cologne\n"
    result = merged({"a.csv": table, "de.xml": GERMAN, "dewiki-langlinks.sql": GERMAN_LINKS})
    assert result.names["dbr:Cologne"].keys() == {"Köln", "Cöln", "Domstadt"}
    assert len(result.rows) == 2


def test_a_foreign_dump_alone_has_its_own_entities_and_says_so(merged, caplog):
    rows = merged({"de.xml": GERMAN}).rows
    assert rows["http://de.dbpedia.org/resource/Köln"]["description"] == "Eine Stadt."
    assert "langlinks" in caplog.text


def test_sql_dumps_alone_make_the_english_pages_that_they_link_to(merged):
    page = [(1, 0, "Der_Film", 0), (2, 0, "Alt", 1), (3, 0, "Fort", 1), (4, 2, "Ich", 0)]
    links = [(1, "en", "100% C++?"), (4, "en", "Me"), (2, "en", "Stale")]
    result = merged(
        {
            "dewiki-r.sql": sql("redirect", (2, 0, "Der_Film", ""), (3, 0, "Der_Film", "fr")),
            "dewiki-l.sql": sql("langlinks", *links),
            "dewiki-p.sql": sql("page", *page),
        }
    )
    assert result.names == {"100%25_C++%3F": {"Der Film": "de", "Alt": "de"}}
    assert result.rows["100%25_C++%3F"]["label"] == "100% C++?"


def test_english_langlinks_give_names_in_every_language(merged):
    links = sql("langlinks", (5, "de", "Rhein"), (5, "ru", "Рейн"), (5, "nl", "Rivier#Rijn"))
    result = merged({"enwiki-langlinks.sql": links, "en.xml": ENGLISH})
    assert result.names["Rhine"] == {"Rhein": "de", "Рейн": "ru"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"en.xml": ENGLISH, "dewiki-l.sql": GERMAN_LINKS}, r"same Wikipedia \(de\)"),
        ({"links.sql": GERMAN_LINKS}, "which Wikipedia"),
        ({"dewiki-x.sql": sql("pagelinks", (1, 2))}, "table `pagelinks`"),
        ({"enwiki-latest-pages-articles-multistream-index.txt": "1:2:A"}, "the dump alone"),
    ],
)
def test_dumps_that_cannot_be_used_are_refused(merged, files, message):
    with pytest.raises(InputError, match=message):
        merged(files)


def test_a_dump_may_come_from_a_pipe(merged, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(ENGLISH.encode())))
    )
    assert "Rhine" in merged(["-"]).rows


@pytest.mark.parametrize(
    ("text", "lead"),
    [
        ("St. Louis is near J. R. Ewing. More.", "St. Louis is near J. R. Ewing."),
        ("A caption\nAb (est. 1900) is it. More.", "Ab (est. 1900) is it."),
        ("東京は首都。「次」の文。", "東京は首都。"),
        ("", ""),
    ],
)
def test_the_lead_is_the_first_whole_sentence(text, lead):
    assert lead_sentence(text) == lead


ITEMS = [
    item(
        "Q365",
        {"de": "Köln", "sv": "Köln", "en": "Cologne city"},
        515,
        ["Kölle"],
        enwiki="Cologne",
        zh_yuewiki="科隆",
        commonswiki="Gallery",
        dewikivoyage="Reise",
    ),
    item("Q2", {"de": "Zwei", "mul": "Two"}),
    item("Q3", {"en": "Category:A"}, enwiki="Category:A"),
    item("Q4", {"en": "Mercury"}, 4167410, enwiki="Mercury"),
    item("Q5", {}),
    item("P31", {"en": "instance of"}),
]


def test_an_item_merges_with_its_english_page(merged):
    result = merged({"latest-all.json": wikidata(*ITEMS), "en.xml": ENGLISH})
    assert set(result.rows) == {"Cologne", "Rhine", "100%25_C++%3F", WD + "Q2"}
    cologne = result.rows["Cologne"]
    assert (cologne["label"], cologne["qid"], cologne["types"]) == (
        "Cologne",
        "Q365",
        [WD + "Q515"],
    )
    assert cologne["popularity"] == 3
    english = dict.fromkeys(["Koeln", "Colonia", "CGN", "Cologne city"], "en")
    assert result.names["Cologne"] == {"Köln": None, "Kölle": "de", "科隆": "zh-yue", **english}
    assert result.rows[WD + "Q2"]["label"] == "Two"


def test_items_without_an_english_page_can_be_left_out(merged):
    lines = "\n".join(map(json.dumps, ITEMS))
    assert set(merged({"items.ndjson": lines}, wikipedia_only=True).rows) == {"Cologne"}


def test_a_users_own_export_of_items_is_still_a_table(merged):
    row = '{"id": "Q1", "type": "item", "labels": "Universe", "sitelinks": 3}'
    assert merged({"a.jsonl": row}).rows["Q1"]["label"] == "Universe"


@pytest.mark.parametrize("end", ["", '{"type": "item", "id": "Q2", "l'])
@pytest.mark.parametrize("packed", [False, True])
def test_a_truncated_wikidata_dump_names_the_line_or_is_kept(merged, end, packed):
    start = (wikidata(ITEMS[0]).removesuffix("\n]\n") + ",\n" + end).encode()
    files = (
        {"a.json.gz": gzip.compress(start + b" " * 1_000_000)[:-4]} if packed else {"a.json": start}
    )
    with pytest.raises(InputError, match=r"line [23]: .*after 1 entities.*--keep-partial"):
        merged(files)
    assert set(merged(files, keep_partial=True).rows) == {"Cologne"}


JSON = st.recursive(
    st.none() | st.integers(-9, 9) | st.sampled_from(["", "a", "Q5"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["en", "enwiki", "value", "title", "P31"]), inner)
    ),
    max_leaves=5,
)


@given(st.sampled_from(["id", "labels", "aliases", "descriptions", "sitelinks", "claims"]), JSON)
def test_an_item_of_any_shape_costs_at_most_itself(tmp_path_factory, key, value):
    path = tmp_path_factory.getbasetemp() / "shapes.json"
    path.write_text(wikidata(ITEMS[0] | {key: value}, ITEMS[1]), encoding="utf-8")
    reading = Reading(SourceOptions())
    facts = pa.concat_tables(read_wikidata(path, reading))
    assert "Zwei" in facts["value"].to_pylist()
    assert all("line 2" in place for place in reading.malformed_places)


def test_real_wikidata_and_avar_dumps_merge(merged, shared_data):
    formats = shared_data / "formats"
    avar = (formats / "mediawiki" / "sql").glob("avwiki-*")
    result = merged([formats / "wikidata" / "sample_wikidata_items.json.bz2", *avar])
    assert result.rows["Belgium"]["qid"] == "Q31"
    assert {"Belgien", "ベルギー"} <= result.names["Belgium"].keys()
    assert all(row["qid"] for row in result.rows.values())
    assert result.report.foreign_pages_matched
    assert not result.report.malformed_lines


def test_the_command_keeps_a_truncated_dump_only_when_asked(run, tmp_path):
    (tmp_path / "en.xml").write_text(ENGLISH[: ENGLISH.index("A film")])
    refused = run("index", "en.xml")
    assert refused.exit_code == 1
    assert "en.xml, line 8: the dump is truncated" in refused.stderr
    assert run("index", "en.xml", "--keep-partial").exit_code == 0
    found = run("retrieve", "Koeln", "--index", "pivotlink-index", "--format", "jsonl")
    assert json.loads(found.stdout)["candidates"][0]["id"] == DBR + "Cologne"


@pytest.mark.parametrize("badge", ["Q70893996", "Q70894304"])
def test_an_item_whose_sitelink_is_a_redirect_is_an_entity_of_its_own(merged, badge):
    bonnie = item("Q2", {"en": "Bonnie Parker"}, enwiki="Bonnie Parker")
    bonnie["sitelinks"]["enwiki"]["badges"] = [badge]
    pages = {"Bonnie and Clyde": "Outlaws.", "Bonnie Parker": "#REDIRECT [[Bonnie and Clyde]]"}
    result = merged({"enwiki.xml": xml("en", pages), "items.json": wikidata(bonnie)})
    assert {row["id"]: (row["label"], row["qid"]) for row in result.rows.values()} == {
        DBR + "Bonnie_and_Clyde": ("Bonnie and Clyde", None),
        WD + "Q2": ("Bonnie Parker", "Q2"),
    }


def test_a_dump_with_no_suffix_may_open_with_mariadbs_sandbox_line(merged):
    top = "/*M!999999\\- enable the sandbox mode */\n-- Host: db    Database: enwiki\n"
    assert list(merged({"dump": top + sql("page", (1, 0, "Oslo", 0))}).rows) == ["Oslo"]
