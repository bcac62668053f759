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
    let nominal = bus.bitrate.unwrap_or(5_000).min(1_000_000);
    table.within("data_bitrate", bus.data_bitrate, nominal..=20_000_000, " bit/s");
    table.within("sample_point", bus.sample_point, 0.5..=0.999, fraction);
    table.within("data_sample_point", bus.data_sample_point, 0.5..=0.999, fraction);
    table.within("sjw", bus.sjw, 1..=256, " time quanta");
    table.within("data_sjw", bus.data_sjw, 1..=256, " time quanta");
    table.within("termination", bus.termination, 0..=10_000, " ohms");
    table.within("restart_ms", bus.restart_ms, 0..=3_600_000, "");
    table.within("buffer_frames", bus.buffer_frames, 256..=1 << 20, "");
    if bus.bitrate.is_none() {
        table.forbid_given(
            &given!(bus: sample_point, sjw, data_bitrate),
            "this needs `bitrate` too",
        );
    }
    if bus.data_bitrate.is_none() {
        table.forbid_given(
            &given!(bus: data_sample_point, data_sjw),
            "this needs `data_bitrate` too",
        );
    }
    if bus.fd == Some(false) && bus.data_bitrate.is_some() {
        table.report("data_bitrate", "only an FD bus has one; set `fd = true`");
    }
    if bus.driver != CanDriver::Bridge {
        table.forbid_given(&given!(bus: command, timeout), "this needs `driver = \"bridge\"`");
    }
    match bus.driver {
        CanDriver::Bridge => {
            table.forbid(bus.command.is_none(), "command", "name the bridge's program");
            table.timeout(bus.timeout);
            let keys = given!(bus: sample_point, data_sample_point, sjw, data_sjw, termination,
                berr_reporting, restart_ms, reset_link, receive, buffer_frames);
            table.forbid_given(&keys, "a bridge cannot be told this; remove the key");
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
            let keys = given!(bus: interface, receive, buffer_frames);
            table
                .forbid_given(&keys, "a virtual bus has no interface; remove this key or `driver`");
        }
    }
    for database in bus.dbc.iter().filter(|database| !database.is_file()) {
        table.report(
            "dbc",
            format!("there is no file {} (paths are relative to the rig file)", database.display()),
        );
    }
}
