"""Wikitext, XML dumps and SQL dumps."""

import bz2
import gzip
import os
import select
import subprocess
import sys
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pivotlink.indexer.wikipedia import export, pages, workers
from pivotlink.indexer.wikipedia.pages import dump_language, map_pages, read_pages
from pivotlink.indexer.wikipedia.tables import english_titles, read_rows
from pivotlink.indexer.wikipedia.titles import Site
from pivotlink.indexer.wikipedia.wikitext import to_prose
from pivotlink.textio.errors import InputError

GERMAN = Site({4: "Wikipedia", 6: "Datei", 14: "Kategorie"})


def marked(wikitext):
    """Return the prose with each link written as <anchor→target>."""
    text, links, _ = to_prose(wikitext, GERMAN)
    for start, end, target in reversed(links):
        text = f"{text[:start]}<{text[start:end]}→{target}>{text[end:]}"
    return text


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("🎉 '''Köln''' am [[rhein_(Fluss)#Lauf|''Rhein'']].", "🎉 Köln am <Rhein→Rhein (Fluss)>."),
        ("[[apple]]s, [[A]]<nowiki/>s, [[東京]]は", "<apples→Apple>, <A→A>s, <東京→東京>は"),
        ("[[AT&amp;T]] [[Caf%C3%A9|x]] R&reg&nbsp;b", "<AT&T→AT&T> <x→Café> R&reg b"),
        (
            "[[Mission: Impossible]] [[ßeta]]",
            "<Mission: Impossible→Mission: Impossible> <ßeta→ßeta>",
        ),
        ("[[თბილისი]]", "<თბილისი→თბილისი>"),
        ("a[[Datei:x|mini|[[B]]]][[Bild:y.JPG|c]][[kategorie:C]][[fr:D]]", "a"),
        ("[[:Kategorie:C|c]] [[wikt:d|d]] [[:fr:E|e]] [[#F|f]] [[:g]]", "c d e f <g→G>"),
        ("a{{Box|[[B]]|{{c}}}}<ref name=x>[[D]]</ref><REF name=y /><!-- [[E]] -->.", "a."),
        ("a\n{|\n|[[B]]\n{|\n|c\n|}\nd\n|}\n== E ==\n\n* [[F]]", "a\n<F→F>"),
        ("{| class=x\n|a\n{{end}}\nb", "b"),
        ("<nowiki>[[a]]</nowiki> [http://x.org b] 1 < 2<br>c", "[[a]] b 1 < 2 c"),
        ("Oslo ({{IPA|u}}; {{x}}) is {{convert|3|km|abbr=on}} off", "Oslo is 3 km off"),
        ("L''''Austria''' {{lang|de|Wien}} [[A|b{{c|d}}]]", "L'Austria Wien <b→A>"),
        ("[[A|&#1;0&#2;b]] &#3;c", "<0b→A> c"),
    ],
)
def test_wikitext_becomes_prose(wikitext, expected):
    assert marked(wikitext) == expected


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("{{Disambiguation|geo}}", True),
        ("{{human_name disambiguation}}", True),
        ("{{Begriffsklärung}}", True),
        ("__DISAMBIG__", True),
        ("{{disambiguation needed}} {{About|x|disambiguation}} <!-- {{dab}} -->", False),
    ],
)
def test_disambiguation_pages_are_known_by_their_template(wikitext, expected):
    assert to_prose(wikitext, GERMAN).is_disambiguation is expected


MARKUP = [
    *("[[", "]]", "{{", "}}", "{{{", "|", "\n", "\n{|", "\n|}", "\n*", "=", "''", " ", ":", "#"),
    *("<ref>", "</ref>", "<nowiki>", "</nowiki>", "<!--", "-->", "<b ", ">", "[http://a", "]"),
    *("&#10;", "&#1;", "\x01", "(", ")", ",", "7", "a", "É", "🎉", "[[a|", "[[b]]", "{{lang|x|"),
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(MARKUP), max_size=25).map("".join))
def test_links_lie_in_order_within_lines_whatever_the_markup(wikitext):
    text, links, _ = to_prose(wikitext, GERMAN)
    assert not set(text) & set("\x01\x02\x03")
    done = 0
    for start, end, target in links:
        assert done <= start < end <= len(text)
        assert text[start:end] == " ".join(text[start:end].split())
        assert target
        assert not set(target) & set("#|[]{}_\n")
        done = end


