"""The HTML report in a real browser."""

import os
import random
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
HOSTILE = "</script><img src=x onerror=document.title=1><b>&amp;"

pytestmark = pytest.mark.skipif(
    BROWSER is None and "CI" not in os.environ, reason="Chromium is not on the PATH"
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=BROWSER, args=flags)


@pytest.fixture
def show(browser, measurand, tmp_path):
    """Opens a run's page offline, and checks afterwards that it fetched nothing and did not fail."""
    context = browser.new_context(offline=True)
    page, trouble = context.new_page(), []
    page.on("pageerror", trouble.append)
    page.on("console", trouble.append)
    page.on("request", lambda r: r.url.endswith("/report.html") or trouble.append(r.url))

    def run(*arguments):
        measurand(*arguments, "--html", "report.html")
        assert (tmp_path / "report.html").stat().st_size < 5_000_000
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield run
    context.close()
    assert trouble == []


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def test_the_slider_updates_the_matrix(show, tmp_path):
    (tmp_path / "p.csv").write_text("truth,score\n0,0.1\n1,0.3\n0,0.4\n1,0.6\n0,0.7\n1,0.9\n")
    page = show("classify", "p.csv", "--score", "score")
    cells = section(page, "Try a threshold").locator("td output")
    expect(cells).to_have_text(["2", "1", "1", "2"])
    page.locator("input[type=range]").fill("1")
    expect(page.locator("output[name=threshold]")).to_have_text("0.3")
    expect(cells).to_have_text(["1", "2", "0", "3"])
    for title in ["ROC curve", "Precision and recall", "Calibration"]:
        expect(section(page, title).locator(".curve")).to_have_count(1)


def test_classes_sort_by_any_column(show, tmp_path):
    (tmp_path / "p.csv").write_text("truth,pred\n" + "a,a\n" * 9 + "b,b\n" * 10 + "c,a\n" * 2)
    classes = section(show("classify", "p.csv"), "Classes")
    names = classes.locator("tbody td:first-child")
    classes.get_by_role("button", name="count").click()
    assert names.all_inner_texts()[:4] == ["c", "a", "b", "(macro average)"]
    classes.get_by_role("button", name="count").click()
    assert names.all_inner_texts()[:4] == ["b", "a", "c", "(macro average)"]


def test_light_and_dark(show):
    page = show("classify", "--counts", "tp=43,fp=7,fn=8,tn=33")

    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    assert brightness("dark") < 64
    assert brightness("light") > 192


def test_labels_and_groups_stay_text(show, tmp_path):
    (tmp_path / "p.csv").write_text(f"truth,pred,site\n{HOSTILE},x,{HOSTILE}\nx,x,y\n")
    page = show("classify", "p.csv", "--by", "site", "--names", HOSTILE)
    expect(page.locator("img, b")).to_have_count(0)
    for title in ["Confusion matrix", "Classes", "Groups"]:
        expect(section(page, title)).to_contain_text(HOSTILE[:20])


def test_differences_and_matching_words(show, tmp_path):
    same = "one two three four five\n" * 20
    (tmp_path / "r.txt").write_text(same + "the red boat left early\n")
    (tmp_path / "a.txt").write_text(same + "the red boat left early\n")
    (tmp_path / "b.txt").write_text(same + f"a red ship left {HOSTILE}\n")
    page = show("wer", "-r", "r.txt", "a.txt", "b.txt")
    expect(page.locator("svg.forest")).to_have_count(1)
    row = section(page, "Segment 21").first.locator("tr").last
    expect(row.locator("mark")).to_have_text(["red", "left"])
    expect(row).to_contain_text(HOSTILE)


def test_bertscore_shows_token_similarities(show, request):
    model = request.config.rootpath / "tests/models/bert"
    texts = ["--ref-text", "the cat sat", "--pred-text", "a cat ran"]
    page = show("bertscore", *texts, "--model", model, "--layer", 1)
    page.locator("summary").first.click()
    expect(page.locator("table.similarity td").first).to_be_visible()


def test_the_surprising_token_is_darkest(show, tmp_path):
    (tmp_path / "corpus.txt").write_text("we like tea\n" * 30 + "jam\n")
    page = show("perplexity", "--string", "we like jam", "--train", "corpus.txt", "--order", 2)
    tokens = page.locator(".passage").first.locator("span").all()
    darkest = max(tokens, key=lambda token: float(token.get_attribute("style").split(":")[1]))
    assert darkest.inner_text().strip() == "jam"


def test_a_huge_report_makes_a_small_page(show, tmp_path):
    rng = random.Random(0)
    labels = [f"{'<' * 150}{number}" for number in range(1200)]
    rows = [",".join(rng.choices(labels, k=9)) for _ in range(3000)]
    (tmp_path / "p.csv").write_text("truth,a,b,c,d,e,f,g,h\n" + "\n".join(rows))
    systems = [word for name in "abcdefgh" for word in ("--pred", name)]
    page = show("classify", "p.csv", *systems, "--no-intervals")
    expect(section(page, "Scores")).to_be_visible()
    expect(page.get_by_text("More is left out").first).to_be_visible()
