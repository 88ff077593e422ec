"""The web page against `pivotlink serve`, in Chromium, or with PIVOTLINK_TEST_BROWSER=firefox."""

import csv
import io
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import get_args

import httpx
import openpyxl
import pytest
from playwright.sync_api import expect, sync_playwright

from pivotlink import Linker
from pivotlink.service.server import make_server
from pivotlink.service.settings import Settings
from pivotlink.service.tables.upload import Encoding

BROWSER = os.environ.get("PIVOTLINK_TEST_BROWSER", "chromium")
DOUBLE = 1 if BROWSER == "firefox" else 2  # there, Playwright's double click is two single ones
DOWNLOADS = tempfile.TemporaryDirectory()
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
zurich,Zürich,Swiss city,50
<b>id</b>,Zanzibar {MARKUP},<script>alert(2)</script> {"long" * 40},10
=1+2,@Timbuktu,,10
"""

TOWNS = "code,Ort,country\nfr,Paris,France\ntx,Paris,United States\nk,Cologne,Germany\n"
# With no names to resolve and no proxy, Firefox can reach nothing but the test's server.
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}

expect.set_options(timeout=120_000)  # a build on a busy machine


@pytest.fixture(scope="module")
def browser():
    name = BROWSER
    path = next(filter(None, map(shutil.which, (name, f"{name}-browser", f"{name}-esr"))), None)
    if not path:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not on PATH")
    with sync_playwright() as playwright:
        if name == "firefox":  # this channel drives an unpatched one, by WebDriver BiDi
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=path,
                firefox_user_prefs=OFFLINE,
                downloads_path=DOWNLOADS.name,
            )
        else:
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
    command += ["--catalogues", catalogue.with_name("built")]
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
def stranger(browser):
    """A tab without the token. Script errors, CSP reports and other hosts fail its test."""
    faults = []
    with browser.new_context() as context:
        context.on("weberror", lambda caught: faults.append(caught.error))
        context.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        context.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        yield context.new_page()
    assert not faults


@pytest.fixture
def page(stranger, address):
    stranger.context.add_init_script(
        f"if (location.host) sessionStorage['pivotlink-token'] = '{TOKEN}'"
    )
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


def setting(page, name):
    return page.locator(f"#columns-form [name='{name}']")


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        for row in rows:
            (book[name] if name in book else book.create_sheet(name)).append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def row_of(page, name):
    return page.get_by_role("group", name=name, exact=True)


def search_and_pick(page, name, query, label):
    button(row_of(page, name), "Search…").click()
    page.keyboard.insert_text(query)
    page.keyboard.press("Enter")
    button(page.get_by_role("dialog"), label).click()
    expect(row_of(page, name).get_by_role("button", pressed=True)).to_contain_text(label)


def download(page, name):
    """Return the saved file, which lasts until the next download."""
    folder = Path(DOWNLOADS.name)
    for old in folder.iterdir():
        old.unlink()
    if BROWSER != "firefox":
        with page.expect_download() as started:
            button(page, name).click()
        started.value.save_as(saved := folder / started.value.suggested_filename)
        return saved
    button(page, name).click()
    for _ in range(300):  # Playwright hears nothing of this Firefox's downloads
        page.wait_for_timeout(100)
        if len(saved := list(folder.iterdir())) == 1 and saved[0].suffix != ".part":
            return saved[0]
    pytest.fail("nothing was saved")


def downloaded_rows(page):
    text = download(page, "Download table").read_text("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def test_mentions_are_marked_in_place_and_chosen_by_keyboard(page):
    text = "🎉🎉 Wir fahren nach Köln.\nDann fliegen wir nach Kairo."
    link_text(page, text)
    assert page.locator("mark").all_text_contents() == ["Köln", "Kairo"]
    assert page.locator("#marked-text").text_content() == text
    details = page.locator("#mention-details")
    expect(details).to_contain_text(re.compile(r"Cologne cologne\d+%German city"))
    expect(details).to_contain_text("GPE: a country, region or town")
    button(page, "中文").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(details).to_contain_text("Capital of Egypt")


def test_each_paragraph_runs_in_its_own_direction(page):
    link_text(page, "Wir fahren von Köln nach Kairo.\nسافرت من القاهرة إلى باريس.")
    left = {mark.text_content(): mark.bounding_box()["x"] for mark in page.locator("mark").all()}
    assert left["Köln"] < left["Kairo"]
    assert left["القاهرة"] > left["باريس"]


@pytest.mark.parametrize(
    ("text", "names", "step"),
    [
        ("The tour stops in القاهرة، باريس، لندن this year.", ["القاهرة", "باريس", "لندن"], -1),
        ("החברות הן Microsoft, Toyota, Nokia ועוד.", ["Microsoft", "Toyota", "Nokia"], 1),
    ],
)
def test_in_mixed_directions_each_tag_follows_its_own_word(page, address, text, names, step):
    spans = [(text.index(name), text.index(name) + len(name)) for name in names]
    token = {"Authorization": f"Bearer {TOKEN}"}
    linked = httpx.post(f"{address}api/link", json={"text": text, "spans": spans}, headers=token)
    page.route("**/api/link", lambda route: route.fulfill(json=linked.json()))
    page.set_viewport_size({"width": 1600, "height": 600})
    link_text(page, text)
    lefts = page.locator("mark").evaluate_all(
        """marks => marks.flatMap(({firstChild, lastChild}) => {
            const word = new Range();
            word.selectNode(firstChild);
            return [word, lastChild].map(part => part.getBoundingClientRect().x);
        })"""
    )
    assert len(lefts) == 6
    assert lefts == sorted(lefts)[::step]


def test_a_typed_text_outlasts_examples_and_a_reload(page):
    box = page.get_by_role("textbox", name="Text")
    box.fill("Mein Text")
    page.reload()
    expect(box).to_have_value("Mein Text")
    for example in ("Deutsch", "Русский"):
        button(page, example).click()
    page.reload()
    expect(box).to_have_value(re.compile("Гагарин"))
    button(page, "Back to what I typed").click()
    expect(box).to_have_value("Mein Text")
    expect(button(page, "Back to what I typed")).to_be_hidden()


def test_on_a_phone_each_mentions_panel_opens_at_its_top(page):
    page.set_viewport_size({"width": 360, "height": 300})
    link_text(page, "Wir fahren von Köln nach Kairo.")
    details = page.locator("#mention-details")
    assert details.evaluate("panel => (panel.scrollTop = 999, panel.scrollTop)") > 0
    page.locator("mark").last.click()
    expect(details).to_contain_text("Capital of Egypt")
    assert details.evaluate("panel => panel.scrollTop") == 0


def test_a_hanging_request_is_cancelled_and_a_limit_is_put_plainly(page):
    page.route("**/api/link", lambda route: None)
    button(page, "Deutsch").click()
    button(page, "Cancel").click()
    expect(page.locator("#text-status")).to_have_text("Cancelled.")
    page.get_by_role("link", name="Name").click()
    page.get_by_role("textbox", name="Name", exact=True).fill("🎉" * 1001)
    page.keyboard.press("Enter")
    expect(page.locator("#name-status")).to_contain_text("has 1,001 characters, and may have 1,000")


def test_the_sample_is_called_a_sample(stranger, sample):
    server = make_server(sample, Settings(no_catalogues=True))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (serving := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            stranger.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/#table")
            expect(stranger.get_by_text("a small sample")).to_be_visible()
            expect(button(stranger, "Add a catalogue")).to_be_hidden()
            stranger.get_by_role("link", name="API").click()
            expect(stranger.get_by_text("/api/link/names")).to_be_visible()
        finally:
            server.should_exit = True
            serving.join()


def test_a_name_is_explained_by_both_methods(page):
    look_up(page, "pont de Manhattan")
    for place, reason in (("#by-default", r"\w [+−]"), ("#by-paper", "BM25 ")):
        expect(page.locator(f"{place} .pivots")).to_contain_text("bridge")
        best = page.locator(f"{place} .candidates li").first
        expect(best).to_contain_text(re.compile(rf"Manhattan Bridge.*{reason}\d"))
    look_up(page, "Цюрих")
    expect(page.locator("#by-default .chip.used").first).to_contain_text(re.compile("z[uü]rich"))


def test_markup_stays_text_and_nothing_is_wider_than_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})

    def check(place):
        expect(page.locator(place)).to_contain_text(MARKUP)
        assert page.locator(f"{place} :is(img, script, .entity b)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 320

    link_text(page, f"Wir fliegen nach Zanzibar. {MARKUP}")
    check("#text-result")
    look_up(page, f"Zanzibar {MARKUP}")
    check("#name-result")
    choose_file(page, f"name,{MARKUP}\nZanzibar {MARKUP},{'wide ' * 30}\n", f"{MARKUP}.csv")
    check("#drop-zone")
    check("#columns-form table")
    button(page, "Link the column").click()
    check("#review-rows")
    button(page, "Search…").click()
    check("#search-results")


def test_a_token_is_asked_for_until_it_is_right(stranger, address):
    stranger.goto(address)
    button(stranger.get_by_role("dialog"), "Cancel").click()
    expect(stranger.locator("#index-facts")).to_have_text("This server needs its token.")
    button(stranger, "Deutsch").click()
    for token, note in (("wrong", "Whoever started"), (TOKEN, "refused")):
        expect(stranger.get_by_role("dialog")).to_contain_text(note)
        stranger.keyboard.insert_text(token)
        stranger.keyboard.press("Enter")
    expect(stranger.locator("#index-facts")).to_have_text("11 entities")
    expect(stranger.locator("#sample-note")).to_be_hidden()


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
    offered = (
        setting(page, "encoding").locator("option").evaluate_all("all => all.map(o => o.value)")
    )
    assert set(offered) == {"", *get_args(Encoding)}
    setting(page, "encoding").select_option("cp1252")
    setting(page, "context_column").select_option("Notiz")
    button(page, "Link the column").click()
    saved = download(page, "Download table")

    options = "--input orte.csv --encoding cp1252 --column Ort --context-column Notiz"
    run("link", *options.split(), "--index", catalogue.with_name("index"), "--output", "cli.csv")
    assert saved.name == "orte-linked.csv"
    assert "007;Köln;am Rhein;cologne;".encode() in saved.read_bytes()
    assert saved.read_bytes() == Path("cli.csv").read_bytes()


@pytest.mark.parametrize("suffix", ["xlsx", "xlsm"])
def test_a_workbook_comes_back_as_a_workbook(page, suffix):
    link_table(page, workbook(Sheet=[["Stadt", "n", "Stadt"], ["Köln", 7]]), f"orte.{suffix}")
    file = download(page, "Download table")
    assert file.name == f"orte-linked.{suffix}"
    linked = io.BytesIO(file.read_bytes())
    assert list(openpyxl.load_workbook(linked).active.values)[1][:4] == ("Köln", 7, None, "cologne")
    expect(page.locator("#download-warnings")).to_contain_text("several columns are named 'Stadt'")


def test_a_typed_heading_and_a_click_link_at_once(page):
    choose_file(page, "Saved,today\nwer,was\nKöln,Stadt\n")
    expect(setting(page, "column")).to_have_value("Saved")
    setting(page, "heading").fill("wer")
    button(page, "Link the column").click(delay=200)
    assert [row["today"] for row in downloaded_rows(page)] == ["was", "Stadt"]
    expect(page.locator(".asked")).to_have_text(["Kölnline 3"])


def test_chosen_columns_outlast_an_encoding_and_a_review_ends_with_its_sheet(page):
    choose_file(page, "name,Город,Край\na,Кёльн,b\n".encode("cp1251"))
    setting(page, "encoding").select_option("cp1252")
    setting(page, "column").select_option(index=1)
    setting(page, "context_column").select_option(index=3)
    setting(page, "encoding").select_option("cp1251")
    expect(setting(page, "column")).to_have_value("Город")
    expect(setting(page, "context_column")).to_have_value("Край")

    link_table(page, workbook(Sheet=[["name"], ["Paris"]], B=[["name"], ["Chess"]]), "a.xlsx")
    button(row_of(page, "Paris"), "No entity").click()
    page.get_by_text("Columns", exact=True).click()
    page.once("dialog", lambda dialog: dialog.dismiss())
    setting(page, "sheet").select_option("B")
    expect(setting(page, "sheet")).to_have_value("Sheet")
    expect(page.locator(".segments")).to_contain_text("Reviewed 1")
    page.once("dialog", lambda dialog: dialog.accept())
    setting(page, "sheet").select_option("B")
    expect(page.locator("#columns-form table")).to_contain_text("Chess")
    expect(page.locator("#review")).to_be_hidden()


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
    button(row_of(page, "Paris"), "No entity").click(click_count=DOUBLE)
    expect(page.locator(".segments")).to_contain_text("Reviewed 3")


def test_downloaded_decisions_hold_next_time(page, catalogue, run):
    decisions = {"=Wüstenperle": "=1+2", 'Spiel | "64"; Felder': "chess", "Paris": None}
    csv.writer(table := io.StringIO()).writerows([("name", "n"), *((one, 1) for one in decisions)])
    link_table(page, table.getvalue())
    search_and_pick(page, "=Wüstenperle", "=1+2", "@Timbuktu")
    search_and_pick(page, 'Spiel | "64"; Felder', "chess", "Chess")
    button(row_of(page, "Paris"), "No entity").click()
    expect(button(page, "Apply decisions")).to_be_hidden()
    shutil.copy(download(page, "Download decisions"), ".")

    shutil.copytree(catalogue.with_name("index"), "next")
    assert run("decide", "decisions.csv", "--index", "next").exit_code == 0
    after = Linker.open("next").link_names(decisions)
    assert [(one.entity, one.decided) for one in after] == [(d, True) for d in decisions.values()]


def test_a_review_outlasts_its_tab_until_it_is_forgotten(page, address):
    link_table(page, "n,name\n1,Paris\n2,Köln\n")
    other = page.context.new_page()
    other.goto(f"{address}#table")
    page.bring_to_front()
    search_and_pick(page, "Köln", "chess", "Chess")
    button(row_of(page, "Paris"), "No entity").click()
    other.bring_to_front()
    expect(other.locator(".segments")).to_contain_text("Reviewed 2")
    page.close()
    other.route("**/api/link/names", lambda route: route.abort())
    other.reload()
    expect(other.locator("#table-status")).to_contain_text("as you left them")
    with other.expect_event("dialog"):
        other.once("dialog", lambda dialog: dialog.dismiss())
        choose_file(other, "name\nChess\n", "other.csv")
    decided = [(row["pivotlink_id"], row["pivotlink_decided"]) for row in downloaded_rows(other)]
    assert decided == [("", "yes"), ("chess", "yes")]
    button(other, "Forget this table").click()
    other.reload()
    assert other.evaluate("import('./page/table-job.js').then(({Job}) => Job.restore())") is None


def test_the_review_of_a_downloaded_table_goes_on(page):
    link_table(page, "name\nParis\nKöln\nChess\nKairo\n")
    button(row_of(page, "Paris"), "No entity").click()
    search_and_pick(page, "Köln", "=1+2", "@Timbuktu")
    first = download(page, "Download table").read_bytes()
    button(page, "Forget this table").click()
    link_table(page, first, "people-linked.csv")
    expect(page.locator(".segments")).to_contain_text("Reviewed 2")
    second = download(page, "Download table")
    assert second.name == "people-linked.csv"
    assert second.read_bytes() == first

    link_table(page, first.replace(b"chess,Chess", b"butter,Peanut butter"))
    page.get_by_role("radio", name="Doubtful").check(force=True)
    expect(page.locator(".asked").first).to_contain_text("Chessthe file had Peanut butter")


def test_two_spreadsheets_need_no_terminal(page, run):
    page.get_by_role("link", name="Table").click()
    with page.expect_file_chooser() as choosing:
        button(page, "Add a catalogue").click()
    Path("towns.csv").write_text(TOWNS)
    choosing.value.set_files("towns.csv")
    page.get_by_title("code").select_option("field")
    page.get_by_title("Ort").select_option("label")
    button(page, "Build").click()
    expect(page.locator("#build-status")).to_contain_text("with “The id” under its heading")
    page.get_by_title("code").select_option("id")
    button(page, "Build").click()
    expect(page.locator("#index-facts")).to_have_text("towns.csv: 3 entities")

    Path("rows.csv").write_text("name,Land\nParis,US\nParis,Франция\nCologne,Peru\nCologne,\n")
    page.set_input_files("#table-file", "rows.csv")
    setting(page, "=country").select_option("Land")
    button(page, "Link the column").click()
    linked = download(page, "Download table").read_bytes()
    run("index", "towns.csv", "--column", "code=id", "--column", "Ort=label", "--index", "towns")
    options = "--input rows.csv --column name --match Land=country --index towns --output cli.csv"
    run("link", *options.split())
    assert linked == Path("cli.csv").read_bytes()
    texan, peruvian = (page.get_by_role("listitem").filter(has_text=w) for w in (": US", ": Peru"))
    expect(texan.locator(".held")).to_contain_text(re.compile("tx.*country agrees: United States"))
    expect(button(peruvian, "Cologne")).to_contain_text("country contradicts: Germany")
    blank = page.get_by_role("listitem").filter(has_text="line 5")
    expect(button(blank, "Cologne")).to_contain_text(re.compile("country( unknown)?: Germany"))

    rows = list(csv.DictReader(io.StringIO(linked.decode())))
    sure = ["yes" * (float(row["pivotlink_confidence"] or 0) >= 0.9) for row in rows]
    button(page, "sure link").click()
    assert [row["pivotlink_decided"] for row in downloaded_rows(page)] == sure
    button(page, "Apply decisions").click()
    expect(page.locator("#download-status")).to_contain_text(f"{sure.count('yes')} added")
    button(page, "Undo accepting").click()
    button(peruvian, "Cologne").click()
    button(page, "Apply decisions").click()
    expect(page.locator("#download-status")).to_contain_text("now holds 1 decision: 1 added")
    page.get_by_text("Columns", exact=True).click()
    button(page, "Link the column").click()
    expect(peruvian).to_contain_text("decided in the catalogue")

    button(page, "Its decisions").click()
    expect(page.locator("#decisions")).to_contain_text("Colognecountry: Peru")
    button(page, "Withdraw").click()
    expect(page.locator("#decisions")).to_be_empty()
    button(page, "Close").click()
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete it").click()
    expect(page.locator("#index-facts")).to_have_text("11 entities")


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
    button(page, "Stop").click(click_count=DOUBLE)
    expect(page.locator("#progress-note")).to_have_text("32 of 33 names")
    partial = download(page, "Download table")
    assert partial.name == "people-linked-partial.csv"
    assert partial.read_text().endswith("Köln,,,,,,\n")
    expect(page.locator("#download-status")).to_contain_text("partial: 32 of 33 names")
    page.reload()
    button(page, "Continue").click()
    expect(page.locator("#table-status")).to_have_text("33 distinct names in 33 rows")
    assert downloaded_rows(page)[-1]["pivotlink_id"] == "cologne"


def test_fifty_thousand_rows_are_linked_once_each_and_shown_by_the_page(page):
    asked = []
    page.on("request", lambda r: "link/names" in r.url and asked.append(r))
    names = [f"Paris {number}" for number in range(39)] + ["Köln"]
    link_table(page, "n,name\n" + "".join(f"{n},{names[n % 40]}\n" for n in range(50_000)))
    assert len(asked) == 2  # 40 names, in batches of 32
    expect(page.locator("#review-rows li")).to_have_count(25)
    button(page, "Next").click()
    expect(page.locator("#page-note")).to_have_text("26–40 of 40 names")
    page.get_by_label("Find a name").fill("KOLN")
    expect(page.locator(".asked")).to_have_text(["Kölnline 41 and 1,249 more"])
    rows = downloaded_rows(page)
    assert (len(rows), rows[-1]["n"], rows[-1]["pivotlink_id"]) == (50_000, "49999", "cologne")