def xml_dump(*texts):
    body = "".join(
        f"<page><title>P{number}</title><ns>0</ns><id>{number}</id>"
        f"<revision><id>99</id><text>{escape(text)}</text></revision></page>\n"
        for number, text in enumerate(texts)
    )
    return f'<mediawiki xml:lang="de">\n{body}</mediawiki>'


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dumps")

    def write(content, name="dump"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    return write


def test_batches_are_worked_on_elsewhere_and_come_back_in_order(write, monkeypatch):
    monkeypatch.setattr(pages, "BATCH_PAGES", 2)
    path = write(xml_dump(*"abcdefghijklm"))
    results = list(map_pages(path, lambda batch: (os.getpid(), "".join(p.text for p in batch))))
    assert [texts for _, texts in results] == ["ab", "cd", "ef", "gh", "ij", "kl", "m"]
    assert os.getpid() not in {pid for pid, _ in results}


def test_reading_keeps_only_a_few_batches_ahead():
    batches = iter(range(1000))
    assert next(workers.map_in_workers(str, batches)) == "0"
    assert next(batches) <= 20


def test_an_old_dump_has_namespaces_and_redirects_only_in_its_text(write):
    page = "<page><title>{}</title><id>1</id>{}</page>"
    revision = "<revision><text>{}</text></revision>"
    path = write(
        "<mediawiki><siteinfo><base>http://fr.wikipedia.org/wiki/</base><namespaces>"
        '<namespace key="10">Modèle</namespace></namespaces></siteinfo>'
        + page.format("Modèle:A", revision.format("a"))
        + page.format("B", revision.format("#redirect [[c_d#e]]"))
        + page.format("F", "<redirect />" + revision.format("#REDIRECTION [[G]]"))
        + page.format("H", "<redirect />" + revision.format("#REDIRECT [[Modèle:A]]"))
        + page.format("I", revision.format("old") + revision.format("#Un [[J]]"))
        + "</mediawiki>"
    )
    assert dump_language(path) == "fr"
    found = [(page.title, page.redirect, page.text) for page in read_pages(path)]
    assert found == [("B", "C d", ""), ("F", "G", ""), ("I", None, "Un J")]


def test_a_truncated_dump_names_the_place_or_is_kept(write, caplog):
    text = xml_dump("a", "b", "c")
    path = write(text[: text.index("c</text>")])
    with pytest.raises(InputError, match=r"line 4: .*after the page 'P1'.*--keep-partial"):
        list(read_pages(path))
    assert [page.id for page in read_pages(path, keep_partial=True)] == [0, 1]
    assert "line 4" in caplog.text


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress])
def test_a_truncated_archive_is_kept_as_far_as_it_unpacks(write, pack):
    whole = xml_dump("a", "b", "c" * 1_000_000).encode()
    path = write(pack(whole[:-100]) + pack(whole[-100:])[:12])
    with pytest.raises(InputError, match="after the page 'P1'"):
        list(read_pages(path))
    assert [page.text for page in read_pages(path, keep_partial=True)] == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE m [<!ENTITY a "b">]><mediawiki>&a;</mediawiki>', "DOCTYPE"),
        ("<html></html>", "opens with <html>"),
        ("", "not a whole MediaWiki"),
        ("<mediawiki>\n<page></title></mediawiki>", "line 2: not valid XML"),
        (xml_dump("a").replace("<id>0", "<id>x"), "'x', not a number"),
        (xml_dump("a" * 300_000), "more than 200,000 bytes"),
    ],
    ids=range(6),
)
def test_bad_xml_is_refused_even_if_partial_dumps_are_kept(write, monkeypatch, content, message):
    monkeypatch.setattr(export, "MAX_PAGE_BYTES", 200_000)
    with pytest.raises(InputError, match=message):
        list(read_pages(write(content), keep_partial=True))


@given(st.data())
def test_a_damaged_xml_dump_is_read_or_refused_clearly(write, data):
    whole = xml_dump("[[a]]", "#REDIRECT [[b]]").encode()
    place = data.draw(st.integers(0, len(whole) - 1))
    with pytest.raises(InputError):
        list(export.Export(write(whole[:place])).pages(False))
    path = write(whole[:place] + data.draw(st.binary(max_size=3)) + whole[place + 1 :])
    try:
        assert len(list(export.Export(path).pages(False))) <= 2
    except InputError as error:
        assert str(path) in str(error)


