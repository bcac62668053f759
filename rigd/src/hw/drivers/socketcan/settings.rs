//! The rig file's settings for a CAN controller, set and read back through netlink.

use caps::{CapSet, Capability};
use rigd_api::ops::{BusLink, BusState, Problem};
use rigd_rigfile::CanConfig;
use socketcan::nl::{CanBitTiming, CanCtrlModes, CanState, InterfaceDetails, Mtu};
use socketcan::{CanCtrlMode, CanInterface, InterfaceCanParams, NlError};

use crate::hw::drivers::configured_link;
use crate::hw::problem::problem;

/// The kernel counts sample points in tenths of a percent.
const PER_MILLE: f64 = 1000.0;

/// Whether there is a controller to set up. A vcan has none.
pub const fn has_controller(details: &InterfaceDetails) -> bool {
    details.can.state.is_some()
}

/// The interface as it is. Where it has no controller, the rig file's rates stand for the bus's.
pub fn link_of(interface: &str, details: Option<&InterfaceDetails>, config: &CanConfig) -> BusLink {
    let mut link = details.map(|details| found(details, config)).unwrap_or_default();
    link.problem = problem_of(interface, &link, config);
    link.interface = Some(interface.to_owned());
    link
}

fn found(details: &InterfaceDetails, config: &CanConfig) -> BusLink {
    let can = &details.can;
    let state_when_up = match can.state {
        None => BusState::Up,
        Some(CanState::ErrorActive) => BusState::ErrorActive,
        Some(CanState::ErrorWarning) => BusState::ErrorWarning,
        Some(CanState::ErrorPassive) => BusState::ErrorPassive,
        Some(CanState::BusOff) => BusState::BusOff,
        Some(CanState::Stopped | CanState::Sleeping) => BusState::Down,
    };
    let state = if details.is_up { state_when_up } else { BusState::Down };
    let fd = details.mtu != Some(Mtu::Standard);
    if !has_controller(details) {
        return BusLink {
            state,
            ..configured_link(config, fd && config.wants_fd() != Some(false))
        };
    }
    let nominal = can.bit_timing.filter(|timing| timing.bitrate > 0);
    let data = can.data_bit_timing.filter(|timing| fd && timing.bitrate > 0);
    let sample_point = |timing: CanBitTiming| {
        (timing.sample_point > 0).then(|| f64::from(timing.sample_point) / PER_MILLE)
    };
    BusLink {
        state,
        bitrate: nominal.map(|timing| timing.bitrate),
        data_bitrate: data.map(|timing| timing.bitrate),
        sample_point: nominal.and_then(sample_point),
        data_sample_point: data.and_then(sample_point),
        fd,
        listen_only: can.ctrl_mode.is_some_and(|modes| modes.has_mode(CanCtrlMode::ListenOnly)),
        restart_ms: can.restart_ms,
        tx_errors: can.berr_counter.map(|counter| counter.txerr),
        rx_errors: can.berr_counter.map(|counter| counter.rxerr),
        ..BusLink::default()
    }
}

/// The first setting that makes it unsafe to send, as the rig file has it. A controller's clock
/// gives only some rates and sample points, so near is good enough.
fn conflict(link: &BusLink, config: &CanConfig) -> Option<String> {
    let rate = |key, wanted: Option<u32>, actual: Option<u32>| {
        let far = |&wanted: &u32| actual.unwrap_or(0).abs_diff(wanted) > wanted / 100;
        wanted.filter(far).map(|wanted| format!("{key} = {wanted}"))
    };
    let mode = |key, wanted: Option<bool>, actual: bool| {
        wanted.filter(|&wanted| wanted != actual).map(|wanted| format!("{key} = {wanted}"))
    };
    rate("bitrate", config.bitrate, link.bitrate)
        .or_else(|| mode("fd", config.wants_fd(), link.fd))
        .or_else(|| rate("data_bitrate", config.data_bitrate, link.data_bitrate))
        .or_else(|| mode("listen_only", config.listen_only, link.listen_only))
}

fn problem_of(interface: &str, link: &BusLink, config: &CanConfig) -> Option<Problem> {
    let bring_up = || set_up_command(interface, link, config);
    Some(match (link.state, conflict(link, config)) {
        (BusState::Absent, _) => problem(
            format!("there is no interface {interface}"),
            "plug the adapter in or load its driver; `ip link` lists the interfaces",
        ),
        (_, Some(setting)) => {
            problem(format!("{interface} does not have the rig file's `{setting}`"), bring_up())
        }
        (BusState::Down, None) => problem(format!("{interface} is down"), bring_up()),
        (BusState::BusOff, None) => problem(
            format!("{interface} is bus-off"),
            "check the bitrate, wiring and termination; `restart_ms = 100` in the rig file \
             (restart-ms to `ip link`) makes the controller rejoin by itself",
        ),
        _ => return None,
    })
}

/// What a person would type to get the interface up as the rig file wants it.
fn set_up_command(interface: &str, link: &BusLink, config: &CanConfig) -> String {
    let set = format!("sudo ip link set {interface}");
    let switch = |on| if on { "on" } else { "off" };
    let settings: Vec<String> = match link.restart_ms {
        // Every controller has a restart time, so this is a virtual interface.
        None if config.wants_fd() == Some(true) && !link.fd => vec!["mtu 72".to_owned()],
        None => Vec::new(),
        Some(_) if link.bitrate.is_some() && conflict(link, config).is_none() => Vec::new(),
        Some(_) => [
            Some(format!(
                "type can bitrate {}",
                config.bitrate.or(link.bitrate).unwrap_or(500_000)
            )),
            config.data_bitrate.map(|rate| format!("dbitrate {rate}")),
            config.wants_fd().map(|on| format!("fd {}", switch(on))),
            config.listen_only.map(|on| format!("listen-only {}", switch(on))),
        ]
        .into_iter()
        .flatten()
        .collect(),
    };
    if settings.is_empty() {
        format!("`{set} up`")
    } else {
        format!("`{set} down && {set} up {}`", settings.join(" "))
    }
}

