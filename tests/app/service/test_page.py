"""The web page in Chromium, against `pivotlink serve`."""

import csv
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import openpyxl
import pytest
from playwright.sync_api import expect, sync_playwright

from pivotlink import Linker
from pivotlink.service.tables.upload import Encoding

TOKEN = "open-sesame"
MARKUP = "<img src=x onerror=alert(1)>"
CATALOGUE = f"""id,label,description,popularity
cologne,Cologne,German city on the Rhine,50
cairo,Cairo,Capital of Egypt,50
paris,Paris,Capital of France,50
planet,Mercury (planet),The planet closest to the Sun,20
metal,Mercury (element),A liquid metal,20
bridge,Manhattan Bridge,Suspension bridge in New York,10
butter,Peanut butter,A spread,10
chess,Chess,A board game,10
<b>id</b>,Zanzibar {MARKUP},<script>alert(2)</script> {"long" * 40},10
=1+2,@Timbuktu,,10
"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "catalogue.csv"
    path.write_text(CATALOGUE, encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def address(browser, catalogue):
    index = catalogue.with_name("index")
    Linker.build(catalogue, index)
    command = [sys.executable, "-m", "pivotlink", "serve", "--index", index, "--port", "0"]
    environment = os.environ | {"PIVOTLINK_TOKEN": TOKEN}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            said = ""
            while not (found := re.search(r"Serving at (\S+)", said)):
                said += server.stderr.readline() or pytest.fail(said)
            yield found[1]
        finally:
            server.terminate()


@pytest.fixture
def stranger(browser, address):
    """A tab without the token. Script errors, CSP reports and other hosts fail its test."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: address in r.url or faults.append(r.url))
        yield page
    assert not faults


@pytest.fixture
def page(stranger, address):
    stranger.add_init_script(f"sessionStorage.setItem('pivotlink-token', '{TOKEN}')")
    stranger.goto(address)
    return stranger


def button(scope, name):
    return scope.get_by_role("button", name=name)


def link_text(page, text):
    page.get_by_role("textbox", name="Text").fill(text)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#text-status")).to_contain_text("mention")


def look_up(page, name):
    page.get_by_role("link", name="Name").click()
    page.get_by_role("textbox", name="Name", exact=True).fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("#name-result")).to_be_visible()


def choose_file(page, content, name="people.csv"):
    raw = content.encode() if isinstance(content, str) else content
    page.set_input_files("#table-file", {"name": name, "mimeType": "", "buffer": raw})


def link_table(page, content, name="people.csv"):
    choose_file(page, content, name)
    button(page, "Link the column").click()
    expect(page.locator("#review")).to_be_visible()


def row_of(page, name):
    return page.get_by_role("group", name=name, exact=True)


def search_and_pick(page, name, query, label):
    button(row_of(page, name), "Search…").click()
    page.keyboard.insert_text(query)
    page.keyboard.press("Enter")
    button(page.get_by_role("dialog"), label).click()
    expect(row_of(page, name).get_by_role("button", pressed=True)).to_contain_text(label)


def download(page, name):
    with page.expect_download() as started:
        button(page, name).click()
    return started.value


