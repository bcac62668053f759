//! The rules of `[can.BUS.restbus.MESSAGE]`, which need the DBCs.

use std::collections::{BTreeSet, HashMap};

use rigd_base::values::Span;
use rigd_base::{limits, suggest};
use rigd_frames::{FrameFormat, Name};
use rigd_signals::{Message, names};

use super::protect::no_such_message;
use super::{Finding, Table};
use crate::capacity::Capacity;
use crate::file::RigFile;
use crate::restbus::signal_in;
use crate::tables::{Permission, RestbusConfig};

const MOST_REPEATS: u32 = 1000;
const MOST_PAGES: usize = 1024;

pub(crate) fn findings(rig: &RigFile) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (bus, config) in rig.can.iter().filter(|(_, config)| !config.restbus.is_empty()) {
        let messages = rig.catalog.of(bus).map_or(&[][..], |database| database.messages());
        for (key, given) in &config.restbus {
            let is_meant = |message: &&Message| match names::is_pattern(key) {
                true => names::matches(key, &message.name),
                false => message.name == *key,
            };
            let meant = Vec::from_iter(messages.iter().filter(is_meant));
            if meant.is_empty() {
                Table { path: &["can", bus, "restbus"], findings: &mut findings }
                    .report(key, no_such_message(bus, key, messages));
                continue;
            }
            let table = &mut Table { path: &["can", bus, "restbus", key], findings: &mut findings };
            check_nodes(table, given, messages, &meant);
            let meant = Vec::from_iter(meant.into_iter().filter(|message| given.admits(message)));
            check_content(table, rig, bus, given, &meant);
            if given.autostart == Some(true) {
                check_autostart(table, rig, bus, given, &meant);
            }
        }
        let mut periods = HashMap::new();
        for message in messages {
            match config.restbus_of(message) {
                Ok(declared) => {
                    let period = declared.period.filter(|_| declared.autostart);
                    periods.extend(period.map(|period| (message.id, period)));
                }
                Err((table, key, problem)) => {
                    Table { path: &["can", bus, "restbus", table], findings: &mut findings }
                        .report(key, problem);
                }
            }
        }
        if findings.is_empty()
            && let Err(failure) = Capacity::as_configured(rig, bus).check(&periods)
        {
            findings.push(Finding::at(&["can", bus, "restbus"], failure.summary));
        }
    }
    findings
}

/// A slip in `all_but` would have the rig send the messages of the device under test.
fn check_nodes(table: &mut Table<'_>, given: &RestbusConfig, all: &[Message], meant: &[&Message]) {
    let nodes = given.node.iter().map(|node| ("node", node));
    for (key, node) in nodes.chain(given.all_but.iter().map(|node| ("all_but", node))) {
        if !all.iter().any(|message| message.is_sent_by(node)) {
            let senders = BTreeSet::from_iter(all.iter().flat_map(Message::senders));
            let guess = suggest::did_you_mean(node, senders);
            return table.report(key, format!("no message is sent by a node `{node}`{guess}"));
        }
    }
    let key = if given.node.is_some() { "node" } else { "all_but" };
    table.forbid(!meant.iter().any(|message| given.admits(message)), key, "it leaves no message");
}

fn check_content(
    table: &mut Table<'_>,
    rig: &RigFile,
    bus: &Name,
    given: &RestbusConfig,
    meant: &[&Message],
) {
    let periods = Span(limits::SHORTEST_PERIOD)..=Span(limits::LONGEST_PERIOD);
    let range = format!("it is from {} to {}", periods.start(), periods.end());
    table.forbid(given.period.is_some_and(|period| !periods.contains(&period)), "period", &range);
    let is_event = given.event == Some(true);
    table.forbid(given.repeat.is_some() && !is_event, "repeat", "it needs `event = true`");
    let is_too_many = given.repeat.is_some_and(|count| !(1..=MOST_REPEATS).contains(&count));
    table.forbid(is_too_many, "repeat", &format!("it is from 1 to {MOST_REPEATS}"));
    if let Some(pages) = &given.pages {
        let is_too_many = !(1..=MOST_PAGES).contains(&pages.len());
        table.forbid(is_too_many, "pages", &format!("it lists from 1 to {MOST_PAGES}"));
        table.forbid(is_event, "pages", "an event has the page of the signal that is set");
        let is_plain = meant.iter().all(|message| message.outer_multiplexer().is_none());
        table.forbid(is_plain, "pages", "the message has no multiplexer");
    }
    for typed in given.signals.keys() {
        let owners = meant.iter().filter_map(|&it| Some((it, signal_in(it, typed)?)));
        let mut owners = owners.peekable();
        if owners.peek().is_none() {
            let all = meant.iter().flat_map(|message| &message.signals);
            let guess = suggest::did_you_mean(typed, all.map(|signal| &*signal.name));
            table.report("signals", format!("there is no signal `{typed}` here{guess}"));
        } else if owners.any(|(message, index)| rig.protection(bus, message).fills(index)) {
            let problem = format!("{typed} is a counter or checksum, which the rig fills in");
            table.report("signals", problem);
        }
    }
}

/// A pattern passes over what cannot be sent, as long as anything is left.
fn check_autostart(
    table: &mut Table<'_>,
    rig: &RigFile,
    bus: &Name,
    given: &RestbusConfig,
    meant: &[&Message],
) {
    let config = &rig.can[bus];
    let obstacle = |message: &&Message| {
        let has_period = config.restbus_of(message).map_or(true, |it| it.period.is_some());
        let is_fd = matches!(message.format, FrameFormat::Fd { .. });
        match message.encode(&[]) {
            Err(error) => Some(error.to_string()),
            Ok(_) if is_fd && config.wants_fd() == Some(false) => {
                Some(format!("{} is an FD frame, and {bus} carries classic CAN only", message.name))
            }
            Ok(_) if has_period => None,
            Ok(_) => Some(format!("the DBC gives {} no cycle time; add a `period`", message.name)),
        }
    };
    let obstacles: Option<Vec<String>> = meant.iter().map(obstacle).collect();
    let problem = if !rig.allows(Permission::CanWrite, bus) {
        format!("it sends on {bus}, so add `can_write = [\"{bus}\"]` under [permissions]")
    } else if config.listen_only == Some(true) {
        format!("{bus} is listen-only")
    } else if given.event == Some(true) {
        "an event message is sent only when one of its signals is set".to_owned()
    } else if let Some(first) = obstacles.into_iter().flatten().next() {
        first
    } else {
        return;
    };
    table.report("autostart", problem);
}
