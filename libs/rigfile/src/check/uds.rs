//! The rules of `[uds.NAME]` and `[ecu.NAME.uds]`.

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_base::limits;
use rigd_base::values::Span;
use rigd_diag::UdsConfig;
use rigd_frames::CanId;

use super::{Finding, Table, WAITS, unknown};
use crate::file::RigFile;

/// The longest pause that a flow control can ask for.
const LONGEST_ST_MIN: Span = Span(Duration::from_millis(127));

pub(super) fn check(rig: &RigFile, findings: &mut Vec<Finding>) {
    if rig.uds.len() > limits::UDS_ECUS {
        let problem = format!("a rig has at most {}", limits::UDS_ECUS);
        return Table { path: &[], findings }.report("uds", problem);
    }
    let mut taken = BTreeMap::new();
    for (name, config) in &rig.uds {
        Table { path: &["uds"], findings }.forbid_reserved(name);
        let is_virtual = rig.ecu.get(name).is_some_and(|ecu| ecu.uds.is_some());
        let path: &[&str] = if is_virtual { &["ecu", name, "uds"] } else { &["uds", name] };
        let table = &mut Table { path, findings };
        check_bus(table, config, rig);
        check_transport(table, config);
        for (key, id) in ["request_id", "response_id"].into_iter().zip(config.ids()) {
            if let Err(problem) = CanId::new(id.number(), id.is_extended()) {
                table.report(key, problem);
            }
            match taken.insert((&config.bus, id), name) {
                Some(other) if other == name => table.report(key, "requests have this id already"),
                Some(other) => table.report(key, format!("ECU {other} uses this id already")),
                None => {}
            }
        }
        if is_virtual { check_answers(table, config) } else { forbid_answers(table, config) }
    }
}

fn check_bus(table: &mut Table<'_>, config: &UdsConfig, rig: &RigFile) {
    let Some(name) = &config.bus else {
        return table.report("bus", "name the [can] bus that the ECU is on");
    };
    match rig.can.get(name) {
        Some(bus) => table.forbid(
            config.fd && bus.wants_fd() == Some(false),
            "fd",
            &format!("{name} carries classic CAN only"),
        ),
        None => table.report("bus", unknown("bus", name, rig.can.keys())),
    }
}

fn check_transport(table: &mut Table<'_>, config: &UdsConfig) {
    table.forbid(config.brs && !config.fd, "brs", "this needs `fd = true`");
    let with_unit = " (give the unit, as in \"5ms\")";
    table.within("st_min", Some(config.st_min), Span::default()..=LONGEST_ST_MIN, with_unit);
    for (key, wait) in [
        ("frame_timeout", Some(config.frame_timeout)),
        ("p2", Some(config.p2)),
        ("p2_star", Some(config.p2_star)),
        ("tester_present", Some(config.tester_present)),
        ("session_timeout", config.session_timeout),
    ] {
        table.within(key, wait, WAITS, "");
    }
}

fn entries(config: &UdsConfig) -> [(&'static str, usize); 3] {
    [("dids", config.dids.len()), ("dtcs", config.dtcs.len()), ("answers", config.answers.len())]
}

fn forbid_answers(table: &mut Table<'_>, config: &UdsConfig) {
    let problem = "only a virtual ECU has this, under [ecu.NAME.uds]";
    table.forbid(config.session_timeout.is_some(), "session_timeout", problem);
    for (key, count) in entries(config) {
        table.forbid(count > 0, key, problem);
    }
}

fn check_answers(table: &mut Table<'_>, config: &UdsConfig) {
    for (key, count) in entries(config) {
        table.within(key, Some(count), 0..=limits::UDS_ENTRIES, " entries");
    }
    // An answer has the service and the identifier ahead of the value.
    let longest = limits::UDS_BYTES - 3;
    for (did, record) in &config.dids {
        let one_form = record.text.is_some() != record.hex.is_some();
        if !one_form || !(1..=longest).contains(&record.bytes().len()) {
            table.report("dids", format!("give {did} `text` or `hex`, of 1 to {longest} bytes"));
        }
    }
    for answer in &config.answers {
        let (request, response) = (answer.request.0.len(), answer.response.0.len());
        table.within("answers", Some(request), 1..=limits::UDS_BYTES, " bytes of `request`");
        table.within("answers", Some(response), 0..=limits::UDS_BYTES, " bytes of `response`");
        let delays = Span::default()..=Span(limits::WAIT);
        table.within("answers", Some(answer.delay), delays, " of `delay`");
    }
}