def downloaded_rows(page):
    text = Path(download(page, "Download table").path()).read_text("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def test_mentions_are_marked_in_place_and_chosen_by_keyboard(page):
    text = "🎉🎉 Wir fahren nach Köln.\nDann fliegen wir nach Kairo."
    link_text(page, text)
    assert page.locator("mark").all_text_contents() == ["Köln", "Kairo"]
    assert page.locator("#marked-text").text_content() == text
    details = page.locator("#mention-details")
    expect(details).to_contain_text(re.compile(r"Cologne cologne\d+%German city"))
    button(page, "中文").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(details).to_contain_text("Capital of Egypt")


def test_each_paragraph_runs_in_its_own_direction(page):
    link_text(page, "Wir fahren von Köln nach Kairo.\nسافرت من القاهرة إلى باريس.")
    left = {mark.text_content(): mark.bounding_box()["x"] for mark in page.locator("mark").all()}
    assert left["Köln"] < left["Kairo"]
    assert left["القاهرة"] > left["باريس"]


def test_a_name_is_explained_by_both_methods(page):
    look_up(page, "pont de Manhattan")
    for place, reason in (("#by-default", "mention matched"), ("#by-paper", "BM25")):
        expect(page.locator(f"{place} .pivots")).to_contain_text("bridge")
        best = page.locator(f"{place} .candidates li").first
        expect(best).to_contain_text(re.compile(rf"Manhattan Bridge.*{reason} \d"))


def test_markup_stays_text_and_nothing_is_wider_than_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})

    def check(place):
        expect(page.locator(place)).to_contain_text(MARKUP)
        assert page.locator(f"{place} :is(img, script, .entity b)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 320

    link_text(page, f"Wir fliegen nach Zanzibar. {MARKUP}")
    check("#text-result")
    look_up(page, f"Zanzibar {MARKUP}")
    check("#name-result")
    choose_file(page, f"name,{MARKUP}\nZanzibar {MARKUP},{'wide ' * 30}\n", f"{MARKUP}.csv")
    check("#drop-zone")
    check("#preview")
    button(page, "Link the column").click()
    check("#review-rows")
    button(page, "Search…").click()
    check("#search-results")


def test_a_token_is_asked_for_until_it_is_right(stranger, address):
    stranger.goto(address)
    for token, note in (("wrong", "Whoever started"), (TOKEN, "refused")):
        expect(stranger.get_by_role("dialog")).to_contain_text(note)
        stranger.keyboard.insert_text(token)
        stranger.keyboard.press("Enter")
    expect(stranger.locator("#index-facts")).to_have_text("10 entities")


def test_a_dropped_file_gives_the_command_lines_output(page, catalogue, run):
    content = "Orte;;\r\nNr;Ort;Notiz\r\n007;Köln;am Rhein\r\n;;\r\n8;Merkur;Planet\r\n9;Xqzt;\r\n"
    Path("orte.csv").write_bytes(raw := content.encode("cp1252"))
    dropped = page.evaluate_handle(
        """bytes => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "orte.csv"));
            return transfer;
        }""",
        list(raw),
    )
    page.dispatch_event("body", "drop", {"dataTransfer": dropped})
    expect(page.locator("#table-status")).to_contain_text("orte.csv, line 3: not UTF-8")
    offered = page.locator("[name=encoding] option").evaluate_all("all => all.map(o => o.value)")
    assert set(offered) == {"", *get_args(Encoding)}
    page.get_by_label("Encoding").select_option("cp1252")
    page.locator("[name=context_column]").select_option("Notiz")
    button(page, "Link the column").click()
    saved = download(page, "Download table")

    options = "--input orte.csv --encoding cp1252 --column Ort --context-column Notiz"
    run("link", *options.split(), "--index", catalogue.with_name("index"), "--output", "cli.csv")
    assert saved.suggested_filename == "orte-linked.csv"
    assert "007;Köln;am Rhein;cologne;".encode() in Path(saved.path()).read_bytes()
    assert Path(saved.path()).read_bytes() == Path("cli.csv").read_bytes()


@pytest.mark.parametrize("suffix", ["xlsx", "xlsm"])
def test_a_workbook_comes_back_as_a_workbook(page, suffix):
    book = openpyxl.Workbook()
    for row in (["Stadt", "n"], ["Köln", 7]):
        book.active.append(row)
    book.save(saved := io.BytesIO())
    link_table(page, saved.getvalue(), f"orte.{suffix}")
    file = download(page, "Download table")
    assert file.suggested_filename == f"orte-linked.{suffix}"
    linked = io.BytesIO(Path(file.path()).read_bytes())
    assert list(openpyxl.load_workbook(linked).active.values)[1][:3] == ("Köln", 7, "cologne")


def test_doubtful_rows_come_first_and_are_corrected_by_keyboard(page):
    link_table(page, "name\nParis\nMercury\nChess\nMercury\n")
    expect(page.locator(".asked").first).to_have_text("Mercuryline 3 and 1 more")
    runner_up = row_of(page, "Mercury").locator(".id").nth(1).text_content()
    page.get_by_label("Find a name").focus()
    for key in ("Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    button(row_of(page, "Chess"), "No entity").press("Space")
    for _ in range(2):  # the second undoes the first
        button(row_of(page, "Paris"), "No entity").press("Enter")
    expect(page.locator(".segments")).to_contain_text("Reviewed 2")
    rows = downloaded_rows(page)
    assert [row["pivotlink_id"] for row in rows] == ["paris", runner_up, "", runner_up]
    assert [row["pivotlink_confidence"] for row in rows[1:]] == ["1.0000", "", "1.0000"]
    download(page, "Download corrections")
    expect(page.locator("#download-status")).to_contain_text("may still win for 1 name")


@pytest.mark.parametrize(
    ("file_name", "corrections"),
    [
        (
            "corrections.tsv",
            {
                "=Domstadt": ("cologne", "Cologne"),
                "+Brotaufstrich": ("butter", "Peanut butter"),
                "-Quickie": ("metal", "Mercury (element)"),
                "@lutetia": ("paris", "Paris"),
                'Spiel | "64"; Felder': ("chess", "Chess"),
                "أم الدنيا": ("cairo", "Cairo"),
            },
        ),
        ("corrections.jsonl", {"=Wüstenperle": ("=1+2", "@Timbuktu")}),
    ],
)
def test_corrections_link_right_next_time(page, catalogue, run, file_name, corrections):
    table = io.StringIO()
    csv.writer(table).writerows([("name", "n"), *((name, 1) for name in corrections)])
    link_table(page, table.getvalue())
    before = [row["pivotlink_id"] for row in downloaded_rows(page)]
    for name, (id_, label) in corrections.items():
        search_and_pick(page, name, id_, label)
    saved = download(page, "Download corrections")
    assert saved.suggested_filename == file_name
    saved.save_as(Path.cwd() / file_name)

    assert run("index", catalogue, file_name, "--index", "next").exit_code == 0
    after = [(m.entity, m.label) for m in Linker.open("next").link_names(corrections)]
    assert after == list(corrections.values())
    assert before.count("") > len(before) / 2


def test_unsaved_corrections_are_not_lost_unasked(page):
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    link_table(page, "name\nParis\n")
    button(row_of(page, "Paris"), "No entity").click()
    choose_file(page, "name\nChess\n", "other.csv")
    with page.expect_event("dialog"):
        page.evaluate("setTimeout(() => location.reload())")
    assert asked == ["confirm", "beforeunload"]
    assert downloaded_rows(page)[0]["name"] == "Paris"
    expect(page.locator("#download-status")).to_contain_text("Downloaded")
    page.reload()
    assert len(asked) == 2


def test_linking_survives_a_busy_server_an_outage_and_a_stop(page):
    busy = {"status": 429, "headers": {"Retry-After": "0.01"}, "json": {"error": "busy"}}
    script = iter(
        [
            lambda route: route.fulfill(**busy),
            lambda route: route.continue_(),
            lambda route: route.fulfill(status=503, json={"error": "the engine is down"}),
            lambda route: None,  # never answered
            lambda route: route.continue_(),
        ]
    )
    page.route("**/api/link/names", lambda route: next(script)(route))
    link_table(page, "name\n" + "".join(f"Paris {number}\n" for number in range(32)) + "Köln\n")
    expect(page.locator("#table-status")).to_have_text("the engine is down")
    with page.expect_request("**/api/link/names"):
        button(page, "Continue").click()
    button(page, "Stop").click()
    expect(page.locator("#progress-note")).to_have_text("32 of 33 names")
    assert downloaded_rows(page)[-1]["pivotlink_id"] == ""
    button(page, "Continue").click()
    expect(page.locator("#table-status")).to_have_text("33 distinct names in 33 rows")
    assert downloaded_rows(page)[-1]["pivotlink_id"] == "cologne"


def test_fifty_thousand_rows_are_linked_once_each_and_shown_by_the_page(page):
    asked = []
    page.on("request", lambda r: "link/names" in r.url and asked.extend(r.post_data_json["names"]))
    names = [f"Paris {number}" for number in range(39)] + ["Köln"]
    link_table(page, "n,name\n" + "".join(f"{n},{names[n % 40]}\n" for n in range(50_000)))
    assert len(asked) == 40
    expect(page.locator("#review-rows li")).to_have_count(25)
    button(page, "Next").click()
    expect(page.locator("#page-note")).to_have_text("26–40 of 40 names")
    page.get_by_label("Find a name").fill("KÖ")
    expect(page.locator(".asked")).to_have_text(["Kölnline 41 and 1,249 more"])
    rows = downloaded_rows(page)
    assert (len(rows), rows[-1]["n"], rows[-1]["pivotlink_id"]) == (50_000, "49999", "cologne")
