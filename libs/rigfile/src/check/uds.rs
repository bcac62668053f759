//! The rules of `[uds.NAME]` and `[ecu.NAME.uds]`.

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_base::limits;
use rigd_base::values::Span;
use rigd_diag::doip::DoipConfig;
use rigd_diag::uds::sequence::is_security_level;
use rigd_diag::{Padding, UdsConfig};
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
    let (mut taken, mut reached) = (BTreeMap::new(), BTreeMap::new());
    for (name, config) in &rig.uds {
        Table { path: &["uds"], findings }.forbid_reserved(name);
        let is_virtual = rig.ecu.get(name).is_some_and(|ecu| ecu.uds.is_some());
        let path: &[&str] = if is_virtual { &["ecu", name, "uds"] } else { &["uds", name] };
        let table = &mut Table { path, findings };
        check_transport(table, config);
        if is_virtual {
            check_answers(table, config)
        } else {
            forbid_answers(table, config)
        }
        if let Some(doip) = &config.doip {
            check_doip(table, config, doip, is_virtual);
            if let Some(other) = reached.insert((doip.endpoint(), doip.address), name) {
                table.report("doip", format!("ECU {other} has this address already"));
            }
            continue;
        }
        check_bus(table, config, rig);
        check_addressing(table, config);
        for (key, endpoint) in ["request_id", "response_id"].into_iter().zip(config.endpoints()) {
            if let Err(problem) = CanId::new(endpoint.id.number(), endpoint.id.is_extended()) {
                table.report(key, problem);
            }
            match taken.insert((&config.bus, endpoint), name) {
                _ if config.request_id.is_none() || config.response_id.is_none() => {}
                Some(other) if other == name => table.report(key, "requests have this id already"),
                Some(other) => table.report(key, format!("ECU {other} uses this id already")),
                None => {}
            }
        }
    }
}

fn check_doip(table: &mut Table<'_>, config: &UdsConfig, doip: &DoipConfig, is_virtual: bool) {
    let on_can = [
        ("bus", config.bus.is_some()),
        ("request_id", config.request_id.is_some()),
        ("response_id", config.response_id.is_some()),
        ("functional_id", config.functional_id.is_some()),
        ("request_address", config.request_address.is_some()),
        ("response_address", config.response_address.is_some()),
        ("functional_address", config.functional_address.is_some()),
        ("extended", config.extended.is_some()),
        ("fd", config.fd),
        ("padding", config.padding != Padding::default()),
        ("block_size", config.block_size > 0),
        ("st_min", !config.st_min.0.is_zero()),
    ];
    table.forbid_given(&on_can, "this is for an ECU on CAN; remove it or `doip`");
    table.forbid(!is_virtual && doip.host.is_none(), "doip", "give the ECU's IP address as `host`");
    table.forbid(!is_virtual && doip.port == Some(0), "doip", "only a virtual ECU can have port 0");
    let others = [doip.tester_address(), doip.functional_address()];
    table.forbid(others.contains(&doip.address), "doip", "`address` must be the ECU's alone");
}

fn check_addressing(table: &mut Table<'_>, config: &UdsConfig) {
    let missing = [
        ("request_id", config.request_id.is_none()),
        ("response_id", config.response_id.is_none()),
    ];
    table.forbid_given(&missing, "an ECU needs `request_id` and `response_id`, or else `doip`");
    if config.request_address.is_none() {
        let given = [
            ("response_address", config.response_address.is_some()),
            ("functional_address", config.functional_address.is_some()),
        ];
        table.forbid_given(&given, "this needs `request_address`");
    }
    if let Some(functional) = config.functional().filter(|_| config.functional_id.is_some()) {
        if let Err(problem) = CanId::new(functional.id.number(), functional.id.is_extended()) {
            table.report("functional_id", problem);
        }
        let is_taken = config.endpoints().contains(&functional);
        table.forbid(is_taken, "functional_id", "the ECU uses this id already");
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
    table.forbid(config.security.is_some(), "security", problem);
    table.forbid(config.flash.is_some(), "flash", problem);
    for (key, count) in entries(config) {
        table.forbid(count > 0, key, problem);
    }
}

fn check_answers(table: &mut Table<'_>, config: &UdsConfig) {
    for (key, count) in entries(config) {
        table.within(key, Some(count), 0..=limits::UDS_ENTRIES, " entries");
    }
    if let Some(security) = &config.security {
        let is_odd = security.level.is_none_or(is_security_level);
        table.forbid(!is_odd, "security", "`level` is odd, from 1 to 0x7d");
        let is_blank = security.seed.0.iter().all(|&byte| byte == 0) || security.key.0.is_empty();
        table.forbid(is_blank, "security", "give a `key`, and a `seed` that is not all zeros");
    }
    let block_size = config.flash.as_ref().and_then(|flash| flash.block_size);
    table.within("flash", block_size, 3..=u16::MAX, " bytes of `block_size`");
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
