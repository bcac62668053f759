//! The demo rig's brake controller.

use std::path::Path;
use std::sync::LazyLock;

use rigd_api::ops::{ChannelFault, SimStart};
use rigd_api::rig::{DEMO, RigFile};
use rigd_bus::cyclic::Level;
use rigd_bus::fault::Effect;
use rigd_bus::wave::Wave;
use rigd_diag::Outcome;
use rigd_frames::{ChannelValue, Event};
use rigd_signals::Setting;
use rigd_sim::simulation::Simulation;

use crate::{changes, ms, printed, trace};

static RIG: LazyLock<RigFile> = LazyLock::new(|| RigFile::load(Path::new(DEMO)).unwrap());

/// At 205 ms, holding 20 bar, with no events so far.
fn braking() -> Simulation<'static> {
    let mut rig = Simulation::new(&RIG).unwrap();
    rig.run_for(ms(5));
    let start = SimStart { node: Some("Rig".into()), ..SimStart::default() };
    assert!(rig.call(&rigd_api::ops::Request::SimStart(start)).is_ok());
    rig.set_signal("Demand", Setting::Text("20")).unwrap();
    rig.run_for(ms(200));
    rig.take_events();
    rig
}

fn answer(rig: &mut Simulation<'_>, request: &[u8]) -> Vec<u8> {
    match rig.request("brake", request, ms(1000)).unwrap() {
        Outcome::Positive(data) => data,
        other => panic!("{other:?}"),
    }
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
    rig.set_signal("Demand", Setting::Text("45")).unwrap();
    rig.run_for(ms(200));
    // Sent at 215 ms, seen by the step at 220 ms, and delayed by 20 ms.
    let expected = [(210, 20.0), (240, 30.0), (250, 40.0), (260, 45.0)];
    assert_eq!(changes(&RIG, rig.events(), "Pressure"), expected);
}

#[test]
fn a_lost_demand_releases_the_brake_and_stores_a_code() {
    let mut rig = braking();
    rig.inject("BrakeDemand", Effect::Dropout, ms(300)).unwrap();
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
    for (effect, state, line) in
        [(Effect::WrongChecksum, 3.0, "bad checksum"), (Effect::FrozenCounter, 4.0, "bad counter")]
    {
        let mut rig = braking();
        rig.inject("BrakeDemand", effect, ms(300)).unwrap();
        rig.set_signal("Demand", Setting::Text("90")).unwrap();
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
    for (channel, value) in [("ecu.on", "off"), ("ecu.voltage", "5.9")] {
        let mut rig = braking();
        rig.hold(ChannelFault::PowerCycle, channel, value.parse().unwrap(), ms(100)).unwrap();
        rig.write("console", b"help\r").unwrap();
        rig.run_for(ms(160));
        assert_eq!(trace(&RIG, rig.events(), "BrakeStatus.Counter"), [(355, 0.0), (365, 1.0)]);
        assert!(printed(rig.events()).starts_with("demo firmware"), "{channel}");
    }
    let mut rig = braking();
    rig.set_channel("ecu.voltage", ChannelValue::Number(7.5)).unwrap();
    rig.run_for(ms(100));
    assert_eq!(printed(rig.events()), "brake: low voltage, 7.5 V\r\n> ");
    assert!(rig.set_channel("ecu.voltage", ChannelValue::Number(19.0)).is_err());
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
    let job = rig.inject("BrakeStatus", Effect::Dropout, ms(1000)).unwrap();
    rig.run_for(ms(30));
    rig.clear(job);
    rig.run_for(ms(10));
    assert_eq!(trace(&RIG, rig.events(), "BrakeStatus.Counter"), [(240, 24.0)]);
    assert!(rig.inject("EngineData", Effect::WrongChecksum, ms(10)).is_err());
    assert!(rig.set_signal("Pressure", Setting::Text("1")).is_err());
}

fn eventful_run(seed: u64) -> Vec<Event> {
    let mut rig = Simulation::new(&RIG).unwrap();
    let noise = Wave::Noise { min: 0.0, max: 100.0, seed };
    rig.start("BrakeDemand", None).unwrap().set(0, Level::Wave(noise));
    rig.run_for(ms(1000));
    rig.inject("BrakeDemand", Effect::BitNoise { signal: None, seed }, ms(500)).unwrap();
    rig.inject("EngineData", Effect::Delay(ms(35)), ms(500)).unwrap();
    rig.run_for(ms(1000));
    answer(&mut rig, &[0x19, 0x02, 0xff]);
    rig.write("console", b"pressure\n").unwrap();
    rig.hold(ChannelFault::PowerCycle, "ecu.on", ChannelValue::Switch(false), ms(200)).unwrap();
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
    rig.start("Lamp", Some(ms(60_000))).unwrap();
    rig.run_for(ms(5));
    rig.start("Lamp", Some(ms(10))).unwrap();
    rig.run_for(ms(25));
    assert_eq!(trace(&RIG, rig.events(), "Lamp.Mode"), [(0, 0.0), (15, 0.0), (25, 0.0)]);

    let mut drop_to = |volts| {
        rig.hold(ChannelFault::VoltageDrop, "ecu.voltage", ChannelValue::Number(volts), ms(50))
    };
    drop_to(9.0).unwrap();
    assert_eq!(
        drop_to(5.0).unwrap_err().summary,
        "the fault voltage_drop holds ecu.voltage already"
    );
}
