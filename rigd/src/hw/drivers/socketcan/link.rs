//! An interface as netlink shows it, and how it differs from the rig file.

use caps::{CapSet, Capability};
use rigd_api::ops::{BusLink, BusSight, BusState, ErrorsSeen, Problem, Timestamps};
use rigd_rigfile::CanConfig;
use socketcan::CanCtrlMode;
use socketcan::nl::{CanBitTiming, CanState, InterfaceDetails, Mtu};

use super::identity::Identity;
use crate::hw::drivers::configured_link;
use crate::hw::drivers::kernel::{CAN_OVER_USB, Recovery, with_missing_driver};
use crate::hw::problem::problem;

/// The kernel counts sample points in tenths of a percent.
pub const PER_MILLE: f64 = 1000.0;
/// slcan shows this when it was not the kernel that set the adapter's bitrate.
const CAN_BITRATE_UNKNOWN: u32 = u32::MAX;

pub fn may_set_links() -> bool {
    caps::has_cap(None, CapSet::Effective, Capability::CAP_NET_ADMIN).unwrap_or(false)
}

pub fn allows_reset(config: &CanConfig) -> bool {
    config.reset_link != Some(false)
}

/// The interface as it is. Where it has no controller, the rig file's rates stand for the bus's.
pub fn link_of(interface: &str, details: Option<&InterfaceDetails>, config: &CanConfig) -> BusLink {
    described(interface, details, &Identity::of(interface, details), config)
}

pub fn described(
    interface: &str,
    details: Option<&InterfaceDetails>,
    identity: &Identity,
    config: &CanConfig,
) -> BusLink {
    let mut link = details.map(|details| found(details, identity, config)).unwrap_or_default();
    link.problem = problem_of(interface, &link, identity.has_controller, config);
    if let Some(details) = details.filter(|_| identity.has_controller) {
        link.restart_ms = match restart_by_reset(details, identity, config) {
            None if identity.traits.recovery == Recovery::Firmware => None,
            delay => delay.or(link.restart_ms),
        };
        if link.problem.is_none() {
            link.warnings = warnings(interface, &link, config);
        }
    }
    link.interface = Some(interface.to_owned());
    link
}

/// The delay in milliseconds after which rigd itself ends a bus-off, by resetting the link.
pub fn restart_by_reset(
    details: &InterfaceDetails,
    identity: &Identity,
    config: &CanConfig,
) -> Option<u32> {
    let kernels = details.can.restart_ms?;
    let delay = config.restart_ms.unwrap_or(kernels);
    let kernel_does_it = identity.traits.recovery == Recovery::Kernel && kernels > 0;
    (delay > 0 && !kernel_does_it && allows_reset(config) && may_set_links()).then_some(delay)
}

