"""check_report.py TEXT PAGE...: each page shows TEXT as text, fetches nothing, fits, is legible, and works by keyboard."""
import sys
from pathlib import Path

from browser import Browser, chromium

# The lowest contrast, as WCAG defines it, between any text and what lies behind it.
LEAST_CONTRAST = """(() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(c => c / 255)
    .map(c => c <= .04045 ? c / 12.92 : ((c + .055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [.2126, .7152, .0722][i], .05);
  const behind = e => {
    const shape = e.matches('.flame text, .arrows text') && e.parentNode.querySelector('rect, circle');
    const colour = shape ? getComputedStyle(shape).fill : getComputedStyle(e).backgroundColor;
    return colour == 'rgba(0, 0, 0, 0)' ? behind(e.parentElement) : colour;
  };
  return Math.min(...[...document.body.querySelectorAll(':not(title)')]
    .filter(e => [...e.childNodes].some(child => child.nodeType == Node.TEXT_NODE && child.data.trim()))
    .map(e => light(getComputedStyle(e)[e instanceof SVGElement ? 'fill' : 'color']) / light(behind(e)))
    .map(ratio => Math.max(ratio, 1 / ratio)));
})()"""


def check_keyboard(browser: Browser) -> None:
    browser.evaluate("document.querySelectorAll('details').forEach(loop => loop.open = false)")
    for _ in range(10):
        browser.press("Tab")
        if target := browser.evaluate("document.activeElement.closest('.flame') && "
                                      "document.activeElement.getAttribute('href')"):
            break
    assert target, "Tab never reaches the chart of loops"
    browser.evaluate("window.moved = new Promise(done => onhashchange = done); 0")
    browser.press("Enter")
    assert browser.evaluate(f"moved.then(() => document.querySelector('{target} .code').checkVisibility())")


def check_page(browser: Browser, url: str, text: str) -> None:
    browser.open(url)
    assert browser.evaluate("[...document.querySelectorAll('[href]')].every(link => "
                            "document.getElementById(link.getAttribute('href').slice(1)))")
    check_keyboard(browser)
    browser.evaluate("document.querySelectorAll('details').forEach(loop => loop.open = true)")
    assert text in browser.evaluate("document.body.innerText")
    assert browser.evaluate("document.querySelectorAll('script, img, marquee').length") == 0

    papers = set()
    for width, scheme in (1200, "light"), (360, "dark"):
        browser.emulate(width, scheme)
        assert browser.evaluate("document.documentElement.scrollWidth") <= width, f"wider than {width}"
        contrast = browser.evaluate(LEAST_CONTRAST)
        assert contrast >= 4.5, f"contrast {contrast} in {scheme}"
        papers.add(browser.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(papers) == 2
    assert [sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")] == [url]
    assert not browser.seen("Log.entryAdded"), browser.seen("Log.entryAdded")


with chromium() as tab:
    for page in sys.argv[2:]:
        check_page(tab, Path(page).resolve().as_uri(), sys.argv[1])
