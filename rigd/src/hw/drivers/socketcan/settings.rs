//! Giving a CAN controller the rig file's settings, through netlink.
//!
//! Only the bit timing and its modes decide whether the link may come up. Every other setting has
//! a request of its own, and if that is refused the status shows the difference as a warning.

use rigd_api::ops::{BusLink, BusState};
use rigd_rigfile::CanConfig;
use socketcan::nl::{CanBitTiming, CanBitTimingConst, CanCtrlModes, InterfaceDetails, Mtu};
use socketcan::{CanCtrlMode, CanInterface, InterfaceCanParams, NlError};

use super::identity::Identity;
use super::link::{Modes, PER_MILLE, allows_reset, conflict, found, is_near, may_set_links};
use crate::hw::drivers::kernel::Recovery;

/// Sets what differs from the rig file, which takes the link down for a moment. With a `bitrate`
/// the interface is left up, and otherwise as it was found.
pub fn apply(
    interface: &CanInterface,
    identity: &Identity,
    config: &CanConfig,
) -> Result<(), String> {
    let apply = || {
        let details = interface.details()?;
        let link = found(&details, identity, config);
        let retime = conflict(&link, config).is_some()
            || (identity.has_controller && timing_differs(&details, config));
        let extras = if identity.has_controller { extras(&link, identity, config) } else { vec![] };
        // An earlier rigd that was killed may have left frames that nobody has acknowledged.
        let flush = link.state == BusState::ErrorPassive
            && config.bitrate.is_some()
            && allows_reset(config);
        let change = retime || flush || !extras.is_empty();
        if change {
            interface.bring_down()?;
        }
        let set = if !retime {
            Ok(())
        } else if identity.has_controller {
            set_timing(interface, timing(&link, config), config)
        } else {
            interface.set_mtu(Mtu::Fd)
        };
        for extra in &extras {
            let _ = interface.set_can_params(extra);
        }
        // At the wrong bitrate a controller destroys the frames of others, so after a refusal
        // it comes up only if it was up before.
        let up = details.is_up || (config.bitrate.is_some() && set.is_ok());
        if up && (change || !details.is_up) {
            interface.bring_up()?;
        }
        set
    };
    apply().map_err(explain)
}

pub fn explain(error: socketcan::Error) -> String {
    match error {
        // The crate gives this for every refusal, whatever the kernel's reason.
        socketcan::Error::Nl(NlError::NoAck) if may_set_links() => {
            "its driver refused; the `ip link` command or `dmesg` may say why".to_owned()
        }
        socketcan::Error::Nl(NlError::NoAck) => "that needs CAP_NET_ADMIN".to_owned(),
        other => other.to_string(),
    }
}

fn timing_differs(details: &InterfaceDetails, config: &CanConfig) -> bool {
    let differs = |point: Option<f64>, sjw: Option<u32>, timing: Option<CanBitTiming>, limits| {
        let timing = timing.unwrap_or_default();
        // The kernel takes the last time quantum that is not past the point that it is asked for.
        let quantum = 1.0 / f64::from(1 + timing.prop_seg + timing.phase_seg1 + timing.phase_seg2);
        let short_by = |wanted| wanted - f64::from(timing.sample_point) / PER_MILLE;
        point.is_some_and(|wanted| !(-0.001..quantum - 0.001).contains(&short_by(wanted)))
            || (sjw.is_some() && jump_width(sjw, timing, limits).is_some())
    };
    let can = &details.can;
    differs(config.sample_point, config.sjw, can.bit_timing, can.bit_timing_const)
        || differs(
            config.data_sample_point,
            config.data_sjw,
            can.data_bit_timing,
            can.data_bit_timing_const,
        )
}

/// The jump width to set, if `timing` does not have it yet. Older kernels choose 1, which with 80
/// quanta in a bit tolerates no oscillator worse than a crystal.
fn jump_width(
    wanted: Option<u32>,
    timing: CanBitTiming,
    limits: Option<CanBitTimingConst>,
) -> Option<u32> {
    let widest = limits?.sjw_max.min(timing.phase_seg1).min(timing.phase_seg2);
    let sjw = wanted.unwrap_or(timing.phase_seg2 / 2).min(widest).max(1);
    (sjw != timing.sjw).then_some(sjw)
}

/// The widths that are possible follow from the segments that the kernel has chosen, so they are
/// set in a second request.
fn set_timing(
    interface: &CanInterface,
    mut parameters: InterfaceCanParams,
    config: &CanConfig,
) -> socketcan::Result<()> {
    interface.set_can_params(&parameters)?;
    let set = interface.details()?.can;
    let widen = |asked: &mut Option<CanBitTiming>, wanted, set: Option<CanBitTiming>, limits| {
        let Some((asked, set)) = asked.as_mut().zip(set) else { return false };
        asked.sjw = jump_width(wanted, set, limits).unwrap_or(set.sjw);
        asked.sjw != set.sjw
    };
    let nominal =
        widen(&mut parameters.bit_timing, config.sjw, set.bit_timing, set.bit_timing_const);
    let data = widen(
        &mut parameters.data_bit_timing,
        config.data_sjw,
        set.data_bit_timing,
        set.data_bit_timing_const,
    );
    if nominal || data {
        let _ = interface.set_can_params(&parameters);
    }
    Ok(())
}

