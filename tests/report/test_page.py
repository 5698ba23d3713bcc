"""The page in a browser, filled with made-up events."""

import pytest

from slxc.report import jobs, logs, page_of
from slxc.report.contents import Line, Report, Run
from slxc.state.faults import FaultRecord

NOON = 1_767_268_800
MARKUP = "</script></pre></title><!--<script><img src=x onerror='alert(1)'>&amp; {{ 6 * 7 }} \"é"


@pytest.fixture
def show(open_page, tmp_path):
    def show_(nodes=("cn1", "cn2"), **contents):
        states = dict.fromkeys(["ctl", *nodes], "running")
        report = Report("dev", "docker", NOON + 100, states, **contents)
        (tmp_path / "report.html").write_text(page_of(report), encoding="utf-8")
        return open_page(tmp_path / "report.html")

    return show_


@pytest.fixture
def page(show):
    return show(
        runs=[
            Run(1, "NODE_FAIL", ("cn1",), NOON, NOON + 40, "train"),
            Run(2, "COMPLETED", ("cn1", "cn2"), NOON + 10, NOON + 20, "wide"),
            Run(1, "RUNNING", ("cn2",), NOON + 60, None, "train"),
            Run(3, "PENDING", name="later", remark="Resources"),
        ],
        faults=[FaultRecord(1, "kill", ["cn1"], [], NOON + 30, NOON + 50)],
        lines=[
            Line(NOON + 0.5, "cn1", "slurmd", "Launching batch job 1"),
            Line(NOON + 40.25, "ctl", "slurmctld", "error: Nodes cn1 not responding"),
            Line(NOON + 60.5, "cn2", "slurmd", "Launching batch job 1"),
        ],
    )


def box(page, node, label):
    return page.locator(f"[data-node={node}] .track div", has_text=label).bounding_box()


def test_bars_and_faults_share_one_scale_and_do_not_cover_each_other(page):
    first, wide = box(page, "cn1", "1 train"), box(page, "cn1", "2 wide")
    fault, second = box(page, "cn1", "cn1 killed"), box(page, "cn2", "1 train")
    per_second = first["width"] / 40
    for bar, span in [(wide, (10, 10)), (fault, (30, 20)), (second, (60, 40))]:
        drawn = (bar["x"] - first["x"]) / per_second, bar["width"] / per_second
        assert drawn == pytest.approx(span, abs=0.1)
    assert wide["y"] >= first["y"] + first["height"]
    assert box(page, "cn2", "2 wide")["x"] == wide["x"]


def test_click_shows_a_run_and_marks_the_others_of_its_job(page):
    page.locator("[data-node=cn1] .bar", has_text="train").click()
    assert "NODE_FAILrun 1 of 2 · cn1 · 12:00:00.000 to 12:00:40.000" in page.text_content(
        "#detail"
    )
    assert page.locator(".chosen").all_text_contents() == ["1 train", "1 train"]


def test_drag_narrows_jobs_faults_and_logs(page, rows):
    fault = box(page, "cn1", "cn1 killed")
    page.mouse.move(fault["x"], fault["y"] + 5)
    page.mouse.down()
    page.mouse.move(fault["x"] + fault["width"], fault["y"] + 5)
    page.mouse.up()
    assert [row[3] for row in rows(page, "jobs")] == ["NODE_FAIL"]
    assert rows(page, "faults") == [["cn1 killed", "12:00:30", "20.0 s"]]
    assert [row[0] for row in rows(page, "logs")] == ["12:00:40.250"]
    page.click("#reset")
    assert len(rows(page, "jobs")) == 4


def test_filters(page, rows):
    def nodes():
        return [row[1] for row in rows(page, "logs")]

    page.fill("#logs-filter", "JOB launch")
    assert nodes() == ["cn1", "cn2"]
    page.select_option("#logs-node", "cn2")
    assert nodes() == ["cn2"]
    page.select_option("#logs-node", "")
    page.fill("#logs-filter", "")
    page.select_option("#logs-daemon", "slurmd")
    assert nodes() == ["cn1", "cn2"]
    page.select_option("#logs-daemon", "")
    page.check("#logs-problems")
    assert nodes() == ["ctl"]
    page.fill("#jobs-filter", "pending")
    assert rows(page, "jobs") == [["3", "later", "", "PENDING Resources", "–", "–", "–"]]  # noqa: RUF001


def test_markup_stays_text_everywhere(show):
    page = show(
        title=MARKUP,
        runs=[Run(1, "FAILED", ("cn1",), NOON, NOON + 9, MARKUP, MARKUP, MARKUP, MARKUP)],
        faults=[FaultRecord(1, "fill-disk", ["cn1"], [MARKUP], NOON)],
        lines=[Line(NOON, "cn1", "slurmd", MARKUP)],
        files={MARKUP: MARKUP},
        omissions=[MARKUP],
    )
    page.click(".bar")
    for place in ["h1", "#omissions li", "summary", "pre", "#logs .text", "#jobs .text"]:
        assert page.text_content(place) == MARKUP
    for place in ["title", ".bar", ".band", "#detail strong", "#faults .text"]:
        assert MARKUP in page.text_content(place)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_follows_the_readers_colour_scheme(show):
    page = show()
    colours = "['color', 'backgroundColor'].map(key => getComputedStyle(document.body)[key])"
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        text, ground = (int(each[4:].partition(",")[0]) for each in page.evaluate(colours))
        assert (ground - text if scheme == "light" else text - ground) > 150


@pytest.mark.slow
def test_page_at_its_limits(show, rows):
    nodes = [f"cn{number}" for number in range(200)]
    runs = [
        Run(job, "COMPLETED", tuple(nodes[job % 50 :: 50]), NOON + job / 60, NOON + job / 60 + 2)
        for job in range(1, jobs.MOST_RUNS + 1)
    ]
    lines = [Line(NOON + n / 500, "ctl", "slurmctld", f"line {n}.") for n in range(logs.MOST_LINES)]
    page = show(nodes, runs=runs, lines=lines)
    assert (page.locator(".row").count(), page.locator(".bar").count()) == (201, jobs.MOST_BARS)
    page.click("#logs-more")
    assert len(rows(page, "logs")) == 1000
    page.fill("#logs-filter", "19999.")
    assert [row[3] for row in rows(page, "logs")] == ["line 19999."]
    assert page.text_content("#logs-count") == "1 of 20,000 lines"


def test_thousands_of_nodes_get_rows_only_where_something_happened(show):
    nodes = [f"cn{number}" for number in range(1, 2001)]
    page = show(
        nodes,
        packs={"pack-cn1": nodes[:2]},
        runs=[Run(1, "COMPLETED", ("cn1500",), NOON, NOON + 40)],
        faults=[FaultRecord(1, "kill", ["pack-cn1"], [], NOON + 30, NOON + 50)],
    )
    assert page.locator(".row .node").all_inner_texts() == ["cn1", "cn2", "cn1500", "1,998 more"]
    assert page.locator("#logs-node option", has_text="pack-cn1").count() == 1
