//! ECUs that react, and gateways.

use rigd_api::ops::EcuState;
use rigd_frames::{Body, CanFrame, Event};
use rigd_rigfile::RigFile;
use rigd_sim::simulation::Simulation;
use serde_json::{Value, json};

use crate::{call, ms, parse};

const DUT: &str = "can.dut = { driver = 'virtual', dbc = ['demo.dbc'], protect.BrakeDemand = \
    { counter = 'Counter', checksum = 'Checksum', algorithm = 'crc8_sae_j1850' } }";
const JOINED: &str = "[gateway.between]\nbuses = ['can0', 'dut']";

fn rig(text: &str) -> RigFile {
    parse(&format!("{DUT}\n{text}")).unwrap()
}

fn frames(events: &[Event], bus: &str) -> Vec<(i64, CanFrame)> {
    let on_bus = events.iter().filter(|event| &*event.resource == bus);
    let frames = on_bus.filter_map(|event| match event.body {
        Body::Can { frame, .. } => Some((event.time.as_micros() / 1000, frame)),
        _ => None,
    });
    frames.collect()
}

/// Each frame as `MILLISECONDS ID#DATA`.
fn log(simulation: &Simulation<'_>, bus: &str) -> Vec<String> {
    let line = |(time, frame): &(i64, CanFrame)| {
        let data = String::from_iter(frame.data().iter().map(|byte| format!("{byte:02x}")));
        format!("{time} {:x}#{data}", frame.id().number())
    };
    frames(simulation.events(), bus).iter().map(line).collect()
}

fn send(simulation: &mut Simulation<'_>, bus: &str, id: u32, data: &str) {
    call(simulation, "can_send", json!({"bus": bus, "id": id, "data": data})).unwrap();
}

fn started(rig: &RigFile) -> Simulation<'_> {
    let mut simulation = Simulation::new(rig).unwrap();
    simulation.run_until_booted();
    simulation
}

