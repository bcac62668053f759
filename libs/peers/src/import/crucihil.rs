//! CruciHiL's rig TOML as a rig file.

mod config;

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use rigd_base::{Failure, suggest};
use rigd_frames::Name;
use rigd_project::roots::real_path;
use rigd_project::shell::shell_word;

use self::config::{Bus, Direction, Document, Ecu, Line, Power, Rail, Rig, Unknown};
use super::draft::Draft;
use super::mistakes::mistake;

const CHIP: &str = "/dev/gpiochip0";
/// ISO 15765-4 has each of these answered on the id that is 8 higher.
const STANDARD_REQUEST_IDS: RangeInclusive<u32> = 0x7E0..=0x7E7;

pub fn is_meant_by(text: &str, source: &Path) -> bool {
    source.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
        || text.lines().any(|line| line.trim_start().starts_with("[rig"))
}

/// `text` is that of the file `source`, and `destination` is where the result will go.
pub fn convert(text: &str, source: &Path, destination: Option<&Path>) -> Result<Draft, Failure> {
    let Document { rig, unknown } = toml::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u64;
        let problem = match error.message() {
            "missing field `rig`" => "there is no [rig] table, so it is not CruciHiL's".to_owned(),
            other => suggest::improve(other) + suggest::lookalike_on_line(text, offset),
        };
        mistake(source, line, &problem)
    })?;
    let mut draft = Draft::default();
    let platform =
        rig.platform.as_ref().map(|platform| format!(", for {platform}")).unwrap_or_default();
    draft.comment(format_args!("Imported from CruciHiL's {}{platform}.", source.display()));
    draft.set("name", &rig.name);
    left_out(&mut draft, "", &unknown, &[]);
    left_out(&mut draft, "rig.", &rig.unknown, &["backend", "spec_version"]);
    left_out(&mut draft, "rig.definitions.", &rig.definitions.unknown, &[]);

    let mut buses = Vec::new();
    for (name, config) in &rig.can {
        if bus(&mut draft, name, config) {
            if buses.is_empty() {
                dbc(&mut draft, &rig, source, destination);
            }
            buses.push(name);
        }
    }
    rig.power.iter().for_each(|(name, config)| rail(&mut draft, name, config));
    rig.gpio.iter().for_each(|(name, config)| line(&mut draft, name, config));
    let ecus = rig.ecus.iter().filter(|(name, config)| ecu(&mut draft, name, config, &rig, &buses));
    let ecus = Vec::from_iter(ecus);
    let has_ecus = !ecus.is_empty();
    let over_ip = ecus.iter().filter(|(_, config)| config.transport == "doip");
    let flashed = Vec::from_iter(over_ip.map(|(name, _)| name));
    for name in rig.ethernet.keys() {
        draft.note(format_args!("rig.ethernet.{name}"), "all but DoIP is left out");
    }

    draft.table(&["permissions"]);
    draft.comment("CruciHiL lets a test drive everything. Take away what this bench must not do.");
    ["can_write", "channel_write", "fault_inject"]
        .iter()
        .for_each(|permission| draft.set(permission, true));
    if has_ecus {
        ["uds_read", "uds_reset"].iter().for_each(|permission| draft.set(permission, true));
        draft.offer("uds_write", true);
        // CruciHiL flashes over DoIP only.
        if flashed.is_empty() {
            draft.offer("uds_program", true)
        } else {
            draft.set("uds_program", flashed)
        }
    }
    let path = shell_word(destination.unwrap_or(Path::new("rig.toml")));
    draft.next =
        ["status", "check ."].map(|command| format!("hilctl --rig {path} {command}")).into();
    Ok(draft)
}

/// Names the keys that are not carried over, but never their values: one may be a secret.
fn left_out(draft: &mut Draft, prefix: &str, keys: &Unknown, harmless: &[&str]) {
    for key in keys.keys().filter(|key| !harmless.contains(&key.as_str())) {
        let reason = match key.as_str() {
            "udp" | "eth_dbc" => "of automotive Ethernet, rigd has only DoIP",
            "custom" => "rigd has no custom protocols; a bridge or a test adapter can stand in",
            "cloud" => "the history stays on the bench",
            "boot_timeout" => "a test waits for the boot with `expect`",
            "power_rail" => "a test names the rail",
            _ => "rigd has no such setting",
        };
        draft.note(format_args!("{prefix}{key}"), format_args!("left out: {reason}"));
    }
}

