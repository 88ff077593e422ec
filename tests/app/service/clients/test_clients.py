"""Other tools' real clients, against `pivotlink serve` with a token."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from html import escape
from html.parser import HTMLParser
from urllib.parse import quote, quote_plus

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyoxigraph import NamedNode

pytest.importorskip("fastapi")

from fastapi.testclient import TestClient

from pivotlink import Linker
from pivotlink.sample import SAMPLE
from pivotlink.service.app import create_app
from pivotlink.service.clients.spotlight_spans import Offsets
from pivotlink.service.clients.vocabulary import iri_of

TOKEN = "not-for-the-log"
DBR = "http://dbpedia.org/resource/"
NIF = "http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#"
MARKUP = '<img src=x onerror="alert(1)">'
ODD_ID = "a/b&c+d %20?e=é"
OWN_ROWS = f"""id\tlabel\tdescription\ttype\tpopularity
{ODD_ID}\tHotel "Adler" (Bern)\t\t\t
markup\t{MARKUP}\t</p><script>alert(2)</script>\t<b>\t
smith-1\tJoan Smithers\tA dentist in Leeds.\tPerson\t60
smith-2\tJoan Smithers\tA violinist with the Vienna Philharmonic orchestra.\tPerson\t
1984\tKorvex drill\t\t\t
novel\t1984\t\t\t
4711\tDremmor pliers\t\t\t
747\tZorbulia City\t\t\t
jet\tKorvex 747\t\t\t
lang:C\tVorlang\t\t\t
lang:C#\tVorlang Sharp\t\t\t
lang:C#"5" é#+\tVorlang Five\t\t\t
https://example.org/parts#Bolt\tKorvex bolt\t\t\t
sku 7\tZorbulia\tA country in Europe.\t\t50
"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "own.tsv").write_text(OWN_ROWS, encoding="utf-8")
    Linker.build([SAMPLE, folder / "own.tsv"], folder / "index")
    return folder / "index"


def serve(index, *options):
    """Yield the server's address; its log must then hold no token, request or traceback."""
    command = [sys.executable, "-m", "pivotlink", "serve", "--index", index, "--port", "0"]
    environment = os.environ | {"PIVOTLINK_TOKEN": TOKEN}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*command, *options], env=environment, **pipes) as server:
        try:
            said = ""
            while not (found := re.search(r"Serving at (http://127\.0\.0\.1:\d+)", said)):
                said += server.stdout.readline() or pytest.fail(said)
            yield found[1]
        finally:
            server.terminate()
        assert not re.search(f"{TOKEN}|/reconcile|Traceback", said + server.stdout.read())


@pytest.fixture(scope="module")
def root(index):
    yield from serve(index, "--iri-prefix", "https://example.org/id/")


@pytest.fixture
def root_with_code_points(index):
    yield from serve(index, "--spotlight-offsets", "code-points")


@pytest.fixture(scope="module")
def url(root):
    return f"{root}/token/{TOKEN}"