/// Sets what differs from the rig file, which takes the link down for a moment. With a `bitrate`
/// the interface is left up, and otherwise as it was found.
pub fn apply(interface: &CanInterface, config: &CanConfig) -> Result<(), String> {
    let apply = || {
        let details = interface.details()?;
        let link = found(&details, config);
        let change = differs(&details, &link, config);
        if change {
            interface.bring_down()?;
        }
        let set = if !change {
            Ok(())
        } else if has_controller(&details) {
            interface.set_can_params(&parameters(&link, config))
        } else {
            interface.set_mtu(Mtu::Fd)
        };
        // At the wrong bitrate a controller destroys the frames of others, so after a refusal
        // it comes up only if it was up before.
        let up = details.is_up || (config.bitrate.is_some() && set.is_ok());
        if up && (change || !details.is_up) {
            interface.bring_up()?;
        }
        set
    };
    apply().map_err(|error| match error {
        // The crate gives this for every refusal, whatever the kernel's reason.
        socketcan::Error::Nl(NlError::NoAck) if may_set_links() => {
            "its driver refused the settings; `dmesg` may say why".to_owned()
        }
        socketcan::Error::Nl(NlError::NoAck) => "that needs CAP_NET_ADMIN".to_owned(),
        other => other.to_string(),
    })
}

fn may_set_links() -> bool {
    caps::has_cap(None, CapSet::Effective, Capability::CAP_NET_ADMIN).unwrap_or(false)
}

fn differs(details: &InterfaceDetails, link: &BusLink, config: &CanConfig) -> bool {
    // The kernel takes the last time quantum that is not past the point that it is asked for.
    let point_differs = |wanted: Option<f64>, timing: Option<CanBitTiming>| {
        let CanBitTiming { sample_point, prop_seg, phase_seg1, phase_seg2, .. } =
            timing.unwrap_or_default();
        let quantum = 1.0 / f64::from(1 + prop_seg + phase_seg1 + phase_seg2);
        let short_by = |wanted| wanted - f64::from(sample_point) / PER_MILLE;
        wanted.is_some_and(|wanted| !(-0.001..quantum - 0.001).contains(&short_by(wanted)))
    };
    conflict(link, config).is_some()
        || (has_controller(details)
            && (point_differs(config.sample_point, details.can.bit_timing)
                || point_differs(config.data_sample_point, details.can.data_bit_timing)
                || config.restart_ms.is_some_and(|wanted| Some(wanted) != link.restart_ms)))
}

fn parameters(link: &BusLink, config: &CanConfig) -> InterfaceCanParams {
    let timing = |bitrate, sample_point: Option<f64>| CanBitTiming {
        bitrate,
        // Zero lets the kernel choose the one that CiA recommends.
        sample_point: sample_point.map_or(0, |point| (point * PER_MILLE).round() as u32),
        ..CanBitTiming::default()
    };
    let wanted = |rate: Option<u32>, point| rate.map(|rate| timing(rate, point));
    let mut bit_timing = wanted(config.bitrate, config.sample_point);
    let mut data_bit_timing = None;
    // The kernel takes FD only together with both timings.
    if config.wants_fd() == Some(true) {
        bit_timing = bit_timing.or(wanted(link.bitrate, link.sample_point));
        data_bit_timing = wanted(config.data_bitrate, config.data_sample_point)
            .or(wanted(link.data_bitrate, link.data_sample_point))
            .or(bit_timing);
    }
    let mut modes = CanCtrlModes::default();
    for (mode, on) in
        [(CanCtrlMode::Fd, config.wants_fd()), (CanCtrlMode::ListenOnly, config.listen_only)]
    {
        if let Some(on) = on {
            modes.add(mode, on);
        }
    }
    InterfaceCanParams {
        bit_timing,
        data_bit_timing,
        restart_ms: config.restart_ms,
        ctrl_mode: Some(modes),
        ..InterfaceCanParams::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // No emulated controller does FD, so this much is all that is tested of setting it up.
    #[test]
    fn fd_is_asked_for_with_both_timings() {
        let config = CanConfig {
            bitrate: Some(500_000),
            data_bitrate: Some(2_000_000),
            data_sample_point: Some(0.75),
            ..CanConfig::default()
        };
        let asked = parameters(&BusLink::default(), &config);
        let pair = |timing: Option<CanBitTiming>| {
            timing.map(|timing| (timing.bitrate, timing.sample_point))
        };
        assert_eq!(pair(asked.bit_timing), Some((500_000, 0)));
        assert_eq!(pair(asked.data_bit_timing), Some((2_000_000, 750)));
        assert!(asked.ctrl_mode.unwrap().has_mode(CanCtrlMode::Fd));
    }

    #[test]
    fn a_wrong_bitrate_is_a_problem_with_the_command_that_mends_it() {
        let config = CanConfig { bitrate: Some(250_000), ..CanConfig::default() };
        let link = |bitrate| BusLink {
            state: BusState::ErrorActive,
            bitrate: Some(bitrate),
            restart_ms: Some(0),
            ..BusLink::default()
        };
        assert_eq!(problem_of("can1", &link(249_999), &config), None);
        let remedy = problem_of("can1", &link(500_000), &config).unwrap().remedy;
        assert!(remedy.ends_with("ip link set can1 up type can bitrate 250000`"), "{remedy}");
    }
}
