"""CruciHiL's calls, and the ways in which they pass there without having been judged."""

import asyncio
import functools
import subprocess

import pytest

import rigd
from rigd.crucihil import BlockedError, CANTimeoutError, Rig

PRESSURE = "BrakeStatus.Pressure"
BRAKE_STATUS, LAMP = 0x100, 0x400


def on_demo(test):
    @functools.wraps(test)
    def run(rig):
        asyncio.run(test(Rig._on(rig)))

    return run


@on_demo
async def test_a_message_that_was_never_sent_does_not_pass(rig):
    result = await rig.can.expect("Lamp.Mode", lambda v: v < 5, timeout=0.05)
    assert (result.passed, result.value, result.samples) == (False, None, [])
    assert "no frame of Lamp came" in result.fail_msg


@on_demo
async def test_a_value_that_was_set_passes_only_by_a_frame_on_the_bus(rig):
    await rig.sim.set("Lamp.Mode", 1)
    seen = await rig.can.expect("Lamp.Mode", lambda v: v == 1, timeout=5)
    assert seen and seen.own_frames
    assert rig.rigd.can_read("can0", since="10s", ids=[LAMP])["frames"]
    rig.sim.stop("Lamp")
    await rig.sim.set("Lamp.Mode", 2)
    assert not await rig.can.expect("Lamp.Mode", lambda v: True, timeout=0.1)
    rig.sim.start("Lamp")
    assert (await rig.can.expect("Lamp.Mode", lambda v: True, timeout=5)).value == 2


@on_demo
async def test_a_failed_expectation_is_not_truthy_nor_is_one_without_await(rig):
    assert not await rig.can.expect(PRESSURE, lambda v: v > 500, timeout=0.05)
    with pytest.raises(TypeError, match="await"):
        assert rig.can.expect(PRESSURE, lambda v: v > 500)


def test_a_failure_that_nobody_looked_at_fails_a_script():
    async def script():
        async with Rig.from_toml("demo") as rig:
            await rig.can.expect(PRESSURE, lambda v: v > 500, timeout=0.05)

    with pytest.raises(AssertionError, match="never looked"):
        asyncio.run(script())


@on_demo
async def test_a_misspelt_signal_is_no_mere_failure(rig):
    with pytest.raises(rigd.RigError, match="did you mean"):
        await rig.can.expect("BrakeStatus.Presure", lambda v: True)


def test_a_gap_is_neither_a_failure_nor_a_timeout(broken_rig_file):
    async def script():
        async with Rig.from_toml(broken_rig_file) as rig:
            for call in (
                lambda: rig.can.expect(PRESSURE, bool, timeout=0.02),
                lambda: rig.can.receive(BRAKE_STATUS, timeout=0.02),
                lambda: rig.can.record([PRESSURE], 0.02),
                lambda: rig.can.measure_cycle_time("BrakeStatus", timeout=0.02),
            ):
                with pytest.raises(rigd.Inconclusive):
                    await call()

    asyncio.run(script())


@on_demo
async def test_an_old_value_is_not_the_present_one(rig):
    await rig.sim.set("BrakeDemand.Demand", 10)
    assert await rig.can.expect(PRESSURE, lambda v: v == 10, timeout=5)
    await rig.sim.set("BrakeDemand.Demand", 90)
    await asyncio.to_thread(rig.rigd.call, "expect", signal=PRESSURE, equals=90, within=5)
    assert not await rig.can.expect(PRESSURE, lambda v: v < 50, timeout=0.05)


@on_demo
async def test_override_restores_also_after_an_error(rig):
    await rig.sim.set("Lamp.Brightness", 20)
    with pytest.raises(ZeroDivisionError):
        async with rig.sim.override("Lamp.Brightness", 70):
            assert await rig.can.expect("Lamp.Brightness", lambda v: v == 70, timeout=5)
            raise ZeroDivisionError
    assert await rig.can.expect("Lamp.Brightness", lambda v: v == 20, timeout=5)


@on_demo
async def test_start_all_and_status(rig):
    rig.sim.start_all()
    assert await rig.can.expect("BrakeStatus.State", lambda v: v == 1, timeout=5)
    status = rig.sim.status()
    (demand,) = [message for message in status.messages if message.active]
    assert (demand.name, demand.period_ms, status.active_count) == ("BrakeDemand", 10, 1)
    assert demand.tx_count > 0


@on_demo
async def test_receive_gets_an_answer_that_came_before_it_was_called(rig):
    await rig.can.receive(BRAKE_STATUS, timeout=5)
    await rig.can.send_raw(0x7E0, bytes.fromhex("023e00"))
    await asyncio.sleep(0.05)
    assert (await rig.can.receive(0x7E8)).data[:3] == bytes.fromhex("027e00")
    with pytest.raises(CANTimeoutError):
        await rig.can.receive(0x7E8, timeout=0.05)
    await rig.can.send("Lamp", {"Mode": 2})
    assert (await rig.can.receive(LAMP)).fields["Mode"] == 2


