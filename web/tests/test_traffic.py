"""The views Trace and Timeline, on a bench and on a log."""

import re

import pytest
from conftest import MARKUP, enter
from playwright.sync_api import expect

import rigd

DBC = f"""
BO_ 256 Car: 4 Node
 SG_ Speed : 0|16@1+ (0.00390625,0) [0|250] "m/s" Node
 SG_ Gear : 19|6@0+ (1,0) [0|63] "" Node
VAL_ 256 Gear 0 "Park" 1 "{MARKUP}" ;
"""
RIG = """
can.can0 = { driver = "virtual", dbc = ["car.dbc"] }
uart.console = { driver = "virtual", loopback = true }
permissions = { can_write = true, uart_write = true }
"""
# This is 09:00:00 for the browser, which is in Tokyo.
MIDNIGHT = 1_767_225_600


def rows(page, name):
    return page.get_by_role("table", name=name).locator(".space [role=row]")


def lane(page, index):
    return page.locator(".pictures .picture").nth(index)


def test_the_trace_decodes_filters_pauses_and_shows_bits(programs, page):
    programs.write("car.dbc", DBC)
    rig = programs.rigd(programs.write("rig.toml", RIG))
    page.goto(programs.ui() + "#trace")
    expect(page.locator("main")).to_contain_text("No frames yet")
    for number, data in [(0x100, "92130000"), (0x123, "01"), (0x100, "92130040")]:
        rig.can_send("can0", id=number, data=data)
    expect(rows(page, "Frames")).to_contain_text(["Gear Park", "123", f"Gear {MARKUP}"])
    expect(rows(page, "Ids").first).to_contain_text(re.compile(r"92 13 00 40 Speed19\.57 m/s"))

    page.keyboard.press("ArrowDown")
    bits = page.get_by_label("Bits")
    moved = bits.locator("td.moved, td.moving")
    expect(moved).to_have_attribute("title", "Bit 30, of Gear: 1 change")
    owned = bits.locator("td[title*='of Gear']").evaluate_all("all => all.map(td => td.title)")
    assert [int(title[4:6]) for title in owned] == [19, 18, 17, 16, 31, 30]

    page.keyboard.press("Space")
    # The pause has reached the server once it has answered for a later filter.
    page.get_by_label("Filter").fill("0x123")
    expect(rows(page, "Ids")).to_have_count(1)
    rig.can_send("can0", id=0x123, data="02")
    page.get_by_label("Filter").fill("0x123, gear")
    expect(rows(page, "Ids")).to_have_count(2)
    expect(rows(page, "Frames")).to_have_count(3)
    page.get_by_role("button", name="Go on").click()
    expect(rows(page, "Frames")).to_have_count(4)

    bits.get_by_role("link", name="Speed").click()
    expect(page.locator(".plot output")).to_have_text("19.57 m/s")


def test_markup_from_a_device_stays_text(programs, page):
    programs.write("car.dbc", DBC)
    rig = programs.rigd(programs.write("rig.toml", RIG))
    rig.uart_write(port="console", text=f"\x1b[31m{MARKUP}\x1b[0m\r\n")
    rig.can_send("can0", id=0x100, data="00000040")
    page.goto(programs.ui() + "#drive")
    expect(page.get_by_label("Console text")).to_have_text(MARKUP)
    page.keyboard.press("1")
    expect(page.locator("main")).to_contain_text(MARKUP)
    assert page.locator("main :is(img, script)").count() == 0
    page.keyboard.press("3")
    enter(page.get_by_label("Add a signal"), "gear")
    page.get_by_label("Span").select_option("600")
    expect(page.locator(".plot output")).to_have_text(MARKUP)
    expect(lane(page, 1).locator("rect.line")).to_have_text(MARKUP)
    expect(rows(page, "Events").filter(has_text=MARKUP).first).to_be_visible()
    assert page.locator("main :is(img, script)").count() == 0


def test_a_live_timeline_shows_faults_silence_and_outputs(programs, page):
    rig = programs.rigd()
    page.goto(programs.ui() + "#timeline?signals=can0/BrakeStatus.Pressure,ecu.voltage,Nothing")
    expect(lane(page, 2)).to_contain_text("no signal")
    rig.channel_set("ecu.voltage", 10.5)
    rig.call("fault_inject", fault="dropout", message="BrakeStatus", duration="2m")
    expect(page.locator(".plot output")).to_contain_text(["nothing came", "10.5 V"])
    expect(lane(page, 0).locator("rect.fault")).to_have_text("dropout on BrakeStatus")
    page.keyboard.press("Space")
    expect(page).to_have_url(re.compile("from=.*to="))


def test_a_fault_is_drawn_for_as_long_as_it_was_applied(programs):
    rig = programs.rigd()
    start = rig.call("locate_span")["to"]

    def inject(fault, **on):
        return rig.call("fault_inject", fault=fault, duration="1h", **on)["job"]

    def are_over():
        faults = rig.call("get_overview", **{"from": start, "to": start + 3600})["faults"]
        return [(fault["what"], fault["until"] < start + 3600) for fault in faults]

    # Nobody sends this message, so it cannot drop out.
    with pytest.raises(rigd.RigError, match="not sending"):
        inject("dropout", message="BrakeDemand")
    inject("dropout", message="EngineData")
    rig.call("job_stop", job=inject("stuck_signal", signal="Pressure"))
    rig.call("job_stop", job=inject("voltage_drop", value=10))
    inject("voltage_drop", channel="ecu", value=11)
    rig.call("fault_clear", channel="ecu")
    assert are_over() == [
        ("dropout on EngineData", False),
        ("stuck_signal on BrakeStatus.Pressure", True),
        *[("voltage_drop on ecu.voltage", True)] * 2,
    ]


