//! The rules of `[gateway.NAME]`.

use std::collections::BTreeMap;
use std::sync::Arc;

use rigd_base::values::{IdFilter, Span};
use rigd_base::{Written, limits};
use rigd_frames::Name;
use rigd_signals::catalog::FoundMessage;

use super::ecus::check_node_on;
use super::{Finding, Table};
use crate::file::RigFile;
use crate::rewrite::Rewrite;
use crate::routing::{Ids, Routing};
use crate::tables::{CanDriver, GatewayConfig};

const DELAYS: std::ops::RangeInclusive<Span> =
    Span(std::time::Duration::ZERO)..=Span(limits::LONGEST_DELAY);

/// They need the DBCs, so they are compiled once all else is right.
pub(crate) fn compile(rig: &RigFile) -> (Vec<Arc<Routing>>, Vec<Finding>) {
    let (mut routings, mut findings) = (Vec::new(), Vec::new());
    // Buses that gateways join have the same number here.
    let mut islands = BTreeMap::from_iter(rig.can.keys().zip(0..));
    for (name, config) in &rig.gateway {
        let before = findings.len();
        let mut table = Table { path: &["gateway", name], findings: &mut findings };
        let [first, second] = &config.buses[..] else {
            table.report("buses", "name the two buses that it joins");
            continue;
        };
        check_node_on(&mut table, "buses", first, !config.one_way, rig);
        check_node_on(&mut table, "buses", second, true, rig);
        if let (Some(&kept), Some(&joined)) = (islands.get(first), islands.get(second)) {
            let circle = format!("{first} and {second} are joined already, so this makes a loop");
            table.forbid(kept == joined, "buses", &circle);
            islands.values_mut().filter(|island| **island == joined).for_each(|it| *it = kept);
        }
        if findings.len() == before {
            let buses = [first.clone(), second.clone()];
            routings.push(Arc::new(routing(name, buses, config, rig, &mut findings)));
        }
    }
    (routings, findings)
}

fn routing(
    name: &Name,
    buses: [Name; 2],
    config: &GatewayConfig,
    rig: &RigFile,
    findings: &mut Vec<Finding>,
) -> Routing {
    let mut table = Table { path: &["gateway", name], findings };
    table.within("delay", Some(config.delay), DELAYS, "");
    let mut routing = Routing {
        name: name.clone(),
        databases: buses.each_ref().map(|bus| rig.catalog.shared(bus)),
        carries_fd: buses.each_ref().map(|bus| rig.can[bus].wants_fd() != Some(false)),
        is_real: buses.iter().all(|bus| rig.can[bus].driver == CanDriver::Socketcan),
        one_way: config.one_way,
        pass: config.pass.as_ref().map(|pass| ids(&mut table, "pass", pass, &buses, rig)),
        drop: ids(&mut table, "drop", &config.drop, &buses, rig),
        delay: config.delay.0,
        delays: BTreeMap::new(),
        rewrites: BTreeMap::new(),
        buses: buses.clone(),
    };
    for (typed, rule) in &config.message {
        let mut table = Table { path: &["gateway", name, "message"], findings };
        let Ok(found) = message(typed, &buses, rig).map_err(|why| table.report(typed, why)) else {
            continue;
        };
        let id = found.message.id;
        table.forbid(!routing.passes(id), typed, "`pass` or `drop` keeps this message back");
        let mut table = Table { path: &["gateway", name, "message", typed], findings };
        table.within("delay", rule.delay, DELAYS, "");
        routing.delays.extend(rule.delay.map(|delay| (id, delay.0)));
        let mut table = Table { path: &["gateway", name, "message", typed, "signals"], findings };
        for (signal, Written(value)) in &rule.signals {
            let new = || Rewrite::new(found.message, rig.protection_across(&buses, found.message));
            if let Err(why) =
                routing.rewrites.entry(id).or_insert_with(new).add(found, signal, value)
            {
                table.report(signal, why);
            }
        }
    }
    routing
}

fn ids(
    table: &mut Table<'_>,
    key: &str,
    list: &[Written],
    buses: &[Name; 2],
    rig: &RigFile,
) -> Ids {
    let (mut ids, most) = (Ids::default(), limits::ID_FILTERS);
    table.forbid(list.len() > most, key, &format!("this has at most {most} entries"));
    for Written(entry) in list.iter().take(most) {
        if entry.starts_with(|first: char| first.is_ascii_digit()) {
            ids.filters
                .extend(entry.parse::<IdFilter>().map_err(|why| table.report(key, why)).ok());
        } else if let Ok(found) = message(entry, buses, rig).map_err(|why| table.report(key, why)) {
            ids.messages.insert(found.message.id);
        }
    }
    ids
}

/// Either bus may have the DBC, and the first leads.
fn message<'a>(
    typed: &str,
    buses: &'a [Name; 2],
    rig: &'a RigFile,
) -> Result<FoundMessage<'a>, String> {
    let [first, second] = buses.each_ref().map(|bus| rig.catalog.message(Some(bus), typed));
    match (first, second) {
        (Ok(found), _) | (_, Ok(found)) => Ok(found),
        (Err(failure), _) if rig.catalog.of(&buses[0]).is_some() => Err(failure.summary),
        (_, Err(failure)) => Err(failure.summary),
    }
}
