"""The page, in Chromium."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import limbwise
from limbwise.formats import read_clips
from tests.studio.conftest import running

CHROMIUM = shutil.which("chromium")
FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
    *("--no-first-run", "--enable-unsafe-swiftshader"),  # WebGL without a GPU
]
MARKUP = """<img src=x onerror="document.title='ran'"><b>tax</b> &amp;"""

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no `chromium` on PATH (apt install chromium)")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS) as browser:
        yield browser


@pytest.fixture
def page(browser, client):
    """It starts paused, as software drawing is dear. A script's error or a request to another host fails the test."""
    address, faults = str(client.base_url), []
    with browser.new_context(viewport={"width": 900, "height": 520}, reduced_motion="reduce") as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on(
            "request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "blob:", "data:")) or faults.append(sent)
        )
        page.goto(address)
        state(page, "empty")
        expect(page.locator("#examples button")).to_have_count(4)
        yield page
    assert faults == []


def state(page, name):
    expect(page.locator("#stage")).to_have_attribute("data-state", name)


def ask(page, prompt, then="ready"):
    page.get_by_label("Prompt", exact=True).fill(prompt)
    page.keyboard.press("Enter")
    state(page, then)


def figure(page):
    """Which pixels of the view show the mannequin, which is far lighter than the floor. The label is cut off."""
    page.evaluate("new Promise(requestAnimationFrame)")
    return np.asarray(Image.open(io.BytesIO(page.locator("#view").screenshot())).convert("L"))[50:-12, 12:-12] > 125


def download(page, path):
    page.get_by_label("Format").select_option(path.suffix[1:])
    with page.expect_download() as caught:
        page.get_by_role("button", name="Download").click()
    caught.value.save_as(path)
    return path


def test_from_the_keyboard_a_prompt_moves_the_figure_and_downloads(page, service, tmp_path):
    page.keyboard.type("a person waves")
    page.keyboard.press("Tab")
    page.keyboard.type("2")
    page.get_by_label("Seed").fill("7")
    page.keyboard.press("Enter")
    state(page, "ready")
    page.keyboard.press("Escape")
    first = figure(page)
    assert first.sum() > 1000
    assert (figure(page) == first).all()

    page.keyboard.press("Space")
    expect(page.get_by_label("Frame", exact=True)).not_to_have_value("0")
    page.keyboard.press("Space")
    page.get_by_label("Frame", exact=True).fill("20")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_label("Frame", exact=True)).to_have_value("21")
    later = figure(page)
    assert (later != first).sum() > 300
    page.keyboard.press("Shift+ArrowLeft")
    assert (figure(page) != later).sum() > 300

    with page.expect_download() as caught:
        page.keyboard.press("d")
    assert caught.value.suggested_filename == "a-person-waves_7.glb"
    caught.value.save_as(tmp_path / "wave.glb")
    (expected,) = service.models.current["default"].model.generate("a person waves", seed=7, seconds=2)
    np.testing.assert_allclose(limbwise.read(tmp_path / "wave.glb").positions, expected.positions, atol=1e-3)


def test_markup_stays_text(page):
    ask(page, MARKUP)
    expect(page.locator("#spans li")).to_have_text(MARKUP)
    expect(page.locator("#notices")).to_contain_text(MARKUP)
    expect(page.locator("#notices button")).to_have_count(3)
    ask(page, MARKUP * 9, then="error")
    expect(page.get_by_role("alert")).to_contain_text(MARKUP[:40])
    assert page.locator("img[src=x]").count() == 0
    assert page.title() == "Limbwise Studio"


@pytest.mark.slow
def test_a_timeline_compared_on_a_character(page, giant, tmp_path):
    page.get_by_role("button", name="Then").click()
    page.keyboard.type("run")
    page.get_by_label("Length").first.fill("1")
    page.get_by_role("radio", name="2").check()
    page.get_by_label("Compare").check()
    page.get_by_label("Seed").fill("10")
    ask(page, "walk")
    labels = [f"v{model}seed {seed} · 4.0 s" for seed in (10, 11) for model in ("1 champion", "2 challenger")]
    expect(page.locator(".pane")).to_have_text(labels)
    expect(page.locator("#spans li")).to_have_text(["walk", "run"])

    page.locator(".pane button").last.click()
    page.locator("#character").set_input_files({"name": "a.glb", "mimeType": "", "buffer": giant.read_bytes()[:999]})
    expect(page.get_by_role("alert")).to_contain_text("cut short")
    page.locator("#character").set_input_files(giant)
    expect(page.locator("#pick-character")).to_have_text("giant.glb")
    assert figure(page).sum() > 500
    expect(page.locator(".pane button").last).to_have_attribute("aria-pressed", "true")
    own, made = read_clips(download(page, tmp_path / "cast.glb"))
    assert (own.name, made.name, round(made.seconds)) == ("Own clip", "walk, then run", 4)


@pytest.mark.slow
def test_the_page_asks_for_the_token_and_says_when_the_server_is_gone(page, service):
    with running(service, token="a-token-for-these-tests") as guarded:
        page.goto(str(guarded.base_url))
        for token, words in (("wrong", "Ask whoever"), ("a-token-for-these-tests", "is wrong")):
            expect(page.locator("#sign-in")).to_contain_text(words)
            page.get_by_role("textbox", name="Token").fill(token)
            page.keyboard.press("Enter")
        ask(page, "walk")
    ask(page, "run", then="error")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


@pytest.mark.slow
def test_the_api_docs_need_no_other_host(page):
    page.goto(f"{page.url}docs")
    expect(page.get_by_text("Make a motion and get its file")).to_be_visible()
