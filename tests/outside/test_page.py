"""With SCREENSHOTS set to a folder, it also saves each view there."""

import base64
import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service

from conftest import ROOT, needs, wait_for
from test_finishing import FRAMES, PROTEIN, SELENIUM, run, write_pdb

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
            whole = {"x": 0, "y": 0, "scale": 1, "width": self.value("html", "scrollWidth"),
                     "height": self.value("html", "scrollHeight")}
            shot = self.browser.execute_cdp_cmd("Page.captureScreenshot",
                                                {"clip": whole, "captureBeyondViewport": True})
            Path(folder, f"{name}.png").write_bytes(base64.b64decode(shot["data"]))

    def follow(self, selector):
        """Clicks a link. The page redraws its lists as news arrives, so the link may have to be found again."""
        def clicked():
            with suppress(StaleElementReferenceException):
                self.find(selector).click()
                return True
        wait_for(clicked, 20)

    def click_at(self, selector, across, down):
        """The place is in shares of the element's width and height."""
        self.value(selector, "scrollIntoView({block: 'center'})")
        x, y = (self.value(selector, size) * (share - 0.5)
                for size, share in [("offsetWidth", across), ("offsetHeight", down)])
        ActionChains(self.browser).move_to_element_with_offset(self.find(selector), x, y).click().perform()


@pytest.fixture
def page(daemon, tmp_path):
    options = webdriver.ChromeOptions()
    for argument in ["--headless", "--disable-background-networking", "--disable-component-update",
                     "--disable-dev-shm-usage", "--window-size=1500,1200"] + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(argument)
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as browser:
        browser.get(daemon.url)
        yield Page(browser)
        # The browser itself logs the replies that ask for a token, and the requests to a daemon that is restarting.
        assert [each for each in browser.get_log("browser") if each["source"] != "network"] == []


def test_the_page_follows_three_kinds_of_series(daemon, page):
    page.shows("#title", "Waiting")
    page.shows("#load", "no detector is connected")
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

    daemon.collect(daemon.serial)
    page.shows("#state", "stills, finished")
    page.shows("#cells", "c: median 37.9")
    page.shows("#shells", "Rsplit")
    wait_for(lambda: page.is_visible("#plot-hit_rate"))
    page.shows("#frame-name", daemon.api("series")[0]["series"])
    page.save("serial")

    page.follow("#series tbody tr:last-child a")
    page.shows("#state", "grid")
    page.shows("#frame-name", daemon.api("series")[-1]["series"])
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


def test_yesterdays_results_on_a_wide_and_a_narrow_screen(daemon, page, tmp_path):
    run("simulate", *daemon.grid, "--output", daemon.folder / "frames")
    scan = {"columns": 8, "rows": 5, "step_um": 20, "origin_um": [100, 0]}
    grid = daemon.collect(daemon.grid, grid=scan, tag="the grid", image_file="frames/master.h5")["series"]
    wedge = [*daemon.rotation[2:], "--frames", "10", "--background", "0.05"]
    daemon.collect(wedge, group="cubes")
    rotation = daemon.collect([*wedge, "--mount", "1"], group="cubes", strategy=True, tag="the second wedge")
    for number in range(21):
        shutil.copytree(ROOT / "tests/formats/v1/stills", daemon.folder / f"20200101-000000-{number:08x}")
    daemon.restart("--read-token", "r3ad")

    for width in 1400, 390:
        page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                     {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})
        page.browser.execute_script("sessionStorage.clear()")
        page.browser.get("about:blank")
        page.browser.get(f"{daemon.url}/#series={grid}")
        page.shows("#sign-in", "need a token")
        page.find("#token").send_keys("wrong\n")
        page.shows("#sign-in", "is wrong")
        assert "the grid" not in page.value("body", "textContent")
        page.save(f"token-{width}")
        page.find("#token").send_keys("r3ad\n")

        page.shows("#title", "the grid")
        page.shows("#crystals", "single")
        page.shows("#grids", "in µm")
        page.click_at("#grids canvas", 0.28, 0.4)
        page.shows("#frame-name", f"9 of {grid}")
        assert page.browser.current_url.endswith(f"#series={grid}&frame=9") and page.is_visible("#plot-radial")
        page.save(f"grid-{width}")

        page.shows("#list-note", "1 to 20 of 24")
        page.find("#older").click()
        page.shows("#list-note", "21 to 24 of 24")
        page.follow("#series tbody tr:last-child a")
        page.shows("#state", "stills, finished")
        page.shows("#cells", "median")
        page.save(f"old-{width}")
        page.find("#search").send_keys("SECOND wedge")
        page.shows("#list-note", "1 to 1 of 1")
        page.follow("#series a")
        page.shows("#members-note", "2 of 2 merged in the group cubes")
        page.shows("#strategy", "Turn by")
        assert page.browser.current_url.endswith(rotation["series"])
        wait_for(lambda: page.is_visible("#plot-r_merge"))
        page.click_at("#plot-spots .plot", 0.97, 0.4)
        page.shows("#no-frame", "Frame 9 is not in memory")
        assert not page.is_visible("#frame") and page.value("html", "scrollWidth") <= width
        assert page.value("#judgement", "offsetTop") < page.value("#figures", "offsetTop") < 300
        page.save(f"group-{width}")

        page.follow("#files a[download='final.mtz']")
        wanted = Path(rotation["folder"], "final.mtz").read_bytes()
        wait_for(lambda: (tmp_path / "final.mtz").exists() and (tmp_path / "final.mtz").read_bytes() == wanted)
        (tmp_path / "final.mtz").unlink()
