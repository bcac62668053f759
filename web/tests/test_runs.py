"""The views Runs and Lab."""

import re
import subprocess

import pytest
from conftest import MARKUP, card, enter, wait_until
from playwright.sync_api import expect

SUITE = """
suite: {{name: brake}}
tests:
  - id: reaches
    steps:
      - signal_set: {{signal: BrakeDemand.Demand, value: 40}}
      - expect: {{signal: BrakeStatus.Pressure, min: {least}, max: 90, within: {within}}}
"""


@pytest.mark.parametrize("clock", ["Real", "Simulated"])
def test_a_failed_test_opens_the_timeline_with_its_expectation(programs, page, clock):
    programs.rigd()
    # The demo's pressure sweeps up to 100 until the first demand, and never higher.
    suite = SUITE.format(least=150, within="200ms").replace("max: 90", "max: 160")
    programs.write("brake.yaml", suite)
    programs.write("begun.yaml", "suite: {name: begun}\ntests: [{id: a, steps: [{slip: 1}], x: 1}]")
    page.goto(programs.ui() + "#runs")
    offered = page.get_by_label("Suite").get_by_role("option")
    expect(offered).to_have_text(["brake.yaml", "begun.yaml (has mistakes)"])
    expect(page.locator("main")).to_contain_text("No run yet")
    page.get_by_label("Clock").select_option(label=clock)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(card(page, "reaches")).to_contain_text("from 150 to 160 bar")
    page.get_by_role("link", name="Open in the timeline").click()
    expect(page.locator(".plot").first).to_contain_text("Pressure")
    expect(page.locator("rect.accepted")).to_contain_text("150")
    expect(page.locator(".cursor")).to_be_visible()
    # The cursor stands where the time for the expectation ran out.
    band, cursor = (page.locator(it).bounding_box() for it in ["rect.accepted", ".cursor"])
    assert band["x"] + band["width"] == pytest.approx(cursor["x"], abs=3)


def test_runs_are_watched_compared_and_found_flaky(programs, page):
    programs.rigd()
    page.goto(programs.ui() + "#runs")
    for run, (least, verdict) in enumerate([(39, "passed"), (80, "failed")], start=1):
        programs.write("brake.yaml", SUITE.format(least=least, within="1s"))
        page.reload()
        page.get_by_role("button", name="Run", exact=True).click()
        expect(card(page, f"Run {run}").locator(".badge")).to_have_text(verdict)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save report").click()
    assert "brake, run 2" in download.value.path().read_text()
    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_role("row", name="reaches")).to_contain_text("regressed")
    page.get_by_role("link", name="Flaky tests").click()
    expect(page.get_by_role("row", name="reaches")).to_contain_text("1 of 1")

    programs.write("brake.yaml", SUITE.format(least=150, within="20s").replace("90", "160"))
    page.get_by_label("Clock").select_option(label="Real")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(card(page, "Run 3")).to_contain_text("brake/reaches")
    page.get_by_role("button", name="Cancel").click()
    expect(card(page, "Run 3").locator(".badge")).to_have_text("cancelled")


def test_a_lab_shows_holders_and_its_queue_and_leads_into_a_bench(programs, page):
    programs.start("riglab", "demo", "-o", "demo.lab")
    wait_until((programs.folder / "demo.lab").exists)
    page.goto(programs.ui("--lab", "demo.lab"))
    expect(card(page, "Benches").locator(".badge")).to_have_text(["free"] * 3)

    hilctl = ["hilctl", "--lab", "demo.lab"]
    lease = ["call", "lease_acquire", f'{{"holder": "{MARKUP}"}}']
    subprocess.run([*hilctl, "--bench", "bench-1", *lease], cwd=programs.folder, check=True)
    expect(page.get_by_role("row", name="bench-1")).to_contain_text(MARKUP)
    programs.write("brake.yaml", SUITE.format(least=39, within="1s"))
    programs.start(*hilctl, "run", "brake.yaml", "--on", "bench=bench-1")
    expect(card(page, "Queue of 1")).to_contain_text("brake")

    # This is the lab's second run, and the first of its bench.
    programs.write("fails.yaml", SUITE.format(least=80, within="1s"))
    programs.start(*hilctl, "run", "fails.yaml", "--on", "bench=bench-3")
    page.get_by_role("link", name="Runs").click()
    page.get_by_role("button", name="Run 2").click()
    page.get_by_role("link", name="Open in the timeline").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("bench-3")
    expect(page.locator("rect.accepted")).to_contain_text("80")

    page.get_by_role("link", name="Lab").click()
    page.get_by_role("link", name="bench-2").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("bench-2")
    page.get_by_role("link", name="Drive").click()
    enter(page.get_by_label("Type a line"), "echo through the lab")
    expect(page.get_by_label("Console text")).to_contain_text(re.compile("\nthrough the lab"))
    page.get_by_role("link", name="Lab").click()
    expect(page.get_by_role("row", name="bench-2")).to_contain_text("hilctl ui")


def test_a_registered_bench_is_reached_by_its_name_and_no_other(programs, page):
    programs.rigd()
    subprocess.run(["hilctl", "rigs", "add", "desk", "--socket", programs.socket], check=True)
    address = programs.ui("--socket", str(programs.folder / "nobody"))
    page.goto(address + "#lab")
    page.get_by_role("link", name="desk").click()
    expect(card(page, "Buses")).to_contain_text("can0")
    page.goto(address + "#bench?bench=elsewhere")
    expect(page.locator("#banner")).to_contain_text("No bench is registered as elsewhere")
