import os
import shutil
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright
from sklearn.datasets import load_digits, make_blobs
from sklearn.neighbors import KNeighborsClassifier

import slashclust as sc
from slashclust.report.layout import map_positions
from slashclust.report.sample import MOST_ROWS, Sample

matplotlib.use("agg")

MARKUP = "</script><img src=x onerror=alert(1)><!-- $title"
KIND = np.arange(300) % 3
RANDOM = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "age": RANDOM.normal(np.array([20, 45, 45])[KIND], 2),
        "pay": RANDOM.normal(np.array([40e3, 90e3, 40e3])[KIND], 2e3),
        "<b>pet</b>": np.array(["Cat", "Cat", MARKUP])[KIND],
    }
)
LABELS = np.where(np.arange(300) < 3, -1, KIND)


def test_descriptions_name_what_sets_each_cluster_apart():
    described = sc.describe(LABELS, FRAME)
    assert described["size"].to_list() == [99] * 3
    assert [traits[0].split(" (")[0] for traits in described["traits"]] == [
        "low age",
        "high pay",
        f"<b>pet</b>: {MARKUP}",
    ]
    assert f"{FRAME['pay'].filter(LABELS == 1).mean():,.0f} against" in described["traits"][1][0]
    assert all((LABELS[rows] == label).all() and len(rows) == 5 for label, rows in enumerate(described["examples"]))


def test_text_is_described_by_keywords_in_the_callers_library():
    texts = [f"please help me with my {topic} {n} now" for n in range(40) for topic in ("exchange rate", "refund")]
    described = sc.describe(np.arange(80) % 2, pd.Series(texts, name="text"))
    assert isinstance(described, pd.DataFrame) and described["name"].tolist() == ["exchange rate", "refund"]


def test_a_sample_holds_every_cluster_and_weighs_its_rows():
    labels = np.repeat([0, 1, -1], [100_000, 3, 5])
    sample = Sample.of(labels, RANDOM.random((len(labels), 2)))
    assert len(sample.rows) < 1.1 * MOST_ROWS
    np.testing.assert_allclose(np.bincount(labels[sample.rows] + 1, sample.weights), [5, 100_000, 3])


def test_the_map_keeps_clusters_apart():
    X, y = load_digits(return_X_y=True)
    positions = map_positions(Sample.of(y, X))
    assert KNeighborsClassifier(15).fit(positions, y).score(positions, y) > 0.95


@pytest.mark.parametrize(
    ("X", "labels"), [([[1.0]], [0]), (np.ones((9, 3)), [0] * 9), (np.eye(5), [-1] * 5), (np.eye(4), [0, 0, 5, 5])]
)
def test_reports_on_next_to_nothing(X, labels, show, tmp_path):
    sc.write_report(np.array(labels), X, tmp_path / "report.html")
    expect(show(tmp_path / "report.html").locator(".cluster")).to_have_count(len(set(labels) - {-1}))


def test_plots():
    X, _ = make_blobs(300, 5, centers=3, center_box=(-50, 50), random_state=0)
    model, slash = sc.AutoCluster().fit(X), sc.SLASH().fit(X)
    assert len(sc.plot.cluster_map(model, X).collections[0].get_offsets()) == 300
    assert (
        sum(int(label.get_text()) for label in sc.plot.tree(model, leaves=8).get_xticklabels())
        == (model.leaf_labels_ >= 0).sum()
    )
    assert sc.plot.gap_curve(slash).lines[1].get_ydata()[0] == slash.linkage_distance_
    with pytest.raises(sc.InputError, match="needs a fitted SLASH"):
        sc.plot.gap_curve(model)


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser):
    """Opens a report. Any console message, dialog or request for something else fails the test."""
    page, faults = browser.new_page(viewport={"width": 1300, "height": 800}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))

    def show(path):
        page.goto(path.as_uri())
        expect(page.locator("#totals")).not_to_be_empty()
        return page

    yield show
    page.close()
    assert not faults


def drawn(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate("document.getElementById('map').toDataURL()")


def test_the_controls_work_and_markup_stays_text(show, tmp_path):
    model = SimpleNamespace(labels_=LABELS, layers_=[LABELS, np.minimum(LABELS, 1)])
    sc.write_report(model, FRAME, tmp_path / "report.html", title=MARKUP)
    page = show(tmp_path / "report.html")
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#totals")).to_have_text("300 rows · 3 clusters · 3 outliers")

    whole = drawn(page)
    for change in (
        lambda: page.click("#zoom-in"),
        lambda: (page.hover("#map"), page.mouse.wheel(0, -300)),
        lambda: page.drag_and_drop("#map", "header"),
    ):
        change()
        page.wait_for_timeout(50)
        assert drawn(page) != whole
        page.click("#zoom-reset")
        assert drawn(page) == whole

    x, y = page.evaluate(
        """() => {
          const map = document.getElementById("map"), box = map.getBoundingClientRect();
          const { data } = map.getContext("2d").getImageData(0, 0, map.width, map.height);
          const isGreen = (_, at) => at % 4 === 1 && data[at] > data[at - 1] + 90 && data[at] > data[at + 1] + 50;
          const pixel = data.findLastIndex(isGreen) >> 2;
          return [box.x + (pixel % map.width), box.y + Math.floor(pixel / map.width) - 3];
        }"""
    )
    page.mouse.move(x, y)
    expect(page.locator("#tip")).to_contain_text(MARKUP)
    page.mouse.click(x, y)
    expect(page.locator(".cluster.open .badge")).to_have_text("2")
    expect(page.locator(".cluster.open td").get_by_text(MARKUP)).to_have_count(5)

    page.fill("#search", "ONERROR")
    expect(page.locator("#panel > p")).to_have_text("100 rows found.")
    page.fill("#search", "")
    page.select_option("#layer", index=1)
    expect(page.locator(".cluster")).to_have_count(2)
    page.click("nav >> text=Outliers")
    expect(page.locator("#panel tr")).to_have_count(4)
    page.click("nav >> text=Columns")
    expect(page.locator("#panel td").first).to_have_text("age")
    expect(page.locator("img, #panel b")).to_have_count(0)


def test_images_are_shown_as_images(show, tmp_path):
    X, y = load_digits(return_X_y=True)
    sc.write_report(y[:500], X[:500], tmp_path / "digits.html")
    expect(show(tmp_path / "digits.html").locator(".picture")).to_have_count(100)
    sc.write_report(y[:500], RANDOM.random((500, 64)), tmp_path / "noise.html")
    expect(show(tmp_path / "noise.html").locator(".picture")).to_have_count(0)
