use std::path::Path;

use rigd_api::ops::{Audited, BusAudit};
use rigd_base::{ErrorType, Failure, limits};
use rigd_bus::audit::{Auditor, End, LogFeed};
use rigd_bus::log::ChannelChoice;
use rigd_frames::WallOffset;
use rigd_signals::Database;
use rigd_signals::protect::{ChecksumAlgorithm, ProtectConfig, Protection};
use serde_json::{Value, from_value, json};

use crate::{at, frame, items};

const DBC: &str = r#"
BO_ 256 Brake: 3 Ecu
 SG_ Counter : 0|4@1+ (1,0) [0|15] "" Rig
 SG_ Force : 8|8@1+ (0.5,0) [0|100] "kN" Rig
 SG_ Checksum : 16|8@1+ (1,0) [0|255] "" Rig
BO_ 257 Wear: 1 Ecu
BO_ 258 Event: 1 Ecu
BO_ 512 Door: 1 Body
BA_DEF_ BO_ "GenMsgCycleTime" INT 0 10000;
BA_ "GenMsgCycleTime" BO_ 256 10;
BA_ "GenMsgCycleTime" BO_ 257 50;
BA_ "GenMsgCycleTime" BO_ 512 10;
VAL_ 256 Force 255 "NotAvailable";
"#;

type Traffic = Vec<(u64, String)>;

fn brake(counter: u64, force: u64) -> String {
    format!("100#{:02X}{force:02X}{:02X}", counter % 16, (counter % 16) ^ force)
}

/// `Brake` every 10 ms and `Wear` every 50 ms, for 200 ms.
fn clean() -> Traffic {
    let wear = (0..4).map(|count| (count * 50 + 1, "101#00".to_owned()));
    (0..20).map(|count| (count * 10, brake(count, 200))).chain(wear).collect()
}

fn with(millis: u64, text: &str) -> Traffic {
    let mut traffic = without(|time, _| time == millis);
    traffic.push((millis, text.to_owned()));
    traffic
}

fn without(gone: impl Fn(u64, &str) -> bool) -> Traffic {
    clean().into_iter().filter(|(time, text)| !gone(*time, text)).collect()
}

fn show(auditor: &mut Auditor<'_>, mut traffic: Traffic) {
    traffic.sort();
    for (millis, text) in traffic {
        auditor.frame(at(millis), WallOffset::default(), &frame(&text));
    }
}