#[test]
fn each_request_gets_an_answer_of_its_own_on_another_bus() {
    let rig = rig("[ecu.e]\nbus = 'dut'\ninput.Lamp.bus = 'can0'
        output.EngineData = { on = 'Lamp', when = 'Lamp.Mode > 0', offset = '5ms', signals.RPM = 'Lamp.Mode' }");
    let mut simulation = started(&rig);
    for data in ["0100", "0000", "0200", "01"] {
        send(&mut simulation, "can0", 0x400, data);
    }
    send(&mut simulation, "dut", 0x400, "0100");
    simulation.run_for(ms(500));
    assert_eq!(log(&simulation, "dut"), ["0 400#0100", "5 200#00000100", "6 200#00000200"]);
}

#[test]
fn an_event_sends_once_and_a_period_goes_on_while_it_holds() {
    let rig = rig("[ecu.e]\nbus = 'can0'\nstate.on = 'time > 0.015 && time < 0.075'
        output.EngineData = { when = 'on', bus = 'dut' }
        output.Lamp = { when = 'on', period = '25ms' }");
    let mut simulation = started(&rig);
    simulation.run_for(ms(500));
    assert_eq!(log(&simulation, "dut"), ["20 200#00000000"]);
    assert_eq!(log(&simulation, "can0"), ["20 400#00c8", "45 400#00c8", "70 400#00c8"]);
}

#[test]
fn an_ecu_sleeps_and_a_frame_wakes_it() {
    let rig = rig("[ecu.e]\nbus = 'can0'\nsleep = 'age(Lamp) > 0.055'
        output.EngineData = { period = '50ms', bus = 'dut' }");
    let mut simulation = started(&rig);
    simulation.run_for(ms(303));
    assert_eq!(simulation.network().ecus()[0].state(), EcuState::Asleep);
    send(&mut simulation, "can0", 0x400, "0000");
    simulation.run_for(ms(300));
    let times = frames(simulation.events(), "dut").into_iter().map(|(time, _)| time);
    assert_eq!(Vec::from_iter(times), [0, 50, 310]);
}

#[test]
fn ecus_that_answer_each_other_let_time_pass() {
    let rig = rig("ecu.a = { bus = 'can0', output.Lamp.on = 'EngineData' }
        ecu.b = { bus = 'can0', output.EngineData.on = 'Lamp' }");
    let mut simulation = started(&rig);
    send(&mut simulation, "can0", 0x400, "0000");
    simulation.run_for(ms(100));
    assert_eq!(log(&simulation, "can0").len(), 101);
}

#[test]
fn a_gateway_passes_drops_and_delays_both_ways_and_never_back() {
    let rig =
        rig(&format!("{JOINED}\ndrop = ['EngineData', '0x700-0x7ff']\nmessage.Lamp.delay = '7ms'"));
    let mut simulation = started(&rig);
    for id in [0x400, 0x200, 0x701, 0x001] {
        send(&mut simulation, "can0", id, "aa");
    }
    simulation.run_for(ms(20));
    send(&mut simulation, "dut", 0x002, "bb");
    simulation.run_for(ms(20));
    assert_eq!(log(&simulation, "dut"), ["0 1#aa", "7 400#aa", "20 2#bb"]);
    assert_eq!(log(&simulation, "can0")[4..], ["20 2#bb"]);
    let tally = &simulation.network().gateways()[0].tally;
    assert_eq!((tally.passed, tally.dropped, tally.lost), (3, 2, 0));
}

#[test]
fn a_gateway_knows_a_j1939_message_from_any_address() {
    let carried = |rules: &str, fault: Option<Value>| {
        let rig = rig(&format!("{JOINED}\n{rules}"));
        let mut simulation = started(&rig);
        if let Some(fault) = fault {
            call(&mut simulation, "fault_inject", fault).unwrap();
        }
        let frame = json!({"bus": "can0", "id": 0x0cfe_f131, "extended": true, "data": "000001"});
        call(&mut simulation, "can_send", frame).unwrap();
        simulation.run_for(ms(20));
        log(&simulation, "dut").concat()
    };
    assert_eq!(carried("drop = ['CCVS']", None), "");
    assert_eq!(carried("pass = ['CCVS']", None), "0 cfef131#000001");
    let changes = "message.CCVS = { delay = '7ms', signals.WheelSpeed = 'WheelSpeed * 3' }";
    assert_eq!(carried(changes, None), "7 cfef131#000003");
    assert_eq!(carried("", Some(json!({"fault": "dropout", "bus": "dut", "message": "CCVS"}))), "");
}

/// The demand, the counter and whether the checksum is right, for each frame on `can0`.
fn demands(rig: &RigFile, simulation: &Simulation<'_>) -> Vec<(u8, u8, bool)> {
    let bus = "dut".parse().unwrap();
    let protection =
        rig.protection(&bus, rig.catalog.message(Some(&bus), "BrakeDemand").unwrap().message);
    let seen = |data: &[u8]| (data[0], data[2], protection.verify(data).is_ok());
    frames(simulation.events(), "can0").iter().map(|(_, frame)| seen(frame.data())).collect()
}

#[test]
fn a_changed_frame_has_a_right_checksum_unless_it_came_with_a_wrong_one() {
    let rig = rig(&format!("{JOINED}\nmessage.BrakeDemand.signals.Demand = '10 / Demand'"));
    let mut simulation = started(&rig);
    for demand in [2, 0, 5] {
        let frame = json!({"bus": "dut", "message": "BrakeDemand", "signals": {"Demand": demand}});
        call(&mut simulation, "can_send", frame).unwrap();
    }
    send(&mut simulation, "dut", 0x110, "0a000300");
    simulation.run_for(ms(1));
    assert_eq!(demands(&rig, &simulation), [(50, 0, true), (20, 2, true), (100, 3, false)]);
    let tally = &simulation.network().gateways()[0].tally;
    assert!(tally.lost == 1 && tally.cause.as_ref().unwrap().contains("divides by zero"));
}

#[test]
fn a_gateway_takes_each_fault_until_it_is_cleared() {
    let rig = rig(JOINED);
    let under = |mut fault: Value| {
        let mut simulation = started(&rig);
        fault["bus"] = "dut".into();
        if fault.get("signal").is_none() {
            fault["message"] = "BrakeDemand".into();
        }
        call(&mut simulation, "fault_inject", fault).unwrap();
        for demand in [1, 2, 3] {
            if demand == 3 {
                call(&mut simulation, "fault_clear", json!({})).unwrap();
            }
            let frame =
                json!({"bus": "dut", "message": "BrakeDemand", "signals": {"Demand": demand}});
            call(&mut simulation, "can_send", frame).unwrap();
            simulation.run_for(ms(10));
        }
        let mut seen = demands(&rig, &simulation);
        assert_eq!(seen.pop(), Some((30, 2, true)));
        seen
    };
    assert_eq!(under(json!({"fault": "dropout"})), []);
    assert_eq!(under(json!({"fault": "delay", "delay": "15ms"})), [(10, 0, true)]);
    assert_eq!(under(json!({"fault": "frozen_counter"})), [(10, 0, true), (20, 0, true)]);
    assert_eq!(under(json!({"fault": "wrong_checksum"})), [(10, 0, false), (20, 1, false)]);
    let stuck = json!({"fault": "stuck_signal", "signal": "BrakeDemand.Demand", "value": 7});
    assert_eq!(under(stuck), [(70, 0, true), (70, 1, true)]);
    let noisy = under(json!({"fault": "bit_noise"}));
    assert!(matches!(noisy[..], [(_, _, false), (_, _, false)]), "{noisy:?}");
}

#[test]
fn a_lost_frame_is_not_held_against_the_device() {
    let rig = rig(&format!("{JOINED}\nmessage.Lamp.signals.Mode = '1 / Mode'"));
    let mut simulation = started(&rig);
    send(&mut simulation, "can0", 0x400, "0000");
    let expected = json!({"bus": "dut", "message": "Lamp", "within": "20ms"});
    let failure = call(&mut simulation, "expect", expected).unwrap_err();
    assert!(failure.summary.contains("gateway between has lost 1 frame"), "{failure}");
}

#[test]
fn mistakes_are_named() {
    let second = "[gateway.second]\nbuses = ['dut', 'can0']";
    for (text, complaint) in [
        (format!("{JOINED}\n{second}"), "makes a loop"),
        ("gateway.g.buses = ['dut', 'dut']".into(), "makes a loop"),
        ("gateway.g.buses = ['dut']".into(), "the two buses"),
        ("gateway.g.buses = ['dut', 'can1']".into(), "no bus can1"),
        ("can.real = {}\ngateway.g.buses = ['dut', 'real']".into(), "can_write"),
        (format!("{JOINED}\ndrop = ['Lump']"), "Lump"),
        (format!("{JOINED}\npass = [1]\nmessage.Lamp.delay = '1ms'"), "keeps this message back"),
        (format!("{JOINED}\nmessage.Lamp.signals.Mode = 9"), "cannot be 9"),
        (format!("{JOINED}\nmessage.Lamp.signals.Mode = 'RPM'"), "its own frame"),
        (format!("{JOINED}\nmessage.BrakeDemand.signals.Checksum = 1"), "counter or checksum"),
        (
            "ecu.e = { bus = 'dut', output.Lamp = { on = 'Battery', period = 1 } }".into(),
            "no `period`",
        ),
        ("ecu.e = { bus = 'dut', input.Lamp.bus = 'can1' }".into(), "no bus can1"),
    ] {
        let error = parse(&format!("{DUT}\n{text}")).unwrap_err().to_string();
        assert!(error.contains(complaint), "{text}: {error}");
    }
}
