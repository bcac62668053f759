//! HardCI's serial ports, CAN buses and test adapters as tables of a rig file.

use rigd_base::limits;
use rigd_frames::Name;

use super::config::{Adapter, Bus, BusAdapter, Config, Port, USUAL_BITRATE};
use super::paths::Paths;
use super::{ignored, timeout};
use crate::import::draft::Draft;

const NO_BUFFER: &str = "reads come from the recording";
const NO_POLLING: &str = "the bus is read without pause";

pub fn port(draft: &mut Draft, paths: &Paths, name: &Name, port: &Port, writable: bool) {
    let field = |key: &str| format!("com_ports.{name}.{key}");
    draft.table(&["uart", name]);
    if !port.device.starts_with('/') && !paths.folder.join(&port.device).exists() {
        let what =
            format!("{} is no device of Linux; `ls /dev/serial/by-id` lists them", port.device);
        draft.note(field("device"), what);
    }
    draft.set("device", paths.path(&port.device));
    draft.set("baud", port.baudrate);
    if writable && port.max_write_bytes < limits::WRITE_BYTES {
        let (ours, theirs) = (limits::WRITE_BYTES, port.max_write_bytes);
        draft
            .lose(field("max_write_bytes"), format!("a write may have {ours} bytes, not {theirs}"));
    } else if writable && port.max_write_bytes > limits::WRITE_BYTES {
        let what = format!("a write has at most {} bytes", limits::WRITE_BYTES);
        draft.note(field("max_write_bytes"), what);
    }
    if !["utf-8", "utf8", "utf_8"].contains(&&*port.encoding.to_lowercase()) {
        let what = format!("text is UTF-8, not {}; `hex` has the exact bytes", port.encoding);
        draft.note(field("encoding"), what);
    }
    ignored(draft, field("timeout_s"), &port.timeout_s, "the port is read without pause");
    ignored(draft, field("write_timeout_s"), &port.write_timeout_s, "a write may stall for 2 s");
    ignored(draft, field("max_buffer_bytes"), &port.max_buffer_bytes, NO_BUFFER);
}

/// Whether the channel is a name of PEAK's own driver, which does not tell what Linux calls the interface.
pub fn is_pcan_handle(bus: &Bus) -> bool {
    let channel = bus.channel.to_lowercase();
    bus.adapter == BusAdapter::Peak && (channel.starts_with("pcan_") || channel.starts_with("0x"))
}

/// The nth of `can0`, `can1` and so on that no bus names, for the nth bus that needs a guess.
fn guessed_interface(config: &Config, name: &Name) -> String {
    let buses = || config.can_buses.iter().map(|(name, bus)| (name, &bus.value));
    let earlier = buses().filter(|&(other, bus)| other < name && is_pcan_handle(bus)).count();
    let mut free = (0..)
        .map(|index| format!("can{index}"))
        .filter(|interface| buses().all(|(_, bus)| bus.channel != *interface));
    free.nth(earlier).expect("there is no end of them")
}

pub fn bus(draft: &mut Draft, paths: &Paths, config: &Config, name: &Name, writable: bool) {
    let bus = &config.can_buses[name].value;
    let field = |key: &str| format!("can_buses.{name}.{key}");
    draft.table(&["can", name]);
    if bus.adapter == BusAdapter::Process {
        draft.set("driver", "bridge");
        let executable = bus.executable.as_deref().unwrap_or_default();
        let program = paths.program(draft, field("executable"), executable);
        draft.set("command", [program, bus.args.clone()].concat());
        timeout(draft, field("timeout_s"), bus.timeout_s);
    } else {
        ignored(draft, field("executable"), &bus.executable, "only a `process` bus has one");
    }
    let guessed = is_pcan_handle(bus);
    if guessed {
        draft.note(
            field("channel"),
            format!(
                "Linux drives {} through SocketCAN, and its interface here is a guess. Check it \
                 with `ip link show type can`; until then its settings and `can_write` are left out",
                bus.channel
            ),
        );
        draft.set("interface", guessed_interface(config, name));
    } else {
        draft.set("interface", &bus.channel);
    }
    // HardCI never set a SocketCAN link up, so its default says nothing about the bus.
    let as_found = bus.adapter == BusAdapter::Socketcan && bus.bitrate.is_none();
    if as_found {
        draft.comment("The interface is used as it is found. With a bitrate, rigd sets it up.");
    } else if bus.adapter == BusAdapter::Socketcan {
        draft.note(field("bitrate"), "rigd sets the interface up with it, which HardCI did not");
    }
    let settings = [
        ("bitrate", Some(bus.bitrate.unwrap_or(USUAL_BITRATE).into())),
        ("fd", bus.fd.then_some(true.into())),
        ("data_bitrate", bus.data_bitrate.filter(|_| bus.fd).map(serde_json::Value::from)),
    ];
    for (key, value) in settings.into_iter().filter_map(|(key, value)| Some((key, value?))) {
        if guessed || as_found { draft.offer(key, value) } else { draft.set(key, value) }
    }
    if bus.listen_only {
        if guessed { draft.offer("listen_only", true) } else { draft.set("listen_only", true) }
    }
    if !bus.fd {
        ignored(draft, field("data_bitrate"), &bus.data_bitrate, "`fd` is off");
    }
    let most = if bus.fd { 64 } else { 8 };
    if let Some(theirs) = bus.max_frame_data_bytes.filter(|&theirs| writable && theirs < most) {
        let what = format!("a frame may have {most} bytes, not {theirs}");
        draft.lose(field("max_frame_data_bytes"), what);
    } else if writable && !bus.fd && bus.adapter != BusAdapter::Process {
        draft.lose(field("fd"), "if the interface is found with FD on, clients can send FD frames");
        draft.offer("fd", false);
    }
    if bus.receive_own_messages {
        let what = "hardci_can_read leaves out what the rig sent; can_read shows it";
        draft.note(field("receive_own_messages"), what);
    }
    ignored(draft, field("pcanbasic_dll"), &bus.pcanbasic_dll, "Linux has the driver");
    ignored(draft, field("poll_interval_ms"), &bus.poll_interval_ms, NO_POLLING);
    ignored(draft, field("max_buffer_frames"), &bus.max_buffer_frames, NO_BUFFER);
}

pub fn adapter(draft: &mut Draft, paths: &Paths, name: &Name, adapter: &Adapter, unbounded: bool) {
    let field = |key: &str| format!("adapters.{name}.{key}");
    draft.table(&["adapter", name]);
    let program = paths.program(draft, field("executable"), &adapter.executable);
    draft.set("command", [program, adapter.args.clone()].concat());
    timeout(draft, field("timeout_s"), adapter.timeout_s);
    draft.set("faults", distinct(&adapter.faults));
    if !adapter.channels.is_empty() && unbounded {
        draft.note(
            field("channels"),
            "they have no bounds, so any number reaches the adapter, and the safe state restarts it",
        );
        draft.set("unbounded", true);
    } else if !adapter.channels.is_empty() {
        draft.note(
            field("channels"),
            "they have no bounds, so they cannot be set yet; give each `min`, `max` and `safe`, or \
             import with --unbounded",
        );
    }
    for channel in distinct(&adapter.channels) {
        draft.table(&["adapter", name, "channels", channel]);
        for (key, value) in [("min", 0), ("max", 100), ("safe", 0)] {
            draft.offer(key, value);
        }
    }
}

fn distinct(names: &[Name]) -> Vec<&Name> {
    let mut seen = std::collections::BTreeSet::new();
    names.iter().filter(|name| seen.insert(*name)).collect()
}
