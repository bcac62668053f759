//! The rules of a rig file that its types do not express.

/// Each of these keys, with whether the table gives it. A key is the name of its field.
macro_rules! given {
    ($table:ident: $($key:ident),+) => {
        [$((stringify!($key), $table.$key.is_some())),+]
    };
}

mod buses;
pub(super) mod capacity;
mod channels;
pub(super) mod ecus;
pub(super) mod gateways;
pub(super) mod instruments;
mod ports;
mod processes;
pub(super) mod protect;
pub(super) mod restbus;
mod settings;
mod targets;
pub(super) mod triggers;
mod uds;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use rigd_base::values::Span;
use rigd_base::{limits, suggest};
use rigd_frames::Name;

use crate::file::RigFile;
use crate::tables::{Grant, Permission, Permissions};

const MOST_FINDINGS: usize = 50;
const WAITS: RangeInclusive<Span> = Span(Duration::from_millis(10))..=Span(limits::WAIT);

pub(super) struct Finding {
    /// The path of keys to the value that is wrong.
    pub keys: Vec<String>,
    pub message: String,
}

impl Finding {
    pub fn at(keys: &[&str], problem: impl Display) -> Self {
        let message = format!("{}: {problem}", keys.join("."));
        Self { keys: keys.iter().map(|&key| key.to_owned()).collect(), message }
    }
}

/// Collects findings about the keys of one table.
struct Table<'a> {
    path: &'a [&'a str],
    findings: &'a mut Vec<Finding>,
}

impl Table<'_> {
    fn report(&mut self, key: &str, problem: impl Display) {
        if self.findings.len() < MOST_FINDINGS {
            self.findings.push(Finding::at(&[self.path, &[key]].concat(), problem));
        }
    }

    fn forbid(&mut self, wrong: bool, key: &str, problem: &str) {
        if wrong {
            self.report(key, problem);
        }
    }

    fn forbid_given(&mut self, keys: &[(&str, bool)], problem: &str) {
        for &(key, is_given) in keys {
            self.forbid(is_given, key, problem);
        }
    }

    fn forbid_reserved(&mut self, name: &Name) {
        let problem = "this name is reserved for the rig as a whole; choose another";
        self.forbid(name.is_rig(), name, problem);
    }

    fn timeout(&mut self, timeout: Option<Span>) {
        self.within("timeout", timeout, WAITS, "");
    }

    fn within<T: PartialOrd + Display>(
        &mut self,
        key: &str,
        value: Option<T>,
        range: RangeInclusive<T>,
        unit: &str,
    ) {
        if let Some(value) = value.filter(|value| !range.contains(value)) {
            self.report(
                key,
                format!("{value} is not from {} to {}{unit}", range.start(), range.end()),
            );
        }
    }
}

pub(super) fn findings(rig: &RigFile) -> Vec<Finding> {
    let mut all = Vec::new();
    let findings = &mut all;
    let mut top = Table { path: &[], findings };
    let name_is_plain = rig.name.chars().count() <= 64 && !rig.name.contains(char::is_control);
    top.forbid(!name_is_plain, "name", "use at most 64 printable characters");
    if rig.resources().count() > limits::RESOURCES {
        let key = if rig.can.is_empty() { "uart" } else { "can" };
        top.report(key, format!("a rig has at most {} buses and ports", limits::RESOURCES));
        return all;
    }

    for (key, count) in [
        ("adapter", rig.adapter.len()),
        ("instrument", rig.instrument.len()),
        ("target", rig.target.len()),
    ] {
        top.forbid(count > limits::DEVICES, key, &format!("a rig has at most {}", limits::DEVICES));
    }

    check_names(rig, findings);
    channels::check(rig, findings);
    instruments::check(rig, findings);
    targets::check(rig, findings);
    uds::check(rig, findings);
    processes::check(rig, findings);
    buses::check(rig, findings);
    ports::check(rig, findings);
    check_permissions(&mut Table { path: &["permissions"], findings }, &rig.permissions, rig);
    for (name, caller) in &rig.callers {
        let mut table = Table { path: &["callers", name], findings };
        for (key, account) in [("user", &caller.user), ("group", &caller.group)] {
            let is_blank = account.as_ref().is_some_and(|account| account.0.trim().is_empty());
            table.forbid(is_blank, key, "give a name or a number, or leave the key out");
        }
        let path = &["callers", name, "permissions"];
        check_permissions(&mut Table { path, findings }, &caller.permissions, rig);
    }
    settings::check(rig, findings);
    all
}

/// Says that `name` is none of the `known` names of its kind, and which of them it resembles.
fn unknown<'a>(noun: &str, name: &Name, known: impl IntoIterator<Item = &'a Name>) -> String {
    let guess = suggest::did_you_mean(name, known.into_iter().map(|name| &**name));
    format!("the rig has no {noun} {name}{guess}")
}

/// Events and permissions tell resources apart by name alone.
fn check_names(rig: &RigFile, findings: &mut Vec<Finding>) {
    let whole = |section, noun, name: &Name| (section, name.clone(), noun, name.to_string());
    let named = (rig.can.keys().map(|name| whole("can", "a bus", name)))
        .chain(rig.uart.keys().map(|name| whole("uart", "a port", name)))
        .chain(rig.adapter.keys().map(|name| whole("adapter", "an adapter", name)))
        .chain(rig.instrument.keys().map(|name| whole("instrument", "an instrument", name)))
        .chain(rig.target.keys().map(|name| whole("target", "a target", name)))
        .chain(rig.declared_channels().map(|(section, channel)| {
            (section, channel.device.clone(), "a channel", channel.to_string())
        }));
    let mut taken = BTreeMap::new();
    for (section, key, noun, name) in named {
        let mut table = Table { path: &[section], findings };
        table.forbid_reserved(&key);
        if let Some(other) = taken.insert(name, noun) {
            table.report(&key, format!("{other} has this name too; choose another"));
        }
    }
    for name in rig.power.keys() {
        Table { path: &["power"], findings }.forbid(
            rig.gpio.contains_key(name) || rig.adapter.contains_key(name),
            name,
            "a GPIO line or an adapter has this name too; choose another",
        );
    }
}

fn check_permissions(table: &mut Table<'_>, permissions: &Permissions, rig: &RigFile) {
    for (permission, grant) in &permissions.0 {
        let Grant::Only(names) = grant else { continue };
        let kind = permission.covers();
        let devices = rig.channels.values().filter(|_| permission.covers_channels());
        let faulted = rig.can.keys().chain(rig.channels.keys());
        let faulted = faulted.filter(|_| *permission == Permission::FaultInject);
        let known = rig.names_of(kind).chain(devices.map(|channel| &channel.device)).chain(faulted);
        let strangers = names.iter().filter(|&name| !known.clone().any(|known| known == name));
        for name in strangers.take(MOST_FINDINGS) {
            table.report(&permission.to_string(), unknown(kind.noun(), name, known.clone()));
        }
    }
}
