"""The charts and waits of a report, and the comparison of two."""

import pytest

from slxc.report import page_of
from slxc.report.contents import Report, Run
from slxc.report.workload import workload_of

NOON = 1_767_268_800
MARKUP = "<img src=x onerror='alert(1)'>"


def run(job, cpus, submitted, start, end, account="physics"):
    times = NOON + start, NOON + end
    facts = {"account": account, "cpus": cpus, "submitted": NOON + submitted}
    return Run(job, "COMPLETED", ("cn1",), *times, partition="batch", **facts)


def runs_with(wait):
    small = [run(n, 1, 0, wait, wait + 60, MARKUP) for n in range(4)]
    return [*small, *(run(4 + n, 8, 0, 120 + 20 * n, 140 + 20 * n) for n in range(6))]


def write(path, runs):
    report = Report("dev", "docker", NOON + 300, {"ctl": "running", "cn1": "running"}, runs=runs)
    report.workload = workload_of(runs, 8, report.made)
    path.write_text(page_of(report), encoding="utf-8")
    return path


def test_charts_have_the_mean_of_each_interval():
    workload = workload_of(runs_with(0.25), 8, NOON + 300)
    assert (workload.seconds, workload.utilisation) == (240, pytest.approx((240 + 960) / 1920))
    assert [workload.allocated[second] for second in (0, 1, 60, 61, 120, 239)] == [3, 4, 1, 0, 8, 8]
    assert [workload.waiting[second] for second in (0, 1, 120, 239)] == [7, 6, 5, 0]
    assert workload_of(runs_with(0)[:9], 8, NOON + 300) is None


def test_comparison_has_both_runs_waits_in_each_row(slxc, open_page, rows):
    for name, wait in [("with", 2), ("without", 50)]:
        page = open_page(write(slxc.folder / f"{name}.html", runs_with(wait)))
        assert ["", "5 to 16 CPUs", "6", "2.8 min", "2.8 min", "3.7 min"] in rows(page, "waits")
    slxc("report", "--compare", "with.html", "without.html")
    table = rows(open_page(slxc.folder / "comparison.html"), "waits")
    both = ["4", *["2.0 s"] * 3, "4", *["50.0 s"] * 3]
    assert ["Size", "1 CPU", *both] in table
    assert ["Account", MARKUP, *both] in table


def test_comparison_needs_two_reports_with_jobs(slxc):
    page = write(slxc.folder / "a.html", runs_with(1))
    write(slxc.folder / "few.html", runs_with(1)[:3])
    (slxc.folder / "cut.html").write_text(page.read_text().partition('"workload"')[0])
    assert "fewer than 10 jobs" in slxc.error("report", "--compare", "a.html", "few.html")
    assert "cut.html is not a report" in slxc.error("report", "--compare", "a.html", "cut.html")
    assert "one of the two" in slxc.error("report", "--compare", "a.html", "a.html", "-o", "a.html")


def test_short_jobs_do_not_hide_each_other(open_page, tmp_path):
    short = [run(n, 1, n / 10, n / 10, n / 10 + 0.09) for n in range(500)]
    page = open_page(write(tmp_path / "a.html", [*short, run(500, 1, 0, 299, 300)]))
    outlines = "bars => bars.filter(bar => getComputedStyle(bar).boxShadow !== 'none').length"
    assert page.locator(".bar").count() == 501
    assert page.locator(".bar").evaluate_all(outlines) == 0
