//! `rigd --discover`. It reads only sysfs, netlink and the names in /dev, because opening a serial
//! port can reset the board behind it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rigd_api::inventory::{CanInterface, Inventory, Probe, SerialPort, UsbDevice};
use rigd_base::text::printable;
use rigd_rigfile::CanConfig;

use crate::hw::drivers::{can_interfaces, link_of};

const ST_LINK: &str = "ST-LINK";

pub fn print() -> io::Result<()> {
    let root = Path::new("/");
    let inventory = Inventory {
        can: can_interfaces().into_iter().map(|(name, _)| can_interface(name)).collect(),
        uart: serial_ports(root),
        probes: probes(root),
    };
    writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&inventory)?)
}

fn can_interface(interface: String) -> CanInterface {
    let details = socketcan::CanInterface::open(&interface).ok().and_then(|can| can.details().ok());
    let link = link_of(&interface, details.as_ref(), &CanConfig::default());
    let can = details.map(|details| details.can).unwrap_or_default();
    CanInterface {
        driver: driver_of(&Path::new("/sys/class/net").join(&interface)),
        interface,
        state: link.state,
        controller: can.state.is_some(),
        bitrate: link.bitrate,
        sample_point: link.sample_point,
        fd: link.fd,
        fd_capable: link.fd || can.data_bit_timing_const.is_some(),
        data_bitrate: link.data_bitrate,
        data_sample_point: link.data_sample_point,
        listen_only: link.listen_only,
        restart_ms: link.restart_ms,
    }
}

fn serial_ports(root: &Path) -> Vec<SerialPort> {
    let consoles = attribute(&root.join("sys/class/tty/console"), "active").unwrap_or_default();
    // Virtual terminals have no device, and the 8250 driver lists spare ports that have no UART.
    let is_real = |tty: &PathBuf| {
        tty.join("device").exists() && attribute(tty, "type").as_deref() != Some("0")
    };
    let ttys: Vec<_> = entries(&root.join("sys/class/tty"))
        .into_iter()
        .filter(is_real)
        .map(|tty| (lineage(&tty).iter().find_map(|parent| usb_device(parent)), tty))
        .collect();
    // Adapters with the same strings compete for one name by id, so only their sockets tell them apart.
    let has_twin = |usb: &UsbDevice| {
        let mut others = ttys.iter().filter_map(|(other, _)| other.as_ref());
        others.any(|other| {
            other.port != usb.port && UsbDevice { port: usb.port.clone(), ..other.clone() } == *usb
        })
    };
    let port = |(usb, folder): &(Option<UsbDevice>, PathBuf)| {
        let tty = last_name(folder);
        let by_id = alias(root, "by-id", &tty).filter(|_| !usb.as_ref().is_some_and(has_twin));
        let stable = by_id.or_else(|| alias(root, "by-path", &tty));
        SerialPort {
            device: stable.unwrap_or_else(|| format!("/dev/{tty}")),
            driver: driver_of(folder),
            kernel_console: consoles.split_whitespace().any(|console| console == tty),
            usb: usb.clone(),
            tty,
        }
    };
    ttys.iter().map(port).collect()
}

/// The link that udev has made to `tty` in this folder of /dev/serial.
fn alias(root: &Path, kind: &str, tty: &str) -> Option<String> {
    let link = entries(&root.join("dev/serial").join(kind))
        .into_iter()
        .find(|link| link_name(link).as_deref() == Some(tty))?;
    Some(format!("/dev/serial/{kind}/{}", link.file_name()?.to_str()?))
}

fn probes(root: &Path) -> Vec<Probe> {
    let probe = |folder: &PathBuf| {
        let mut usb = usb_device(folder)?;
        let kind = probe_kind(&usb)?;
        if kind == ST_LINK {
            usb.serial = st_link_serial(folder);
        }
        Some(Probe { kind: kind.to_owned(), usb })
    };
    entries(&root.join("sys/bus/usb/devices")).iter().filter_map(probe).collect()
}

