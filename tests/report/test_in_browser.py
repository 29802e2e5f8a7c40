import os
import re
import shutil

import pytest
from helpers import read_jsonl, write_jsonl
from made_up_climbs import climb
from made_up_results import CORE, scored

from hayrick.report.runs import SuiteReport
from hayrick.report.write import page as page_of

pytestmark = pytest.mark.heavy

QUIET = """headless disable-gpu disable-quic no-first-run disable-background-networking
    disable-component-update disable-sync"""
MARKUP = '</script><!-- <img src=x onerror="document.title=1"> &amp; <b>bold</b>'
CUT_OFF = """return [...document.querySelectorAll("section :is(td, th, figure, .cells, .ticks span)")]
    .filter(part => part.getBoundingClientRect().right > document.documentElement.clientWidth
        || part.matches("td, th") && part.scrollWidth > part.clientWidth + 1).map(part => part.textContent)"""
SMALLEST_TEXT = """return Math.min(...[...document.querySelectorAll("figure :is(text, span, button)")]
    .filter(part => part.textContent && part.getBoundingClientRect().height)
    .map(part => parseFloat(getComputedStyle(part).fontSize) * (part.getScreenCTM?.().a ?? 1)))"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from selenium import webdriver

    options, driver = webdriver.ChromeOptions(), shutil.which("chromedriver")
    assert driver and shutil.which("chromium"), "install chromium and chromium-driver"
    options.binary_location = shutil.which("chromium")  # with both paths, Selenium downloads nothing
    flags = [*QUIET.split(), f"user-data-dir={tmp_path_factory.mktemp('profile')}", "window-size=1500,1400"]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


def dialog_with(browser, words):
    from selenium.webdriver.support.ui import WebDriverWait

    dialog = browser.find_element("css selector", "dialog")
    WebDriverWait(browser, 60, 0.05).until(lambda _: words in dialog.text)
    return dialog


def test_a_cell_shows_its_outputs_as_text_by_mouse_and_by_keyboard(cli, sets, tmp_path, browser):
    from selenium.webdriver import Keys

    cases = read_jsonl(sets("text") / "answers.jsonl")
    outputs = {0: MARKUP + "\ud800", 4: "x" * 500_000 + cases[4]["answers"][0] + "y" * 500_000}
    rows = [{"id": cases[number]["id"], "output": output} for number, output in outputs.items()]
    rows.append({"id": cases[5]["id"], "status": "error", "reason": MARKUP})
    page, model = tmp_path / "report.html", f"<i>m={write_jsonl(tmp_path / 'p.jsonl', rows)}"
    assert cli("report", sets("text"), model, "--out", page).status == 0
    browser.get(page.as_uri())

    browser.find_element("css selector", ".cells button").click()
    dialog = dialog_with(browser, cases[0]["question"])
    assert dialog.find_element("css selector", "pre").text == MARKUP + "\\ud800"
    assert "<i>m: miss" in dialog.text and cases[0]["needles"][0]["text"] in dialog.text

    for key in (Keys.ESCAPE, Keys.RIGHT, Keys.DOWN, Keys.ENTER):
        browser.switch_to.active_element.send_keys(key)
    text = dialog_with(browser, cases[4]["id"]).text
    assert "6,000 tokens, depth 50%" in text
    assert "characters not shown" in text and f"x{cases[4]['answers'][0]}y" in text

    for key in (Keys.ESCAPE, Keys.DOWN, Keys.ENTER):
        browser.switch_to.active_element.send_keys(key)
    assert f"Reason: {MARKUP}" in dialog_with(browser, cases[5]["id"]).text

    requested = browser.execute_script("return performance.getEntriesByType('resource').map(e => e.name)")
    assert requested == [] and browser.get_log("browser") == []


def test_the_first_screen_agrees_with_its_table_for_three_windows_and_coverages(browser, tmp_path):
    tiers = {f"{2 * 2**n}K": {"length": 2000 * 2**n, "cases": 120 * (n + 1)} for n in range(3)}
    cases = [case | {"chance": 0.25, "tiers": tiers, "set_cases": 360} for case in CORE]
    outcomes = {
        "steady": lambda case: case["trial"] >= 12,
        "narrow": lambda case: case["length"] == 2000 or "too_long",
        "short": lambda case: case["trial"] >= 1 if case["length"] <= 4000 else "missing",
    }
    manifest = {"source": {"substituted": False}, "haystack": {"source_length": 10**6}}
    scores = {name: {"core": scored(cases, outcome, **manifest)} for name, outcome in outcomes.items()}
    (tmp_path / "r.html").write_text(page_of(SuiteReport.of(scores, ["core"], strict=False)), "utf-8")
    browser.get((tmp_path / "r.html").as_uri())

    claim, evidence, scope = (part.text for part in browser.find_elements("css selector", ".claim, .reason"))
    table = browser.find_element("css selector", ".overview")
    headings, *rows = (
        [cell.text.split("\n")[0] for cell in row.find_elements("css selector", "th, td")]
        for row in table.find_elements("css selector", "tr")
    )
    column = [(row[0], row[headings.index("Headline to 4K")]) for row in rows]
    assert claim == "On the 240 cases up to 4K that all ran, short is clearly the best of the 3 models."
    assert column == [("short", "95.6%"), ("narrow", "50.0%"), ("steady", "46.7%")]
    assert re.findall(r"(\w+) has (?:a headline of )?([\d.]+%)", evidence) == column[:2]
    assert "as guesses: 120 for narrow" in evidence and "120 for narrow and 120 for steady" in scope
    assert [row[-1] for row in rows] == ["100% to 4K", "33%", "100%"]
    assert table.rect["y"] + table.rect["height"] < 720


@pytest.fixture
def scene_page(cli, scenes, tmp_path, browser):
    """The cases that the first model missed."""
    cases = read_jsonl(scenes / "answers.jsonl")
    rows = [{"id": case["id"], "output": f"Answer: {', '.join(case['answers'])}"} for case in cases]
    rows[-1]["output"] = "Let me see. " * 2000 + "\nAnswer: zebra\n" + "That is all. " * 2000
    models = [f"{'模型-long-name' * 4}={write_jsonl(tmp_path / 'p.jsonl', rows)}"]
    models.append(write_jsonl(tmp_path / "part.jsonl", rows[:10]))
    assert cli("report", scenes, *models, "--out", tmp_path / "report.html").status == 0
    browser.get((tmp_path / "report.html").as_uri())
    return cases[-1:]


def test_the_misses_come_first_with_what_decided_them(scene_page, browser):
    browser.find_element("css selector", ".browse button").click()
    dialog = dialog_with(browser, scene_page[0]["id"])
    assert "Misses (1)" in dialog.text and "Read as its final answer: zebra" in dialog.text
    assert len(dialog.find_elements("css selector", "article")) == 1
    dialog.find_element("css selector", "[value=right]").click()
    assert "Show more (22 left)" in dialog.text
    dialog.find_element("css selector", "[type=search]").send_keys("nth-2000")
    assert len(dialog.find_elements("css selector", "article")) == 4


@pytest.mark.parametrize(("media", "width"), [("screen", 360), ("print", 700)])
def test_nothing_is_cut_off_or_tiny_on_a_phone_or_on_paper(scene_page, browser, media, width):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})
    try:
        browser.execute_script("document.querySelectorAll('details').forEach(part => part.open = true)")
        assert browser.execute_script(CUT_OFF) == []
        assert browser.execute_script(SMALLEST_TEXT) >= 10.9
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})


def test_a_cell_of_a_capacity_report_shows_the_cases_of_its_load(cli, ledgers_to_512, tmp_path, browser):
    cases = read_jsonl(ledgers_to_512 / "answers.jsonl")
    page, replies = tmp_path / "report.html", write_jsonl(tmp_path / "p.jsonl", climb(cases, 5000))
    assert cli("report", ledgers_to_512, replies, "--out", page).status == 0
    browser.get(page.as_uri())
    assert browser.execute_script(CUT_OFF) == []

    browser.find_element("css selector", '.cells [data-length="32"][data-task="rank"]').click()
    dialog = dialog_with(browser, "Statements that decide it")
    wanted = [case for case in cases if (case["load"], case["task"]) == (32, "rank")]
    assert f"All ({len(wanted)})" in dialog.text and wanted[0]["question"] in dialog.text