@pytest.mark.skipif(os.name != "posix", reason="needs interval timers")
def test_tangled_markup_costs_only_its_own_text(write, monkeypatch, caplog):
    monkeypatch.setattr(pages, "MAX_PAGE_SECONDS", 0.2)
    path = write(xml_dump("{{a|" * 200_000 + "}}" * 200_000 + "a", "b"))
    assert [page.text for page in read_pages(path)] == ["", "b"]
    assert "'P0' is too tangled" in caplog.text


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_workers_need_no_main_guard_and_end_with_a_killed_parent(write):
    script = write(
        "import os\nfrom pivotlink.indexer.wikipedia.pages import read_pages\n"
        f"print([page.text for page in read_pages({str(write(xml_dump('a')))!r})], flush=True)\n"
        "os.kill(os.getpid(), 9)",
        "script.py",
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, script], **pipes) as process:
        assert process.stdout.readline() == b"['a']\n"
        # The workers share the pipe, so it ends only when they have.
        assert select.select([process.stdout], [], [], 60)[0]
        assert process.stdout.read() == b""


def sql_dump(*statements):
    return (
        "-- MariaDB dump 10.19\nCREATE TABLE `langlinks` (\n  `ll_title` blob,\n  `ll_from` int,\n"
        "  `ll_lang` blob,\n  PRIMARY KEY (`ll_from`)\n);\n"
        + "".join(f"INSERT INTO `langlinks` VALUES{rows};\n" for rows in statements)
        + "-- Dump completed on 2026-01-01\n"
    )


def test_only_links_to_whole_english_articles_count(write):
    path = write(
        sql_dump(
            r" ('L\'a_b',1,'en'),('Köln',1,'de'),('A#b',2,'en'),('',3,'en')",
            "\n('Template:A',4,'en'),\n(NULL,5,'en'),\n('x),(''y',6,'en')",
        )
    )
    assert list(english_titles(path)) == [(1, "L'a b"), (6, "X),('y")]


@given(st.lists(st.tuples(st.text("a'\"\\\n\r\0,();é\u2028"), st.integers(-9, 2**63)), min_size=1))
def test_sql_values_come_back_as_written(write, rows):
    escapes = {"\\": r"\\", "'": r"\'", '"': r"\"", "\n": r"\n", "\r": r"\r", "\0": r"\0"}
    values = ",".join(f"('{t.translate(str.maketrans(escapes))}',{n},1.5e-05)" for t, n in rows)
    found = read_rows(write(sql_dump(values)), ["ll_lang", "ll_title", "ll_from"])
    assert list(found) == [(0.000015, *row) for row in rows]


def test_a_sql_dump_cut_anywhere_is_refused_or_kept_up_to_there(write):
    whole = sql_dump(" ('é',1,'a'),('b',2,'c')", "\n('d',3,'e')").encode()
    for place in range(whole.index(b"INSERT"), whole.index(b" on 2026")):
        path = write(whole[:place])
        with pytest.raises(InputError, match=r"line \d+: the dump is truncated"):
            list(read_rows(path, ["ll_from"]))
        finished = whole[:place].count(b"'),") + whole[:place].count(b"');")
        assert list(read_rows(path, ["ll_from"], True)) == [(1,), (2,), (3,)][:finished]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (sql_dump(" ('a',1)"), "line 8: expected a row of 3 values at character 32"),
        (sql_dump().replace("`ll_from` int", "`other` int"), "no column ll_from"),
        (sql_dump(" ('a',1,'b')").replace("INSERT", " replace"), "line 8: expected a row"),
        ("DROP TABLE page;", "CREATE TABLE"),
    ],
)
def test_bad_sql_is_refused(write, content, message):
    with pytest.raises(InputError, match=message):
        list(read_rows(write(content), ["ll_from"], keep_partial=True))


@pytest.mark.parametrize(
    ("name", "language", "first_title"),
    [
        ("bgwiki-latest-pages-articles-shortened.xml.bz2", "bg", "Григориански календар"),
        ("nlwiki-20140927-pages-articles-sample.xml", "nl", "Albert Speer"),
        ("frwiki-20101103-pages-articles-sample.xml", "fr", "Antoine Meillet"),
        ("enwiki-table-markup.xml.bz2", "en", "Constructive vote of no confidence"),
    ],
)
def test_real_dumps_of_every_age_give_prose(shared_data, name, language, first_title):
    path = shared_data / "formats" / "mediawiki" / name
    found = list(read_pages(path))
    assert (dump_language(path), found[0].title) == (language, first_title)
    assert len(found[0].links) > 10
    assert not any(mark in page.text for page in found for mark in ("{{", "[[", "<ref", "|-"))


def test_a_real_sql_dump_gives_all_its_rows(shared_data):
    path = shared_data / "formats/mediawiki/sql/avwiki-latest-page.sql.gz"
    assert len(set(read_rows(path, ["page_id"]))) == 8804
