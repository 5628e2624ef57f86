import shutil
from dataclasses import replace

import pytest

from tiletune.autotune.present.report import write_reports
from tiletune.autotune.results import Comparison, Failure

playwright = pytest.importorskip("playwright.sync_api", reason="the page is tested with Playwright")
TIMES, DASH = "\N{MULTIPLICATION SIGN}", "\N{EN DASH}"


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("the page is tested in Chromium, which is not on PATH")
    with playwright.sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
        browser = driver.chromium.launch(executable_path=path, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Open a report offline. A script error, a dialog or a request for anything else fails the test."""
    path, events, page = tmp_path / "report.html", [], browser.new_page(offline=True)
    for kind in ("pageerror", "console", "dialog"):
        page.on(kind, lambda event: events.append(str(event)))
    page.on("request", lambda request: events.append(request.url))

    def show(outcomes, summaries=(), width=1280):
        write_reports(Comparison.of(outcomes), path, summaries=summaries)
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert events == [path.as_uri()]


def names(page):
    return page.locator("button.open").all_text_contents()


def test_the_table_is_ranked_by_time_saved_and_sorts(show, result):
    page = show(
        [result("n10", 1000, 100), result("n9", 9, 8, calls=2000, bound_us=3), result("n2", 10, 5, evidence="measured")]
    )
    assert names(page) == ["n9", "n10", "n2"]
    cells = page.locator("tr.result").nth(1).locator("td").all_inner_texts()
    assert cells[1:6] == ["simulated", "1", "1,000", "100.0", f"10.00{TIMES}\n1.25{DASH}2.50"]
    assert cells[6:8] == [f"900.0\n200.0{DASH}900.0", "4.00"]
    for column, order in [
        ("Speed-up", ["n10", "n2", "n9"]),
        ("Speed-up", ["n9", "n2", "n10"]),
        ("Problem", ["n2", "n9", "n10"]),
        ("Lower bound", ["n10", "n9", "n2"]),
        ("Lower bound", ["n9", "n10", "n2"]),  # a measured time has none, and stays last
    ]:
        page.get_by_role("button", name=column).click()
        assert names(page) == order
    assert page.locator("th[aria-sort=ascending]").inner_text() == "Lower bound µs"


def test_the_keyboard_is_enough(show, result):
    page = show([result("b", calls=2), result("a")])
    for key in ("Tab", "Tab", "Enter"):  # the filter, then the first heading
        page.keyboard.press(key)
    assert names(page) == ["a", "b"]
    for key in (*["Tab"] * page.locator("#results th[scope=col]").count(), "Space"):
        page.keyboard.press(key)
    assert page.locator("button.open").first.get_attribute("aria-expanded") == "true"


def test_simulated_and_measured_totals_stay_apart(show, result):
    page = show([result("a", 10, 5, calls=100), result("b", 16, 2), result("c", 30, 10, calls=3, evidence="measured")])
    assert page.locator("[data-evidence=simulated] .figure").all_inner_texts() == [
        "203.2 to 614.0 µs",
        f"4.00{TIMES}",
        "2 of 2",
    ]
    assert page.locator("[data-evidence=measured] .figure").all_inner_texts() == [
        "18.00 to 60.00 µs",
        f"3.00{TIMES}",
        "1 of 1",
    ]
    assert "None of the simulated tilings has run on an NPU" in page.inner_text("#caveats")


def test_an_open_problem_shows_both_tilings_and_its_flags(show, result, tuned):
    doubts = {"rule_harm": "overruns UB", "unconfirmed": ("an odd key",), "notes": ("perm is a guess",)}
    page = show([result("plain", calls=9), result("doubtful", evidence="measured", **doubts)])
    page.get_by_role("button", name="note: 1").click()
    assert names(page) == ["doubtful"]
    page.click("button.open")
    detail = page.locator("tr.detail")
    assert all(text in detail.inner_text() for text in ("overruns UB", "an odd key", "perm is a guess", "simulator's"))
    lines = detail.locator("tbody tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")
    assert ["block dim", str(tuned.rule.block_dim), str(tuned.best.block_dim)] in lines
    for name, old in tuned.rule.fields.items():
        assert ([name, str(old), str(tuned.best.fields[name])] in lines) == (old != tuned.best.fields[name])
    vendor, best = (cores.bounding_box() for cores in detail.locator("svg .cores").all())
    assert best["x"] + best["width"] < vendor["x"] + vendor["width"]
    assert detail.locator("svg .axis").count() == 1 and "simulated time" in detail.locator("svg").text_content()


def test_a_baseline_that_is_not_the_vendor_s_is_flagged(show, tuned):
    page = show([tuned, replace(tuned, problem=replace(tuned.problem, op="Abs", name="declared"))])
    page.get_by_role("button", name="typical kernel: 1").click()
    assert names(page) == ["declared"]


def test_users_text_stays_text(show, result):
    texts = [
        "</script><script>alert(1)</script>",
        "<!--<script>",
        '<img src=x onerror="alert(1)">',
        "'\"&amp;$data 层\u2028é",
    ]
    failures = [Failure({"name": text}, text) for text in texts]
    results = [result(text, notes=(text,), reason=text) for text in texts]
    page = show([*results, result("\ud800"), *failures])
    assert names(page)[:-1] == texts
    assert page.locator("#failures td").all_text_contents() == [text for text in texts for _ in range(2)]
    assert texts[0] in page.locator("tr.detail").first.text_content()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_thousands_of_problems_are_paged(show, result, tmp_path):
    page = show([result(f"layer {n}", calls=3000 - n) for n in range(3000)])
    assert (tmp_path / "report.html").stat().st_size < 2_500_000
    assert "100 of the 3,000 problems" in page.inner_text("#limit")
    page.click("#next")
    assert names(page) == [f"layer {n}" for n in range(100, 200)]
    page.fill("#filter", "LAYER 2999")
    page.click("button.open")
    assert names(page) == ["layer 2999"]
    assert all(text in page.inner_text("tr.detail") for text in ("block dim", "No timeline", "data is left out"))


def test_a_missing_platform_file_costs_only_the_timeline(show, tuned, tmp_path):
    page = show([replace(tuned, problem=replace(tuned.problem, platform=str(tmp_path / "gone.toml"), calls=0))])
    assert "gone.toml" in page.get_by_text("No timeline").inner_text()


def test_a_report_of_failures_alone(show):
    page = show([Failure({}, "line 3 is not JSON")])
    assert "No problem was tuned" in page.inner_text("main") and "line 3 is not JSON" in page.inner_text("#failures")
    assert not page.is_visible("#results")


def test_text_has_contrast_in_light_and_dark(show, result):
    def luminance(colour):
        channels = [int(part) / 255 for part in colour[4:-1].split(",")]
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
        return 0.05 + sum(weight * c for weight, c in zip((0.2126, 0.7152, 0.0722), linear))

    page, grounds = show([result("a", rule_harm="x", notes=("y",)), result("b", evidence="measured")]), []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        grounds.append(ground := luminance(page.evaluate("getComputedStyle(document.body).backgroundColor")))
        colours = page.locator("main *").evaluate_all("nodes => nodes.map(node => getComputedStyle(node).color)")
        assert all(max(ink / ground, ground / ink) >= 4.5 for ink in map(luminance, set(colours)))
    assert grounds[0] > grounds[1]


def test_a_profile_opens_the_page_and_all_of_it_fits_500_pixels(show, profiled, family):
    results, summaries = profiled
    page = show([*results, *family, Failure({"op": "x" * 300}, "y" * 300)], summaries, width=500)
    first = page.locator("main section").first
    assert first.locator(".figure").all_inner_texts() == ["0.6% to 1.8%", "1.0% to 3.0%", "1,000 µs"]
    assert first.locator("tbody td").all_inner_texts()[1::3] == ["40.0%", "30.0%", "3.0%", "15.0%", "12.0%"]
    assert first.locator("tbody td").all_inner_texts()[2::3] == ["", "50.0%", "5.0%", "25.0%", "20.0%"]
    assert (
        page.locator("tr.result").first.locator("[data-title='Profile µs']").inner_text() == "40.00\nbaseline \u221275%"
    )
    overflowing = "nodes => nodes.filter(node => node.scrollWidth > node.clientWidth).length"
    assert page.locator("html, .sheet, .panel").evaluate_all(overflowing) == 0


def test_a_family_is_plotted_over_its_range(show, family):
    plot = show(family).locator("#families figure")
    vendor, tuned = (
        [dot.bounding_box() for dot in plot.locator(f".plot .{kind} circle").all()] for kind in ("baseline", "tuned")
    )
    assert [dot["x"] for dot in vendor] == sorted({dot["x"] for dot in vendor}) and len(vendor) == len(family)
    assert all(slow["y"] < fast["y"] for slow, fast in zip(vendor, tuned, strict=True))
    assert "n = 800: 18.00 → 5.00 µs" in plot.inner_text()


def test_a_family_s_plot_has_the_times_that_were_measured(show, family):
    results = [replace(each, problem=replace(each.problem, profile_us=20.0)) for each in family]
    plot = show([replace(results[0], evidence="measured"), *results[1:]]).locator("#families .plot")
    counts = [plot.locator(marks).count() for marks in (".profiled rect", ".tuned.device rect", ".tuned circle")]
    assert counts == [4, 1, 3]


_CROWDED = """drawings => drawings.flatMap(drawing => {
    const frame = drawing.getBoundingClientRect();
    const boxes = [...drawing.querySelectorAll("text")].map(text => [text.textContent, text.getBoundingClientRect()]);
    const touch = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const cutOff = box => box.left < frame.left - 1 || box.right > frame.right + 1;
    const crowded = ([, box], n) => cutOff(box) || boxes.slice(0, n).some(([, other]) => touch(box, other));
    return boxes.filter(crowded).map(([text]) => text);
})"""


@pytest.mark.parametrize("width", [500, 1280])
def test_no_axis_label_overlaps_another_or_is_cut_off(show, tuned, width):
    def sized(dtype, size, time_us):
        problem = replace(tuned.problem, shapes=((size,), ()), dtype=dtype)
        return replace(tuned, problem=problem, rule_time_us=time_us, time_us=time_us / 2, evidence="measured")

    sweeps = {
        "float32": [(10**n, 10.0 ** (n - 3)) for n in range(11)],
        "float16": [(100_000 * n + 1, 150_000.0 * n) for n in range(1, 10)],
        "bfloat16": [(100_000_000 + n, 3.0) for n in range(6)],
        "int32": [(20_000 * 2**n, 9.0) for n in range(7)],
    }
    results = [sized(dtype, *point) for dtype, points in sweeps.items() for point in points]
    page = show([replace(tuned, rule_time_us=1e9), *results], width=width)
    assert page.locator("svg[role=img]").count() == 5
    assert page.locator("svg[role=img]").evaluate_all(_CROWDED) == []
