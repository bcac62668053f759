"""Checksums and the restbus on the DBCs of real cars, with the package opendbc as the oracle."""

import json
import random
from pathlib import Path

import opendbc
import pytest
import tomllib
from conftest import Daemon, wait_until
from opendbc.can.dbc import DBC
from opendbc.can.packer import set_value
from opendbc.car.hyundai.hyundaican import hyundai_checksum

BUS = """
permissions.can_write = true
[can.can0]
driver = "virtual"
dbc = ["car.dbc"]
"""
MAKES = {
    "toyota": "toyota_nodsu_pt_generated",
    "honda": "honda_civic_touring_2016_can_generated",
    "hyundai": "hyundai_canfd_generated",
    "tesla": "tesla_model3_party",
    "subaru": "subaru_global_2017_generated",
    "chrysler": "chrysler_pacifica_2017_hybrid_generated",
    "vw": "vw_mqb",
}
VW = """
protect."*" = { algorithm = "vw", checksum = "CHECKSUM", counter = "COUNTER|*_BZ" }
restbus."*" = { period = "100ms", autostart = true, all_but = ["Airbag_MQB"] }
restbus."ESP_*".period = "20ms"
restbus.Klemmen_Status_01.signals.ZAS_Kl_15 = 1
"""


def checksum_of(message):
    return next((signal for signal in message.sigs.values() if signal.calc_checksum), None)


def signed(message, data):
    data, signal = bytearray(data), checksum_of(message)
    set_value(data, signal, 0)
    set_value(data, signal, signal.calc_checksum(message.address, signal, data))
    return bytes(data)


def write_car(project, name, tables):
    text = opendbc.get_generated_dbcs().get(name)
    project.write("car.dbc", text or Path(opendbc.DBC_PATH, f"{name}.dbc").read_text())
    project.write("rig.toml", BUS + tables)
    return DBC(name).msgs


@pytest.fixture
def start(project, tmp_path_factory):
    daemons = []

    def start():
        daemons.append(Daemon(project.folder / "rig.toml", tmp_path_factory.mktemp("rigd")))
        return daemons[-1]

    yield start
    for daemon in daemons:
        daemon.stop()


def frames_until(daemon, is_enough):
    frames, cursor = [], 0

    def read():
        nonlocal cursor
        page = daemon.rig.call("can_read", bus="can0", cursor=cursor, limit=10_000)
        cursor = page["cursor"]
        frames.extend((it["id"], bytes.fromhex(it["data"])) for it in page["frames"])
        return is_enough(frames)

    wait_until(read)
    return frames


def wrong_checksums(project, frames):
    def line(index, number, data):
        identifier = f"{number & 0x1FFFFFFF:08X}" if number > 0x7FF else f"{number:03X}"
        return f"({1 + index / 1000:.6f}) can0 {identifier}#{'#0' * (len(data) > 8)}{data.hex()}\n"

    project.write("car.log", "".join(line(index, *frame) for index, frame in enumerate(frames)))
    audit = ["hilctl", "--rig=rig.toml", "--json", "audit", "car.log", "--bus=can0"]
    others = "--ignore=counter,out_of_range"
    result = json.loads(project.run(*audit, others)[1].splitlines()[-1])
    assert result["frames"] == len(frames)
    return sum(it["count"] for it in result["findings"] if it["kind"] == "checksum")


