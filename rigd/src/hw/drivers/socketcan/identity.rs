//! Which driver an interface has, and what follows from that.

use nix::errno::Errno;
use rigd_api::ops::Confirmation;
use rt_core::can::interface;
use socketcan::nl::InterfaceDetails;

use super::monitor;
use crate::hw::drivers::kernel::CanTraits;

#[derive(Clone, Debug)]
pub struct Identity {
    pub driver: Option<String>,
    pub traits: CanTraits,
    /// Whether there is a controller to set up. A vcan has none.
    pub has_controller: bool,
    /// Whether the driver gives local frames back itself.
    pub echoes: bool,
}

impl Identity {
    pub fn of(name: &str, details: Option<&InterfaceDetails>) -> Self {
        let has_controller = details.is_some_and(|details| details.can.state.is_some());
        let echoes = monitor::has_flag(name, libc::IFF_ECHO);
        // Asking for an interface that is not there would make the kernel run modprobe.
        let asked = details.map_or(Err(Errno::ENODEV), |_| interface::driver_of(name));
        let driver = match asked.as_deref() {
            // slcan has no device. Since Linux 6.0 it has the kind of every controller, and before
            // that it has no kind.
            Ok("can") | Err(Errno::EOPNOTSUPP) if !echoes => Some("slcan".to_owned()),
            other => other.ok().map(str::to_owned),
        };
        let mut traits = match driver.as_deref() {
            Some(driver) if has_controller || driver == "slcan" => CanTraits::of(driver),
            None if has_controller => CanTraits::of(""),
            _ => CanTraits::VIRTUAL,
        };
        if has_controller && !echoes {
            traits.sends = Confirmation::Queue;
        }
        if let Some(modes) = details.and_then(|details| details.can.ctrl_mode_supported) {
            traits.berr_mode = modes & socketcan::CanCtrlMode::BerrReporting.mask() != 0;
        }
        Self { driver, traits, has_controller, echoes }
    }
}
