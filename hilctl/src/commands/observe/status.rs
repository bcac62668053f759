//! `hilctl status`

pub mod outputs;

use anstyle::Style;
use rigd_api::ops::{
    BusState, BusStatus, EcuState, EcuStatus, GatewayStatus, PortState, PortStatus, Problem,
    RecorderState, RecorderStatus, RigStatus, Shortfall, Status, TargetStatus, Timestamps,
};
use rigd_base::values::Size;
use rigd_rigfile::UartDriver;

use crate::output::BOLD;
use crate::output::terms;
use crate::prelude::*;

const UNKNOWN: &str = "-";
const BUS_HEADINGS: [&str; 10] = [
    "BUS",
    "STATE",
    "ACCESS",
    "INTERFACE",
    "BITRATE",
    "FRAMES/S",
    "LOAD",
    "FRAMES",
    "ERRORS",
    "GAPS",
];
const PORT_HEADINGS: [&str; 8] =
    ["PORT", "STATE", "ACCESS", "DEVICE", "BAUD", "BYTES/S", "BYTES", "GAPS"];
const SIGHT_HEADINGS: [&str; 6] =
    ["WHAT IS SEEN", "DRIVER", "SENDS", "ERRORS", "OVERRUNS", "TIMESTAMPS"];
const TARGET_HEADINGS: [&str; 5] = ["TARGET", "DRIVER", "CHIP", "ALLOWED", "FIRMWARE"];

pub async fn run(bench: &Bench, json: bool) -> Result<()> {
    let reply = bench.call_untyped(&RigStatus {}).await?;
    if json { output::print_json(&reply) } else { output::print(&describe(&reply.parse()?)) }
}

fn describe(status: &Status) -> String {
    let title = format!(
        "{BOLD}{}{BOLD:#}: rigd {}, up {}",
        printable(&status.name),
        printable(&status.version),
        Span(Duration::from_secs(status.uptime as u64)),
    );
    let empty = status.buses.is_empty()
        && status.ports.is_empty()
        && status.channels.is_empty()
        && status.targets.is_empty();
    let lacking = shortfalls(&status.shortfalls).into_iter();
    let lacking = lacking.map(|(first, names)| with_remedy(&names, &first.what, &first.remedy));
    let mut sections = vec![
        title,
        if empty { printable(&status.summary) } else { String::new() },
        table(BUS_HEADINGS, status.buses.iter().map(bus_row)),
        table(PORT_HEADINGS, status.ports.iter().map(port_row)),
        table(SIGHT_HEADINGS, sight_rows(status)),
        table(TARGET_HEADINGS, status.targets.iter().map(target_row)),
        table(["ECU", "STATE", "BUS", "CONSOLE", "RAIL", "SENDS"], status.ecus.iter().map(ecu_row)),
        table(
            ["GATEWAY", "BUSES", "PASSED", "DROPPED", "LOST"],
            status.gateways.iter().map(gateway_row),
        ),
        outputs::sections(status),
        recorder(&status.recorder),
        super::triggers::overview(&status.triggers),
        list("Problems", BAD, problems(status)),
        list("Gaps", DOUBTFUL, status.gaps.iter().map(ToString::to_string).collect()),
        list("Tuning that rigd did not get", DOUBTFUL, lacking.collect()),
    ];
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n")
}