/// An old ST-LINK has its number as raw bytes, and probe-rs knows it by the hex of those.
fn st_link_serial(folder: &Path) -> Option<String> {
    let serial = fs::read_to_string(folder.join("serial")).ok()?;
    Some(match serial.trim() {
        raw if raw.len() < 24 => hex::encode_upper(raw),
        text => printable(text),
    })
}

/// These are the probes that `systemd/70-rigd.rules` gives to the daemon.
fn probe_kind(usb: &UsbDevice) -> Option<&'static str> {
    if usb.product.as_ref().is_some_and(|product| product.contains("CMSIS-DAP")) {
        return Some("CMSIS-DAP");
    }
    Some(match usb.id.split_once(':')? {
        ("0483", "3742" | "3748" | "374a" | "374b" | "374e" | "374f") => ST_LINK,
        ("0483", "3752" | "3753" | "3754" | "3757") => ST_LINK,
        ("15ba", "0003" | "0004" | "002a" | "002b") => "Olimex",
        ("1366", _) => "J-Link",
        ("303a", "1001" | "1002") => "Espressif",
        ("1a86", "8010" | "8011" | "8012") => "WCH-Link",
        ("1d50", "6018") => "Black Magic",
        ("0403", "6010" | "6011" | "6014") => "FTDI",
        _ => return None,
    })
}

fn usb_device(folder: &Path) -> Option<UsbDevice> {
    Some(UsbDevice {
        id: format!("{}:{}", attribute(folder, "idVendor")?, attribute(folder, "idProduct")?),
        port: last_name(folder),
        manufacturer: attribute(folder, "manufacturer"),
        product: attribute(folder, "product"),
        serial: attribute(folder, "serial"),
    })
}

fn driver_of(class_entry: &Path) -> Option<String> {
    // Linux 6.5 put two devices of its own between a UART and its tty.
    let is_filler =
        |device: &&PathBuf| link_name(&device.join("subsystem")).as_deref() == Some("serial-base");
    link_name(&lineage(class_entry).iter().find(|device| !is_filler(device))?.join("driver"))
}

/// The device behind an entry of /sys/class, and then all that it hangs from.
fn lineage(class_entry: &Path) -> Vec<PathBuf> {
    let device = class_entry.join("device").canonicalize().ok();
    device.iter().flat_map(|device| device.ancestors()).map(Path::to_owned).collect()
}

/// Lists a folder in an order that has `ttyUSB2` before `ttyUSB10`.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = listed.map(|entry| entry.path()).collect();
    paths.sort_by_cached_key(|path| {
        let name = last_name(path);
        (name.trim_end_matches(|digit: char| digit.is_ascii_digit()).to_owned(), name.len(), name)
    });
    paths
}

fn attribute(folder: &Path, name: &str) -> Option<String> {
    Some(printable(String::from_utf8_lossy(&fs::read(folder.join(name)).ok()?).trim()))
}

fn link_name(link: &Path) -> Option<String> {
    Some(last_name(&fs::read_link(link).ok()?))
}

