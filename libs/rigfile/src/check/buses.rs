//! The rules of `[can.NAME]`.

use std::collections::BTreeMap;

use rigd_frames::Name;

use super::{Finding, Table};
use crate::file::RigFile;
use crate::tables::{CanConfig, CanDriver, ReceivePath, Tuning};

/// Linux's limit on the name of a network interface.
const INTERFACE_NAME_BYTES: usize = 15;

pub(super) fn check(rig: &RigFile, findings: &mut Vec<Finding>) {
    let mut interfaces = BTreeMap::new();
    for (name, bus) in &rig.can {
        let mut table = Table { path: &["can", name], findings };
        check_bus(&mut table, name, bus);
        let ring_required = rig.realtime.require.contains(&Tuning::PacketRing);
        table.forbid(
            ring_required && bus.receive == Some(ReceivePath::Recvmmsg),
            "receive",
            "realtime.require asks for the packet ring; remove one of the two",
        );
        if bus.driver == CanDriver::Socketcan
            && let Some(other) = interfaces.insert(bus.interface(name), name)
        {
            table.report("interface", format!("bus {other} uses {} already", bus.interface(name)));
        }
    }
}

fn check_bus(table: &mut Table<'_>, name: &Name, bus: &CanConfig) {
    let fraction = " (a fraction of the bit time, such as 0.875)";
    table.within("bitrate", bus.bitrate, 5_000..=1_000_000, " bit/s");
    table.within(
        "data_bitrate",
        bus.data_bitrate,
        bus.bitrate.unwrap_or(5_000).min(1_000_000)..=20_000_000,
        " bit/s",
    );
    table.within("sample_point", bus.sample_point, 0.5..=0.999, fraction);
    table.within("data_sample_point", bus.data_sample_point, 0.5..=0.999, fraction);
    table.within("restart_ms", bus.restart_ms, 0..=3_600_000, "");
    table.within("buffer_frames", bus.buffer_frames, 256..=1 << 20, "");
    for (key, given, needs, present) in [
        ("sample_point", bus.sample_point.is_some(), "bitrate", bus.bitrate.is_some()),
        ("data_bitrate", bus.data_bitrate.is_some(), "bitrate", bus.bitrate.is_some()),
        (
            "data_sample_point",
            bus.data_sample_point.is_some(),
            "data_bitrate",
            bus.data_bitrate.is_some(),
        ),
    ] {
        table.forbid(given && !present, key, &format!("this needs `{needs}` too"));
    }
    table.forbid(
        bus.fd == Some(false) && bus.data_bitrate.is_some(),
        "data_bitrate",
        "only an FD bus has one; set `fd = true`",
    );
    let is_bridge = bus.driver == CanDriver::Bridge;
    for (key, given) in [("command", bus.command.is_some()), ("timeout", bus.timeout.is_some())] {
        table.forbid(given && !is_bridge, key, "this needs `driver = \"bridge\"`");
    }
    match bus.driver {
        CanDriver::Bridge => {
            table.forbid(bus.command.is_none(), "command", "name the bridge's program");
            table.timeout(bus.timeout);
            for (key, given) in [
                ("sample_point", bus.sample_point.is_some()),
                ("data_sample_point", bus.data_sample_point.is_some()),
                ("restart_ms", bus.restart_ms.is_some()),
                ("receive", bus.receive.is_some()),
                ("buffer_frames", bus.buffer_frames.is_some()),
            ] {
                table.forbid(given, key, "a bridge cannot be told this; remove the key");
            }
        }
        CanDriver::Socketcan => {
            let interface = bus.interface(name);
            let valid = interface.len() <= INTERFACE_NAME_BYTES
                && interface.parse::<Name>().is_ok()
                && !interface.starts_with('.');
            let problem = format!(
                "{interface:?} is not an interface name of at most {INTERFACE_NAME_BYTES} letters \
                 and digits, as `ip link` lists them"
            );
            table.forbid(!valid, "interface", &problem);
        }
        CanDriver::Virtual => {
            for (key, given) in [
                ("interface", bus.interface.is_some()),
                ("receive", bus.receive.is_some()),
                ("buffer_frames", bus.buffer_frames.is_some()),
            ] {
                table.forbid(
                    given,
                    key,
                    "a virtual bus has no interface; remove this key or `driver`",
                );
            }
        }
    }
    for database in bus.dbc.iter().filter(|database| !database.is_file()) {
        table.report(
            "dbc",
            format!("there is no file {} (paths are relative to the rig file)", database.display()),
        );
    }
}
