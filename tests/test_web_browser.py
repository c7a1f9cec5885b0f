"""The page and the widget in headless Chromium."""

import os
import shutil
import threading
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect, sync_playwright
from web_support import BREDA, MARKUP, QUESTION, build_odd_index, engine_on
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

from cbsqa.web.app import create_app
from cbsqa.web.feedback import FeedbackFile
from cbsqa.web.options import ServerOptions

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"  # noqa: E501
STANDARDS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
STATES = [
    {},
    {"q": "Bevolking op 1 januari in Breda"},
    {"q": "Top 3 gemeenten met de hoogste verkoopprijs", "lang": "en"},
    {"q": "Hoeveel pinguïns zijn er?"},
    {"e": BREDA, "d0.RegioS": "utrecht"},
    {"e": "(VALUE ODD (MSR (Kanaries Som)) (DIM Kleur (A B)))"},
    {"e": "(VALUE"},
]
expect.set_options(timeout=30_000)


@contextmanager
def on_loopback(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


@Request.application
def other_site(request):
    """Embeds the widget, under styles that would ruin it if they reached it."""
    style = "* { color: red !important; font-size: 40px } input, strong { display: none }"
    return Response(
        f'<!doctype html><html lang="en"><style>{style}</style><button>Own</button><cbsqa-search></cbsqa-search>'
        f'<script src="{request.args.get("server")}/widget.js" defer></script>',
        mimetype="text/html",
    )


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CBSQA_REQUIRE_BROWSER") else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture(scope="module")
def engine(browser, tmp_path_factory):
    return engine_on(build_odd_index(tmp_path_factory.mktemp("browser")))


@pytest.fixture(scope="module")
def friend():
    with on_loopback(other_site) as url:
        yield url


@pytest.fixture(scope="module")
def site(engine, friend):
    with on_loopback(create_app(engine, ServerOptions(allowed_origins=(friend,)))) as url:
        yield url


@pytest.fixture
def page(browser, site, friend):
    """Fails its test on a script error, a breach of the content policy, or a request to anyone else."""
    faults = []
    with browser.new_context(locale="nl-NL", permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith((site, friend)) or faults.append(sent.url))
        yield page
    assert faults == []


def ask(page, question):
    page.locator("#question").fill(question)
    page.keyboard.press("Enter")


def subject(page):
    return page.locator(".card h2")


def stored(engine):
    last = FeedbackFile(engine.index.folder.path).records()[-1]
    return last["question"], last["expression"], last["verdict"]


def violations(page):
    page.evaluate(AXE_SCRIPT)
    results = page.evaluate("tags => axe.run({runOnly: tags})", STANDARDS)
    assert results["passes"]
    return [(found["id"], found["nodes"][0]["html"][:200]) for found in results["violations"]]


def test_ask_follow_up_change_and_go_back(page, site):
    page.goto(site)
    page.evaluate("window.neverReloaded = true")
    ask(page, QUESTION)
    expect(page.get_by_role("status")).to_contain_text("Breda, 2020")
    ask(page, "en in 2019?")
    expect(subject(page)).to_contain_text("Breda, 2019")
    page.get_by_label("Regio's").focus()
    page.get_by_label("Regio's").select_option(label="Zwolle")
    expect(subject(page)).to_contain_text("Zwolle, 2019")
    expect(page.get_by_label("Regio's")).to_be_focused()
    page.go_back()
    expect(subject(page)).to_contain_text("Breda, 2019")
    assert page.evaluate("window.neverReloaded")
    page.get_by_role("button", name="English").click()
    expect(page.get_by_text("How was this found?")).to_be_visible()
    expect(subject(page)).to_contain_text("Breda, 2019")


def test_suggestions_work_by_keyboard(page, site):
    page.goto(site)
    page.locator("#question").fill("verkoopprijs in zwol")
    expect(page.get_by_role("option")).to_have_text(["verkoopprijs in Zwolle"])
    page.keyboard.press("ArrowDown")
    assert violations(page) == []
    page.keyboard.press("Enter")
    expect(subject(page)).to_contain_text("Zwolle")
    expect(page.get_by_role("listbox")).to_be_hidden()


def test_a_long_list_is_searched_and_labels_stay_text(page, site):
    page.goto(f"{site}/?{urlencode({'q': MARKUP, 'e': '(VALUE ODD (MSR (Kanaries)) (DIM Kleur (A B)))'})}")
    expect(page.locator("#question")).to_have_value(MARKUP)
    page.get_by_role("combobox", name="Kooi").fill("kooi 137")
    page.get_by_role("option", name=f"Kooi 137 {MARKUP}").click()
    expect(subject(page)).to_contain_text(f"Kooi 137 {MARKUP}")
    expect(page.locator(".bars span").first).to_have_text(MARKUP)
    assert page.locator("main img").count() == 0


def test_choose_a_reading_cite_it_and_confirm_it(page, site, engine):
    page.goto(f"{site}/?{urlencode({'q': 'prijs Utrecht', 'e': BREDA, 'd0.RegioS': 'utrecht'})}")
    page.get_by_role("button", name="gemeente").click()
    page.get_by_text("Citeren").click()
    page.get_by_role("button", name="Kopieer").click()
    expect(page.get_by_role("button", name="Gekopieerd")).to_be_visible()
    citation, expression = page.evaluate("navigator.clipboard.readText()"), BREDA.replace("GM0758", "GM0344")
    assert citation.startswith(engine.run(expression).text)
    page.get_by_role("button", name="Ja", exact=True).click()
    expect(page.get_by_text("Bedankt")).to_be_focused()
    assert stored(engine) == ("prijs Utrecht", expression, "right")
    page.goto(citation.split()[-1])
    expect(subject(page)).to_contain_text("Utrecht (gemeente), 2020")


def test_a_lost_connection_is_said_and_can_be_retried(page, site):
    page.goto(site)
    page.context.set_offline(True)
    ask(page, QUESTION)
    expect(page.get_by_role("alert")).to_contain_text("niet bereikbaar")
    page.context.set_offline(False)
    ask(page, QUESTION)
    expect(subject(page)).to_contain_text("Breda")


def test_without_javascript(browser, site, engine):
    with browser.new_context(java_script_enabled=False, locale="nl-NL") as context:
        page = context.new_page()
        page.goto(site)
        ask(page, QUESTION)
        page.get_by_label("Perioden").select_option(label="2017")
        page.get_by_role("button", name="Toepassen").click()
        expect(subject(page)).to_contain_text("Breda, 2017")
        page.get_by_role("button", name="Nee", exact=True).click()
        expect(subject(page)).to_contain_text("Bedankt")
    assert stored(engine) == (QUESTION, BREDA.replace("2020", "2017"), "wrong")


@pytest.mark.parametrize(("width", "scheme"), [(1100, "light"), (320, "dark")])
def test_every_state_is_accessible_and_fits(page, site, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    for path in (*(f"/?{urlencode(state)}" for state in STATES), "/api/v1/docs"):
        page.goto(site + path)
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        assert violations(page) == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path


def test_the_widget_works_on_an_allowed_site_with_its_own_styles(page, site, friend, engine):
    page.goto(f"{friend}/?server={site}")
    expect(page.get_by_role("button", name="Search")).to_be_visible()
    ask(page, QUESTION)
    expect(page.locator(".figure strong")).to_be_visible()
    expect(subject(page)).not_to_have_css("color", "rgb(255, 0, 0)")
    expect(page.locator(".card")).to_have_css("font-size", "16px")
    expect(page.get_by_role("button", name="Own")).not_to_have_css("cursor", "pointer")
    assert page.get_by_role("link", name="CSV").get_attribute("href").startswith(site)
    ask(page, "en in 2018?")
    expect(subject(page)).to_contain_text("Breda, 2018")
    page.get_by_role("button", name="Ja", exact=True).click()
    expect(page.get_by_text("Bedankt")).to_be_visible()
    assert stored(engine)[0] == "en in 2018?"
    assert page.url == f"{friend}/?server={site}"


def test_the_widget_explains_itself_on_another_site(browser, site):
    with on_loopback(other_site) as stranger, browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{stranger}/?server={site}")
        expect(page.get_by_role("alert")).to_contain_text("does not allow this site")