fn last_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;

    struct Root(TempDir);

    impl Root {
        fn place(&self, path: &str) -> PathBuf {
            let path = self.0.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            path
        }

        fn file(&self, path: &str, text: &str) {
            fs::write(self.place(path), format!("{text}\n")).unwrap();
        }

        fn link(&self, path: &str, to: &str) {
            symlink(self.place(to), self.place(path)).unwrap();
        }

        fn usb(&self, port: &str, [vendor, product, name]: [&str; 3]) {
            for (key, text) in [("idVendor", vendor), ("idProduct", product), ("product", name)] {
                self.file(&format!("sys/devices/{port}/{key}"), text);
            }
            self.link(&format!("sys/bus/usb/devices/{port}"), &format!("sys/devices/{port}"));
        }

        fn usb_tty(&self, tty: &str, port: &str) {
            let device = format!("sys/devices/{port}/{tty}");
            self.link(&format!("{device}/driver"), "sys/drivers/usb_serial");
            self.link(&format!("sys/class/tty/{tty}/device"), &device);
            self.link(&format!("dev/serial/by-path/{port}-{tty}"), &format!("dev/{tty}"));
        }
    }

    #[test]
    fn a_name_by_id_is_used_unless_two_adapters_compete_for_it() {
        let root = Root(TempDir::new().unwrap());
        root.usb("1-1", ["0403", "6010", "Dual RS232"]);
        root.usb("1-2", ["1a86", "7523", "USB Serial"]);
        root.usb("1-3", ["1a86", "7523", "USB Serial"]);
        for (number, port) in [(0, "1-1"), (1, "1-1"), (2, "1-2"), (10, "1-3")] {
            root.usb_tty(&format!("ttyUSB{number}"), port);
        }
        for (name, number) in [("dual-if00", 0), ("dual-if01", 1), ("cheap", 10)] {
            root.link(&format!("dev/serial/by-id/{name}"), &format!("dev/ttyUSB{number}"));
        }
        let devices: Vec<_> =
            serial_ports(root.0.path()).into_iter().map(|port| port.device).collect();
        let names =
            ["by-id/dual-if00", "by-id/dual-if01", "by-path/1-2-ttyUSB2", "by-path/1-3-ttyUSB10"];
        assert_eq!(devices, names.map(|name| format!("/dev/serial/{name}")));
    }

    #[test]
    fn a_uarts_driver_is_found_above_the_serial_core() {
        let root = Root(TempDir::new().unwrap());
        root.link("sys/devices/uart/driver", "sys/drivers/uart-pl011");
        for filler in ["sys/devices/uart/ctrl", "sys/devices/uart/ctrl/port"] {
            root.link(&format!("{filler}/subsystem"), "sys/bus/serial-base");
            root.link(&format!("{filler}/driver"), "sys/drivers/port");
        }
        root.link("sys/class/tty/ttyAMA1/device", "sys/devices/uart/ctrl/port");
        root.file("sys/class/tty/console/active", "tty1 ttyAMA10");
        let port = SerialPort {
            tty: "ttyAMA1".into(),
            device: "/dev/ttyAMA1".into(),
            driver: Some("uart-pl011".into()),
            ..SerialPort::default()
        };
        assert_eq!(serial_ports(root.0.path()), [port]);
    }

    #[test]
    fn probes_are_known_by_id_or_by_name() {
        let root = Root(TempDir::new().unwrap());
        root.usb("1-1", ["0483", "374b", "STM32 STLink"]);
        root.usb("1-2", ["0483", "5740", "Virtual COM Port"]);
        root.usb("1-3", ["2e8a", "000c", "Debug Probe (CMSIS-DAP)"]);
        let kinds: Vec<_> = probes(root.0.path()).into_iter().map(|probe| probe.kind).collect();
        assert_eq!(kinds, ["ST-LINK", "CMSIS-DAP"]);
    }

    #[test]
    fn an_old_st_link_has_the_number_by_which_probe_rs_knows_it() {
        let root = Root(TempDir::new().unwrap());
        for (port, id, serial) in
            [("1-1", "3748", "Qÿo\u{6}Ir"), ("1-2", "374a", "0672FF485550755187034646")]
        {
            root.usb(port, ["0483", id, "STM32 STLink"]);
            root.file(&format!("sys/devices/{port}/serial"), serial);
        }
        // probe-rs cannot drive this one.
        root.usb("1-3", ["0483", "374d", "STLINK-V3 loader"]);
        let serials = probes(root.0.path()).into_iter().map(|probe| probe.usb.serial.unwrap());
        assert_eq!(Vec::from_iter(serials), ["51C3BF6F064972", "0672FF485550755187034646"]);
    }
}
