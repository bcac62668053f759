//! Virtual instruments, profiles of one's own, and mistakes in either.

use std::fs;
use std::path::Path;

use rigd_api::ops::Request;
use rigd_rigfile::RigFile;
use rigd_testkit::{Daemon, float, run, workspace};
use serde_json::json;

use super::simulator::{Simulator, Wire};
use super::{fails, read, set};

#[test]
fn the_virtual_regulator_follows_its_supply_and_its_load() {
    let daemon =
        Daemon::start(&fs::read_to_string(workspace().join("rigs/regulator.toml")).unwrap());
    for (call, output) in [
        (set("psu.voltage", 4.5), 0.0),
        (set("psu.on", true), 3.31),
        (set("load.current", 1.5), 3.31),
        (set("load.on", true), 3.05),
    ] {
        daemon.ok("channel_set", call);
        let found = float(&daemon.ok("channel_read", read("dmm.voltage"))["value"]);
        assert!((found - output).abs() < 1e-9, "{found} is not {output}");
    }
    let listed = run(daemon.hilctl().arg("instruments")).success();
    assert!(
        listed.contains("3 instruments, 3 connected") && listed.contains("2026-03-01"),
        "{listed}"
    );
}

#[test]
fn an_expression_with_no_result_is_no_reading_on_either_clock() {
    let daemon = Daemon::start(
        "permissions.channel_write = true
        instrument.box = { driver = 'virtual', channels = { x = { min = 0, max = 9 }, y.value = '1 / x' } }",
    );
    assert!(fails(&daemon, "channel_read", read("box.y"), "no_value").contains("divides by zero"));
    daemon.ok("channel_set", set("box.x", 4));
    assert_eq!(daemon.ok("channel_read", read("box.y"))["value"], json!(0.25));

    let rig = RigFile::load(&daemon.bench.path("rig.toml")).unwrap();
    let mut simulation = rigd_sim::simulation::Simulation::new(&rig).unwrap();
    let mut call = |tool, arguments| simulation.call(&Request::parse(tool, arguments).unwrap());
    assert!(call("channel_read", read("box.y")).summary().contains("divides by zero"));
    assert!(call("channel_set", set("box.x", 4)).is_ok());
    assert_eq!(call("channel_read", read("box.y")).summary(), "box.y is 0.25");
}

#[test]
fn a_profile_file_is_all_that_a_new_model_needs() {
    let (chamber, folder) = (Simulator::start(Wire::Tcp), tempfile::tempdir().unwrap());
    let profile = folder.path().join("chamber.toml");
    let text = "\u{feff}setup = ['MODE REMOTE']\r\n[channels.target]\r\nunit = 'degC'\r\nmin = -40\r\n\
                max = 150\r\nset = 'TEMP {value}'\r\nread = 'TEMP?'\r\n";
    fs::write(&profile, text).unwrap();
    let daemon = Daemon::start(&format!(
        "permissions.channel_write = ['oven']
        [instrument.oven]
        profile = {profile:?}
        channels.target = {{ min = -20, max = 85, safe = 25 }}
        {}",
        chamber.place
    ));
    daemon.ok("channel_set", set("oven.target", -12.5));
    assert_eq!([chamber.value("MODE"), chamber.value("TEMP")], ["REMOTE", "-12.5"]);
    fails(&daemon, "channel_set", set("oven.target", 86), "invalid_argument");
}

#[test]
fn a_mistake_is_named() {
    let (meter, supply) =
        ("profile = 'multimeter'\ndevice = 'tty'", "profile = 'supply'\ndriver = 'virtual'");
    for (first, more, said) in [
        (
            "profile = 'suply'",
            "device = 'tty'",
            "line 2: instrument.it.profile: give one of supply",
        ),
        ("profile = 'absent.toml'", "device = 'tty'", "no such file"),
        ("profile = 'supply'", "device = 'tty'", "channels.voltage.safe: a supply is not switched"),
        ("profile = 'load'", "address = 'TCPIP::localhost::INSTR'", "give HOST or HOST:PORT"),
        ("profile = 'rs-hmp'", "device = 'tty'", "output: it has several"),
        ("profile = 'siglent-spd3303'\ndevice = 'tty'", "output = 3", "has more than 2"),
        (meter, "output = 1", "its profile has no outputs"),
        (meter, "[instrument.other]\nprofile = 'load'\ndevice = 'tty'", "it uses this device"),
        (meter, "channels.volts = {}", "and no `volts`"),
        (meter, "channels.voltage.value = 5", "this needs `driver = \"virtual\"`"),
        (meter, "calibrated = '1.3.2026'", "YYYY-MM-DD"),
        (supply, "channels.voltage.max = 400", "outside the profile's range, 0 to 100 V"),
        (supply, "channels.voltage.unit = 'mV'", "nothing is converted"),
        (supply, "channels.current.value = 'voltag / 2'", "line 4: instrument.it.channels.current"),
        (supply, "channels = { a.value = 'b', b.value = 'a' }", "depends on itself"),
    ] {
        let text = format!("[instrument.it]\n{first}\n{more}");
        let message = RigFile::parse(&text, Path::new("rig.toml")).unwrap_err().to_string();
        assert!(message.contains(said), "{message}");
    }
}
