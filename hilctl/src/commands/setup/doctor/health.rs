//! What the daemon's status says of the bench's health.

use std::fs;

use rigd_api::inventory::Inventory;
use rigd_api::ops::{
    BusState, BusStatus, Confirmation, ErrorsSeen, PortState, PortStatus, Problem, RecorderState,
    RecorderStatus, Shortfall, Status, TargetStatus, Timestamps,
};
use rigd_base::VERSION;
use rigd_base::values::Size;
use rigd_client::release_of;
use rigd_project::shell::shell_word;
use rigd_rigfile::UartDriver;

use super::access::{Account, READ, WRITE, group_to_join};
use super::{Check, Finding};
use crate::commands::observe::status::shortfalls;
use crate::prelude::*;

const WIRING: &str = "check that every node has the same bitrate, that another node is there to \
                      acknowledge, and that each end has 120 ohms";

pub fn version(rigd: &str) -> Finding {
    if rigd == VERSION {
        return Check::Version.ok(format!("rigd and hilctl are both {VERSION}"));
    }
    let remedy = if release_of(rigd) < release_of(VERSION) {
        "upgrade rigd on the bench: `sudo apt install ./rigd_*.deb && sudo systemctl restart rigd`"
    } else {
        "upgrade this hilctl from the bench's package or tarball"
    };
    Check::Version.warning(format!("rigd is {rigd} and hilctl is {VERSION}"), remedy)
}

pub fn nothing_recorded(found: &Inventory) -> Finding {
    let mut remedy = "name the hardware in a rig file, which `hilctl init` writes".to_owned();
    if let Some(down) = found.can.iter().find(|bus| bus.state == BusState::Down) {
        let rate = if down.controller { " type can bitrate 500000" } else { "" };
        let up = format!("sudo ip link set {} up{rate}", shell_word(&down.interface));
        remedy = format!("`{up}` with the settings of your bus, or {remedy}");
    }
    Check::Interface.fault("rigd records no bus and no port", remedy)
}

pub fn bus(bus: &BusStatus) -> Vec<Finding> {
    let BusStatus { name, link, .. } = bus;
    let is_out = matches!(link.state, BusState::Absent | BusState::Down) || link.receive.is_none();
    if is_out && let Some(Problem { what, remedy }) = &link.problem {
        return vec![Check::Interface.fault(format!("{name}: {what}"), remedy)];
    }
    let interface = link.interface.as_deref().unwrap_or("a virtual bus");
    let state = format!("{name}: {interface} is up, with {:.0} frames/s", bus.frame_rate);
    let rate = match (&link.problem, link.bitrate, link.data_bitrate) {
        (Some(Problem { what, remedy }), ..) if link.state != BusState::BusOff => {
            Check::Bitrate.fault(format!("{name}: {what}"), remedy)
        }
        (_, Some(rate), Some(data)) => {
            Check::Bitrate.ok(format!("{name}: {rate} bit/s, and {data} in the data phase"))
        }
        (_, Some(rate), None) => Check::Bitrate.ok(format!("{name}: {rate} bit/s")),
        (_, None, _) => Check::Bitrate.ok(format!("{name}: it has no bitrate to set")),
    };
    let lack = |Problem { what, remedy }: &Problem| {
        Check::Settings.warning(format!("{name}: {what}"), remedy)
    };
    let mut findings = vec![Check::Interface.ok(state), rate];
    findings.extend(link.warnings.iter().map(lack));
    findings.push(errors(bus, &shell_word(interface)));
    findings
}

