//! The rules of a rig file that its types do not express.

mod channels;
pub(super) mod ecus;
pub(super) mod instruments;
mod processes;
pub(super) mod protect;
mod targets;
pub(super) mod triggers;
mod uds;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use rigd_base::values::{Size, Span};
use rigd_base::{limits, suggest};
use rigd_frames::Name;

use crate::file::RigFile;
use crate::tables::{
    CanConfig, CanDriver, FlowControl, Grant, Permission, ReceivePath, Tuning, UartConfig,
    UartDriver,
};

/// Linux's limit on the name of a network interface.
const INTERFACE_NAME_BYTES: usize = 15;
const MOST_FINDINGS: usize = 50;

pub(super) struct Finding {
    /// The path of keys to the value that is wrong.
    pub keys: Vec<String>,
    pub message: String,
}

/// Collects findings about the keys of one table.
struct Table<'a> {
    path: &'a [&'a str],
    findings: &'a mut Vec<Finding>,
}

impl Table<'_> {
    fn report(&mut self, key: &str, problem: impl Display) {
        if self.findings.len() < MOST_FINDINGS {
            let keys: Vec<String> =
                self.path.iter().chain([&key]).map(|&key| key.to_owned()).collect();
            self.findings.push(Finding { message: format!("{}: {problem}", keys.join(".")), keys });
        }
    }

    fn forbid(&mut self, wrong: bool, key: &str, problem: &str) {
        if wrong {
            self.report(key, problem);
        }
    }

    fn timeout(&mut self, timeout: Option<Span>) {
        self.within("timeout", timeout, Span(Duration::from_millis(10))..=Span(limits::WAIT), "");
    }

    fn within<T: PartialOrd + Display>(
        &mut self,
        key: &str,
        value: Option<T>,
        range: RangeInclusive<T>,
        unit: &str,
    ) {
        if let Some(value) = value.filter(|value| !range.contains(value)) {
            self.report(
                key,
                format!("{value} is not from {} to {}{unit}", range.start(), range.end()),
            );
        }
    }
}

pub(super) fn findings(rig: &RigFile) -> Vec<Finding> {
    let mut all = Vec::new();
    let findings = &mut all;
    let mut top = Table { path: &[], findings };
    let name_is_plain = rig.name.chars().count() <= 64 && !rig.name.contains(char::is_control);
    top.forbid(!name_is_plain, "name", "use at most 64 printable characters");
    if rig.resources().count() > limits::RESOURCES {
        let key = if rig.can.is_empty() { "uart" } else { "can" };
        top.report(key, format!("a rig has at most {} buses and ports", limits::RESOURCES));
        return all;
    }

    for (key, count) in [
        ("adapter", rig.adapter.len()),
        ("instrument", rig.instrument.len()),
        ("target", rig.target.len()),
    ] {
        top.forbid(count > limits::DEVICES, key, &format!("a rig has at most {}", limits::DEVICES));
    }

    check_names(rig, findings);
    channels::check(rig, findings);
    instruments::check(rig, findings);
    targets::check(rig, findings);
    uds::check(rig, findings);
    processes::check(rig, findings);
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
    let mut devices = BTreeMap::new();
    for (name, port) in &rig.uart {
        let mut table = Table { path: &["uart", name], findings };
        check_port(&mut table, port);
        if let Some(other) = port.device.as_ref().and_then(|device| devices.insert(device, name)) {
            table.report("device", format!("port {other} uses this device already"));
        }
    }
    check_permissions(&mut Table { path: &["permissions"], findings }, rig);

    let mut realtime = Table { path: &["realtime"], findings };
    let required = |tuning| rig.realtime.require.contains(&tuning);
    realtime.within("priority", Some(rig.realtime.priority), 0..=99, "");
    realtime.within("cpus", rig.realtime.cpus.iter().copied().max(), 0..=1023, "");
    realtime.forbid(
        required(Tuning::Pinning) && rig.realtime.cpus.is_empty(),
        "require",
        "pinning needs `cpus`",
    );
    realtime.forbid(
        required(Tuning::Priority) && rig.realtime.priority == 0,
        "require",
        "priority needs a `priority` above 0",
    );
    let mebibytes = |least, most| Size::mebibytes(least)..=Size::mebibytes(most);
    Table { path: &["recorder"], findings }.within(
        "max_size",
        Some(rig.recorder.max_size),
        mebibytes(1, 1 << 24),
        "",
    );
    Table { path: &["timeline"], findings }.within(
        "memory",
        Some(rig.timeline.memory),
        mebibytes(1, 1 << 14),
        "",
    );
    let mut artifacts = Table { path: &["artifacts"], findings };
    let (max_size, max_total) = (rig.artifacts.max_size, rig.artifacts.max_total);
    artifacts.within("max_size", Some(max_size), Size(1024)..=Size(limits::ARTIFACT_BYTES), "");
    artifacts.within("max_total", Some(max_total), Size(1024)..=Size::mebibytes(1 << 24), "");
    let mut history = Table { path: &["history"], findings };
    history.within("max_size", Some(rig.history.max_size), mebibytes(1, 1 << 24), "");
    history.within("max_database", Some(rig.history.max_database), mebibytes(1, 1 << 24), "");
    all
}