@pytest.mark.parametrize("make", MAKES)
def test_a_make_is_sent_and_judged_as_opendbc_has_it(make, project, start):
    tables = f'protect."*".algorithm = "{make}"\n'
    messages = write_car(project, MAKES[make], tables)
    messages = {number: it for number, it in messages.items() if checksum_of(it)}
    chance = random.Random(21)
    chosen = chance.choices(list(messages.values()), k=1000)
    frames = [(it.address, signed(it, chance.randbytes(it.size))) for it in chosen]
    spoiled = [bytearray(data) for _, data in frames[:100]]
    for message, data in zip(chosen, spoiled, strict=False):
        data[checksum_of(message).lsb // 8] ^= 1 << checksum_of(message).lsb % 8
    assert wrong_checksums(project, frames) == 0
    assert (
        wrong_checksums(project, [(chosen[at].address, it) for at, it in enumerate(spoiled)]) == 100
    )

    names = "|".join(message.name for message in messages.values())
    project.write("rig.toml", f'{BUS}{tables}restbus."{names}" = {{period="10ms", autostart=true}}')
    by_id = {number & 0x1FFFFFFF: message for number, message in messages.items()}
    for number, data in frames_until(start(), lambda frames: len(frames) >= 1000):
        assert data == signed(by_id[number], data), by_id[number].name


def test_the_classic_crc_of_hyundai_is_that_of_opendbc(project):
    messages = write_car(
        project, "hyundai_kia_generic", 'protect.LKAS11.algorithm = "hyundai_crc8"'
    )
    number = next(it.address for it in messages.values() if it.name == "LKAS11")
    chance = random.Random(21)
    others = [chance.randbytes(7) for _ in range(1000)]
    frames = [(number, it[:6] + bytes([hyundai_checksum(it)]) + it[6:]) for it in others]
    assert wrong_checksums(project, [*frames, (number, bytes(8))]) == 1


def test_all_of_a_golf_but_one_node_takes_a_few_lines(project, start):
    messages = write_car(project, "vw_mqb", VW)
    assert len((BUS + VW).splitlines()) <= 30
    lines = (project.folder / "car.dbc").read_text().splitlines()
    senders = {int(it.split()[1]): it.split()[-1] for it in lines if it.startswith("BO_ ")}
    wanted = {number & 0x1FFFFFFF for number, node in senders.items() if node != "Airbag_MQB"}
    vin = next(number for number, it in messages.items() if it.name == "VIN_01")

    def pages(frames):
        return [data[0] & 3 for number, data in frames if number == vin]

    frames = frames_until(start(), lambda frames: len(pages(frames)) >= 4)
    assert pages(frames)[:4] == [0, 1, 2, 0]
    assert {number for number, _ in frames} == wanted
    for number, data in frames:
        if number in messages and checksum_of(messages[number]):
            assert data == signed(messages[number], data)


HIDDEN = """
[can.can0.protect]
ESP_21 = { algorithm = "vw" }
Motor_11 = { algorithm = "e2e_p01", data_id = 0xa7 }
ESP_07 = { expression = "counter * counter * 7" }
[can.can0.restbus]
ESP_21 = { period = "20ms", autostart = true, signals = { ESP_v_Signal = 88.5 } }
Motor_11 = { period = "10ms", autostart = true }
ESP_07 = { period = "50ms", autostart = true }
VIN_01 = { period = "200ms", autostart = true, pages = [0, 2], signals = { VIN_1 = 87, VIN_17 = 49 } }
"""


def test_a_hidden_restbus_is_learned_from_a_log_and_from_the_timeline(project, start):
    write_car(project, "vw_mqb", HIDDEN)

    def simulated():
        assert project.run("rigd", "--rig=rig.toml", "--simulate=3s", "--output=car.mcap")[0] == 0
        lines = project.run("hilctl", "convert", "car.mcap", "car.log")
        assert lines[0] == 0
        frames = [line.split()[2] for line in (project.folder / "car.log").read_text().splitlines()]
        return {frame for frame in frames if not frame.startswith("392#")}

    hidden = simulated()
    learn = ["hilctl", "sim", "learn", "--output=learned.toml"]
    code, output = project.run(*learn, "--log=car.log", "--dbc=car.dbc")
    assert code == 0 and "no checksum for ESP_07_CRC is confirmed" in output
    text = (project.folder / "learned.toml").read_text()
    learned, wanted = (tomllib.loads(it)["can"]["can0"] for it in (text, HIDDEN))
    assert learned["protect"]["ESP_07"] == {"counter": "ESP_07_BZ"}
    assert learned["protect"]["ESP_21"]["algorithm"] == "vw"
    for name, table in wanted["restbus"].items():
        assert learned["restbus"][name]["period"] == table["period"]
    assert learned["restbus"]["VIN_01"] == wanted["restbus"]["VIN_01"]
    project.write("rig.toml", BUS + text)
    assert simulated() == hidden

    daemon = start()
    frames_until(
        daemon, lambda frames: len({data for number, data in frames if number == 0xFD}) == 16
    )
    assert project.run(*learn, f"--socket={daemon.socket}", "--all-but=Motor_Diesel_MQB")[0] == 0
    again = tomllib.loads((project.folder / "learned.toml").read_text())["can"]["can0"]
    assert again["protect"]["ESP_21"] == learned["protect"]["ESP_21"]
    assert again["restbus"]["ESP_21"]["signals"]["ESP_v_Signal"] == 88.5
    assert "Motor_11" not in again["restbus"]


SUITE = """
suite: {{ name: {name} }}
tests:
  - id: {name}
    steps:
      - expect: {{ signal: ZAS_Kl_15, equals: 1, own: true, within: 20s }}
      - signal_set: {{ signal: ZAS_Kl_15, value: 0 }}
      - expect: {{ signal: ZAS_Kl_15, equals: 0, own: true, within: 20s }}
"""


@pytest.mark.parametrize("clock", ["real", "simulated"])
def test_each_suite_starts_from_the_declared_restbus(clock, project):
    write_car(project, "vw_mqb", VW)
    for name in ["first", "second"]:
        project.write(f"{name}.yaml", SUITE.format(name=name))
    run = ["hilctl", "--rig=rig.toml", "run", f"--clock={clock}", "first.yaml", "second.yaml"]
    code, output = project.run(*run)
    assert code == 0 and "2 passed" in output