fn errors(bus: &BusStatus, interface: &str) -> Finding {
    let BusStatus { name, link, .. } = bus;
    let counters = link.tx_errors.zip(link.rx_errors);
    let counters = counters.map(|(sent, received)| format!(" (tx {sent}, rx {received})"));
    let state = format!("{name}: {}{}", word(link.state), counters.unwrap_or_default());
    let set = format!("sudo ip link set {interface}");
    let mend = format!("{WIRING}; then `{set} down && {set} up`");
    let error_frames = format!("{name}: {}", counted(bus.error_frames, "error frame"));
    if link.unacknowledged && link.state != BusState::BusOff {
        Check::Errors.warning(
            format!("{state}: no other node acknowledges"),
            format!("switch the device on; if it is on, {WIRING}"),
        )
    } else if matches!(link.state, BusState::BusOff | BusState::ErrorPassive) {
        Check::Errors.fault(state, mend)
    } else if link.state == BusState::ErrorWarning {
        Check::Errors.warning(state, mend)
    } else if bus.error_frames > 0 {
        Check::Errors.warning(
            format!("{error_frames} since rigd started"),
            format!("sending to a device that is off causes them too; otherwise {WIRING}"),
        )
    } else if let Some(hidden) = link.hides_errors().filter(|_| link.berr_reporting.is_some()) {
        Check::Errors
            .warning(format!("{name}: errors go unseen, because {}", hidden.what), hidden.remedy)
    } else if bus.writable && link.restart_ms == Some(0) {
        Check::Errors.warning(
            format!("{name}: after a bus-off it would stay off"),
            "set `restart_ms = 100` for the bus in the rig file",
        )
    } else {
        Check::Errors.ok(match link.sees.errors {
            ErrorsSeen::All => error_frames,
            ErrorsSeen::States => {
                format!("{name}: no error state, and single errors are not reported")
            }
            ErrorsSeen::None => format!("{name}: its driver reports no errors"),
        })
    }
}

/// Says what cannot be known on each real bus and port. That is the adapter's nature, and no fault.
pub fn sight(status: &Status) -> Vec<Finding> {
    let finding = |name: &Name, driver: &Option<String>, limits: &[(bool, &str)]| {
        let limits = Vec::from_iter(limits.iter().filter(|limit| limit.0).map(|limit| limit.1));
        let driver = driver.as_ref().map(|driver| format!(" ({driver})")).unwrap_or_default();
        (!limits.is_empty())
            .then(|| Check::Sees.ok(format!("{name}{driver}: {}", limits.join("; "))))
    };
    let buses = status.buses.iter().filter_map(|BusStatus { name, link, .. }| {
        let limits = [
            (
                link.sees.sends == Confirmation::Adapter,
                "a send is confirmed only by the absence of errors",
            ),
            (
                link.sees.sends == Confirmation::Queue,
                "a send is not confirmed, and cannot be taken back",
            ),
            (!link.sees.overruns, "the adapter can lose frames unseen"),
            (
                matches!(link.sees.timestamps, Timestamps::Kernel | Timestamps::Rigd),
                "timestamps include this computer's delays",
            ),
        ];
        finding(name, &link.kernel_driver, &limits)
    });
    let open = status.ports.iter().filter(|port| port.state == PortState::Open);
    let ports = open.filter_map(|PortStatus { name, kernel_driver, sees, .. }| {
        let limits = [
            (!sees.errors, "a wrong baud rate or noise causes no gap"),
            (!sees.overruns, "the adapter can lose bytes unseen"),
        ];
        finding(name, kernel_driver, &limits)
    });
    buses.chain(ports).collect()
}

/// `service` is the user that the daemon runs as, if that and the device are known to be here.
pub fn port(port: &PortStatus, service: Option<&Account>) -> Finding {
    let PortStatus { name, baud, .. } = port;
    let device = port.device.as_deref().unwrap_or("a virtual port");
    let Some(Problem { what, remedy }) = &port.problem else {
        if port.driver == UartDriver::Rtt {
            return Check::Port.ok(format!("{name}: RTT is being read"));
        }
        return Check::Port.ok(format!("{name}: {device} is open at {baud} baud"));
    };
    if port.state == PortState::Open {
        return Check::Port.warning(format!("{name}: {what}"), remedy);
    }
    let let_in = || {
        let file = fs::metadata(device).ok()?;
        if service?.may(READ | WRITE, &file) {
            return None;
        }
        let device = shell_word(device);
        Some(match group_to_join(READ | WRITE, &file) {
            Some(group) => format!(
                "`sudo usermod -aG {} rigd && sudo systemctl restart rigd`",
                shell_word(group.name)
            ),
            None => format!(
                "`sudo chgrp dialout {device} && sudo chmod g+rw {device}`, and a udev rule to keep it so"
            ),
        })
    };
    Check::Port.fault(format!("{name}: {what}"), let_in().unwrap_or_else(|| remedy.clone()))
}