@on_demo
async def test_fd_and_extended_frames_are_sent_as_such(rig):
    await rig.can.send_raw(0x55, bytes(12))
    await rig.can.send_raw(0x55, b"", extended=True)
    frames = rig.rigd.can_read("can0", since="30s", ids=[0x55])["frames"]
    assert [(frame["fd"], frame["extended"]) for frame in frames] == [(True, False), (False, True)]


@on_demo
async def test_measurements_come_from_the_frames(rig):
    await rig.can.receive(BRAKE_STATUS, timeout=5)
    load, timing, traces = await asyncio.gather(
        rig.can.measure_load(window=0.3),
        rig.can.measure_cycle_time("EngineData", samples=5),
        rig.can.record(["BrakeStatus.Counter"], 0.3),
    )
    assert 45 <= load.frame_count <= 60
    assert 0.02 < load.utilisation < 0.06
    assert (round(timing.mean_ms), timing.sample_count) == (20, 4)
    counts = [value for _, value in traces["BrakeStatus.Counter"]]
    assert len(counts) in (30, 31)
    assert all((later - earlier) % 256 == 1 for earlier, later in zip(counts, counts[1:]))


@on_demo
async def test_stable_needs_steady_frames(rig):
    assert not await rig.can.assert_stable("BrakeStatus.Counter", 2, timeout=0.2)
    assert not await rig.can.assert_stable("Lamp.Mode", 2, timeout=0.15)
    assert await rig.can.assert_stable("BrakeStatus.State", 0, timeout=5)


@on_demo
async def test_a_dropout_ends_with_its_duration_or_its_block(rig):
    await rig.can.receive(BRAKE_STATUS, timeout=5)
    async with rig.fault.inject(rig.fault.can_dropout(BRAKE_STATUS, duration=0.1)):
        await rig.can.receive(BRAKE_STATUS, timeout=5)
    async with rig.fault.inject(rig.fault.can_dropout(BRAKE_STATUS, duration=600)) as fault:
        assert not await rig.can.expect(PRESSURE, lambda v: True, timeout=0.1)
    assert fault.ended_at > fault.started_at
    assert await rig.can.expect(PRESSURE, lambda v: True, timeout=5)


@on_demo
async def test_faults_on_the_supply_and_noise(rig):
    async with rig.fault.inject(rig.fault.voltage_drop("ecu", 8, duration=600)):
        assert rig.rigd.channel_read("ecu.voltage")["value"] == 8
    assert rig.rigd.channel_read("ecu.voltage")["value"] == 12
    start = rig.rigd.rig_status()["cursor"]
    async with rig.fault.inject(rig.fault.power_cycle("ecu")):
        assert rig.rigd.channel_read("ecu.on")["value"] is True
        rig.rigd.expect(pattern="self-test passed", cursor=start, within="10s")
    rig.sim.start("BrakeDemand")
    async with rig.fault.inject(rig.fault.can_noise(0x110)):
        assert await rig.can.expect("BrakeStatus.State", lambda v: v == 3, timeout=5)


@on_demo
async def test_a_fault_that_the_rig_cannot_apply_blocks(rig):
    for fault in (rig.fault.can_dropout(0x555, 1), rig.fault.gpio_stuck("boot", True, 1)):
        with pytest.raises(BlockedError):
            async with rig.fault.inject(fault):
                pass


@on_demo
async def test_an_ecu_on_can_is_reset_and_refuses_a_download(rig):
    await rig.can.receive(BRAKE_STATUS, timeout=5)
    refused = await rig.ecu.brake.flash(__file__)
    assert not refused and refused.error
    await rig.ecu.brake.reset()
    rig.rigd.expect(pattern="self-test passed", within="5s")


DOIP_RIG = """
[rig]
name = "bench"
[rig.ethernet.eth0]
interface = "eth0"
ip = "127.0.0.1"
someip_backend = "virtual"
doip_backend = "virtual"
[rig.ecus.gateway]
name = "Gateway"
logical_address = 0x1001
transport = "doip"
doip_interface = "eth0"
[rig.uds]
timeout = 30.0
"""


def test_an_imported_doip_rig_is_flashed(tmp_path):
    theirs, ours, image = (tmp_path / name for name in ("theirs.toml", "ours.toml", "app.bin"))
    theirs.write_text(DOIP_RIG)
    image.write_bytes(bytes(range(250)) * 4)
    subprocess.run(["hilctl", "import", theirs, "-o", ours], check=True, capture_output=True)

    async def flash():
        async with Rig.from_toml(ours) as rig:
            result = await rig.ecu.gateway.flash(image, memory_address=0x0800_0000)
            assert (result.success, result.bytes_transferred, result.block_count) == (True, 1000, 8)
            assert await rig.ecu.gateway.flash(image, memory_address=0x0800_0000, block_size=512)
            await rig.ecu.gateway.reset(timeout=30)
            assert rig.rigd.uds_request(data="23 14 080003e6 03")["data"] == "63f8f9ff"

    asyncio.run(flash())