pub fn found(details: &InterfaceDetails, identity: &Identity, config: &CanConfig) -> BusLink {
    let (can, traits) = (&details.can, identity.traits);
    let state_when_up = match can.state {
        None => BusState::Up,
        Some(CanState::ErrorActive) => BusState::ErrorActive,
        Some(CanState::ErrorWarning) => BusState::ErrorWarning,
        Some(CanState::ErrorPassive) => BusState::ErrorPassive,
        Some(CanState::BusOff) => BusState::BusOff,
        Some(CanState::Stopped | CanState::Sleeping) => BusState::Down,
    };
    let has_mode = |mode| can.ctrl_mode.is_some_and(|modes| modes.has_mode(mode));
    let reports_all = has_mode(CanCtrlMode::BerrReporting);
    let any_interface = BusLink {
        state: if details.is_up { state_when_up } else { BusState::Down },
        kernel_driver: identity.driver.clone(),
        sees: BusSight {
            sends: traits.sends,
            errors: if reports_all { ErrorsSeen::All } else { traits.errors },
            overruns: traits.overruns,
            timestamps: Timestamps::Kernel,
        },
        ..BusLink::default()
    };
    let fd = details.mtu != Some(Mtu::Standard);
    if !identity.has_controller {
        let BusLink { bitrate, data_bitrate, fd, listen_only, .. } =
            configured_link(config, fd && config.wants_fd() != Some(false));
        return BusLink { bitrate, data_bitrate, fd, listen_only, ..any_interface };
    }
    let is_known = |timing: &CanBitTiming| !matches!(timing.bitrate, 0 | CAN_BITRATE_UNKNOWN);
    let nominal = can.bit_timing.filter(is_known);
    let data = can.data_bit_timing.filter(|timing| fd && is_known(timing));
    let sample_point = |timing: CanBitTiming| {
        (timing.sample_point > 0).then(|| f64::from(timing.sample_point) / PER_MILLE)
    };
    let sjw = |timing: CanBitTiming| (timing.sjw > 0).then_some(timing.sjw);
    BusLink {
        bitrate: nominal.map(|timing| timing.bitrate),
        data_bitrate: data.map(|timing| timing.bitrate),
        sample_point: nominal.and_then(sample_point),
        data_sample_point: data.and_then(sample_point),
        sjw: nominal.and_then(sjw),
        data_sjw: data.and_then(sjw),
        termination: can.termination,
        berr_reporting: (traits.berr_mode || reports_all).then_some(reports_all),
        fd,
        listen_only: has_mode(CanCtrlMode::ListenOnly),
        restart_ms: can.restart_ms,
        tx_errors: can.berr_counter.map(|counter| counter.txerr),
        rx_errors: can.berr_counter.map(|counter| counter.rxerr),
        ..any_interface
    }
}

/// A controller's clock gives only some rates, so near is good enough.
pub fn is_near(wanted: u32, actual: Option<u32>) -> bool {
    actual.unwrap_or(0).abs_diff(wanted) <= wanted / 100
}

/// The first setting that makes it unsafe to send, as the rig file has it.
pub fn conflict(link: &BusLink, config: &CanConfig) -> Option<String> {
    let rate = |key, wanted: Option<u32>, actual: Option<u32>| {
        wanted.filter(|&wanted| !is_near(wanted, actual)).map(|wanted| format!("{key} = {wanted}"))
    };
    let mode = |key, wanted: Option<bool>, actual: bool| {
        wanted.filter(|&wanted| wanted != actual).map(|wanted| format!("{key} = {wanted}"))
    };
    rate("bitrate", config.bitrate, link.bitrate)
        .or_else(|| mode("fd", config.wants_fd(), link.fd))
        .or_else(|| rate("data_bitrate", config.data_bitrate, link.data_bitrate))
        .or_else(|| mode("listen_only", config.listen_only, link.listen_only))
}

/// The settings that the controller lacks, and can be used without.
fn warnings(interface: &str, link: &BusLink, config: &CanConfig) -> Vec<Problem> {
    fn lack<T: PartialEq + ToString>(
        key: &str,
        wanted: Option<T>,
        actual: Option<T>,
    ) -> Option<(String, Option<String>)> {
        let wanted = wanted.filter(|wanted| Some(wanted) != actual.as_ref())?;
        Some((format!("{key} = {}", wanted.to_string()), actual.map(|actual| actual.to_string())))
    }
    let lacking = [
        lack("sjw", config.sjw, link.sjw),
        lack("data_sjw", config.data_sjw, link.data_sjw),
        lack("termination", config.termination, link.termination),
        lack("berr_reporting", config.berr_reporting.filter(|&on| on), link.berr_reporting),
        // An adapter that rejoins by itself needs no restart.
        lack("restart_ms", link.restart_ms.and(config.restart_ms), link.restart_ms),
    ];
    let warning = |(setting, actual): (String, Option<String>)| {
        let remedy = match actual {
            None => "the adapter has no such setting; remove the key".to_owned(),
            Some(actual) if may_set_links() => {
                format!("its driver does not take that value, and has {actual}")
            }
            Some(_) => "run rigd as its systemd service, or give it CAP_NET_ADMIN".to_owned(),
        };
        problem(format!("{interface} works, but without the rig file's `{setting}`"), remedy)
    };
    lacking.into_iter().flatten().map(warning).collect()
}

