"""The report in a browser. Each test runs at desktop size and on a phone."""

import csv
import re
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect
from sklearn.datasets import load_digits

import slashclust as sc
from slashclust.report.sample import MOST_ROWS

MARKUP = "</script><img src=x onerror=alert(1)><!-- $title"
COUNT, CLUSTERS = 1200, 24
RANDOM = np.random.default_rng(0)
KIND = np.where(np.arange(COUNT) < 240, 0, np.arange(COUNT) % CLUSTERS)
LABELS = np.where(np.arange(COUNT) == 3, -1, KIND)
NOTES = {
    241: "my PIN is blocked",
    242: "a pin, blocked",
    243: "in my opinion",
    244: "I can\u2019t pay",
    245: "我的银行卡丢了",
    246: MARKUP,
    10: '=HYPERLINK("x")',
    11: "@SUM(A1)",
    12: "long " * 200 + "end",
}
FRAME = pl.DataFrame(
    {
        "age": (20 + 10 * (KIND % 6) + RANDOM.normal(0, 1, COUNT)).round(1),
        "debt": np.where(np.arange(COUNT) == 3, -1600, -1000 - 1000 * (KIND // 6) + RANDOM.normal(0, 50, COUNT)),
        "<b>sex</b>": np.where(KIND == 1, "male", "female"),
        "note": [NOTES.get(row) for row in range(COUNT)],
        "known": [f"class {kind % 3}" for kind in KIND],
    }
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    model = SimpleNamespace(
        labels_=LABELS,
        layers_=[LABELS, np.where(LABELS < 0, -1, LABELS % 6)],
        names_=["Young", "1", MARKUP],
        stability_=np.linspace(0.95, 0.2, CLUSTERS),
    )
    sc.write_report(model, sc.Table(FRAME, ignore=["note", "known"]), path, title=MARKUP, truth="known")
    return path


def is_phone(page):
    return page.viewport_size["width"] < 800


def drawn(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate("document.getElementById('map').toDataURL()")


def press(page, key):
    page.click(f"aside [data-key='{key}']")


def saved(page):
    with page.expect_download() as download:
        press(page, "save")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return download.value.suggested_filename, list(csv.DictReader(file))


def test_markup_stays_text_and_nothing_is_wider_than_the_screen(show, report):
    page = show(report, "#cluster=2")
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#totals")).to_have_text("1,200 rows · 24 clusters · 1 outlier")
    expect(page.locator(".open .name")).to_have_text(MARKUP)
    for tab in ("Rows", "Profile", "Classes", "Outliers", "Columns", "Clusters"):
        press(page, f"tab-{tab}")
        assert page.locator("img, #panel b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_all_of_a_clusters_rows_can_be_read_and_saved(show, report):
    page, rows = show(report, "#cluster=0"), np.flatnonzero(LABELS == 0)
    press(page, "read")
    press(page, "more")
    assert page.locator("#panel td:first-child").all_inner_texts() == [f"{row + 1:,}" for row in rows]
    press(page, "row-12")
    expect(page.locator("dialog")).to_contain_text(NOTES[12])
    page.keyboard.press("Escape")
    name, lines = saved(page)
    assert name == "cluster-0.csv" and [int(line["row"]) - 1 for line in lines] == rows.tolist()
    assert [float(line["debt"]) for line in lines] == FRAME["debt"][rows].to_list()  # exact, and still numbers
    assert [line["note"] for line in lines[9:12]] == [f"'{NOTES[10]}", f"'{NOTES[11]}", NOTES[12]]
    assert lines[0]["cluster_name"] == "Young"


def test_a_sample_says_that_it_is_one(show, tmp_path):
    count = MOST_ROWS + 1000
    sc.write_report(np.arange(count) % 100, RANDOM.random((count, 1)), tmp_path / "large.html")
    page = show(tmp_path / "large.html", "#cluster=1&tab=Rows")
    expect(page.locator(".note")).to_have_text("A sample of 200 of the 210 rows.")
    expect(page.locator("#hint")).to_contain_text("A sample of 20,000 rows")
    assert saved(page)[0] == "cluster-1-sample.csv"


def test_the_address_holds_the_view_and_back_restores_it(show, report):
    page = show(report)
    page.select_option("#layer", index=1)
    press(page, "cluster-4")
    assert page.url.endswith("#cluster=4&layer=1")
    page.locator("#search").press_sequentially("pin")
    link = page.url[page.url.index("#") :]
    page.go_back()
    expect(page.locator(".open .heading .badge")).to_have_text("4")
    expect(page.locator("#search")).to_have_value("")
    page.go_back()
    page.go_back()
    expect(page.locator(".cluster")).to_have_count(CLUSTERS)
    show(report, link)
    expect(page.locator(".note")).to_have_text("2 rows found.")
    expect(page.locator("#layer")).to_have_value("1")
    expect(show(report, "#cluster=99&layer=length&tab=x&map=7").locator(".cluster")).to_have_count(CLUSTERS)


def test_an_outlier_shows_its_nearest_cluster_and_odd_cells(show, report):
    page = show(report, "#tab=Outliers")
    expect(page.locator(".outlier")).to_contain_text("Row 4")
    expect(page.locator(".outlier li").first).to_have_text(re.compile(r"debt: -1,600 \(usually -[\d,]+ to -[\d,]+\)"))
    nearest = page.inner_text(".outlier .badge")
    assert nearest in ("0", "6")  # it lies between these two
    press(page, "nearest-3")
    expect(page.locator(".open .heading .badge")).to_have_text(nearest)


def test_the_profile_the_classes_and_stability(show, report):
    page = show(report, "#tab=Profile")
    ages = page.locator("tbody td:nth-child(2)")
    expected = [FRAME["age"].mean(), *(FRAME["age"].filter(label == LABELS).mean() for label in range(CLUSTERS))]
    assert list(map(float, ages.all_inner_texts())) == pytest.approx(expected, abs=0.051)
    expect(ages.nth(1)).to_have_css("background-color", re.compile(r"rgba\(59, 130, 230"))
    expect(ages.nth(6)).to_have_css("background-color", re.compile(r"rgba\(240, 120, 30"))
    expect(page.locator("#drivers .trait")).to_have_count(3)
    press(page, "tab-Classes")
    assert page.locator("thead th").all_inner_texts() == ["Cluster", "class 0", "class 1", "class 2"]
    expect(page.locator("thead th span").last).to_have_css("text-orientation", "sideways")  # or Chinese is upside down
    assert page.locator("tbody tr:nth-child(2) td").all_inner_texts() == ["", "40", ""]
    press(page, "grid-23")
    expect(page.locator(".open .stability.fragile")).to_have_text("0.20")
    expect(page.locator(".stability:not(.fragile)").first).to_have_text("0.95")


def test_the_map_can_be_coloured_by_any_column(show, report):
    page = show(report)
    pictures = {drawn(page)}
    for column, legend in ("age", re.compile(r"^age1[\d.]+ to ")), ("known", "knownclass 0class 1class 2"):
        page.select_option("#colour", column)
        expect(page.locator("#legend")).to_have_text(legend)
        pictures.add(drawn(page))
    assert len(pictures) == 3


def test_search_matches_words_phrases_and_row_numbers(show, report):
    page = show(report)
    expected = {
        "pin": ["242", "243"],
        "blocked PIN": ["242", "243"],
        '"pin is blocked"': ["242"],
        "\u201cblocked pin\u201d": [],
        "opin*": ["244"],
        "can't": ["245"],
        "银行": ["246"],
        "alert(1)": ["247"],
        "male": [f"{row + 1:,}" for row in np.flatnonzero(KIND == 1)],
        "1,199": ["1,199"],
    }
    for query, rows in expected.items():
        page.fill("#search", query)
        assert page.locator("#panel td:first-child").all_inner_texts() == rows, query


def test_results_are_counted_by_cluster_and_no_search_hides_a_chosen_one(show, report):
    page = show(report, "#cluster=1")
    alone = drawn(page)
    page.fill("#search", "female")
    expect(page.locator("#tally button").first).to_have_text(f"0Young{(LABELS == 0).sum()}")
    press(page, "tally-5")
    expect(page.locator("#panel tbody tr")).to_have_count(40)
    page.fill("#search", "pin")
    press(page, "cluster-of-241")
    expect(page.locator(".open .heading .badge")).to_have_text("1")
    expect(page.locator("#search")).to_have_value("")
    assert drawn(page) == alone


def test_a_name_on_the_map_opens_its_own_cluster(show, report):
    page = show(report)
    drawn(page)
    names = page.locator(".tag:visible").evaluate_all("(tags) => tags.map((tag) => tag.dataset.key)")
    assert len(names) >= 5
    for name in names[:5]:
        page.evaluate("location.hash = ''")
        tag = page.locator(f"[data-key='{name}']")
        tag.tap() if is_phone(page) else tag.click()
        expect(page.locator(".open .heading .badge")).to_have_text(name.removeprefix("name-"))


def test_a_dot_shows_its_row_and_opens_its_cluster(show, report):
    page = show(report)
    drawn(page)
    x, y = page.evaluate(
        """() => {
          const map = document.getElementById("map"), box = map.getBoundingClientRect();
          const { data } = map.getContext("2d").getImageData(0, 0, map.width, map.height);
          const point = (at) => [box.x + ((at >> 2) % map.width), box.y + Math.floor((at >> 2) / map.width)];
          const isBlue = (at) => [0x3b, 0x6f, 0xd4, 255].every((part, i) => Math.abs(data[at + i] - part) < 6);
          const isBare = (at) => document.elementFromPoint(...point(at)) === map;
          return point(data.findIndex((_, at) => at % 4 === 0 && isBlue(at) && isBare(at)));
        }"""
    )
    if is_phone(page):
        page.touchscreen.tap(x, y)
    else:
        page.mouse.move(x, y)
        expect(page.locator("#tip")).to_contain_text("Young")
        page.mouse.click(x, y)
    expect(page.locator(".open .heading .badge")).to_have_text("0")


def test_headings_stay_in_view_focus_stays_and_a_new_list_starts_at_its_top(show, report):
    page = show(report)
    page.focus("[data-key='cluster-14']")
    for label in (14, 15, 16):
        page.keyboard.press("Enter")
        heading = page.locator(f".open [data-key='cluster-{label}']")
        expect(heading).to_be_focused()
        expect(heading).to_be_in_viewport(ratio=0.95)
        page.focus(f"[data-key='cluster-{label + 1}']")
    page.focus("[data-key='read']")
    page.keyboard.press("Enter")
    expect(page.locator("[data-key='tab-Rows']")).to_be_focused()
    expect(page.locator(".note")).to_be_in_viewport()
    page.locator("#panel tr").last.scroll_into_view_if_needed()
    page.fill("#search", "female")
    assert page.evaluate("document.getElementById('panel').scrollTop") == 0


def test_gestures_move_the_map_and_one_finger_scrolls_the_page(show, report):
    page = show(report)
    whole, session = drawn(page), page.context.new_cdp_session(page)

    def touch(*steps):
        for kind, points in zip(["touchStart"] + ["touchMove"] * 9, steps, strict=False):
            fingers = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(points)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    changes = [lambda: page.click("#zoom-in")]
    if is_phone(page):
        changes.append(lambda: touch(*([(190 - gap, 400), (190 + gap, 400)] for gap in (30, 60, 90))))
    else:
        changes.append(lambda: (page.mouse.move(400, 400), page.mouse.wheel(0, -300)))
        changes.append(lambda: page.drag_and_drop("#surface", "header"))
    for change in changes:
        change()
        page.wait_for_timeout(50)
        assert drawn(page) != whole
        page.click("#zoom-reset")
        assert drawn(page) == whole and "cluster=" not in page.url
    if is_phone(page):
        touch(*([(190, y)] for y in (480, 440, 380, 320)))
        assert drawn(page) == whole and page.evaluate("scrollY > 50 && visualViewport.scale === 1")


def test_badges_have_enough_contrast(show, report):
    def luminance(colour):
        parts = np.array(re.findall(r"\d+", colour), float) / 255
        return np.where(parts <= 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]

    styles = "(badges) => badges.map((one) => getComputedStyle(one)).map((it) => [it.color, it.backgroundColor])"
    pairs = [sorted(map(luminance, pair)) for pair in show(report).locator(".badge").evaluate_all(styles)]
    assert len(pairs) == CLUSTERS and min((light + 0.05) / (dark + 0.05) for dark, light in pairs) >= 4.5


def test_places_have_north_up(show, tmp_path):
    places = np.repeat([[10.0, 179.0], [-10.0, -179.0]], 20, axis=0) + RANDOM.normal(0, 0.2, (40, 2))
    model = SimpleNamespace(labels_=np.repeat([0, 1], 20), metric="haversine")
    sc.write_report(model, places, tmp_path / "places.html")
    page = show(tmp_path / "places.html", "#cluster=0")
    expect(page.locator(".details")).to_contain_text(
        re.compile(r"90% of rows are within \d+ km of [\d.]+°N 17[\d.]+°E")
    )
    drawn(page)
    north, south = (page.locator(f"[data-key='name-{label}']").bounding_box() for label in (0, 1))
    assert south["y"] - north["y"] > 200 and 0 < south["x"] - north["x"] < 100


def test_reports_on_next_to_nothing(show, tmp_path):
    for X, labels in ([[1.0]], [0]), (np.ones((9, 3)), ["a"] * 9), (np.eye(5), [-1] * 5), (np.eye(4), [0, 0, 5, 5]):
        sc.write_report(np.array(labels), X, tmp_path / "report.html")
        page = show(tmp_path / "report.html")
        expect(page.locator(".cluster")).to_have_count(len(set(labels) - {-1}))
        page.evaluate("document.querySelectorAll('nav button').forEach((tab) => tab.click())")


def test_images_are_shown_as_images(show, tmp_path):
    X, y = load_digits(return_X_y=True)
    sc.write_report(y[:500], X[:500], tmp_path / "digits.html")
    expect(show(tmp_path / "digits.html").locator(".picture")).to_have_count(100)
    sc.write_report(y[:500], RANDOM.random((500, 64)), tmp_path / "noise.html")
    expect(show(tmp_path / "noise.html").locator(".picture")).to_have_count(0)