pub fn target(TargetStatus { name, chip, problem, .. }: &TargetStatus) -> Finding {
    let chip = chip.as_deref().unwrap_or("its chip");
    match problem {
        Some(Problem { what, remedy }) => Check::Target.fault(format!("{name}: {what}"), remedy),
        None => Check::Target.ok(format!("{name}: `hilctl probe` tells whether {chip} answers")),
    }
}

pub fn permissions(status: &Status) -> Finding {
    let buses = status.buses.iter().filter(|bus| bus.writable).map(|bus| &*bus.name);
    let ports = status.ports.iter().filter(|port| port.writable).map(|port| &*port.name);
    let targets = status.targets.iter().filter(|target| !target.allowed.is_empty());
    let ports = ports.chain(targets.map(|target| &*target.name));
    Check::Permissions.ok(match buses.chain(ports).collect::<Vec<_>>().as_slice() {
        [] => "clients may only read; [permissions] in the rig file allows more".to_owned(),
        names => format!("clients may write to {}", names.join(", ")),
    })
}

pub fn recorder(recorder: &RecorderStatus) -> Finding {
    match (&recorder.problem, recorder.state) {
        (Some(Problem { what, remedy }), _) => Check::Recorder.fault(what, remedy),
        (None, RecorderState::Off) => Check::Recorder.ok("off, as the rig file says"),
        (None, _) => Check::Recorder.ok(format!(
            "{} of {} used",
            Size(recorder.bytes),
            Size(recorder.max_bytes)
        )),
    }
}

pub fn realtime(status: &Status) -> Vec<Finding> {
    let warning = |(lack, names): (&Shortfall, _)| {
        Check::Realtime.warning(format!("{names}: {}", lack.what), &lack.remedy)
    };
    let mut findings: Vec<_> = shortfalls(&status.shortfalls).into_iter().map(warning).collect();
    findings.extend(status.buses.iter().filter(|bus| bus.lost > 0).map(|bus| {
        Check::Realtime.warning(
            format!("{}: {} lost since rigd started", bus.name, counted(bus.lost, "frame")),
            "`hilctl status` gives the causes; for an overflow, raise `buffer_frames` in the rig file",
        )
    }));
    if findings.is_empty() {
        findings.push(Check::Realtime.ok("rigd has all the tuning that it asked for"));
    }
    findings
}

#[cfg(test)]
mod tests {
    use rigd_api::ops::BusLink;
    use rigd_rigfile::{CanDriver, ReceivePath};

    use super::super::Level;
    use super::*;

    #[test]
    fn error_states_are_graded() {
        for (state, level) in [
            (BusState::ErrorActive, Level::Ok),
            (BusState::ErrorWarning, Level::Warning),
            (BusState::ErrorPassive, Level::Fault),
            (BusState::BusOff, Level::Fault),
        ] {
            let problem = Problem { what: "can1 is bus-off".into(), remedy: String::new() };
            let findings = bus(&BusStatus {
                name: "body".parse().unwrap(),
                driver: CanDriver::Socketcan,
                writable: false,
                link: BusLink {
                    state,
                    interface: Some("can1".into()),
                    receive: Some(ReceivePath::PacketRing),
                    problem: (state == BusState::BusOff).then_some(problem),
                    ..BusLink::default()
                },
                frame_rate: 0.0,
                bus_load_percent: None,
                frames: 0,
                error_frames: 0,
                gaps: 0,
                lost: 0,
            });
            let levels: Vec<_> = findings.iter().map(|finding| finding.level).collect();
            assert_eq!(levels, [Level::Ok, Level::Ok, level]);
            let remedy = findings[2].remedy.as_deref().unwrap_or_default();
            assert_eq!(remedy.ends_with("sudo ip link set can1 up`"), level != Level::Ok);
        }
    }

    #[test]
    fn the_older_side_is_the_one_to_upgrade() {
        assert!(version("0.0.10").remedy.unwrap().starts_with("upgrade rigd"));
        assert!(version("100.0.0-rc.1").remedy.unwrap().starts_with("upgrade this hilctl"));
    }
}
