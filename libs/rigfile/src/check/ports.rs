//! The rules of `[uart.NAME]`.

use std::collections::BTreeMap;

use super::{Finding, Table};
use crate::file::RigFile;
use crate::tables::{FlowControl, UartConfig, UartDriver};

pub(super) fn check(rig: &RigFile, findings: &mut Vec<Finding>) {
    let mut devices = BTreeMap::new();
    for (name, port) in &rig.uart {
        let mut table = Table { path: &["uart", name], findings };
        check_port(&mut table, port);
        if let Some(other) = port.device.as_ref().and_then(|device| devices.insert(device, name)) {
            table.report("device", format!("port {other} uses this device already"));
        }
    }
}

fn check_port(table: &mut Table<'_>, port: &UartConfig) {
    table.within("baud", Some(port.baud), 50..=20_000_000, "");
    table.within("data_bits", Some(port.data_bits), 5..=8, "");
    table.within("stop_bits", Some(port.stop_bits), 1..=2, "");
    if port.rts.is_some() && port.flow_control == FlowControl::Hardware {
        table.report("rts", "hardware flow control drives RTS itself");
    }
    match port.driver {
        UartDriver::Process => {}
        UartDriver::Serial => {
            let problem = "a serial port needs one, such as \"/dev/serial/by-id/…\"";
            table.forbid(port.device.is_none(), "device", problem);
            table.forbid(port.loopback, "loopback", "only a virtual port has this");
        }
        UartDriver::Virtual | UartDriver::Rtt => {
            let problem = "only a serial port has one; remove this key or `driver`";
            table.forbid(port.device.is_some(), "device", problem);
        }
    }
}
