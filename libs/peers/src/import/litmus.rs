//! Litmus's station file as a rig file.

use std::collections::BTreeMap;
use std::path::Path;

use rigd_base::Failure;
use rigd_frames::Name;
use rigd_project::shell::shell_word;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::draft::Draft;
use super::mistakes;

/// The settings of a supply, each with the most that a virtual one is allowed.
const SUPPLY_SETTINGS: [(&str, u32); 2] = [("voltage", 100), ("current_limit", 50)];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Station {
    id: String,
    name: String,
    station_type: Option<String>,
    hostname: Option<String>,
    location: Option<String>,
    description: Option<String>,
    #[serde(default)]
    supported_phases: Vec<String>,
    #[serde(default)]
    instruments: BTreeMap<String, Instrument>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Instrument {
    #[serde(rename = "type")]
    kind: String,
    driver: Option<String>,
    resource: Option<String>,
    catalog_ref: Option<String>,
    #[serde(default)]
    mock: bool,
    #[serde(default)]
    mock_config: BTreeMap<String, Value>,
    channels: Option<Value>,
    description: Option<String>,
}

pub fn is_meant_by(text: &str) -> bool {
    let keys = text.lines().filter_map(|line| line.split_once(':')).map(|(key, _)| key);
    keys.map(|key| key.trim_matches(['"', '\'']).trim_end())
        .any(|key| ["id", "instruments"].contains(&key))
}

fn profile_of(kind: &str) -> Option<&'static str> {
    match kind.trim().to_lowercase().replace([' ', '-'], "_").as_str() {
        "psu" | "supply" | "power_supply" | "dc_power_supply" => Some("supply"),
        "dmm" | "multimeter" | "digital_multimeter" => Some("multimeter"),
        "eload" | "e_load" | "load" | "electronic_load" => Some("load"),
        _ => None,
    }
}

