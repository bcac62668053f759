use rigd_base::Failure;
use rigd_bus::replay::Plan;
use serde_json::{Value, from_value, json};

use crate::items;

/// The millisecond and the id of the first ten frames that are played.
fn played(log: &str, mut arguments: Value) -> Result<Vec<(u128, u32)>, Failure> {
    (arguments["bus"], arguments["artifact"]) = ("body".into(), "00".repeat(32).into());
    let (open, mut sent) = (|| Ok(items(log).map(Ok)), Vec::new());
    Plan::survey(&from_value(arguments).unwrap(), false, open)?.play(open, |time, frame| {
        sent.push(((time.as_micros() + 500) / 1000, frame.id().number()));
        Ok(sent.len() < 10)
    })?;
    Ok(sent)
}

const LOG: &str = "(5.000000) can0 001#\n(5.010000) can0 002#\n(5.040000) can0 003#\n";

#[test]
fn times_follow_the_log_by_speed_and_passes_follow_at_the_mean_interval() {
    assert_eq!(played(LOG, json!({})).unwrap(), [(0, 1), (10, 2), (40, 3)]);
    let twice = played(LOG, json!({"speed": 2, "repeat": 2})).unwrap();
    assert_eq!(twice, [(0, 1), (5, 2), (20, 3), (30, 1), (35, 2), (50, 3)]);
    assert_eq!(played(LOG, json!({"loop": true})).unwrap()[9], (180, 1));
    assert_eq!(played(LOG, json!({"ids": ["2-3"], "exclude": [3]})).unwrap(), [(0, 2)]);
    let nothing = played(LOG, json!({"ids": [9]})).unwrap_err();
    assert!(nothing.summary.ends_with("skipped 3 frames by id"), "{nothing}");
}

#[test]
fn a_log_that_goes_back_in_time_keeps_its_order_and_its_pace() {
    let log = format!("{LOG}(5.039000) can0 004#\n(1.000000) can0 005#\n(1.010000) can0 006#\n");
    assert_eq!(played(&log, json!({})).unwrap()[2..], [(40, 3), (40, 4), (40, 5), (50, 6)]);
}

#[test]
fn of_several_channels_one_is_played_and_never_by_a_guess() {
    let log = format!("{LOG}(6.000000) can1 007#\n");
    assert!(played(&log, json!({})).unwrap_err().summary.ends_with("it has: can0, can1"));
    assert!(
        played(&log, json!({"log_channel": 2})).unwrap_err().summary.contains("no channel `2`")
    );
    assert_eq!(played(&log, json!({"log_channel": "can1"})).unwrap(), [(0, 7)]);
    assert_eq!(played(&log.replace("can1", "body"), json!({})).unwrap(), [(0, 7)]);
}

#[test]
fn signals_are_changed_by_time_and_the_checksum_is_mended() {
    let text = "[can.body]\ndriver = 'virtual'\ndbc = ['demo.dbc']
        protect.BrakeDemand = { checksum = 'Checksum', algorithm = 'crc8_sae_j1850' }";
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../rigs/test.toml");
    let rig = rigd_rigfile::RigFile::parse(text, &path).unwrap();
    let open = || Ok(items("(5.0) can0 110#000000F1\n(7.0) can0 110#000000F1\n").map(Ok));
    let plan = |signals: Value| {
        let request = json!({"bus": "body", "artifact": "00".repeat(32), "signals": signals});
        let mut plan = Plan::survey(&from_value(request).unwrap(), false, open)?;
        plan.change_signals(&rig, open()?).map(|_| plan)
    };
    let found = rig.catalog.message(None, "BrakeDemand").unwrap();
    let (protection, mut sent) = (rig.protection(found.bus, found.message), Vec::new());
    let played = plan(json!({"Demand": "Demand + 1 + time"})).unwrap().play(open, |_, frame| {
        sent.push((frame.data()[0], protection.verify(frame.data()).is_ok()));
        Ok(true)
    });
    assert_eq!((played, sent), (Ok(()), vec![(10, true), (30, true)]));
    assert!(plan(json!({"RPM": 1})).unwrap_err().summary.contains("no frame of EngineData"));
}

#[test]
fn a_j1939_message_is_changed_from_whichever_address_it_comes() {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../rigs/test.toml");
    let text = "can.body = { driver = 'virtual', dbc = ['demo.dbc'] }";
    let rig = rigd_rigfile::RigFile::parse(text, &path).unwrap();
    let open = || Ok(items("(5.0) can0 18FEF100#000000\n(7.0) can0 0CFEF131#000000\n").map(Ok));
    let request = json!({"bus": "body", "artifact": "00".repeat(32), "signals": {"WheelSpeed": 7}});
    let mut plan = Plan::survey(&from_value(request).unwrap(), false, open).unwrap();
    plan.change_signals(&rig, open().unwrap()).unwrap();
    let mut sent = Vec::new();
    let played = plan.play(open, |_, frame| {
        sent.push((frame.id().number(), frame.data()[2]));
        Ok(true)
    });
    assert_eq!((played, sent), (Ok(()), vec![(0x18fe_f100, 7), (0x0cfe_f131, 7)]));
}