def test_a_signal_of_a_log_is_picked_on_the_bus_that_has_it(programs, page):
    programs.write("two.log", f"({MIDNIGHT}.0) body 7#\n({MIDNIGHT}.5) powertrain 100#92130000\n")
    programs.write("car.dbc", DBC)
    page.goto(programs.ui("--log", "two.log", "--dbc", "car.dbc") + "#timeline")
    enter(page.get_by_label("Add a signal"), "speed")
    expect(page.locator(".plot")).to_contain_text(re.compile(r"powertrain19\.57 m/s"))


def test_a_log_is_searched_zoomed_to_a_frame_bookmarked_and_exported(programs, page):
    lines = []
    for index in range(6000):
        speed, gear = (5010 if 4000 <= index < 4050 else 256), "40" if index >= 3000 else "00"
        data = speed.to_bytes(2, "little").hex().upper() + "00" + gear
        lines.append(f"({MIDNIGHT + index / 100:.6f}) can0 100#{data}\n")
    lines[1000:1200] = [f"({MIDNIGHT + 10}.000000) can0 100#0\n"]
    programs.write("drive.log", "".join(lines))
    programs.write("car.dbc", DBC)
    page.goto(programs.ui("--log", "drive.log", "--dbc", "car.dbc"))
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Trace", "Timeline"])
    expect(rows(page, "Ids")).to_contain_text([re.compile("5,800.*10 ms")])
    expect(page.locator(".totals")).to_contain_text("1 gap")

    page.keyboard.press("2")
    for name in ["speed", "gear"]:
        enter(page.get_by_label("Add a signal"), name)
        expect(page.locator(".plot").last).to_contain_text(name, ignore_case=True)
    expect(lane(page, 0).locator("rect.gap")).to_have_count(1)
    expect(lane(page, 0).locator("polyline")).to_have_count(2)
    # No value is missed before the log begins, or after it ends.
    expect(lane(page, 0).locator("rect.hole")).to_have_count(1)
    expect(lane(page, 1).locator(".caption").first).to_have_text("Park")

    enter(page.get_by_label("Find"), "Sped > 19")
    expect(page.locator("main")).to_contain_text(re.compile("did you mean.*Speed"))
    enter(page.get_by_label("Find"), "Speed > 19")
    expect(page.locator(".cursor")).to_have_text("09:00:40.000")
    expect(page.locator(".plot output").first).to_have_text("19.57 m/s")
    page.get_by_label("Span").select_option("0.1")
    page.keyboard.press("Escape")
    frames = rows(page, "Events").filter(has_text="100 ")
    expect(frames.filter(has_text="09:00:40.000000")).to_contain_text("92 13 00 40")
    page.locator("body").press(",")
    expect(page.locator(".plot output").first).to_have_text("1.00 m/s")

    expect(page).to_have_url(re.compile(rf"at={MIDNIGHT + 39}\.99"))
    page.reload()
    expect(page.locator(".cursor")).to_have_text("09:00:39.990000")
    start, end = (float(re.search(f"{name}=([0-9.]+)", page.url)[1]) for name in ["from", "to"])
    page.get_by_label("Format of the export").select_option("candump")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    in_view = [line for line in lines[1001:] if start <= float(line[1:18]) < end]
    assert len(in_view) == 10
    assert [line.split()[:3] for line in download.value.path().read_text().splitlines()] == [
        line.split() for line in in_view
    ]


def test_the_span_in_view_is_exported_from_a_bench(programs, page):
    programs.write("car.dbc", DBC)
    rig = programs.rigd(programs.write("rig.toml", RIG))
    began = rig.rig_status()["cursor"]
    for number in range(1, 4):
        rig.can_send("can0", id=number)
    first, second, third = (f["timestamp"] for f in rig.can_read("can0", cursor=began)["frames"])
    start = min((first + second) / 2, third - 0.0006)
    page.goto(programs.ui() + f"#timeline?from={start}&to={third - 0.00001}")
    page.get_by_label("Format of the export").select_option("candump")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    expected = ["001#"] * (start <= first) + ["002#"]
    assert re.findall(r"\w+#", download.value.path().read_text()) == expected


def test_a_flood_is_thinned_evenly_and_counted(programs, page):
    programs.write("car.dbc", DBC)
    rig = programs.rigd(programs.write("rig.toml", RIG))
    start = rig.call("locate_span")["to"]
    rig.uart_write(port="console", text="hi\n" * 1000)
    rig.can_send("can0", id=0x100, data="00010000", count=3000)
    rig.can_send("can0", id=0x100, data="92130000")
    rig.can_send("can0", id=0x100, data="00010000", count=3000)
    span = {"from": start, "to": rig.call("locate_span")["to"]}
    seen = rig.call("get_overview", **span, signals=["Speed"], limit=10, frames=True)
    frames = [event for event in seen["events"] if event["kind"] == "can"]
    assert len(frames) <= 600 and len(frames) + seen["left_out"]["can0"] == 6001
    # The port gives back each line that is written to it.
    assert len(seen["lines"]) + seen["left_out"]["console"] == 2000
    (trace,) = seen["signals"][0]["traces"]
    values = [sample["value"] for sample in trace["samples"]]
    assert (trace["total_samples"], len(values) <= 10, max(values)) == (6001, True, 5010 / 256)
    page.goto(programs.ui() + "#timeline?span=600")
    expect(lane(page, 0)).to_contain_text("more: zoom in")
