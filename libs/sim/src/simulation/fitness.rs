//! Which rigs can be simulated: those of which nothing keeps a time of its own.

use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use rigd_rigfile::UartDriver::{Rtt, Serial};
use rigd_rigfile::{CanDriver, RigFile, SwitchDriver};

pub fn check(rig: &RigFile) -> Result<(), Failure> {
    let mut outside = Vec::new();
    let mut add = |section: &str, names: Vec<&Name>| {
        outside.extend(names.iter().map(|name| format!("{section}.{name}")));
    };
    add("can", chosen(&rig.can, |bus| bus.driver != CanDriver::Virtual));
    add("uart", chosen(&rig.uart, |port| matches!(port.driver, Serial | Rtt)));
    add("power", chosen(&rig.power, |rail| rail.driver != SwitchDriver::Virtual));
    add("gpio", chosen(&rig.gpio, |line| line.driver != SwitchDriver::Virtual));
    add("instrument", chosen(&rig.instrument, |instrument| !instrument.is_virtual()));
    add("ecu", chosen(&rig.ecu, |ecu| ecu.command.is_some()));
    add("adapter", rig.adapter.keys().collect());
    add("target", rig.target.keys().collect());
    add("process", rig.process.keys().collect());
    if outside.is_empty() {
        return Ok(());
    }
    Err(Failure::new(
        ErrorType::NotSupported,
        format!("the rig {} cannot be simulated, because of {}", rig.name, outside.join(", ")),
        "real devices, programs and QEMU keep real time; leave them out, or run the rig live",
    ))
}

fn chosen<T>(all: &std::collections::BTreeMap<Name, T>, by: fn(&T) -> bool) -> Vec<&Name> {
    all.iter().filter(|(_, config)| by(config)).map(|(name, _)| name).collect()
}
