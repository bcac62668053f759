//! The rules of `[ecu.NAME]`.

use std::collections::BTreeMap;
use std::sync::Arc;

use rigd_base::limits;
use rigd_base::values::Span;
use rigd_diag::UdsConfig;
use rigd_frames::{ChannelValue, Name};

use super::{Finding, Table, unknown};
use crate::compile;
use crate::file::RigFile;
use crate::model::{Model, Output};
use crate::tables::{CanDriver, ConsoleConfig, EcuConfig, Permission, UartDriver};

const LONGEST: Span = Span(limits::LONGEST_PERIOD);
const PACES: std::ops::RangeInclusive<Span> = Span(limits::SHORTEST_PERIOD)..=LONGEST;

/// Models need the DBCs, so they are compiled once all else is right.
pub(crate) fn compile(rig: &RigFile) -> (BTreeMap<Name, Arc<Model>>, Vec<Finding>) {
    let (mut models, mut findings) = (BTreeMap::new(), Vec::new());
    if rig.ecu.len() > limits::ECUS {
        let problem = format!("a rig has at most {} virtual ECUs", limits::ECUS);
        Table { path: &[], findings: &mut findings }.report("ecu", problem);
        return (models, findings);
    }
    let (mut senders, mut consoles) = (BTreeMap::new(), BTreeMap::new());
    for (name, ecu) in &rig.ecu {
        let before = findings.len();
        check_settings(name, ecu, rig, &mut findings);
        if findings.len() > before || ecu.command.is_some() {
            continue;
        }
        let model = match compile::compile(name, ecu, rig) {
            Ok(model) => models.entry(name.clone()).or_insert(Arc::new(model)),
            Err(mistakes) => {
                for (keys, problem) in mistakes {
                    let keys = ["ecu", &**name].into_iter().chain(keys.iter().map(String::as_str));
                    findings.push(Finding::at(&Vec::from_iter(keys), problem));
                }
                continue;
            }
        };
        let mut outputs = Table { path: &["ecu", name, "output"], findings: &mut findings };
        for Output { bus, message, .. } in &model.outputs {
            if let Some(other) = senders.insert((bus.clone(), message.id), name) {
                outputs.report(&message.name, format!("ECU {other} sends this already"));
            }
            let is_classic = rig.can[bus].wants_fd() == Some(false);
            let is_fd = message.encode(&[]).is_ok_and(|frame| frame.is_fd());
            outputs.forbid(
                is_fd && is_classic,
                &message.name,
                "it is FD, and the bus is not; give the bus `fd = true`",
            );
        }
        if let Some(other) =
            model.console.as_ref().and_then(|console| consoles.insert(console.port.clone(), name))
        {
            let mut table = Table { path: &["ecu", name, "console"], findings: &mut findings };
            table.report("port", format!("ECU {other} has its console there already"));
        }
    }
    (models, findings)
}

fn check_settings(name: &Name, ecu: &EcuConfig, rig: &RigFile, findings: &mut Vec<Finding>) {
    let mut table = Table { path: &["ecu", name], findings };
    check_bus(&mut table, ecu, rig);
    check_power(&mut table, ecu, rig);
    table.within("boot_time", ecu.boot_time, Span::default()..=LONGEST, "");
    table.within("step", ecu.step, PACES, "");
    table.timeout(ecu.timeout);
    let is_firmware = ecu.command.is_some();
    table.forbid(ecu.timeout.is_some() && !is_firmware, "timeout", "this needs `command`");
    if is_firmware {
        table.forbid_given(&given!(ecu: step, boot_time, sleep, console, uds), OWN_BEHAVIOUR);
    }
    for (key, count) in [
        ("input", ecu.input.len()),
        ("state", ecu.state.len()),
        ("initial", ecu.initial.len()),
        ("output", ecu.output.len()),
    ] {
        table.forbid(is_firmware && count > 0, key, OWN_BEHAVIOUR);
        check_count(&mut table, key, count);
    }
    for (message, input) in &ecu.input {
        let mut table = Table { path: &["ecu", name, "input", message], findings };
        table.within("timeout", input.timeout, PACES, "");
        input.bus.iter().for_each(|bus| check_node_on(&mut table, "bus", bus, false, rig));
    }
    for (message, output) in &ecu.output {
        let mut table = Table { path: &["ecu", name, "output", message], findings };
        output.bus.iter().for_each(|bus| check_node_on(&mut table, "bus", bus, true, rig));
        table.within("period", output.period, PACES, "");
        table.within("offset", Some(output.offset), Span::default()..=LONGEST, "");
    }
    if let Some(uds) = &ecu.uds {
        let mut table = Table { path: &["ecu", name, "uds"], findings };
        table.forbid(uds.bus.is_some(), "bus", "it answers on the ECU's own `bus`; remove this");
        let is_own = rig
            .uds
            .get(name)
            .is_none_or(|other| *uds == UdsConfig { bus: uds.bus.clone(), ..other.clone() });
        let twice = format!("this makes it reachable as {name}, so remove [uds.{name}]");
        table.forbid(!is_own, "request_id", &twice);
    }
    if let Some(console) = &ecu.console {
        check_console(name, console, rig, findings);
    }
}

