//! The rules for power rails, GPIO lines and test adapters.

use std::collections::BTreeMap;

use rigd_base::limits::{self, UNIT_CHARACTERS};
use rigd_frames::Name;

use super::{Finding, Table};
use crate::file::RigFile;
use crate::tables::{Direction, GpioLine, NumberConfig, SwitchConfig, SwitchDriver};

pub fn check(rig: &RigFile, findings: &mut Vec<Finding>) {
    let mut lines = BTreeMap::new();
    for (section, switches) in [("power", &rig.power), ("gpio", &rig.gpio)] {
        for (name, switch) in switches {
            let mut table = Table { path: &[section, name], findings };
            check_switch(&mut table, switch);
            let is_input = switch.direction == Direction::Input;
            table.forbid(is_input && section == "power", "direction", "a rail is an output");
            if let Some(line) = &switch.line
                && let Some(other) = lines.insert((&switch.chip, line.to_string()), name)
            {
                table.report("line", format!("{other} uses this line already"));
            }
            if let Some(voltage) = &switch.voltage {
                let fits = section == "power" && switch.driver == SwitchDriver::Virtual;
                table.forbid(
                    !fits,
                    "voltage",
                    "only a virtual rail has one; use an [instrument] or an adapter's channel",
                );
                let mut table = Table { path: &[section, name, "voltage"], findings };
                let min = voltage.min.or(Some(0.0));
                check_number(&mut table, &NumberConfig { min, ..voltage.clone() });
                if voltage.safe.is_none() {
                    table.report("safe", "give the voltage that it starts with");
                }
                let is_other = voltage.unit.as_ref().is_some_and(|unit| unit != "V");
                table.forbid(is_other, "unit", "it is V");
            }
        }
    }
    for (name, adapter) in &rig.adapter {
        let mut table = Table { path: &["adapter", name], findings };
        table.timeout(adapter.timeout);
        if adapter.faults.len() > limits::FAULTS {
            table.report("faults", format!("an adapter has at most {}", limits::FAULTS));
        }
        for (part, number) in &adapter.channels {
            let path = &["adapter", name, "channels", part];
            check_number(&mut Table { path, findings }, number);
        }
    }
    for (index, (section, channel)) in rig.declared_channels().enumerate() {
        let mut table = Table { path: &[section], findings };
        if index == limits::CHANNELS {
            return table.report(&channel.device, format!("a rig has at most {index} channels"));
        }
        table.forbid(
            channel.to_string().len() > Name::MAX_LEN,
            &channel.device,
            &format!("the channel {channel} has over {} characters; shorten it", Name::MAX_LEN),
        );
    }
}

fn check_switch(table: &mut Table<'_>, switch: &SwitchConfig) {
    let is_input = switch.direction == Direction::Input;
    let (gpio, command) = (SwitchDriver::Gpio, SwitchDriver::Command);
    for (key, given, driver, name) in [
        ("chip", switch.chip.is_some(), gpio, "gpio"),
        // A virtual line may have the offset of the one that it stands for, which suites can name.
        ("line", switch.line.is_some() && switch.driver == command, gpio, "gpio"),
        ("direction", is_input, gpio, "gpio"),
        ("active_low", switch.active_low, gpio, "gpio"),
        ("open_drain", switch.open_drain, gpio, "gpio"),
        ("bias", switch.bias.is_some(), gpio, "gpio"),
        ("on", switch.on.is_some(), command, "command"),
        ("off", switch.off.is_some(), command, "command"),
        ("status", switch.status.is_some(), command, "command"),
        ("timeout", switch.timeout.is_some(), command, "command"),
    ] {
        let problem = format!("this needs `driver = \"{name}\"`");
        table.forbid(given && switch.driver != driver, key, &problem);
    }
    table.timeout(switch.timeout);
    table.forbid(is_input && switch.safe, "safe", "an input has no safe state");
    table.forbid(is_input && switch.open_drain, "open_drain", "an input drives nothing");
    if switch.driver == command {
        table.forbid(switch.on.is_none(), "on", "name the program that switches it on");
        table.forbid(switch.off.is_none(), "off", "name the program that switches it off");
    } else if switch.driver == gpio && switch.on.is_none() {
        table.forbid(switch.line.is_none(), "line", "give its name or offset, as `gpioinfo` does");
        if matches!(switch.line, Some(GpioLine::Offset(_))) && switch.chip.is_none() {
            table.report("chip", "an offset needs its chip, such as \"/dev/gpiochip0\"");
        }
    }
}

pub(super) fn check_number(table: &mut Table<'_>, number: &NumberConfig) {
    for (key, value) in [("min", number.min), ("max", number.max), ("safe", number.safe)] {
        table.forbid(value.is_some_and(|value| !value.is_finite()), key, "give a finite number");
    }
    let (min, max) = (number.min.unwrap_or(f64::MIN), number.max.unwrap_or(f64::MAX));
    table.forbid(min > max, "min", "this is above `max`");
    let unbounded = number.safe.is_some_and(|safe| safe < min || safe > max);
    table.forbid(unbounded, "safe", "this is outside `min` and `max`");
    table.forbid(number.read_only && number.safe.is_some(), "safe", "the channel is read-only");
    let odd =
        |unit: &String| unit.chars().count() > UNIT_CHARACTERS || unit.contains(char::is_control);
    if number.unit.as_ref().is_some_and(odd) {
        table.report("unit", format!("use at most {UNIT_CHARACTERS} printable characters"));
    }
}
