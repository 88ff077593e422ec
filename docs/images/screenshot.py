"""Remake page.png: `python docs/images/screenshot.py`. Needs the extra "test", and Chromium."""

import shutil
import socket
import threading
from pathlib import Path

from playwright.sync_api import sync_playwright

from pivotlink import Linker
from pivotlink.service.server import make_server
from pivotlink.service.settings import Settings


def take(address: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1080, "height": 600}, device_scale_factor=1.5)
        page.goto(address)
        page.locator("#sample-note").wait_for()
        examples = page.locator("#text-form .examples [value]").all()
        text = "\n".join(example.get_attribute("value") or "" for example in examples)
        page.get_by_role("textbox", name="Text").fill(text)
        page.keyboard.press("Control+Enter")
        page.locator("mark", has_text="Köln").click()
        page.screenshot(path=Path(__file__).with_name("page.png"), full_page=True)


if __name__ == "__main__":
    server = make_server(Linker.open(), Settings())
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=server.run, args=([listener],), daemon=True).start()
        take(f"http://127.0.0.1:{listener.getsockname()[1]}/")
