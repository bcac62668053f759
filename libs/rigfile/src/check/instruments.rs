//! The rules for instruments, and the expressions of virtual ones.

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_base::suggest;
use rigd_frames::{ChannelValue, Name};

use super::channels::check_number;
use super::{Finding, Table, WAITS};
use crate::expression::{Expression, Flag, Scope, Slot};
use crate::file::RigFile;
use crate::model::Formula;
use crate::tables::{Channel, InstrumentConfig, MOST_OUTPUTS, NumberConfig};

pub fn check(rig: &RigFile, findings: &mut Vec<Finding>) {
    let ports = rig.uart.iter().filter_map(|(name, port)| Some((port.device.as_ref()?, name)));
    let devices = BTreeMap::from_iter(ports);
    for (name, config) in &rig.instrument {
        let is_taken = rig.power.contains_key(name);
        let mut section = Table { path: &["instrument"], findings };
        section.forbid(is_taken, name, "a rail has this name too; choose another");
        let mut table = Table { path: &["instrument", name], findings };
        check_connection(&mut table, config);
        if let Some(port) = config.device.as_ref().and_then(|device| devices.get(device)) {
            table.report("device", format!("{port} uses this device already"));
        }
        for (other, earlier) in rig.instrument.range::<Name, _>(..name) {
            check_sharing(&mut table, config, other, earlier);
        }
        if let Some(problem) = &config.profile_problem {
            table.report("profile", problem);
        } else if config.profile.is_none() && (!config.is_virtual() || config.channels.is_empty()) {
            table.report("profile", "give \"supply\", \"multimeter\", \"load\" or a profile file");
        } else {
            check_output(&mut table, config);
            for channel in config.declared_channels(name) {
                check_channel(config, &channel, findings);
            }
        }
    }
}

fn check_output(table: &mut Table<'_>, config: &InstrumentConfig) {
    let profile = &config.model;
    table.within("output", config.output, 1..=MOST_OUTPUTS, "");
    let most = profile.models.values().max().copied().unwrap_or(MOST_OUTPUTS);
    let may_have_one =
        profile.selected.is_some() || profile.models.values().any(|&count| count == 1);
    match config.output {
        Some(_) if !profile.has_outputs() => table.report("output", "its profile has no outputs"),
        Some(output) if output > most && output <= MOST_OUTPUTS => {
            table.report("output", format!("no model of its profile has more than {most}"));
        }
        None if profile.has_outputs() && !may_have_one && !config.is_virtual() => {
            table.report("output", "it has several; give the number of the one that is meant");
        }
        _ => {}
    }
}

/// Only different outputs of one supply may share its device.
fn check_sharing(
    table: &mut Table<'_>,
    config: &InstrumentConfig,
    other: &Name,
    earlier: &InstrumentConfig,
) {
    let place = |it: &InstrumentConfig| (it.host_and_port(), it.device.clone());
    if config.place().is_none() || place(config) != place(earlier) {
        return;
    }
    match (config.output, earlier.output) {
        (Some(own), Some(others)) if own == others => {
            table.report("output", format!("{other} has this output already"));
        }
        (Some(_), Some(_)) => table.forbid(
            config.serial_port() != earlier.serial_port(),
            "device",
            &format!("give the same serial settings as {other}, which shares this port"),
        ),
        _ => table.forbid(
            config.device.is_some(),
            "device",
            &format!("{other} uses this device already; to share a supply, give each its `output`"),
        ),
    }
}

fn check_connection(table: &mut Table<'_>, config: &InstrumentConfig) {
    table.timeout(config.timeout);
    table.within("poll", config.poll, WAITS, "");
    table.within("baud", config.baud, 50..=20_000_000, "");
    table.within("data_bits", config.data_bits, 5..=8, "");
    table.within("stop_bits", config.stop_bits, 1..=2, "");
    if config.device.is_none() {
        let keys = given!(config: baud, data_bits, parity, stop_bits, flow_control);
        table.forbid_given(&keys, "this needs a serial `device`");
    }
    if config.is_virtual() {
        let problem = "a virtual instrument has none; remove this key or `driver`";
        return table.forbid_given(&given!(config: address, device, identity), problem);
    }
    let (has_address, has_device) = (config.address.is_some(), config.device.is_some());
    table.forbid(
        has_address == has_device,
        "address",
        "give either an `address` or a `device`, or else `driver = \"virtual\"`",
    );
    table.forbid(
        has_address && config.host_and_port().is_none(),
        "address",
        "give HOST or HOST:PORT; VISA's TCPIP::HOST::5025::SOCKET is \"HOST:5025\"",
    );
}

