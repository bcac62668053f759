"""The views Bench and Drive, and what the page does when it may not or cannot go on."""

import re
import shutil
import signal

import pytest
from conftest import MARKUP, RIGS, card, enter, wait_until
from playwright.sync_api import expect

import rigd


def test_every_panel_drives_the_rig_and_the_stop_ends_it_all(programs, page):
    rig = programs.rigd()
    began = rig.rig_status()["cursor"]
    page.goto(programs.ui() + "#drive")

    page.get_by_label("Id in hex").fill("18daf110")
    enter(page.get_by_label("Data in hex"), "1 2")
    expect(card(page, "Send a frame").locator(".problem.bad")).to_contain_text("is not bytes")
    expect(card(page, "Send a frame")).not_to_contain_text("can_send")
    enter(page.get_by_label("Data in hex"), "de ad")
    sent = rig.can_read("can0", cursor=began, ids=["0x18daf110"], wait="60s")["frames"]
    assert [(frame["data"], frame["extended"]) for frame in sent] == [("dead", True)]
    expect(page.get_by_text("This page holds the lease")).to_be_visible()
    with pytest.raises(rigd.RigError, match="hilctl ui"):
        rig.can_send("can0", id=1)

    enter(page.get_by_label("Find a signal to set"), "demand")
    enter(page.get_by_label("Demand", exact=True), "42.5")
    wait_until(lambda: rig.signal_read("BrakeStatus.Pressure")["value"] == 42.5)

    enter(page.get_by_label("Type a line"), "pressure")
    expect(page.get_by_label("Console text")).to_contain_text(" bar")
    page.get_by_role("button", name="Ask").click()
    expect(card(page, "Ask an ECU")).to_contain_text("RIGDDEMO000000001")

    page.get_by_label("message", exact=True).fill("BrakeDemand")
    enter(page.get_by_label("duration"), "2m")
    expect(page.get_by_label("Console text")).to_contain_text("demand timed out")
    page.get_by_role("button", name="End dropout").click()
    wait_until(lambda: [job["kind"] for job in rig.rig_status()["jobs"]] == ["restbus"])

    page.get_by_role("switch", name="ecu.on").click()
    expect(page.get_by_role("switch", name="ecu.on")).not_to_be_checked()
    page.keyboard.press("1")
    expect(card(page, "Devices").get_by_role("row", name="brake")).to_contain_text("off")
    expect(card(page, "Jobs")).to_contain_text("BrakeDemand on can0")
    expect(card(page, "Latest actions")).to_contain_text("channel_set channel=ecu.on value=false")

    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#banner")).to_contain_text("The rig was stopped")
    expect(card(page, "Devices").get_by_role("row", name="brake")).to_contain_text("running")
    assert rig.rig_status()["jobs"] == []
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#banner")).to_be_empty()
    page.get_by_role("link", name="Drive").click()
    enter(page.get_by_label("ecu.voltage", exact=True), "11")
    wait_until(lambda: rig.channel_read("ecu.voltage")["value"] == 11)


def test_anothers_lease_is_shown_respected_and_can_be_broken(programs, page):
    rig = programs.rigd()
    rig.call("lease_acquire", holder=f"nightly {MARKUP}")
    page.goto(programs.ui() + "#drive")
    expect(page.locator("header")).to_contain_text(f"Leased by nightly {MARKUP}")
    page.get_by_role("switch", name="ecu.on").click()
    expect(card(page, "Rails and channels").locator(".problem.bad")).to_contain_text("nightly")
    assert rig.channel_read("ecu.on")["value"] is True
    page.get_by_role("link", name="Bench").click()
    page.get_by_role("button", name="Break").click()
    expect(page.locator("header")).to_contain_text("Nobody holds the lease")


def test_what_is_not_allowed_names_its_permission(programs, page):
    demo = (RIGS / "demo.toml").read_text().partition("[permissions]")[0]
    shutil.copy(RIGS / "demo.dbc", programs.folder)
    rig = programs.rigd(programs.write("rig.toml", demo + "[permissions]\nuds_read = true"))
    page.goto(programs.ui() + "#drive")
    needs = {
        "Send a frame": "can_write",
        "Restbus": "can_write",
        "Console": "uart_write",
        "Rails and channels": "channel_write",
        "Inject a fault": "fault_inject",
    }
    for title, permission in needs.items():
        expect(card(page, title)).to_contain_text(f"does not allow {permission}")
    expect(page.get_by_label("Data in hex")).to_be_disabled()
    expect(page.get_by_role("switch", name="ecu.on")).to_be_disabled()
    expect(page.get_by_role("button", name="Ask")).to_be_enabled()
    page.get_by_label("Request").select_option("Reset")
    expect(card(page, "Ask an ECU")).to_contain_text("does not allow uds_reset")
    assert rig.rig_status()["lease"] is None

    programs.write("rig.toml", demo + "[permissions]\ncan_write = true\nchannel_write = true")
    programs.daemon.send_signal(signal.SIGHUP)
    expect(page.get_by_label("Data in hex")).to_be_enabled()
    expect(card(page, "Rails and channels").locator(".problem")).to_be_hidden()


def test_a_problem_is_shown_with_its_remedy_and_its_gap(programs, page):
    rig = programs.rigd(programs.write("rig.toml", 'uart.modem.device = "/dev/no-such-port"'))
    page.goto(programs.ui())
    problem = wait_until(lambda: rig.rig_status()["ports"][0]["problem"])
    for text in problem.values():
        words = re.escape(text.replace("`", "")).replace("/", r"\/")
        expect(card(page, "Problems")).to_contain_text(re.compile(words, re.IGNORECASE))
    expect(card(page, "Ports")).to_contain_text("unavailable")
    expect(card(page, "Gaps")).to_contain_text("Gap on modem")
    page.keyboard.press("2")
    expect(page.locator("main")).to_contain_text("This rig has no CAN bus")


def test_the_page_waits_for_a_daemon_and_finds_it_again(programs, page):
    page.goto(programs.ui() + "#trace")
    expect(page.locator("main")).to_contain_text("Waiting for the bench")
    programs.rigd()
    expect(page.get_by_role("table", name="Ids")).to_contain_text("BrakeStatus")

    programs.daemon.kill()
    programs.daemon.wait()
    expect(page.locator("#banner")).to_contain_text("What you see is old")
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    rig = programs.rigd()
    expect(page.locator("#banner")).to_be_empty()
    rig.call("sim_start", message="Lamp")
    expect(page.get_by_role("table", name="Ids")).to_contain_text("Lamp")

    page.goto(page.url.partition("#")[0] + "#timeline?signals=can0/EngineData.RPM&span=600")
    gap = page.locator(".pictures .picture").first.locator("rect.gap").first
    expect(gap).to_contain_text("daemon_down")


def test_a_file_is_flashed_and_a_crash_reads_as_a_backtrace(programs, page):
    rig = programs.rigd(RIGS / "virtual-mcu.toml")
    page.goto(programs.ui() + "#drive")
    page.get_by_label("Firmware file").set_input_files(RIGS / "virtual-mcu/fault.elf")
    page.get_by_role("button", name="Flash").click()
    expect(page.get_by_label("Console text")).to_contain_text(re.compile(r"fault \S+ ready"))
    wait_until(lambda: rig.rig_status()["targets"][0]["problem"])
    page.get_by_role("button", name="Halt").click()
    frames = page.get_by_label("Backtrace").locator("li:has(strong)")
    expect(frames.filter(has_text="fault.c")).to_contain_text(
        ["read_sensor", "update_temp", "main"]
    )