/// Events and permissions tell resources apart by name alone.
fn check_names(rig: &RigFile, findings: &mut Vec<Finding>) {
    let whole = |section, noun, name: &Name| (section, name.clone(), noun, name.to_string());
    let named = (rig.can.keys().map(|name| whole("can", "a bus", name)))
        .chain(rig.uart.keys().map(|name| whole("uart", "a port", name)))
        .chain(rig.adapter.keys().map(|name| whole("adapter", "an adapter", name)))
        .chain(rig.instrument.keys().map(|name| whole("instrument", "an instrument", name)))
        .chain(rig.target.keys().map(|name| whole("target", "a target", name)))
        .chain(rig.declared_channels().map(|(section, channel)| {
            (section, channel.device.clone(), "a channel", channel.to_string())
        }));
    let mut taken = BTreeMap::new();
    for (section, key, noun, name) in named {
        let mut table = Table { path: &[section], findings };
        let reserved = "this name is reserved for the rig as a whole; choose another";
        table.forbid(key.is_rig(), &key, reserved);
        if let Some(other) = taken.insert(name, noun) {
            table.report(&key, format!("{other} has this name too; choose another"));
        }
    }
    for name in rig.power.keys() {
        Table { path: &["power"], findings }.forbid(
            rig.gpio.contains_key(name) || rig.adapter.contains_key(name),
            name,
            "a GPIO line or an adapter has this name too; choose another",
        );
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
            table.forbid(!valid, "interface", &format!("{interface:?} is not an interface name of at most {INTERFACE_NAME_BYTES} letters and digits, as `ip link` lists them"));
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

fn check_port(table: &mut Table<'_>, port: &UartConfig) {
    table.within("baud", Some(port.baud), 50..=20_000_000, "");
    table.within("data_bits", Some(port.data_bits), 5..=8, "");
    table.within("stop_bits", Some(port.stop_bits), 1..=2, "");
    table.forbid(
        port.rts.is_some() && port.flow_control == FlowControl::Hardware,
        "rts",
        "hardware flow control drives RTS itself",
    );
    match port.driver {
        UartDriver::Process => {}
        UartDriver::Serial => {
            table.forbid(
                port.device.is_none(),
                "device",
                "a serial port needs one, such as \"/dev/serial/by-id/…\"",
            );
            table.forbid(port.loopback, "loopback", "only a virtual port has this");
        }
        UartDriver::Virtual | UartDriver::Rtt => {
            table.forbid(
                port.device.is_some(),
                "device",
                "only a serial port has one; remove this key or `driver`",
            );
        }
    }
}

fn check_permissions(table: &mut Table<'_>, rig: &RigFile) {
    for (permission, grant) in &rig.permissions.0 {
        let Grant::Only(names) = grant else { continue };
        let kind = permission.covers();
        let devices = rig.channels.values().filter(|_| permission.covers_channels());
        let faulted = rig.can.keys().chain(rig.channels.keys());
        let faulted = faulted.filter(|_| *permission == Permission::FaultInject);
        let known = rig.names_of(kind).chain(devices.map(|channel| &channel.device)).chain(faulted);
        let known = known.map(|name| &**name);
        for name in names
            .iter()
            .filter(|name| !known.clone().any(|known| known == &***name))
            .take(MOST_FINDINGS)
        {
            let guess = suggest::did_you_mean(name, known.clone());
            table.report(
                &permission.to_string(),
                format!("the rig has no {} {name}{guess}", kind.noun()),
            );
        }
    }
}