fn check_channel(config: &InstrumentConfig, channel: &Channel, findings: &mut Vec<Finding>) {
    let Some(part) = &channel.part else { return };
    let own = config.channels.get(part).cloned().unwrap_or_default();
    let known = config.model.channels.get(part);
    if known.is_none() && !config.is_virtual() {
        let parts = Vec::from_iter(config.model.channels.keys().map(|part| &**part));
        let guess = suggest::did_you_mean(part, parts.iter().copied());
        let problem = format!("the profile has {}, and no `{part}`{guess}", parts.join(", "));
        return Table { path: &["instrument", &channel.device, "channels"], findings }
            .report(part, problem);
    }
    let mut table = Table { path: &["instrument", &channel.device, "channels", part], findings };
    if own.value.is_some() {
        table.forbid(!config.is_virtual(), "value", "this needs `driver = \"virtual\"`");
        table.forbid(
            !channel.read_only,
            "value",
            "this is a setting; `safe` gives its first value",
        );
    } else if config.is_virtual() && channel.read_only && config.expression_of(part).is_none() {
        table.report("value", "give the number or the expression that it reads");
    }
    let can_have_bounds = !channel.read_only && !channel.is_switch;
    for (key, given) in [("min", own.min.is_some()), ("max", own.max.is_some())] {
        table.forbid(given && !can_have_bounds, key, "only a number that can be set has bounds");
    }
    table.forbid(channel.read_only && own.safe.is_some(), "safe", "the channel is read-only");
    let safe = match (channel.safe, channel.is_switch) {
        (Some(ChannelValue::Number(_)), true) => return table.report("safe", "give true or false"),
        (Some(ChannelValue::Switch(_)), false) => return table.report("safe", "give a number"),
        (Some(ChannelValue::Number(safe)), false) => Some(safe),
        _ => None,
    };
    let Channel { unit, min, max, read_only, .. } = channel.clone();
    check_number(&mut table, &NumberConfig { unit, min, max, safe, read_only });
    let Some(known) = known else { return };
    table.forbid(
        config.model.rail && can_have_bounds && safe.is_none(),
        "safe",
        &format!("a supply is not switched on without it; add `channels.{part} = {{ safe = … }}`"),
    );
    if let Some(unit) = known.unit.as_ref().filter(|&unit| Some(unit) != channel.unit.as_ref()) {
        table.report("unit", format!("it is {unit}, and nothing is converted"));
    }
    let range = known.min.unwrap_or(f64::MIN)..=known.max.unwrap_or(f64::MAX);
    for (key, value) in [("min", own.min), ("max", own.max), ("safe", safe)] {
        if let Some(value) = value.filter(|value| value.is_finite() && !range.contains(value)) {
            let range = Channel { min: known.min, max: known.max, ..channel.clone() }.bounds();
            let range = range.unwrap_or_default();
            table.report(key, format!("{value} is outside the profile's range, {range}"));
        }
    }
}

struct Inputs<'a> {
    rig: &'a RigFile,
    instrument: &'a Name,
    used: Vec<Name>,
}

impl Scope for Inputs<'_> {
    fn value(&mut self, name: &str) -> Result<Expression, String> {
        let (channels, own) = (&self.rig.channels, format!("{}.{name}", self.instrument));
        let Some((channel, _)) = channels.get_key_value(&*own).or(channels.get_key_value(name))
        else {
            let guess = suggest::did_you_mean(name, channels.keys().map(|name| &**name));
            return Err(format!("the rig has no channel `{name}`{guess}"));
        };
        self.used.push(channel.clone());
        Ok(Expression::Slot(Slot(self.used.len() - 1)))
    }

    fn flag(&mut self, _: Flag, _: &str) -> Result<Slot, String> {
        Err("an instrument hears no messages; use channels".to_owned())
    }

    fn delayed(&mut self, _: Expression, _: Option<Duration>) -> Result<Slot, String> {
        Err("an instrument has no `delay` or `previous`".to_owned())
    }
}

/// The formulas of the virtual instruments, each after those that it uses.
pub fn compile(rig: &RigFile) -> (Vec<Formula>, Vec<Finding>) {
    let (mut waiting, mut findings) = (BTreeMap::new(), Vec::new());
    let mut report = |channel: &Channel, problem: String| {
        let part = channel.part.as_deref().unwrap_or_default();
        let path = &["instrument", &channel.device, "channels", part];
        Table { path, findings: &mut findings }.report("value", problem);
    };
    for (name, channel) in &rig.channels {
        let found = rig.instrument.get(&channel.device).zip(channel.part.as_ref());
        let Some((config, part)) = found else { continue };
        let Some(text) = config.expression_of(part) else { continue };
        let mut inputs = Inputs { rig, instrument: &channel.device, used: Vec::new() };
        match Expression::parse(text, &mut inputs) {
            Ok(expression) => {
                let watched = config.model.channels.get(part).is_some_and(|known| known.watch);
                let (channel, is_switch, inputs) = (name.clone(), channel.is_switch, inputs.used);
                waiting.insert(name, Formula { channel, is_switch, watched, expression, inputs });
            }
            Err(problem) => report(channel, problem),
        }
    }
    let mut ordered = Vec::new();
    loop {
        let is_ready =
            |formula: &Formula| formula.inputs.iter().all(|input| !waiting.contains_key(input));
        let Some((&name, _)) = waiting.iter().find(|(_, formula)| is_ready(formula)) else { break };
        ordered.extend(waiting.remove(name));
    }
    if let Some(&first) = waiting.keys().next() {
        let names = Vec::from_iter(waiting.keys().map(|name| &***name)).join(", ");
        report(&rig.channels[first], format!("a value depends on itself, among {names}"));
    }
    (ordered, findings)
}
