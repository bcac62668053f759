//! What differs between the kernel's drivers, as far as an interface or a port cannot be asked.
//!
//! The facts are from the sources of Linux 6.1, of NVIDIA's mttcan and of the candleLight firmware.
//! docs/reference/adapters.md shows them to users.

use std::fs;
use std::path::Path;

use rigd_api::ops::{Confirmation, ErrorsSeen, Problem};

use crate::hw::problem::problem;

/// Whether a CAN controller stamps the frames that it receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamps {
    No,
    /// It does if its model or firmware can.
    Unasked,
    OnRequest,
}

/// What ends a bus-off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    /// The kernel restarts the controller after `restart-ms`.
    Kernel,
    /// The adapter rejoins by itself, and the kernel refuses `restart-ms`.
    Firmware,
    /// The driver's own restart keeps the echoes of discarded frames, and gives them back in place
    /// of later ones. Only taking the link down clears them.
    LinkReset,
}

#[derive(Clone, Copy, Debug)]
pub struct CanTraits {
    /// What the echo of a frame means.
    pub sends: Confirmation,
    /// What it reports while it is not in the mode `berr-reporting`.
    pub errors: ErrorsSeen,
    /// Whether it has that mode. Since Linux 5.17 the kernel says so itself.
    pub berr_mode: bool,
    pub overruns: bool,
    pub stamps: Stamps,
    pub recovery: Recovery,
}

impl CanTraits {
    /// An interface with no controller, such as vcan, is its own wire.
    pub const VIRTUAL: Self = Self { errors: ErrorsSeen::All, berr_mode: false, ..Self::USUAL };

    /// Controllers on a chip or a card are like this, and so is a driver that is not in the table.
    const USUAL: Self = Self {
        sends: Confirmation::Wire,
        errors: ErrorsSeen::States,
        berr_mode: true,
        overruns: true,
        stamps: Stamps::No,
        recovery: Recovery::Kernel,
    };

    pub fn of(driver: &str) -> Self {
        use Confirmation::{Adapter, Queue};
        use ErrorsSeen::All;
        let usual = Self::USUAL;
        let modeless = Self { berr_mode: false, ..usual };
        let stamps = Stamps::Unasked;
        match driver {
            // candleLight echoes a frame when it has put it into a mailbox.
            "gs_usb" => Self { sends: Adapter, stamps, recovery: Recovery::Firmware, ..modeless },
            // These four echo a frame when its USB transfer is done.
            "peak_usb" => Self { sends: Adapter, stamps, ..modeless },
            "ems_usb" | "usb_8dev" => Self { sends: Adapter, errors: All, ..modeless },
            "mcba_usb" => Self { sends: Adapter, ..modeless },
            "kvaser_usb" | "kvaser_pciefd" => Self { errors: All, stamps, ..modeless },
            "esd_usb" => Self { errors: All, ..modeless },
            "mcp251xfd" | "peak_pciefd" => Self { stamps, ..usual },
            "mcp251x" => modeless,
            "mttcan" => Self { stamps: Stamps::OnRequest, recovery: Recovery::LinkReset, ..usual },
            "slcan" => Self {
                sends: Queue,
                errors: ErrorsSeen::None,
                overruns: false,
                recovery: Recovery::Firmware,
                ..modeless
            },
            _ => usual,
        }
    }
}

/// When a serial driver's counts of errors and overruns are real.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counts {
    IfItAnswers,
    WithParity,
    /// It answers, and counts only what the device's firmware cares to report.
    Unreliable,
}

#[derive(Clone, Copy, Debug)]
pub struct SerialTraits {
    pub counts: Counts,
    /// Whether the chip holds bytes back for 16 ms, unless it is told not to.
    pub latency_timer: bool,
}

impl SerialTraits {
    pub fn of(driver: &str) -> Self {
        let usual = Self { counts: Counts::IfItAnswers, latency_timer: false };
        match driver {
            "ftdi_sio" => Self { latency_timer: true, ..usual },
            "cp210x" => Self { counts: Counts::WithParity, ..usual },
            "cdc_acm" => Self { counts: Counts::Unreliable, ..usual },
            _ => usual,
        }
    }
}

/// A driver of USB devices, which a kernel may have been built without.
pub struct UsbDriver {
    module: &'static str,
    option: &'static str,
    /// Each is the start of an id as `lsusb` shows it.
    ids: &'static [&'static str],
}

const fn usb(
    module: &'static str,
    option: &'static str,
    ids: &'static [&'static str],
) -> UsbDriver {
    UsbDriver { module, option, ids }
}

pub const CAN_OVER_USB: &[UsbDriver] = &[
    usb("gs_usb", "CAN_GS_USB", &["1d50:606f", "1209:2323", "1cd2:606f", "16d0:10b8"]),
    usb("peak_usb", "CAN_PEAK_USB", &["0c72:"]),
    usb("kvaser_usb", "CAN_KVASER_USB", &["0bfd:"]),
];

pub const SERIAL_OVER_USB: &[UsbDriver] = &[
    usb("ch341", "USB_SERIAL_CH341", &["1a86:7523", "1a86:5523"]),
    usb("pl2303", "USB_SERIAL_PL2303", &["067b:2303", "067b:23a3"]),
    usb("cp210x", "USB_SERIAL_CP210X", &["10c4:ea60"]),
    usb("ftdi_sio", "USB_SERIAL_FTDI_SIO", &["0403:6001", "0403:6015"]),
];

/// Adds to the `absence` of an interface or port that an adapter is plugged in which no driver has
/// taken, if one of these `drivers` should have.
pub fn with_missing_driver(absence: Problem, drivers: &[UsbDriver]) -> Problem {
    let unbound = |device: &Path| {
        let read = |name| Some(fs::read_to_string(device.join(name)).ok()?.trim().to_owned());
        let id = format!("{}:{}", read("idVendor")?, read("idProduct")?);
        let takes = |driver: &&UsbDriver| driver.ids.iter().any(|start| id.starts_with(start));
        let driver = drivers.iter().find(takes)?;
        let interface = device.join(format!("{}:1.0", device.file_name()?.to_str()?));
        (interface.exists() && !interface.join("driver").exists()).then_some((id, driver))
    };
    let mut devices = fs::read_dir("/sys/bus/usb/devices").into_iter().flatten().flatten();
    let Some((id, driver)) = devices.find_map(|device| unbound(&device.path())) else {
        return absence;
    };
    let UsbDriver { module, option, .. } = driver;
    problem(
        format!("{}, and no driver has taken the USB adapter {id}", absence.what),
        format!(
            "`sudo modprobe {module}`; if that finds no module, as on a stock JetPack 6, build it \
             with CONFIG_{option}=m"
        ),
    )
}