fn timing(link: &BusLink, config: &CanConfig) -> InterfaceCanParams {
    let timing = |bitrate, sample_point: Option<f64>| CanBitTiming {
        bitrate,
        // Zero lets the kernel choose the one that CiA recommends.
        sample_point: sample_point.map_or(0, |point| (point * PER_MILLE).round() as u32),
        ..CanBitTiming::default()
    };
    let as_found = |rate: Option<u32>, point| rate.map(|rate| timing(rate, point));
    // A sample point that somebody has chosen for this bitrate is kept.
    let wanted =
        |rate: Option<u32>, point: Option<f64>, found: Option<u32>, found_point: Option<f64>| {
            rate.map(|rate| timing(rate, point.or(found_point.filter(|_| is_near(rate, found)))))
        };
    let mut bit_timing =
        wanted(config.bitrate, config.sample_point, link.bitrate, link.sample_point);
    let mut data_bit_timing = None;
    let Modes { fd, listen_only } = Modes::to_set(link, config);
    // The kernel takes FD only together with both timings.
    if fd == Some(true) {
        let (rate, point) = (link.data_bitrate, link.data_sample_point);
        bit_timing = bit_timing.or(as_found(link.bitrate, link.sample_point));
        data_bit_timing = wanted(config.data_bitrate, config.data_sample_point, rate, point)
            .or(as_found(rate, point))
            .or(bit_timing);
    }
    let mut ctrl_mode: Option<CanCtrlModes> = None;
    for (mode, on) in [(CanCtrlMode::Fd, fd), (CanCtrlMode::ListenOnly, listen_only)] {
        if let Some(on) = on {
            ctrl_mode.get_or_insert_default().add(mode, on);
        }
    }
    InterfaceCanParams { bit_timing, data_bit_timing, ctrl_mode, ..InterfaceCanParams::default() }
}

/// One request for each further setting that the controller has, and that differs.
fn extras(link: &BusLink, identity: &Identity, config: &CanConfig) -> Vec<InterfaceCanParams> {
    fn change<T: PartialEq + Copy>(wanted: Option<T>, actual: Option<T>) -> Option<T> {
        wanted.zip(actual).filter(|(wanted, actual)| wanted != actual).map(|(wanted, _)| wanted)
    }
    let berr_reporting = config.berr_reporting.or(config.bitrate.map(|_| true));
    let restart_ms = match identity.traits.recovery {
        Recovery::Firmware => None,
        Recovery::LinkReset if allows_reset(config) => config.restart_ms.map(|_| 0),
        Recovery::LinkReset | Recovery::Kernel => config.restart_ms,
    };
    let none = InterfaceCanParams::default;
    let requests = [
        change(berr_reporting, link.berr_reporting).map(|on| InterfaceCanParams {
            ctrl_mode: Some(CanCtrlModes::from_mode(CanCtrlMode::BerrReporting, on)),
            ..none()
        }),
        change(restart_ms, link.restart_ms)
            .map(|delay| InterfaceCanParams { restart_ms: Some(delay), ..none() }),
        change(config.termination, link.termination)
            .map(|ohms| InterfaceCanParams { termination: Some(ohms), ..none() }),
    ];
    requests.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hw::drivers::kernel::CanTraits;

    // The guest's kernel is too new to refuse this.
    #[test]
    fn a_mode_that_is_off_already_is_not_asked_for() {
        let off = Some(false);
        let config =
            CanConfig { bitrate: Some(500_000), fd: off, listen_only: off, ..CanConfig::default() };
        assert!(timing(&BusLink::default(), &config).ctrl_mode.is_none());
        assert!(timing(&BusLink { fd: true, ..BusLink::default() }, &config).ctrl_mode.is_some());
    }

    // Nothing emulates an mttcan.
    #[test]
    fn the_kernel_restarts_only_a_controller_whose_driver_does_that_right() {
        let link = BusLink { restart_ms: Some(50), ..BusLink::default() };
        for (driver, reset_link, asked) in [
            ("mcp251x", None, Some(100)),
            ("gs_usb", None, None),
            ("mttcan", None, Some(0)),
            ("mttcan", Some(false), Some(100)),
        ] {
            let traits = CanTraits::of(driver);
            let identity = Identity { driver: None, traits, has_controller: true, echoes: true };
            let config = CanConfig { restart_ms: Some(100), reset_link, ..CanConfig::default() };
            let requests = extras(&link, &identity, &config);
            assert_eq!(requests.iter().find_map(|request| request.restart_ms), asked, "{driver}");
        }
    }
}