/// Where a VISA resource is, as keys of the rig file, with what the reader must make sure of.
struct Resource {
    keys: Vec<(&'static str, String)>,
    doubt: Option<&'static str>,
}

fn parse_resource(resource: &str, usb_devices: &mut u32) -> Option<Resource> {
    let parts = Vec::from_iter(resource.trim().split("::"));
    let is = |prefix: &str| parts[0].to_ascii_uppercase().starts_with(prefix);
    let one = |key, value: String, doubt| Some(Resource { keys: vec![(key, value)], doubt });
    let baud = Some("set `baud` if it is not 9600");
    match parts.as_slice() {
        [_, host, port, kind] if is("TCPIP") && kind.eq_ignore_ascii_case("SOCKET") => {
            one("address", format!("{host}:{port}"), None)
        }
        [_, host, ..] if is("TCPIP") => {
            let doubt = "rigd uses its raw socket on port 5025, in place of VXI-11 or HiSLIP";
            one("address", (*host).to_owned(), Some(doubt))
        }
        [_, _, _, serial, ..] if is("USB") => {
            let device = format!("/dev/usbtmc{usb_devices}");
            *usb_devices += 1;
            let doubt = "the number in `device` is a guess; `identity` refuses another instrument";
            let keys = vec![("device", device), ("identity", (*serial).to_owned())];
            Some(Resource { keys, doubt: Some(doubt) })
        }
        [port, ..] if is("ASRL/") => one("device", port[4..].to_owned(), baud),
        [port, ..] if is("ASRL") => {
            let number = port[4..].parse::<u32>().ok()?.checked_sub(1)?;
            one("device", format!("/dev/ttyS{number}"), baud)
        }
        [path] if is("/") => one("device", (*path).to_owned(), baud.filter(|_| !is("/DEV/USBTMC"))),
        _ => None,
    }
}

/// The channel that a mocked method reads, and its unit where no profile gives that.
fn mocked_channel(profile: Option<&str>, method: &str) -> (String, Option<&'static str>) {
    let stem = ["measure_", "read_"].iter().find_map(|verb| method.strip_prefix(verb));
    let quantity = stem.unwrap_or(method).trim_start_matches("dc_");
    let unit = [("voltage", "V"), ("current", "A")].into_iter().find(|&(name, _)| name == quantity);
    match (profile, quantity) {
        (Some("supply"), "voltage") | (Some("load"), "current") => {
            (format!("measured_{quantity}"), None)
        }
        _ => (quantity.to_owned(), unit.filter(|_| profile.is_none()).map(|(_, unit)| unit)),
    }
}

fn add_mocked(draft: &mut Draft, role: &str, config: &Instrument) {
    let profile = profile_of(&config.kind);
    let mut readings = BTreeMap::new();
    for (method, value) in &config.mock_config {
        let (channel, unit) = mocked_channel(profile, method);
        let is_reading =
            !["set_", "get_", "enable", "disable"].iter().any(|verb| method.starts_with(verb));
        let is_named = format!("{role}.{channel}").parse::<Name>().is_ok();
        match value.as_f64().filter(|_| is_reading && is_named && !readings.contains_key(&channel))
        {
            Some(value) => drop(readings.insert(channel, (value, unit))),
            None => draft.note(
                format_args!("instruments.{role}.mock_config.{method}"),
                "left out, as a virtual channel has one reading, which is a number",
            ),
        }
    }
    if readings.is_empty() && profile.is_none_or(|profile| profile == "multimeter") {
        let why = "left out, as its `mock_config` gives it nothing to read";
        return draft.note(format_args!("instruments.{role}"), why);
    }
    draft.table(&["instrument", role]);
    config.description.iter().for_each(|description| draft.comment(description));
    draft.set("driver", "virtual");
    profile.iter().for_each(|profile| draft.set("profile", profile));
    for (setting, most) in SUPPLY_SETTINGS.into_iter().filter(|_| profile == Some("supply")) {
        draft.set(&format!("channels.{setting}.max"), most);
    }
    for (channel, (value, unit)) in readings {
        draft.table(&["instrument", role, "channels", &channel]);
        draft.set("value", value);
        unit.iter().for_each(|unit| draft.set("unit", unit));
    }
}

fn add_real(draft: &mut Draft, role: &str, config: &Instrument, usb_devices: &mut u32) {
    let field = format!("instruments.{role}");
    let Some(profile) = profile_of(&config.kind) else {
        let why = "needs a profile file, which docs/reference/instruments.md describes";
        return draft.note(field, format_args!("left out, as a `{}` {why}", config.kind));
    };
    let resource = config.resource.as_deref().unwrap_or_default();
    let Some(Resource { keys, doubt }) = parse_resource(resource, usb_devices) else {
        let why = "rigd reaches instruments over TCP, a serial port or USB";
        return draft.note(field, format_args!("left out, as {why}, and not at `{resource}`"));
    };
    draft.table(&["instrument", role]);
    config.description.iter().for_each(|description| draft.comment(description));
    draft.set("profile", profile);
    keys.iter().for_each(|(key, value)| draft.set(key, value));
    doubt.iter().for_each(|doubt| draft.note(format_args!("{field}.resource"), doubt));
    if let Some(model) = config.driver.as_ref().or(config.catalog_ref.as_ref()) {
        draft.note(&field, format_args!("standard SCPI takes the place of {model}"));
    }
    if config.channels.is_some() {
        draft.note(format_args!("{field}.channels"), "further outputs need a profile file");
    }
    if profile == "supply" {
        draft.note(&field, "it stays at 0 V until you give each `max`, which a station lacks");
        for (setting, _) in SUPPLY_SETTINGS {
            draft.set(&format!("channels.{setting}.safe"), 0);
            draft.set(&format!("channels.{setting}.max"), 0);
        }
    }
}

/// `text` is that of the file `source`, and `destination` is where the result will go.
pub fn convert(
    text: &str,
    source: &Path,
    destination: Option<&Path>,
    all_virtual: bool,
) -> Result<Draft, Failure> {
    let station: Station = mistakes::parse_yaml(text, source)?;
    let mut draft = Draft::default();
    let mut usb_devices = 0;
    draft.comment(format_args!("Imported from Litmus's {}: {}.", source.display(), station.name));
    let about = [&station.description, &station.station_type, &station.location];
    about.into_iter().flatten().for_each(|text| draft.comment(text));
    draft.set("name", &station.id);
    if let Some(host) = &station.hostname {
        draft.note("hostname", format_args!("a client picks the bench with --ssh {host}"));
    }
    if !station.supported_phases.is_empty() {
        draft.lose("supported_phases", "a run may name any phase");
    }
    for (role, config) in &station.instruments {
        if all_virtual || config.mock {
            add_mocked(&mut draft, role, config);
        } else {
            add_real(&mut draft, role, config, &mut usb_devices);
        }
    }
    draft.table(&["permissions"]);
    draft.set("channel_write", true);
    draft.table(&["mcp"]);
    draft.set("toolsets", ["bench", "runs", "measure"]);
    let path = shell_word(destination.unwrap_or(Path::new("rig.toml")));
    draft.next = vec![format!("hilctl --rig {path} instruments"), format!("pytest --rig {path}")];
    Ok(draft)
}
