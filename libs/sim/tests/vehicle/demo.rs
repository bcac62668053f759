//! The demo rig's brake controller.

use std::path::Path;
use std::sync::LazyLock;

use rigd_base::{ErrorType, Failure};
use rigd_bench::lens::Lens;
use rigd_frames::{Body, Event};
use rigd_rigfile::{DEMO, RigFile};
use rigd_sim::simulation::Simulation;
use serde_json::{Value, json};

use crate::{call, changes, ms, printed, trace};

static RIG: LazyLock<RigFile> = LazyLock::new(|| RigFile::load(Path::new(DEMO)).unwrap());

/// At 205 ms, holding 20 bar, with no events so far.
fn braking() -> Simulation<'static> {
    let mut rig = Simulation::new(&RIG).unwrap();
    rig.run_for(ms(5));
    call(&mut rig, "sim_start", json!({"node": "Rig"})).unwrap();
    demand(&mut rig, json!(20));
    rig.run_for(ms(200));
    rig.take_events();
    rig
}

fn demand(rig: &mut Simulation<'_>, value: Value) {
    call(rig, "signal_set", json!({"signal": "Demand", "value": value})).unwrap();
}

fn disturb(
    rig: &mut Simulation<'_>,
    message: &str,
    fault: &str,
    duration: &str,
) -> Result<Value, Failure> {
    call(rig, "fault_inject", json!({"fault": fault, "message": message, "duration": duration}))
}

fn type_in(rig: &mut Simulation<'_>, text: &str) {
    call(rig, "uart_write", json!({"port": "console", "text": text})).unwrap();
}

fn answer(rig: &mut Simulation<'_>, request: &[u8]) -> Vec<u8> {
    let answer = call(rig, "uds_request", json!({"data": hex::encode(request)})).unwrap();
    hex::decode(answer["data"].as_str().unwrap()).unwrap()
}

#[test]
fn left_alone_it_sweeps_and_nothing_fails() {
    let mut rig = Simulation::new(&RIG).unwrap();
    rig.run_for(ms(60_000));
    let pressure = trace(&RIG, rig.events(), "Pressure");
    assert_eq!((pressure.len(), pressure[200], pressure[400]), (6001, (2000, 100.0), (4000, 0.0)));
    assert!(printed(rig.events()).contains("ready\r\n> status: up 1 s, 24.1 °C\r\n> status: up 2"));
    assert!(rig.network().ecus().iter().all(|ecu| ecu.problem().is_none()));
}

#[test]
fn pressure_follows_demand_after_its_delay() {
    let mut rig = braking();
    demand(&mut rig, json!(45));
    rig.run_for(ms(200));
    // Sent at 215 ms, seen by the step at 220 ms, and delayed by 20 ms.
    let expected = [(210, 20.0), (240, 30.0), (250, 40.0), (260, 45.0)];
    assert_eq!(changes(&RIG, rig.events(), "Pressure"), expected);
}

#[test]
fn a_lost_demand_releases_the_brake_and_stores_a_code() {
    let mut rig = braking();
    disturb(&mut rig, "BrakeDemand", "dropout", "300ms").unwrap();
    rig.run_for(ms(500));
    assert_eq!(changes(&RIG, rig.events(), "State"), [(210, 1.0), (310, 2.0), (510, 1.0)]);
    assert_eq!(changes(&RIG, rig.events(), "Pressure")[1..3], [(310, 10.0), (320, 0.0)]);
    assert_eq!(printed(rig.events()).matches("demand timed out").count(), 1);
    assert_eq!(answer(&mut rig, &[0x19, 0x02, 0x08])[3..6], [0xc1, 0x00, 0x00]);
    answer(&mut rig, &[0x14, 0xff, 0xff, 0xff]);
    assert_eq!(answer(&mut rig, &[0x19, 0x02, 0x08]).len(), 3);
}

#[test]
fn a_demand_with_a_bad_checksum_or_counter_is_not_followed() {
    for (fault, state, line) in
        [("wrong_checksum", 3.0, "bad checksum"), ("frozen_counter", 4.0, "bad counter")]
    {
        let mut rig = braking();
        disturb(&mut rig, "BrakeDemand", fault, "300ms").unwrap();
        demand(&mut rig, json!(90));
        rig.run_for(ms(295));
        assert_eq!(changes(&RIG, rig.events(), "State"), [(210, 1.0), (220, state)]);
        assert_eq!(changes(&RIG, rig.events(), "Pressure"), [(210, 20.0), (310, 10.0), (320, 0.0)]);
        assert!(printed(rig.events()).contains(line));
        rig.run_for(ms(200));
        assert_eq!(trace(&RIG, rig.events(), "Pressure").last(), Some(&(700, 90.0)));
    }
}