fn no_driver(draft: &mut Draft, table: &str, backend: &str, instead: &str) {
    draft.text.push('\n');
    draft.note(table, format_args!("left out: rigd has no driver like {backend}; {instead}"));
}

/// Adds a bus, and returns whether it could be carried over.
fn bus(draft: &mut Draft, name: &Name, config: &Bus) -> bool {
    let Bus { interface, bitrate, backend, fd, unknown } = config;
    let field = format!("rig.can.{name}");
    if !["virtual", "socketcan", "peak"].contains(&backend.as_str()) {
        no_driver(
            draft,
            &field,
            backend,
            "a bridge can reach it (docs/reference/bridge-protocol.md)",
        );
        return false;
    }
    draft.table(&["can", name]);
    let channel =
        interface.strip_prefix("PCAN_USBBUS").and_then(|number| number.parse::<u8>().ok());
    if backend == "virtual" {
        draft.set("driver", "virtual");
    } else if let Some(channel) = channel {
        let what = "Linux drives a PEAK adapter through SocketCAN; check its name with `ip link`";
        draft.note(format_args!("{field}.interface"), what);
        draft.set("interface", format!("can{}", channel.saturating_sub(1)));
    } else {
        draft.set("interface", interface);
    }
    if backend == "virtual" || !interface.starts_with("vcan") {
        draft.set("bitrate", bitrate);
    }
    if *fd {
        draft.set("fd", true);
        draft.offer("data_bitrate", 2_000_000);
    }
    left_out(draft, &format!("{field}."), unknown, &[]);
    true
}

/// CruciHiL's paths start at the working folder, and a rig file's at its own.
fn dbc(draft: &mut Draft, rig: &Rig, source: &Path, destination: Option<&Path>) {
    const FIELD: &str = "rig.definitions.can_dbc";
    let Some(typed) = rig.definitions.can_dbc.as_ref().filter(|path| !path.is_empty()) else {
        return;
    };
    let source = real_path(source).unwrap_or_default();
    let starts = [Path::new(".")].into_iter().chain(source.ancestors().skip(1).take(2));
    let mut paths = starts.filter_map(|start| real_path(&start.join(typed.replace('\\', "/"))));
    let Some(path) = paths.find(|path| path.is_file()) else {
        draft
            .note(FIELD, format_args!("there is no file {typed}; give its path from the rig file"));
        return draft.offer("dbc", [typed]);
    };
    let folder = destination.and_then(Path::parent).unwrap_or(Path::new(""));
    let folder = real_path(&Path::new(".").join(folder)).filter(|folder| folder.is_dir());
    let relative = folder.and_then(|folder| {
        let below_root = folder.ancestors().filter(|ancestor| ancestor.parent().is_some());
        below_root.enumerate().find_map(|(levels, ancestor)| {
            let up = PathBuf::from_iter(std::iter::repeat_n("..", levels));
            Some(up.join(path.strip_prefix(ancestor).ok()?))
        })
    });
    if rig.can.len() > 1 {
        draft.note(FIELD, "it is on the default bus only; add it to each bus that carries it");
    }
    draft.set("dbc", [relative.unwrap_or(path).to_string_lossy()]);
}

fn on_chip(draft: &mut Draft, field: &str, pin: u32) {
    draft.note(field, format_args!("the pin is taken to be on {CHIP}; check that with `gpioinfo`"));
    draft.set("chip", CHIP);
    draft.set("line", pin);
}

fn rail(draft: &mut Draft, name: &Name, config: &Rail) {
    let field = format!("rig.power.{name}");
    match (config.backend.as_str(), config.gpio_pin) {
        ("virtual_power" | "virtual", _) => {
            draft.table(&["power", name]);
            draft.set("driver", "virtual");
            draft.text += "voltage = { min = 0, max = 60, safe = 12 }\n";
        }
        ("gpio_relay", Some(pin)) => {
            draft.table(&["power", name]);
            on_chip(draft, &field, pin);
        }
        (backend, _) => {
            let instead =
                "a rail can be switched by commands (docs/guides/power-and-instruments.md)";
            return no_driver(draft, &field, backend, instead);
        }
    }
    draft.set("safe", config.default == Power::On);
    left_out(draft, &format!("{field}."), &config.unknown, &[]);
}

