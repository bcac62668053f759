//! What the keys of `[ecu.NAME]` do.

use rigd_sim::simulation::Simulation;
use serde_json::json;

use crate::{call, changes, ms, parse, printed, trace};

#[test]
fn state_is_computed_in_the_order_of_its_needs() {
    let rig = parse(
        "[ecu.a]
        initial = { z = 10, gain = 2 }
        state = { a = 'm * gain', m = 'z + previous(a) * 0', z = 'z + 1' }
        output.BrakeStatus.signals = { Pressure = 'a', Counter = 'previous(z)', State = 'Timeout' }",
    );
    let rig = rig.unwrap();
    let mut simulation = Simulation::new(&rig).unwrap();
    simulation.run_for(ms(20));
    let trace = |signal| trace(&rig, simulation.events(), signal);
    assert_eq!(trace("Pressure"), [(0, 22.0), (10, 24.0), (20, 26.0)]);
    assert_eq!(trace("BrakeStatus.Counter"), [(0, 10.0), (10, 11.0), (20, 12.0)]);
    assert_eq!(trace("State")[0], (0, 2.0));
}

#[test]
fn one_ecu_hears_another_and_knows_the_age_of_its_input() {
    let rig = parse(
        "ecu.a.output.EngineData = { period = '1s', offset = '25ms', signals.RPM = 900 }
        ecu.b.input.EngineData.timeout = '50ms'
        [ecu.b.output.BrakeStatus.signals]
        Pressure = 'if(valid(EngineData), EngineData.RPM / 100, 0)'
        Counter = 'age(EngineData) * 1000'",
    );
    let rig = rig.unwrap();
    let mut simulation = Simulation::new(&rig).unwrap();
    simulation.run_for(ms(100));
    assert_eq!(changes(&rig, simulation.events(), "Pressure"), [(0, 0.0), (30, 9.0), (80, 0.0)]);
    let ages = trace(&rig, simulation.events(), "BrakeStatus.Counter");
    assert_eq!(ages[2..5], [(20, 20.0), (30, 5.0), (40, 15.0)]);
}

#[test]
fn an_expression_that_fails_holds_its_value_and_is_reported() {
    for (expression, held, reason) in [
        ("if(time < 0.015, 7, 1 / 0)", 7.0, "divides by zero"),
        ("if(time < 0.015, 7, sqrt(-1))", 7.0, "not a finite number"),
        ("if(time < 0.015, 7, 1e9)", 200.0, "its range is 0 to 200 bar"),
    ] {
        let rig = parse(&format!("ecu.a.output.BrakeStatus.signals.Pressure = '{expression}'"));
        let rig = rig.unwrap();
        let mut simulation = Simulation::new(&rig).unwrap();
        simulation.run_for(ms(10));
        assert_eq!(simulation.network().ecus()[0].problem(), None);
        simulation.run_for(ms(20));
        assert_eq!(trace(&rig, simulation.events(), "Pressure")[3], (30, held));
        let what = simulation.network().ecus()[0].problem().unwrap().what;
        assert!(what.starts_with("ecu.a.output.BrakeStatus.signals.Pressure failed"), "{what}");
        assert!(what.contains("2 failures") && what.contains(reason), "{what}");
    }
}

#[test]
fn a_command_sets_state_and_a_line_repeats_while_its_condition_holds() {
    let rig = parse(
        "ecu.a.initial.armed = 0
        [ecu.a.console]
        commands.arm = { set.armed = '!armed', text = 'armed {armed}' }
        lines = [{ when = 'armed', every = '30ms', text = 'beep {time}' }]",
    );
    let rig = rig.unwrap();
    let mut simulation = Simulation::new(&rig).unwrap();
    for keys in ["", "arx\x7fm\r\n", "arm\n", "{time} x\r"] {
        if !keys.is_empty() {
            call(&mut simulation, "uart_write", json!({"port": "tty", "text": keys})).unwrap();
        }
        simulation.run_for(ms(50));
    }
    let expected = "arx\x08 \x08m\narmed 1\nbeep 0.06\nbeep 0.09\narm\narmed 0\n\
                    {time} x\nunknown command {time}\n";
    assert_eq!(printed(simulation.events()), expected.replace('\n', "\r\n"));
}

#[test]
fn what_keeps_its_own_time_cannot_be_simulated() {
    for (text, named) in [
        ("can.real = {}", "can.real"),
        ("can.far = { driver = 'bridge', command = ['x'] }", "can.far"),
        ("uart.usb.device = '/dev/ttyUSB0'", "uart.usb"),
        ("power.relay.line = 'A'", "power.relay"),
        ("adapter.ntc.command = ['x']", "adapter.ntc"),
        ("process.helper.command = ['x']", "process.helper"),
        ("target.mcu.driver = 'virtual'", "target.mcu"),
        ("ecu.lamp.command = ['x']", "ecu.lamp"),
    ] {
        let refusal = Simulation::new(&parse(text).unwrap()).err().unwrap();
        assert!(refusal.summary.ends_with(&format!("because of {named}")), "{refusal}");
    }
}

#[test]
fn a_multiplexer_with_an_expression_chooses_the_page() {
    let folder =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../signals/tests/dbc/rig.toml");
    let text = "can.can0 = { driver = 'virtual', dbc = ['body.dbc'] }
        [ecu.a.output.Pages]
        period = '10ms'
        signals = { Low = 17, Page = 'if(time < 0.005, 0, 2)', Sub = 3 }";
    let rig = rigd_rigfile::RigFile::parse(text, &folder).unwrap();
    let mut simulation = Simulation::new(&rig).unwrap();
    simulation.run_for(ms(10));
    assert_eq!(trace(&rig, simulation.events(), "Low"), [(0, 17.0)]);
    assert_eq!(trace(&rig, simulation.events(), "Sub"), [(10, 3.0)]);
}