#[test]
fn it_is_silent_without_power_and_while_it_boots() {
    let power_cycle = json!({"fault": "power_cycle", "duration": "100ms"});
    let voltage_drop = json!({"fault": "voltage_drop", "value": 5.9, "duration": "100ms"});
    for fault in [power_cycle, voltage_drop] {
        let mut rig = braking();
        call(&mut rig, "fault_inject", fault.clone()).unwrap();
        type_in(&mut rig, "help\r");
        rig.run_for(ms(160));
        assert_eq!(trace(&RIG, rig.events(), "BrakeStatus.Counter"), [(355, 0.0), (365, 1.0)]);
        assert!(printed(rig.events()).starts_with("demo firmware"), "{fault}");
    }
    let mut rig = braking();
    call(&mut rig, "channel_set", json!({"channel": "ecu.voltage", "value": 7.5})).unwrap();
    rig.run_for(ms(100));
    assert_eq!(printed(rig.events()), "brake: low voltage, 7.5 V\r\n> ");
    assert!(
        call(&mut rig, "channel_set", json!({"channel": "ecu.voltage", "value": 19.0})).is_err()
    );
}

#[test]
fn a_reset_by_uds_is_answered_and_then_boots_it() {
    let mut rig = braking();
    assert_eq!(answer(&mut rig, &[0x22, 0xf1, 0x90])[3..], *b"RIGDDEMO000000001");
    assert_eq!(answer(&mut rig, &[0x11, 0x01]), [0x51, 0x01]);
    rig.run_for(ms(49));
    assert_eq!(printed(rig.events()), "");
    rig.run_for(ms(1));
    assert!(printed(rig.events()).ends_with("ready\r\n> "));
}

#[test]
fn faults_apply_to_what_it_sends() {
    let mut rig = braking();
    disturb(&mut rig, "BrakeStatus", "dropout", "1s").unwrap();
    rig.run_for(ms(30));
    call(&mut rig, "fault_clear", json!({})).unwrap();
    rig.run_for(ms(10));
    assert_eq!(trace(&RIG, rig.events(), "BrakeStatus.Counter"), [(240, 24.0)]);
    assert!(disturb(&mut rig, "EngineData", "wrong_checksum", "10ms").is_err());
    assert!(call(&mut rig, "signal_set", json!({"signal": "Pressure", "value": 1})).is_err());
}

fn eventful_run(seed: u64) -> Vec<Event> {
    let mut rig = Simulation::new(&RIG).unwrap();
    demand(&mut rig, json!({"noise": {"min": 0, "max": 100, "seed": seed}}));
    rig.run_for(ms(1000));
    let noise =
        json!({"fault": "bit_noise", "message": "BrakeDemand", "seed": seed, "duration": 0.5});
    let delay =
        json!({"fault": "delay", "message": "EngineData", "delay": "35ms", "duration": 0.5});
    call(&mut rig, "fault_inject", noise).unwrap();
    call(&mut rig, "fault_inject", delay).unwrap();
    rig.run_for(ms(1000));
    answer(&mut rig, &[0x19, 0x02, 0xff]);
    type_in(&mut rig, "pressure\n");
    call(&mut rig, "fault_inject", json!({"fault": "power_cycle", "duration": "200ms"})).unwrap();
    rig.run_for(ms(1000));
    rig.take_events().collect()
}

#[test]
fn the_same_calls_give_the_same_timeline() {
    let events = eventful_run(1);
    assert!(events.len() > 700 && events.is_sorted_by_key(|event| event.time));
    assert!(events == eventful_run(1) && events != eventful_run(2));
}

#[test]
fn a_shorter_period_holds_at_once_and_a_held_channel_takes_no_second_fault() {
    let mut rig = Simulation::new(&RIG).unwrap();
    call(&mut rig, "sim_start", json!({"message": "Lamp", "period": "60s"})).unwrap();
    rig.run_for(ms(5));
    call(&mut rig, "sim_start", json!({"message": "Lamp", "period": "10ms"})).unwrap();
    rig.run_for(ms(25));
    assert_eq!(trace(&RIG, rig.events(), "Lamp.Mode"), [(0, 0.0), (15, 0.0), (25, 0.0)]);

    let mut drop_to = |volts: f64| {
        call(&mut rig, "fault_inject", json!({"fault": "voltage_drop", "value": volts}))
    };
    drop_to(9.0).unwrap();
    assert_eq!(
        drop_to(5.0).unwrap_err().summary,
        "the fault voltage_drop holds ecu.voltage already"
    );
}

#[test]
fn a_send_is_confirmed_although_a_mutation_hides_the_rigs_frames() {
    let dead = json!({"mutation_type": "dead_dut", "label": "dead", "params": {"own": true}});
    let lens = Lens::new(&serde_json::from_value(dead).unwrap(), &RIG).unwrap();
    let mut rig = Simulation::mutated(&RIG, Some(lens)).unwrap();
    let sent = call(&mut rig, "can_send", json!({"bus": "can0", "id": 1, "count": 300})).unwrap();
    assert_eq!(sent["sent"], 300);
    assert!(!rig.events().iter().any(|event| matches!(event.body, Body::Can { .. })));
}

#[test]
fn an_expectation_that_looks_past_the_kept_events_has_no_verdict() {
    let mut rig = braking();
    rig.run_for(ms(100));
    let mut holds_since = |since: &str| {
        let holds = json!({"signal": "Pressure", "max": 30, "holds": "50ms", "since": since});
        call(&mut rig, "expect", holds).map_err(|failure| failure.error_type)
    };
    assert!(holds_since("90ms").is_ok());
    assert_eq!(holds_since("120ms"), Err(ErrorType::Inconclusive));
}