const OWN_BEHAVIOUR: &str = "firmware behaves as it is written; remove this key or `command`";

fn check_count(table: &mut Table<'_>, key: &str, count: usize) {
    let most = limits::ECU_ENTRIES;
    table.forbid(count > most, key, &format!("this has at most {most} entries"));
}

fn check_bus(table: &mut Table<'_>, ecu: &EcuConfig, rig: &RigFile) {
    let Some(name) = ecu.bus_in(rig) else {
        let is_on_can = ecu.uds.as_ref().map_or(!rig.can.is_empty(), |uds| uds.doip.is_none());
        let needs_one = is_on_can || ecu.command.is_some() || !ecu.output.is_empty();
        return table.forbid(needs_one, "bus", "name the bus that it is on");
    };
    if ecu.command.is_some()
        && rig.can.get(name).is_some_and(|bus| bus.driver != CanDriver::Virtual)
    {
        return table.report("bus", format!("firmware joins only a virtual bus, unlike {name}"));
    }
    check_node_on(table, "bus", name, true, rig);
}

/// Reports under `key` why a node of the rig's cannot be on the bus `name`.
pub(super) fn check_node_on(
    table: &mut Table<'_>,
    key: &str,
    name: &Name,
    sends: bool,
    rig: &RigFile,
) {
    let Some(bus) = rig.can.get(name) else {
        return table.report(key, unknown("bus", name, rig.can.keys()));
    };
    let problem = if bus.driver == CanDriver::Bridge {
        format!("{name} is a bridge; use a virtual or a socketcan bus")
    } else if bus.driver == CanDriver::Virtual || !sends {
        return;
    } else if bus.listen_only == Some(true) {
        format!("{name} is listen-only")
    } else if !rig.allows(Permission::CanWrite, name) {
        format!("it drives a real bus, so add `can_write = [\"{name}\"]` under [permissions]")
    } else {
        return;
    };
    table.report(key, problem);
}

fn check_power(table: &mut Table<'_>, ecu: &EcuConfig, rig: &RigFile) {
    if let Some(rail) = ecu.power.as_ref().filter(|&rail| !rig.is_rail(rail)) {
        return table.report("power", unknown("rail", rail, rig.rails()));
    }
    let Some(least) = ecu.min_voltage else { return };
    let voltage = ecu.power.as_ref().map(|rail| format!("{rail}.{}", crate::tables::RAIL_VOLTAGE));
    let has_voltage = voltage.is_some_and(|name| rig.channels.contains_key(&*name));
    table.forbid(!has_voltage, "min_voltage", "this needs `power` to name a rail with a `voltage`");
    table.forbid(ChannelValue::try_from(least).is_err(), "min_voltage", "give a finite number");
}

fn check_console(name: &Name, console: &ConsoleConfig, rig: &RigFile, findings: &mut Vec<Finding>) {
    let mut table = Table { path: &["ecu", name, "console"], findings };
    match console.port_in(rig).map(|name| (name, rig.uart.get(name))) {
        None => table.report("port", "name the virtual port that it is on"),
        Some((name, None)) => table.report("port", unknown("port", name, rig.uart.keys())),
        Some((name, Some(port))) => table.forbid(
            port.driver != UartDriver::Virtual || port.loopback || port.target.is_some(),
            "port",
            &format!("{name} must be a virtual port, with no `loopback` or `target`"),
        ),
    }
    table.forbid(console.prompt.len() > 64, "prompt", "use at most 64 bytes");
    check_count(&mut table, "lines", console.lines.len());
    check_count(&mut table, "commands", console.commands.len());
    for (index, line) in console.lines.iter().enumerate() {
        let index = index.to_string();
        let mut table = Table { path: &["ecu", name, "console", "lines", &index], findings };
        table.within("every", line.every, PACES, "");
        let is_never = line.when.is_none() && line.every.is_none();
        table.forbid(is_never, "text", "say when it is printed, with `when` or `every`");
    }
    for word in console.commands.keys() {
        let mut table = Table { path: &["ecu", name, "console", "commands"], findings };
        let is_word = !word.is_empty() && !word.contains(char::is_whitespace);
        table.forbid(!is_word, word, "a command is one word; the rest is its {arguments}");
    }
}
