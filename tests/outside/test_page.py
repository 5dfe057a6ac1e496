"""With SCREENSHOTS set to a folder, it also saves each view there."""

import os

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service

from conftest import needs, wait_for
from test_finishing import FRAMES, PROTEIN, SELENIUM, write_pdb

pytestmark = needs("/usr/bin/chromedriver")
HOSTILE_TAG = '<img src=x onerror="document.title=1">'


class Page:
    def __init__(self, browser):
        self.browser = browser

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def value(self, selector, member):
        return self.browser.execute_script(f"return document.querySelector(arguments[0])?.{member}", selector)

    def shows(self, selector, text):
        wait_for(lambda: text in (self.value(selector, "innerText") or ""))

    def changes_picture(self, selector, action):
        before = self.value(selector, "toDataURL()")
        action()
        wait_for(lambda: self.value(selector, "toDataURL()") != before, 20)

    def is_visible(self, selector):
        return bool(self.value(selector, "offsetWidth"))

    def save(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            self.browser.save_screenshot(f"{folder}/{name}.png")


@pytest.fixture
def page(daemon):
    options = webdriver.ChromeOptions()
    for argument in ["--headless", "--disable-background-networking", "--disable-component-update",
                     "--disable-dev-shm-usage", "--window-size=1500,1200"] + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as browser:
        browser.get(daemon.url)
        yield Page(browser)
        assert browser.get_log("browser") == []


def test_the_page_follows_three_kinds_of_series(daemon, page):
    page.shows("#title", "Waiting")
    page.shows("#load", "frames/s")
    page.save("empty")

    daemon.collect(daemon.grid, grid="8x5", tag=HOSTILE_TAG)
    page.shows("#state", "grid, finished")
    page.shows("#advice", "The best of 2 crystals")
    page.shows("#grids", "8 × 5 boxes")
    assert page.value("#title", "innerText") == HOSTILE_TAG and page.value("img", "src") is None
    page.save("grid")

    daemon.stream(daemon.rotation + ["--rate", "8"], tag="A cubic crystal")
    page.shows("#state", "rotation, running")
    page.shows("#shells", "Rmeas")
    page.shows("#state", "finished")
    page.shows("#figures", "P 4 3 2")
    page.shows("#advice", "Enough data")
    wait_for(lambda: page.is_visible("#plot-b_factor") and not page.is_visible("#grids"))
    page.shows("#frame-name", "79 of")
    page.shows("#verdict", "good")
    page.save("rotation")

    for control in ["show-spots", "show-predictions", "show-rings", "zoom-in", "zoom-in", "zoom-out"]:
        page.changes_picture("#frame", page.find(f"#{control}").click)
    page.changes_picture("#frame", lambda: page.find("#contrast").send_keys(Keys.HOME))
    drag = ActionChains(page.browser).drag_and_drop_by_offset(page.find("#frame"), 60, 40)
    page.changes_picture("#frame", drag.perform)
    page.save("zoomed")
    page.changes_picture("#frame", page.find("#zoom-fit").click)
    ActionChains(page.browser).drag_and_drop_by_offset(page.find("#plot-spots .plot"), 80, 0).perform()
    page.shows("#chart-note", "double-click")
    ActionChains(page.browser).double_click(page.find("#plot-spots .plot")).perform()
    page.shows("#chart-note", "drag to zoom")

    page.find("#pause").click()
    daemon.collect(daemon.serial)
    page.shows("#state", "stills, finished")
    page.shows("#cells", "c: median 37.9")
    page.shows("#shells", "Rsplit")
    wait_for(lambda: page.is_visible("#plot-hit_rate"))
    page.shows("#frame-name", "79 of")
    page.find("#pause").click()
    page.shows("#frame-name", daemon.api("series")[0]["series"])
    page.save("serial")

    page.find("#series tbody tr:last-child button").click()
    page.shows("#state", "grid")
    page.find("#follow").click()
    page.shows("#state", "stills")


def test_the_page_shows_the_first_map_of_a_model_that_the_series_names(daemon, page, tmp_path):
    true = write_pdb(tmp_path / "true.pdb", PROTEIN, [SELENIUM])
    write_pdb(daemon.folder / "apo.pdb", PROTEIN)
    refused = daemon.api("next-series", {"reference": str(true)})["bad_settings"]
    assert refused == [f"reference: {true}: there is no such file inside an --allow-folder"]
    daemon.collect(["--pdb", true, *FRAMES, "--frames", "40", "--oscillation", "2"], reference="apo.pdb")
    page.shows("#table-one-note", "limited by the detector")
    page.shows("#model-note", "first look")
    page.shows("#difference-peaks", "from A/UNK")
    wait_for(lambda: page.value("#density img", "naturalWidth"))
    page.save("map")
