//! The text of a rig file for the hardware that was found.

use std::fmt::Display;

use rigd_api::inventory::{CanInterface, Inventory, SerialPort, UsbDevice};
use rigd_api::ops::BusState;
use rigd_base::text::inert_json;
use rigd_frames::Name;
use rigd_rigfile::{RigFile, RigFileError};

use crate::prelude::*;

const NO_BUS: &str = "\
# No CAN interface was found. Plug the adapter in, or load its driver or device-tree overlay, until
# `ip link show type can` lists it. To try rigd without one, use `driver = \"virtual\"`.
# [can.can0]
# bitrate = 500000
";

const NO_PORT: &str = "\
# No serial port was found. `ls /dev/serial/by-id` lists those on USB.
# [uart.console]
# device = \"/dev/serial/by-id/NAME\"
# baud = 115200
";

/// Gives the text of a commented rig file, in which nothing may be driven yet.
pub fn for_hardware(host: &str, found: &Inventory) -> String {
    let name: String = host.chars().filter(|letter| !letter.is_control()).take(64).collect();
    let mut draft = Draft::default();
    draft.add(&format!(
        "# Clients know a bus or port by the name in its heading. `hilctl check FILE` finds mistakes.\n\
         name = {}\n",
        quoted(&name)
    ));
    for bus in &found.can {
        draft.add_bus(bus);
    }
    if found.can.is_empty() {
        draft.add(NO_BUS);
    }
    for port in &found.uart {
        draft.add_port(port);
    }
    if found.uart.is_empty() {
        draft.add(NO_PORT);
    }
    for (index, probe) in found.probes.iter().enumerate() {
        let mut lines = vec![
            format!("{} debug probe: {}", probe.kind, described(&probe.usb)),
            format!("[target.mcu{index}]"),
            "chip = \"NAME\"    # as https://probe.rs/targets lists it".to_owned(),
        ];
        lines.extend(probe.usb.serial.iter().map(|serial| format!("probe = {}", quoted(serial))));
        draft.add(&lines.into_iter().map(comment).collect::<String>());
    }
    draft.add_permissions();
    draft.sections.join("\n")
}

#[derive(Default)]
struct Draft {
    sections: Vec<String>,
    /// These are the tables that are in force, as text and as read.
    tables: String,
    rig: RigFile,
}

impl Draft {
    fn add(&mut self, section: &str) {
        self.sections.push(section.to_owned());
    }

    fn add_bus(&mut self, bus: &CanInterface) {
        let is_up = !matches!(bus.state, BusState::Down | BusState::Absent);
        let mut about = comment(format!(
            "{}: {}, {}, {}",
            bus.interface,
            bus.driver.as_deref().unwrap_or(if bus.controller { "adapter" } else { "virtual" }),
            if bus.fd_capable { "CAN FD" } else { "classic CAN" },
            if is_up { "up" } else { "down" },
        ));
        let mut table = heading("can", &bus.interface);
        if bus.controller {
            // A rate in the file brings the interface up, and at a wrong one it destroys frames.
            let found = |key, value: Option<String>, example: Option<&str>| match value {
                Some(value) if is_up => format!("{key} = {value}\n"),
                Some(value) => format!("# {key} = {value}\n"),
                None => example.map_or(String::new(), |value| format!("# {key} = {value}\n")),
            };
            let fd_example = bus.fd_capable.then_some("2000000");
            table += &found("bitrate", text(bus.bitrate), Some("500000"));
            table += &found("sample_point", text(bus.sample_point), None);
            table += &found("data_bitrate", text(bus.data_bitrate), fd_example);
            table += &found("data_sample_point", text(bus.data_sample_point), None);
            table += if bus.listen_only { "" } else { "# " };
            table += "listen_only = true  # Neither acknowledge nor send\n";
            table += &match bus.restart_ms {
                Some(delay @ 1..) => format!("restart_ms = {delay}\n"),
                _ => "# restart_ms = 100  # Rejoin the bus after bus-off\n".to_owned(),
            };
        }
        about += match (is_up, bus.controller) {
            (true, _) => "",
            (false, true) => "# Set `bitrate` to that of your bus, and rigd brings it up.\n",
            (false, false) => "# It is recorded once `ip link set` has brought it up.\n",
        };
        self.add_table(&about, &table, None);
    }

    fn add_port(&mut self, port: &SerialPort) {
        let what = port.usb.as_ref().map(described).or_else(|| port.driver.clone());
        let about = comment(format!("{}: {}", port.tty, what.as_deref().unwrap_or("serial port")));
        let table = format!(
            "{}device = {}\nbaud = 115200  # A guess: set it to your device's\n",
            heading("uart", &port.tty),
            quoted(&port.device)
        );
        let objection = port.kernel_console.then(|| "it is this computer's own console".to_owned());
        self.add_table(&about, &table, objection);
    }

    /// A table that the file could not hold, whatever the rule, becomes a comment.
    fn add_table(&mut self, about: &str, table: &str, objection: Option<String>) {
        let with_it = self.tables.clone() + table;
        match objection.map_or_else(|| parse(&with_it), Err) {
            Ok(rig) => {
                (self.tables, self.rig) = (with_it, rig);
                self.add(&format!("{about}{table}"));
            }
            Err(why) => {
                let table: String = table.lines().map(|line| format!("# {line}\n")).collect();
                self.add(&format!("{about}{}{table}", comment(format!("Left out: {why}."))));
            }
        }
    }