fn bus_row(bus: &BusStatus) -> [Cell; 10] {
    let link = &bus.link;
    let health = match link.state {
        BusState::Up | BusState::ErrorActive => GOOD,
        BusState::ErrorWarning | BusState::ErrorPassive => DOUBTFUL,
        BusState::Absent | BusState::Down | BusState::BusOff => BAD,
    };
    let rates: Vec<_> = link.bitrate.into_iter().chain(link.data_bitrate).map(bitrate).collect();
    let rates = if rates.is_empty() { UNKNOWN.to_owned() } else { rates.join("/") };
    [
        Cell::plain(&bus.name),
        Cell::styled(word(link.state), health),
        Cell::plain(if link.listen_only { "listen-only" } else { access(bus.writable) }),
        Cell::plain(link.interface.clone().unwrap_or_else(|| word(bus.driver))),
        Cell::plain(if link.fd { rates + " FD" } else { rates }),
        Cell::plain(format!("{:.0}", bus.frame_rate)),
        Cell::or_dash(bus.bus_load_percent.map(|load| format!("{load:.1}%"))),
        Cell::plain(bus.frames),
        Cell::plain(bus.error_frames),
        gaps(bus.gaps, bus.lost),
    ]
}

fn port_row(port: &PortStatus) -> [Cell; 8] {
    [
        Cell::plain(&port.name),
        Cell::styled(word(port.state), if port.state == PortState::Open { GOOD } else { BAD }),
        Cell::plain(access(port.writable)),
        Cell::plain(port.device.clone().unwrap_or_else(|| word(port.driver))),
        Cell::or_dash((port.driver != UartDriver::Rtt).then_some(port.baud)),
        Cell::plain(format!("{:.0}", port.byte_rate)),
        Cell::plain(port.bytes),
        gaps(port.gaps, port.lost),
    ]
}

/// A virtual bus or port hides nothing, and neither does what rigd reads from a target or a program.
fn sight_rows(status: &Status) -> impl Iterator<Item = [Cell; 6]> {
    let all_or_none = |seen: bool| Cell::plain(if seen { "all" } else { "none" });
    let real = status.buses.iter().filter(|bus| bus.link.sees.timestamps != Timestamps::Exact);
    let buses = real.map(move |BusStatus { name, link, .. }| {
        [
            Cell::plain(name),
            Cell::or_dash(link.kernel_driver.as_ref()),
            Cell::plain(word(link.sees.sends)),
            Cell::plain(word(link.sees.errors)),
            all_or_none(link.sees.overruns),
            Cell::plain(word(link.sees.timestamps)),
        ]
    });
    let real =
        status.ports.iter().filter(|port| port.device.is_some() && port.state == PortState::Open);
    let ports = real.map(move |port| {
        [
            Cell::plain(&port.name),
            Cell::or_dash(port.kernel_driver.as_ref()),
            Cell::plain(UNKNOWN),
            all_or_none(port.sees.errors),
            all_or_none(port.sees.overruns),
            Cell::plain(word(port.sees.timestamps)),
        ]
    });
    buses.chain(ports)
}

fn target_row(target: &TargetStatus) -> [Cell; 5] {
    let firmware = target
        .firmware
        .as_ref()
        .map(|firmware| format!("{} ({:.12})", firmware.name, firmware.artifact.to_string()));
    [
        Cell::styled(&target.name, if target.problem.is_some() { BAD } else { Style::new() }),
        Cell::plain(word(target.driver)),
        Cell::or_dash(target.chip.as_ref()),
        Cell::list(&target.allowed),
        Cell::plain(firmware.as_deref().unwrap_or("unknown")),
    ]
}

fn ecu_row(ecu: &EcuStatus) -> [Cell; 6] {
    let health = match ecu.state {
        EcuState::Running | EcuState::Asleep => GOOD,
        EcuState::Off | EcuState::Booting => DOUBTFUL,
        EcuState::Failed => BAD,
    };
    [
        Cell::plain(&ecu.name),
        Cell::styled(word(ecu.state), health),
        Cell::or_dash(ecu.bus.as_ref()),
        Cell::or_dash(ecu.port.as_ref()),
        Cell::or_dash(ecu.power.as_ref()),
        Cell::list(&ecu.sends),
    ]
}