fn line(draft: &mut Draft, name: &Name, config: &Line) {
    let field = format!("rig.gpio.{name}");

    match config.backend.as_deref().unwrap_or("virtual_gpio") {
        // Nothing else drives a virtual input, so a test may.
        "virtual_gpio" | "virtual" => {
            draft.table(&["gpio", name]);
            draft.set("driver", "virtual");
            draft.set("line", config.pin);
            draft.set("safe", config.default);
        }
        "linux_gpio" => {
            draft.table(&["gpio", name]);
            on_chip(draft, &field, config.pin);
            match config.direction {
                Direction::In => draft.set("direction", "input"),
                Direction::Out => draft.set("safe", config.default),
            }
        }
        backend => {
            let instead =
                "a line can be switched by commands (docs/guides/power-and-instruments.md)";
            return no_driver(draft, &field, backend, instead);
        }
    }
    left_out(draft, &format!("{field}."), &config.unknown, &[]);
}

fn doip_ecu(
    draft: &mut Draft,
    name: &Name,
    config: &Ecu,
    rig: &Rig,
    buses: &[&Name],
) -> Result<(), &'static str> {
    if config.transport != "doip" {
        return Err("rigd reaches an ECU over CAN or DoIP only");
    }
    let ethernet = config.doip_interface.as_ref().and_then(|name| rig.ethernet.get(name));
    let ethernet = ethernet.ok_or("its `doip_interface` is not under [rig.ethernet]")?;
    let address =
        u16::try_from(config.logical_address).map_err(|_| "its address has over 16 bits")?;
    if ethernet.doip_backend.as_deref() == Some("virtual") {
        draft.table(&["ecu", name]);
        draft.comment(&config.name);
        buses.first().into_iter().for_each(|bus| draft.set("bus", bus));
        draft.table(&["ecu", name, "uds"]);
        draft.text += &format!("doip = {{ address = {address:#06x}, port = 0 }}\n");
        // CruciHiL's own takes any download, in blocks of 128 bytes unless the test says otherwise.
        draft.text +=
            "flash = { range = \"0x0..0x100000000\", block_size = 130, lenient = true }\n";
    } else {
        let host = ethernet.ip.as_ref().and_then(|ip| ip.trim().parse::<IpAddr>().ok());
        let host = host.ok_or("its Ethernet's `ip` is no IP address")?;
        draft.table(&["uds", name]);
        draft.comment(&config.name);
        draft.text += &format!("doip = {{ address = {address:#06x}, host = \"{host}\" }}\n");
    }
    rig.uds.timeout.into_iter().for_each(|seconds| draft.set("p2", seconds));
    left_out(draft, &format!("rig.ecus.{name}."), &config.unknown, &[]);
    Ok(())
}

/// Adds an ECU, and returns whether it could be carried over.
fn ecu(draft: &mut Draft, name: &Name, config: &Ecu, rig: &Rig, buses: &[&Name]) -> bool {
    let field = format!("rig.ecus.{name}");
    let id = config.logical_address;
    let bus = buses.iter().find(|bus| config.can_interface.as_deref() == Some(bus));
    let reason = match (config.transport == "can_isotp", bus) {
        (false, _) => match doip_ecu(draft, name, config, rig, buses) {
            Ok(()) => return true,
            Err(reason) => reason.to_owned(),
        },
        (true, None) => "its `can_interface` is no bus of the rig file".to_owned(),
        (true, Some(_)) if !STANDARD_REQUEST_IDS.contains(&id) => format!(
            "the address {id:#x} does not tell its CAN ids; add [uds.{name}] with `request_id` \
             and `response_id`"
        ),
        (true, Some(bus)) => {
            draft.table(&["uds", name]);
            draft.comment(&config.name);
            draft.set("bus", bus);
            draft.text += &format!("request_id = {id:#x}\nresponse_id = {:#x}\n", id + 8);
            rig.uds.timeout.into_iter().for_each(|seconds| draft.set("p2", seconds));
            left_out(draft, &format!("{field}."), &config.unknown, &[]);
            return true;
        }
    };
    draft.text.push('\n');
    draft.note(field, format_args!("left out: {reason}"));
    false
}