@pytest.fixture(scope="module")
def client(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
        yield client


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def reconcile(client, *queries):
    batch = {f"q{n}": {"query": q} if isinstance(q, str) else q for n, q in enumerate(queries)}
    response = client.post("/reconcile", data={"queries": json.dumps(batch)})
    assert list(response.json()) == list(batch)
    return [answer["result"] for answer in response.json().values()]


def matched(results):
    return [[one["id"] for one in result if one["match"]] for result in results]


def test_reconciliation_follows_the_published_schemas(client, shared_data):
    jsonschema, referencing = map(pytest.importorskip, ("jsonschema", "referencing.jsonschema"))

    def schema(name):
        path = shared_data / "reconciliation-schemas" / name
        return json.loads(path.read_text(encoding="utf-8"))

    def beside(uri):
        return referencing.DRAFT7.create_resource(schema(uri.rpartition("/")[2]))

    manifest = client.get("/reconcile").json()
    suggest = {kind: "".join(parts.values()) for kind, parts in manifest["suggest"].items()}
    queries = json.dumps({"a": {"query": "Georgia"}, "b": {"query": "4711"}, "c": {"query": ""}})
    proposals = "".join(manifest["extend"]["propose_properties"].values())
    wanted = json.dumps({"ids": ["dbr:Oslo", "absent"], "properties": [{"id": "pivotlink:types"}]})
    answers = {
        "manifest": manifest,
        "reconciliation-result-batch": client.get("/reconcile", params={"queries": queries}).json(),
        "suggest-entities-response": client.get(suggest["entity"] + "?prefix=Os").json(),
        "suggest-types-response": client.get(suggest["type"] + "?prefix=Ci").json(),
        "suggest-properties-response": client.get(suggest["property"] + "?prefix=x").json(),
        "data-extension-property-proposal": client.get(proposals + "?type=City").json(),
        "data-extension-response": client.get("/reconcile", params={"extend": wanted}).json(),
    }
    for name, answer in answers.items():
        assert all(answer.values())
        registry = referencing.Registry(retrieve=beside)
        jsonschema.Draft7Validator(schema(f"{name}.json"), registry=registry).validate(answer)


def test_no_answer_holds_the_token_and_links_hold_no_secret(client, root):
    manifest = client.get("/reconcile").json()
    assert manifest["view"]["url"].startswith(root + "/reconcile/preview/{{id}}")
    answers = [
        client.get("/reconcile"),
        client.get("/reconcile", params={"queries": '{"q": {"query": "Oslo"}}'}),
        client.get("/reconcile/suggest/entity?prefix=Os"),
        client.get("/reconcile/preview/dbr:Oslo"),
        client.get("/reconcile/preview/absent"),
        client.get("/reconcile/preview"),
        client.get("/rest/annotate?text=Oslo"),
        client.post("/nif", content=CONTEXT),
        client.post("/nif", content="<#relative> <#to> <#nothing> ."),
        *map(client.get, ["/reconcile/", "/rest/annotate/?text=Oslo"]),
    ]
    assert [one.status_code for one in answers[-2:]] == [200, 200]
    assert not [one.url for one in answers if TOKEN in one.text + str(one.headers.raw)]

    link = manifest["view"]["url"].replace("{{id}}", "dbr:Oslo")
    refused = httpx.get(link)
    assert (refused.status_code, refused.headers["www-authenticate"][:6]) == (401, "Basic ")
    assert httpx.get(link, auth=("", "wrong")).status_code == 401
    assert "Oslo</h1>" in httpx.get(link, auth=("anyone", TOKEN)).text
    assert httpx.get(f"{root}/api/health", auth=("", TOKEN)).status_code == 401

    keyed = manifest["suggest"]["entity"]["service_url"]
    assert httpx.get(f"{keyed}/suggest/entity?prefix=Os").status_code == 200
    assert httpx.get(manifest["preview"]["url"].replace("{{id}}", "dbr:Oslo")).status_code == 200
    for closed in (keyed, keyed.replace("/reconcile", "/rest/spot?text=Oslo")):
        assert httpx.get(closed).status_code == 401


def test_the_reconciler_client(url, monkeypatch):
    reconciler, pandas = map(pytest.importorskip, ("reconciler", "pandas"))
    monkeypatch.setattr(np, "NaN", np.nan, raising=False)  # it was written for NumPy 1
    fillers = [f"?{'!' * n}" for n in range(9)]  # into a second batch
    column = pandas.Series(["Финляндия", np.nan, 4711, *fillers, "Manhattan Bridge"])
    table = reconciler.reconcile(column, reconciliation_endpoint=f"{url}/reconcile")
    found = table[table["match"]]
    assert found[["input_value", "id", "type"]].to_numpy().tolist() == [
        ["Финляндия", "dbr:Finland", "Country"],
        [4711, "4711", "Thing"],
        ["Manhattan Bridge", "dbr:Manhattan_Bridge", "ArchitecturalStructure"],
    ]
    typed = reconciler.reconcile(
        pandas.Series(["Georgia"]), "Country", reconciliation_endpoint=f"{url}/reconcile"
    )
    assert typed["id"].tolist() == ["dbr:Georgia_(country)"]


def test_match_means_sure_and_an_id_is_not_where_it_may_be_a_name(client):
    doubtful = ["1984", "747", "Qwxzv Plk"]
    others = ["Mercury", {"query": "Georgia", "limit": 1}, "Joan Smithers", "Köln", "Manhattan"]
    results = reconcile(client, *doubtful, "Oslo", DBR + "Oslo", "4711", *others)
    assert matched(results[:6]) == [[], [], [], ["dbr:Oslo"], ["dbr:Oslo"], ["4711"]]
    assert [one["id"] for one in results[0][:2]] == ["1984", "novel"]
    assert [one["id"] for one in results[1][:2]] == ["747", "jet"]
    assert len(results[7]) == 1
    for result in results:
        scores = [one["score"] for one in result]
        assert scores == sorted(scores, reverse=True)
        assert [one["match"] for one in result] == [score >= 90 for score in scores]


def test_types_filter_and_properties_are_context(client):
    def about(*values):
        return {"query": "Mercury", "properties": [{"pid": "about", "v": list(values)}]}

    results = reconcile(
        client,
        {"query": "Mercury", "type": "Planet", "type_strict": "should"},
        {"query": "Mercury", "type": ["Unheard", "dbo:deity"]},
        {"query": "Georgia", "type": ["Place", "Country"], "type_strict": "all"},
        {"query": "Oslo", "type": "http://www.w3.org/2002/07/owl#Thing"},
        about("toxic liquid metal", 80, True),
        about({"id": "x", "name": "planet in orbit around the Sun"}),
        {"query": "Oslo", "type": "Unheard"},
        {"properties": [{"pid": "country", "v": "Norway"}]},
        "a cell that is too long " * 100,
    )
    assert [result[0]["id"] if result else None for result in results] == [
        "dbr:Mercury_(planet)",
        "dbr:Mercury_(mythology)",
        "dbr:Georgia_(country)",
        "dbr:Oslo",
        "dbr:Mercury_(element)",
        "dbr:Mercury_(planet)",
        *[None] * 3,
    ]
    (by_id,) = reconcile(client, {"query": "dbr:Oslo", "type": "Country"})
    assert "dbr:Oslo" not in [one["id"] for one in by_id]


@pytest.mark.parametrize("label", ["AT&T", "C++", 'Hotel "Adler" (Bern)', MARKUP])
def test_search_syntax_in_a_label_is_literal(client, label):
    assert reconcile(client, label, "NOT", "*", '"', "\ud83c")[0][0]["name"] == label
    suggested = client.get("/reconcile/suggest/entity", params={"prefix": label, "spell": "always"})
    assert suggested.json()["result"][0]["name"] == label


def test_properties_are_fields_which_can_be_found_and_fetched(build):
    rows = ["Westport\tNew Zealand\ta|b\t", "Oslo\tNorway\t\t<i>"]
    linker = build(*rows, header="name\tCountry\taliases\t<img src=x>")
    with TestClient(create_app(linker), "http://127.0.0.1") as own:

        def asking(*countries):
            return {"query": "Westport", "properties": [{"pid": "country", "v": list(countries)}]}

        asked = [asking("Neuseeland"), asking("Irland"), asking("Irland", {"id": "NZ"})]
        assert matched(reconcile(own, *asked)) == [["Westport"], [], ["Westport"]]

        def suggested(prefix):
            found = own.get("/reconcile/suggest/property", params={"prefix": prefix})
            return [one["name"] for one in found.json()["result"]]

        assert suggested("coun") == ["Country", "context"]
        assert suggested("img") == ["‹img src=x›", "context"]
        wanted = [{"id": id_} for id_ in ("Country", "pivotlink:aliases", "absent")]
        extend = json.dumps({"ids": ["Westport", "Lima"], "properties": wanted})
        rows = own.post("/reconcile", data={"extend": extend}).json()["rows"]
        values = {id_: [*row.values()] for id_, row in rows.items()}
        assert values == {
            "Westport": [[{"str": "New Zealand"}], [{"str": "a"}, {"str": "b"}], []],
            "Lima": [[], [], []],
        }
        assert own.post("/reconcile", data={"extend": '{"ids": 1}'}).status_code == 400


def test_suggestions_complete_a_prefix_and_page(client):
    def names(kind, **asked):
        found = client.get(f"/reconcile/suggest/{kind}", params=asked).json()["result"]
        return [one["name"] for one in found]

    assert names("entity", prefix="manh")[:2] == ["Manhattan", "Manhattan Bridge"]
    assert names("entity", prefix="manh", cursor=1)[0] == "Manhattan Bridge"
    assert names("type", prefix="soccerp") == ["SoccerPlayer"]
    assert names("type", cursor=1)[0] == names("type")[1]


@pytest.mark.parametrize(
    ("queries", "status"),
    [
        ("{", 400),
        ("[]", 400),
        ('{"q": {"query": [[]]}}', 400),
        (json.dumps({n: {"query": "a"} for n in range(1001)}), 413),
    ],
    ids=range(4),
)
def test_reconciliation_errors_have_the_status_that_clients_look_for(client, queries, status):
    response = client.post("/reconcile", data={"queries": queries})
    assert (response.status_code, response.json()["status"]) == (status, "error")


def test_a_preview_takes_any_id_and_shows_markup_as_text(client):
    for safe in ("", "/&+?="):  # by the specification, and as OpenRefine does
        assert "Adler" in client.get("/reconcile/preview/" + quote(ODD_ID, safe)).text
    parser, tags, texts = HTMLParser(), set(), []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(client.get("/reconcile/preview/markup").text)
    assert tags == {"html", "meta", "title", "link", "h1", "p"}
    assert MARKUP in texts


LABELS = {
    "lang:C": "Vorlang",
    "lang:C#": "Vorlang Sharp",
    'lang:C#"5" é#+': "Vorlang Five",
    "https://example.org/parts#Bolt": "Korvex bolt",
    "sku 7": "Zorbulia",
    ODD_ID: 'Hotel "Adler" (Bern)',
}


def test_openrefines_frames_and_links_show_the_right_entity(client):
    sync_api = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    manifest = client.get("/reconcile").json()
    fill = "([url, id]) => encodeURI(url.replace('{{id}}', id))"  # as OpenRefine does
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        frame = browser.new_page(java_script_enabled=False)
        tab = browser.new_page(http_credentials={"username": "", "password": TOKEN})
        for id_, label in LABELS.items():
            for page, kind in ((frame, "preview"), (tab, "view")):
                page.goto(tab.evaluate(fill, [manifest[kind]["url"], id_]), wait_until="commit")
                sync_api.expect(page.locator("h1:visible")).to_have_text([label], timeout=60_000)
            tab.wait_for_url(lambda url: "#" not in url)
            in_a_cell = manifest["view"]["url"].replace("{{id}}", quote_plus(id_))
            assert f"<title>{escape(label)}<" in httpx.get(in_a_cell, auth=("", TOKEN)).text


def test_a_cut_id_with_too_many_endings_shows_no_other_entity(index, monkeypatch):
    monkeypatch.setattr("pivotlink.service.clients.previews.MOST_ALIKE", 1)
    own = TestClient(create_app(Linker.open(index)), base_url="http://127.0.0.1")
    cut = own.get("/reconcile/preview/lang:C").text
    assert "Vorlang" not in cut and "preview.js" in cut
    assert "Vorlang</h1>" in own.get("/reconcile/preview/lang:C;").text


def test_pyspotlight(url):
    spotlight = pytest.importorskip("spotlight")

    def annotated(text, **options):
        found = spotlight.annotate(f"{url}/rest/annotate", text, **options)
        return [(one["URI"], one["offset"]) for one in found]

    text = "🎉🎉 Wir fahren nach Oslo. Albert Einstein wohnt in Zorbulia."
    oslo, einstein = (DBR + "Oslo", 21), (DBR + "Albert_Einstein", 27)
    untyped = ("https://example.org/id/sku%207", 52)
    assert annotated(text, confidence=0.4, support=20) == [oslo, einstein, untyped]
    places = {"types": "DBpedia:Place"}
    assert annotated(text, filters=places) == [oslo, untyped]
    assert annotated(text, filters=places | {"policy": "blacklist"}) == [einstein]
    with pytest.raises(spotlight.SpotlightException):
        annotated(text, confidence=1)
    (mention,) = spotlight.candidates(f"{url}/rest/candidates", "Wir fahren nach Georgia.")
    assert {one["uri"] for one in mention["resource"][:2]} == {
        "Georgia_(country)",
        "Georgia_(U.S._state)",
    }


def spot_xml(text, *spots):
    forms = "".join(f'<surfaceForm name="{name}" offset="{offset}" />' for name, offset in spots)
    return f'<?xml version="1.0" encoding="UTF-8"?><annotation text="{text}">{forms}</annotation>'


@pytest.mark.parametrize(
    ("route", "spotter"), [("disambiguate", "Default"), ("annotate", "SpotXmlParser")]
)
def test_pyspotlight_has_only_its_own_spans_linked(url, route, spotter):
    spotlight = pytest.importorskip("spotlight")
    xml = spot_xml(
        "🎉🎉 Köln &amp; Oslo mögen Albert Einstein.", ("Albert Einstein", 23), ("Köln", 5)
    )
    found = spotlight.annotate(f"{url}/rest/{route}", xml, spotter=spotter)
    assert [(one["URI"], one["surfaceForm"], one["offset"]) for one in found] == [
        (DBR + "Albert_Einstein", "Albert Einstein", 23),
        (DBR + "Cologne", "Köln", 5),
    ]


def test_given_spans_may_be_encoded_twice_as_gerbils_are_and_must_fit(client):
    def ask(xml):
        return client.post("/rest/disambiguate", data={"text": xml})

    for name in ("Albert Einstein", "Albert+Einstein"):
        answer = ask(spot_xml("Albert+Einstein+mag+K%C3%B6ln.", (name, 0))).json()
        assert answer["@text"] == "Albert Einstein mag Köln."
        assert [one["@URI"] for one in answer["Resources"]] == [DBR + "Albert_Einstein"]
    assert ask(spot_xml("C++", ("C++", 0))).json()["@text"] == "C++"
    assert "Resources" not in ask(spot_xml("Wir fahren nach Oslo.")).json()
    for bad in (("Oslo", 2), ("Oslo", -4), ("Oslo", "three"), ("", 8)):
        assert ask(spot_xml("In Oslo", bad)).status_code == 400
    for bad in ("In Oslo", "<annotation/>", '<!DOCTYPE a><annotation text="Oslo"/>'):
        assert ask(bad).status_code == 400


@given(st.text("a🎉é", max_size=8))
def test_offsets_count_utf16_units_both_ways(text):
    offsets = Offsets(text, "utf-16")
    for place in range(len(text) + 1):
        units = len(text[:place].encode("utf-16-le")) // 2
        assert (offsets.spelled(place), offsets.place(units)) == (str(units), place)


def spacy_entities(url, process, text):
    spacy = pytest.importorskip("spacy")
    pytest.importorskip("spacy_dbpedia_spotlight")
    nlp = spacy.blank("de")
    config = {"dbpedia_rest_endpoint": f"{url}/rest", "process": process}
    nlp.add_pipe("dbpedia_spotlight", config=config)
    return [(entity.text, entity.kb_id_) for entity in nlp(text).ents]


@pytest.mark.parametrize("process", ["annotate", "candidates", "spot"])
def test_the_spacy_client(url, process):
    entity = "" if process == "spot" else DBR + "Oslo"
    assert spacy_entities(url, process, "Wir fahren nach Oslo.") == [("Oslo", entity)]
    assert spacy_entities(url, process, "?!") == []


def test_code_point_offsets_suit_the_spacy_client_after_emoji(root_with_code_points):
    url = f"{root_with_code_points}/token/{TOKEN}"
    assert spacy_entities(url, "annotate", "🎉🎉 Wir fahren nach Oslo.") == [("Oslo", DBR + "Oslo")]


@pytest.mark.parametrize("route", ["annotate", "candidates", "spot"])
def test_spotlight_leaves_are_strings_and_unescaped_utf8_is_read(client, route):
    def refuse(number):
        pytest.fail(f"{number} is not a string")

    response = client.post(f"/rest/{route}", content="confidence=0&text=Wir fahren nach Köln.")
    json.loads(response.text, parse_int=refuse, parse_float=refuse)
    assert '"Köln"' in response.text
    assert (
        client.get(f"/rest/{route}?confidence=0&text=Wir+fahren+nach+Köln.").text == response.text
    )
    for bad in ("", "text=+%09", "text=K%F6ln", "text=a&confidence=2", "text=a&sparql=ASK"):
        assert client.get(f"/rest/{route}?{bad}").status_code == 400


def test_no_url_in_a_request_is_fetched(client):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        page = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        assert client.get("/rest/annotate", params={"url": page}).status_code == 400
        turtle = f'@base <{page}> . <#d> <{NIF}isString> "{page}" ; <{NIF}sourceUrl> <{page}> .'
        assert client.post("/nif", content=turtle).status_code == 200
        reconcile(client, page)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def nif_phrases(client, text, *spans):
    """Ask as GERBIL does, and return each phrase's offsets and entity."""
    pynif = pytest.importorskip("pynif")
    collection, iri = pynif.NIFCollection(), f"http://example.org/d#char=0,{len(text)}"
    context = collection.add_context(uri=iri, mention=text)
    for start, end in spans:
        context.add_phrase(start, end, uri=f"http://example.org/d#char={start},{end}")
    headers = {"Content-Type": "text/turtle;charset=UTF-8"}
    response = client.post("/nif", content=collection.dumps(format="turtle"), headers=headers)
    assert response.headers["content-type"] == "text/turtle; charset=utf-8"
    (answered,) = pynif.NIFCollection.loads(response.text).contexts
    assert (str(answered.uri), answered.mention) == (iri, text)
    assert all(one.mention == text[one.beginIndex : one.endIndex] for one in answered.phrases)
    return sorted((one.beginIndex, one.endIndex, one.taIdentRef) for one in answered.phrases)


def test_nif_finds_mentions_or_links_exactly_those_given(client):
    text = '🎉🎉 Wir fahren nach Köln.\r\n"Qwxzv \\ Plk" mag Oslo.'
    assert nif_phrases(client, text) == [(19, 23, DBR + "Cologne"), (44, 48, DBR + "Oslo")]
    known, unknown = nif_phrases(client, text, (19, 23), (27, 38))
    assert known == (19, 23, DBR + "Cologne")
    assert unknown[2].startswith("http://unknown.invalid/")
    assert nif_phrases(client, "?!") == []


CONTEXT = f'@prefix : <{NIF}> . <urn:d> :isString "🎉 Oslo" . '
PHRASE = CONTEXT + "<urn:p> :referenceContext <urn:d> ; :beginIndex {} ; :endIndex {} ; "


@pytest.mark.parametrize(
    ("turtle", "cause"),
    [
        ("<html>", "not Turtle"),
        ("", "nif:isString"),
        (PHRASE.format(3, 7) + ".", "not within"),
        (PHRASE.format(1, 5) + ':anchorOf "Oslo" .', "code points"),
        (PHRASE.format('"two"', 6) + ".", "whole numbers"),
        (PHRASE.format("2, 3", 6) + ".", "one literal"),
        (CONTEXT + "<urn:p> :referenceContext <urn:other> .", "urn:other"),
        (CONTEXT + ":a :b " + "<<( :a :b " * 100_000 + ":c" + " )>>" * 100_000 + " .", "<<("),
        (f"@prefix : <urn:{'x' * 100_000}> . " + ":a :b :c . " * 1000, "too large"),
    ],
    ids=range(9),
)
def test_bad_nif_is_told_why(client, turtle, cause):
    response = client.post("/nif", content=turtle)
    assert response.status_code == 422
    assert cause in response.json()["error"]


@pytest.mark.parametrize(
    ("id_", "iri"),
    [
        ("dbr:Caf%C3%A9_Nord", DBR + "Café_Nord"),
        ("dbr:The_%22Blue%22_Room", DBR + "The_%22Blue%22_Room"),
        ("https://example.org/a b", "https://example.org/a%20b"),
        ("sku:100%", "urn:own:sku%3A100%25"),
    ],
)
def test_ids_become_iris(id_, iri):
    assert iri_of(id_, "urn:own:") == iri


@given(st.sampled_from(["", "dbr:", "http://", "https://example.org/", "urn:"]), st.text())
def test_every_id_has_a_valid_iri(start, rest):
    NamedNode(iri_of(start + rest, "urn:own:"))


def test_schemathesis_finds_no_server_error(root, tmp_path):
    pytest.importorskip("schemathesis")
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{root}/api/openapi.json"]
    options = ["--checks=not_a_server_error,response_schema_conformance", "--max-examples=5"]
    options += ["--phases=examples,fuzzing", "--seed=0", f"--header=Authorization: Bearer {TOKEN}"]
    options += ["--request-timeout=120", "--suppress-health-check=too_slow"]
    result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"Tested: \d\d", result.stdout)