fn gateway_row(gateway: &GatewayStatus) -> [Cell; 5] {
    [
        Cell::plain(&gateway.name),
        Cell::list(&gateway.buses.each_ref().map(ToString::to_string)),
        Cell::plain(gateway.passed),
        Cell::plain(gateway.dropped),
        Cell::styled(gateway.lost.to_string(), if gateway.lost == 0 { GOOD } else { BAD }),
    ]
}

const fn access(writable: bool) -> &'static str {
    if writable { "read-write" } else { "read-only" }
}

fn bitrate(bits: u32) -> String {
    match f64::from(bits) {
        bits @ 1e6.. => format!("{}M", bits / 1e6),
        bits => format!("{}k", bits / 1e3),
    }
}

fn gaps(count: u64, lost: u64) -> Cell {
    match (count, lost) {
        (0, _) => Cell::plain(0),
        (_, 0) => Cell::styled(count, DOUBTFUL),
        _ => Cell::styled(format!("{count} ({lost} lost)"), DOUBTFUL),
    }
}

fn recorder(recorder: &RecorderStatus) -> String {
    let health = match recorder.state {
        RecorderState::Off => return "Recorder: off".to_owned(),
        RecorderState::Recording => GOOD,
        RecorderState::Failed | RecorderState::Stalled => BAD,
    };
    format!(
        "Recorder: {health}{}{health:#}, {} of {} in {}",
        word(recorder.state),
        Size(recorder.bytes),
        Size(recorder.max_bytes),
        counted(recorder.segments, "segment"),
    )
}

fn problems(status: &Status) -> Vec<String> {
    let buses = status.buses.iter().map(|bus| (&*bus.name, &bus.link.problem));
    let ports = status.ports.iter().map(|port| (&*port.name, &port.problem));
    let triggers = status.triggers.iter().map(|trigger| (&*trigger.name, &trigger.problem));
    let targets = status.targets.iter().map(|target| (&*target.name, &target.problem));
    let channels = status.channels.iter().map(|channel| (&*channel.name, &channel.problem));
    let adapters = status.adapters.iter().map(|adapter| (&*adapter.name, &adapter.problem));
    let all = buses
        .chain(ports)
        .chain(channels)
        .chain(adapters)
        .chain(targets)
        .chain(status.restbus.iter().map(|job| (&*job.bus, &job.problem)))
        .chain(status.ecus.iter().map(|ecu| (&*ecu.name, &ecu.problem)))
        .chain(status.gateways.iter().map(|gateway| (&*gateway.name, &gateway.problem)))
        .chain(triggers)
        .chain([("recorder", &status.recorder.problem)]);
    let all = all.filter_map(|(name, problem)| Some((name, problem.as_ref()?)));
    let warnings =
        status.buses.iter().flat_map(|bus| bus.link.warnings.iter().map(|lack| (&*bus.name, lack)));
    all.chain(warnings)
        .map(|(name, Problem { what, remedy })| with_remedy(name, what, remedy))
        .collect()
}

/// Every receive thread tends to lack the same things, so this gives each once, with the names of
/// all that lack it.
pub fn shortfalls(all: &[Shortfall]) -> Vec<(&Shortfall, String)> {
    let mut grouped: Vec<(&Shortfall, String)> = Vec::new();
    for shortfall in all {
        let same =
            |other: &Shortfall| other.what == shortfall.what && other.remedy == shortfall.remedy;
        match grouped.iter_mut().find(|(first, _)| same(first)) {
            Some((_, names)) => *names += &format!(", {}", shortfall.resource),
            None => grouped.push((shortfall, shortfall.resource.to_string())),
        }
    }
    grouped
}

fn with_remedy(subject: &str, what: &str, remedy: &str) -> String {
    format!("{subject}: {}\n    Remedy: {}", printable(what), printable(&terms::remedy(remedy)))
}

fn list(heading: &str, style: Style, items: Vec<String>) -> String {
    if items.is_empty() {
        return String::new();
    }
    format!("{style}{heading}:{style:#}\n  {}", items.join("\n  "))
}