fn problem_of(
    interface: &str,
    link: &BusLink,
    has_controller: bool,
    config: &CanConfig,
) -> Option<Problem> {
    let bring_up = || set_up_command(interface, link, has_controller, config);
    Some(match (link.state, conflict(link, config)) {
        (BusState::Absent, _) => {
            let absence = problem(
                format!("there is no interface {interface}"),
                "plug the adapter in or load its driver; `ip link` lists the interfaces",
            );
            with_missing_driver(absence, CAN_OVER_USB)
        }
        (_, Some(setting)) => {
            problem(format!("{interface} does not have the rig file's `{setting}`"), bring_up())
        }
        (BusState::Down, None) => problem(format!("{interface} is down"), bring_up()),
        (BusState::BusOff, None) => problem(
            format!("{interface} is bus-off"),
            "check the bitrate, wiring and termination; with `restart_ms = 100` in the rig file \
             the controller rejoins by itself",
        ),
        _ => return None,
    })
}

/// What a person would type to get the interface up as the rig file wants it.
fn set_up_command(
    interface: &str,
    link: &BusLink,
    has_controller: bool,
    config: &CanConfig,
) -> String {
    let set = format!("sudo ip link set {interface}");
    let switch = |on| if on { "on" } else { "off" };
    let settings: Vec<String> = if !has_controller {
        Vec::from_iter((config.wants_fd() == Some(true) && !link.fd).then(|| "mtu 72".to_owned()))
    } else if link.bitrate.is_some() && conflict(link, config).is_none() {
        Vec::new()
    } else {
        let bitrate = config.bitrate.or(link.bitrate).unwrap_or(500_000);
        let Modes { fd, listen_only } = Modes::to_set(link, config);
        let settings = [
            Some(format!("type can bitrate {bitrate}")),
            config.data_bitrate.map(|rate| format!("dbitrate {rate}")),
            fd.map(|on| format!("fd {}", switch(on))),
            listen_only.map(|on| format!("listen-only {}", switch(on))),
        ];
        settings.into_iter().flatten().collect()
    };
    if settings.is_empty() {
        format!("`{set} up`")
    } else {
        format!("`{set} down && {set} up {}`", settings.join(" "))
    }
}

/// The modes that go with the bit timing. Older kernels refuse to turn off a mode that the
/// controller does not have, so one that is off already is left out.
pub struct Modes {
    pub fd: Option<bool>,
    pub listen_only: Option<bool>,
}

impl Modes {
    pub fn to_set(link: &BusLink, config: &CanConfig) -> Self {
        Self {
            fd: config.wants_fd().filter(|&on| on || link.fd),
            listen_only: config.listen_only.filter(|&on| on || link.listen_only),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hw::drivers::kernel::CanTraits;

    #[test]
    fn a_wrong_bitrate_is_a_problem_with_the_command_that_mends_it() {
        let config = CanConfig { bitrate: Some(250_000), fd: Some(false), ..CanConfig::default() };
        let link = |bitrate| BusLink {
            state: BusState::ErrorActive,
            bitrate: Some(bitrate),
            ..BusLink::default()
        };
        assert_eq!(problem_of("can1", &link(249_999), true, &config), None);
        let remedy = problem_of("can1", &link(500_000), true, &config).unwrap().remedy;
        assert!(remedy.ends_with("ip link set can1 up type can bitrate 250000`"), "{remedy}");
    }

    #[test]
    fn a_controller_with_no_mode_for_bus_errors_is_not_taken_to_have_it_off() {
        let mut details = InterfaceDetails::new(1);
        details.can.state = Some(CanState::ErrorActive);
        for (driver, mode, errors) in [
            ("mttcan", Some(false), ErrorsSeen::States),
            ("mcp251x", None, ErrorsSeen::States),
            ("kvaser_usb", None, ErrorsSeen::All),
        ] {
            let traits = CanTraits::of(driver);
            let identity = Identity { driver: None, traits, has_controller: true, echoes: true };
            let link = found(&details, &identity, &CanConfig::default());
            assert_eq!((link.berr_reporting, link.sees.errors), (mode, errors), "{driver}");
            assert_eq!(link.hides_errors().is_some(), mode.is_some(), "{driver}");
        }
    }
}