fn audit(mut rules: Value, feed: impl FnOnce(&mut Auditor<'_>)) -> Result<Audited, Failure> {
    let (database, _) = Database::parse(DBC.as_bytes(), Path::new("test.dbc")).unwrap();
    rules["bus"] = "can0".into();
    let rules: BusAudit = from_value(rules).unwrap();
    let config = ProtectConfig {
        counter: Some("Counter".into()),
        checksum: Some("Checksum".into()),
        algorithm: Some(ChecksumAlgorithm::Xor),
        ..ProtectConfig::default()
    };
    let mut auditor = Auditor::new(&database, &rules, |message| {
        Protection::new(&config, message).unwrap_or_default()
    })?;
    feed(&mut auditor);
    auditor.finish("can0", End { time: Some(at(200)), ..End::default() })
}

/// The kind, id and count of each finding.
fn found(outcome: Result<Audited, Failure>) -> Value {
    let failure = outcome.unwrap_err();
    assert_eq!(failure.error_type, ErrorType::AuditFindings, "{failure}");
    let findings = failure.details["findings"].as_array().unwrap();
    findings
        .iter()
        .map(|finding| json!([finding["kind"], finding["id"], finding["count"]]))
        .collect()
}

#[test]
fn clean_traffic_has_no_findings_and_an_absent_node_is_only_listed() {
    let mut traffic = with(50, &brake(5, 255));
    traffic.push((55, "101#R".into()));
    let audited = audit(json!({}), |auditor| show(auditor, traffic)).unwrap();
    assert_eq!((audited.frames, audited.messages, audited.protected), (25, 2, 1));
    assert_eq!(audited.silent_nodes, ["Body"]);
    let required = audit(json!({"nodes": ["body"]}), |auditor| show(auditor, clean()));
    assert_eq!(found(required), json!([["missing", 0x200, 1]]));
    let mistyped = audit(json!({"nodes": ["Bodu"]}), |_| {}).unwrap_err();
    assert!(mistyped.summary.contains("did you mean `Body`"), "{mistyped}");
}

#[test]
fn each_kind_of_finding_is_planted_and_found_alone() {
    let mut delayed = without(|time, _| time == 50);
    delayed.push((56, brake(5, 200)));
    for (traffic, expected) in [
        (with(55, "333#00"), json!(["unknown_id", 0x333, 1])),
        (with(55, "00000100#00"), json!(["unknown_id", 0x100, 1])),
        (with(51, "101#0000"), json!(["wrong_length", 0x101, 1])),
        (with(50, &brake(5, 201)), json!(["out_of_range", 0x100, 1])),
        (delayed, json!(["late", 0x100, 1])),
        (without(|time, _| time == 1 || time == 51), json!(["late", 0x101, 1])),
        (without(|_, text| text.starts_with("101")), json!(["missing", 0x101, 1])),
        (without(|time, _| time >= 160), json!(["missing", 0x100, 1])),
        (with(190, &brake(18, 200)), json!(["counter", 0x100, 1])),
        (with(50, "100#05C800"), json!(["checksum", 0x100, 1])),
        (with(55, "20000004#0004000000000000"), json!(["error_frame", null, 1])),
    ] {
        assert_eq!(
            found(audit(json!({}), |auditor| show(auditor, traffic.clone()))),
            json!([expected])
        );
        assert!(audit(json!({"ignore": [expected[0]]}), |auditor| show(auditor, traffic)).is_ok());
    }
}

#[test]
fn a_gap_excuses_what_it_overlaps_whenever_it_is_told_and_is_never_clean() {
    let lost = || without(|time, _| (60..100).contains(&time));
    let blamed = json!([["counter", 0x100, 1], ["late", 0x100, 1]]);
    assert_eq!(found(audit(json!({}), |auditor| show(auditor, lost()))), blamed);
    for (told, to) in [(55, Some(at(100))), (55, None), (150, Some(at(100)))] {
        let (before, after) = lost().into_iter().partition(|(time, _)| *time < told);
        let failure = audit(json!({}), |auditor| {
            show(auditor, before);
            auditor.gap(at(55), to);
            show(auditor, after);
        });
        assert_eq!(failure.unwrap_err().error_type, ErrorType::Inconclusive);
    }
    let elsewhere = audit(json!({}), |auditor| {
        show(auditor, lost());
        auditor.gap(at(152), Some(at(153)));
    });
    assert_eq!(found(elsewhere), blamed);
    let unplugged = audit(json!({}), |auditor| {
        show(auditor, without(|time, _| time > 100));
        auditor.gap(at(101), None);
    });
    assert_eq!(unplugged.unwrap_err().error_type, ErrorType::Inconclusive);
}

#[test]
fn an_audit_that_judged_nothing_is_not_clean() {
    let silence = audit(json!({}), |_| {});
    let foreign =
        audit(json!({"ignore": ["unknown_id"]}), |auditor| show(auditor, vec![(0, "333#".into())]));
    let filtered = audit(json!({"ids": [1]}), |auditor| show(auditor, clean()));
    for outcome in [silence, foreign, filtered] {
        assert_eq!(outcome.unwrap_err().error_type, ErrorType::NothingMeasured);
    }
}

#[test]
fn a_flood_of_ids_is_counted_in_full_and_leaves_room_for_other_findings() {
    let mut traffic = with(50, "100#05C800");
    traffic.extend((0..5000).map(|id| (5, format!("{id:08X}#"))));
    let findings = found(audit(json!({}), |auditor| show(auditor, traffic)));
    let findings = findings.as_array().unwrap();
    assert!(findings.len() <= limits::AUDIT_FINDINGS);
    assert_eq!(findings[0], json!(["checksum", 0x100, 1]));
    assert_eq!(findings[1..].iter().map(|finding| finding[2].as_u64().unwrap()).sum::<u64>(), 5000);
}

#[test]
fn an_unreadable_line_or_a_clock_that_steps_back_is_a_gap_in_a_log() {
    let line = |time: f64, counter| format!("({time:.6}) can0 {}\n", brake(counter, 0));
    for log in
        [line(0.1, 0) + "(0.110000) can0 100#0z\n" + &line(0.19, 9), line(0.19, 0) + &line(-7.0, 9)]
    {
        let outcome = audit(json!({"ids": [0x100]}), |auditor| {
            let (mut feed, mut choice) = (LogFeed::default(), ChannelChoice::default());
            items(&log).for_each(|item| feed.show(auditor, &mut choice, &item));
        });
        assert_eq!(outcome.unwrap_err().error_type, ErrorType::Inconclusive, "{log}");
    }
}

#[test]
fn a_named_node_is_awaited_from_the_start_of_the_span() {
    let late = |auditor: &mut Auditor<'_>| {
        auditor.watched_from(at(0), WallOffset::default());
        show(auditor, without(|time, _| time < 100));
    };
    assert!(audit(json!({}), late).is_ok());
    let findings = found(audit(json!({"nodes": ["Ecu"]}), late));
    assert_eq!(findings, json!([["late", 0x100, 1], ["late", 0x101, 1]]));
    let unheard = audit(json!({"nodes": ["Body"], "ids": [256]}), |auditor| show(auditor, clean()));
    assert_eq!(unheard.unwrap_err().error_type, ErrorType::Inconclusive);
}