    fn add_permissions(&mut self) {
        let grant = |names: Vec<&Name>| match names.as_slice() {
            [] => "true".to_owned(),
            names => {
                format!(
                    "[{}]",
                    names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
                )
            }
        };
        let senders = self.rig.can.iter().filter(|(_, bus)| bus.listen_only != Some(true));
        self.add(&format!(
            "# Reading is always allowed. Driving is off until it is allowed here, for every client.\n\
             [permissions]\n# can_write = {}\n# uart_write = {}\n",
            grant(senders.map(|(name, _)| name).collect()),
            grant(self.rig.uart.keys().collect()),
        ));
    }
}

fn parse(text: &str) -> Result<RigFile, String> {
    RigFile::parse(text, Path::new("rig.toml")).map_err(|error| match error {
        RigFileError::Mistakes { mut mistakes, .. } => mistakes.swap_remove(0).message,
        other => other.to_string(),
    })
}

fn text(value: Option<impl Display>) -> Option<String> {
    value.map(|value| value.to_string())
}

fn described(usb: &UsbDevice) -> String {
    let names = [&usb.manufacturer, &usb.product].into_iter().flatten();
    let names: String = names.map(|name| format!("{name} ")).collect();
    let serial = usb.serial.as_ref().map(|serial| format!(", serial {serial}"));
    format!("{names}(USB {}{})", usb.id, serial.unwrap_or_default())
}

fn heading(kind: &str, name: &str) -> String {
    let is_bare = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    format!("[{kind}.{}]\n", if is_bare { name.to_owned() } else { quoted(name) })
}

/// Gives one line, whatever `text` holds.
fn comment(text: String) -> String {
    format!("# {}\n", printable(&shortened(&text, 300)))
}

/// Gives one line, whatever `text` holds. A JSON string with DEL escaped is a TOML string.
fn quoted(text: &str) -> String {
    inert_json(&serde_json::Value::from(text).to_string())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use rigd_api::inventory::Probe;
    use rigd_base::limits;
    use rigd_rigfile::Permissions;

    use super::*;

    fn bus(interface: &str, state: BusState, bitrate: u32) -> CanInterface {
        let (interface, bitrate) = (interface.to_owned(), Some(bitrate));
        CanInterface { interface, state, bitrate, controller: true, ..CanInterface::default() }
    }

    fn of_buses(can: Vec<CanInterface>) -> (String, RigFile) {
        let text = for_hardware("bench", &Inventory { can, ..Inventory::default() });
        let rig = parse(&text).unwrap();
        (text, rig)
    }

    #[test]
    fn only_an_interface_that_is_up_gets_its_rates() {
        let fd = CanInterface {
            data_bitrate: Some(4_000_000),
            data_sample_point: Some(0.75),
            ..bus("can0.1", BusState::ErrorActive, 250_000)
        };
        let (_, rig) = of_buses(vec![fd, bus("can1", BusState::Down, 125_000)]);
        let up = &rig.can["can0.1"];
        assert_eq!((up.bitrate, up.data_bitrate), (Some(250_000), Some(4_000_000)));
        assert_eq!(up.data_sample_point, Some(0.75));
        assert_eq!(rig.can["can1"], Default::default());
    }

    #[test]
    fn what_a_rig_cannot_hold_is_left_out_with_the_reason() {
        let names = ["rig".to_owned()].into_iter().chain((0..70).map(|n| format!("can{n}")));
        let (text, rig) = of_buses(names.map(|name| bus(&name, BusState::Up, 5000)).collect());
        assert_eq!(rig.can.len(), limits::RESOURCES);
        assert!(text.contains("# Left out: can.rig: this name is reserved"), "{text}");
        assert_eq!(text.matches("at most 64 buses and ports").count(), 6);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(3), cases: 100, failure_persistence: None, ..Config::default() })]

        #[test]
        fn text_from_devices_stays_text(
            text in r#"("|'|\\|\n|\r|\x00|\x1b|\x7f|\u{85}|#|\]|a|ü|\npermissions\.can_write = true\n){1,6}"#
        ) {
            let some = Some(text.clone());
            let usb = UsbDevice {
                id: text.clone(),
                port: text.clone(),
                manufacturer: some.clone(),
                product: some.clone(),
                serial: some.clone(),
            };
            let device = format!("/dev/{text}");
            let port = SerialPort { tty: "ttyACM0".into(), device: device.clone(), ..SerialPort::default() };
            let found = Inventory {
                can: vec![CanInterface { driver: some, ..bus(&text, BusState::Up, 500_000) }],
                uart: vec![
                    SerialPort { usb: Some(usb.clone()), ..port.clone() },
                    SerialPort { tty: text.clone(), kernel_console: true, ..port },
                ],
                probes: vec![Probe { kind: text.clone(), usb }],
            };
            let written = for_hardware(&text, &found);
            prop_assert!(!written.contains(|letter: char| letter.is_control() && letter != '\n'));
            let rig = parse(&written).unwrap();
            prop_assert_eq!(rig.permissions, Permissions::default());
            let devices: Vec<_> = rig.uart.into_values().map(|port| port.device).collect();
            prop_assert_eq!(devices, [Some(device.into())]);
        }
    }
}
