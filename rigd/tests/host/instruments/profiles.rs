//! The built-in profiles, against models of the instruments that they are for.

use std::thread;

use rigd_testkit::{Daemon, wait_until};
use serde_json::json;

use super::models::{Family, Model, Output};
use super::simulator::{Simulator, Wire};
use super::{fails, read, set};

const DP832: &str = "RIGOL TECHNOLOGIES,DP832,DP8C000000001,00.01.14";
const E36312A: &str = "Keysight Technologies,E36312A,MY00000001,2.1.0-1.0.4-1.12";
const HMP4040: &str = "HAMEG,HMP4040,000000001,HW50020001/SW2.51";
const NGE103B: &str = "Rohde&Schwarz,NGE103B,5601.3800k03/000001,1.54";
const SPD3303X: &str = "Siglent Technologies,SPD3303X-E,SPD3X000000001,1.01.01.02.07R2,V3.0";
const UNKNOWN: &str = "ACME,PS-3,1,1.0";
const PROTECTIONS: &str = "channels.ovp.safe = 15\nchannels.ocp = { safe = 2, max = 3 }";

/// The table of a supply at 12 V and 1.5 A, which is not polled.
fn table(name: &str, supply: &Simulator<Model>, more: &str) -> String {
    format!(
        "[instrument.{name}]
        profile = 'supply'
        poll = '60s'
        channels.voltage = {{ max = 14, safe = 12 }}
        channels.current_limit.safe = 1.5
        {}\n{more}\n",
        supply.place
    )
}

fn start(tables: &str) -> Daemon {
    Daemon::start(&format!("permissions.channel_write = true\n{tables}"))
}

fn check_second_output(family: Family, identity: &'static str, outputs: usize, profile: &str) {
    let mut model = Model::new(family, identity, outputs);
    // With a master switch, this one is off for now. Without, it is in use.
    model.outputs[0].is_armed = true;
    model.selected = 0;
    let (before, mut live) = (model.outputs.clone(), model.live());
    let supply = Simulator::of(model, Wire::Tcp);
    let has_protections = !matches!(family, Family::Spd3303 | Family::Unknown);
    let protections = if has_protections { PROTECTIONS } else { "" };
    let daemon = start(&table("psu", &supply, &format!("output = 2\n{protections}")));
    assert_eq!(daemon.ok("discover_instruments", json!({}))["instruments"][0]["profile"], profile);

    // Somebody uses the front panel before each call.
    supply.instrument.lock().outputs[1].has_tripped = has_protections;
    live[1] = true;
    for call in [set("psu.on", true), set("psu.voltage", 13)] {
        supply.instrument.lock().selected = 0;
        daemon.ok("channel_set", call);
        assert_eq!(supply.instrument.lock().live(), live, "{family:?}");
    }
    assert_eq!(daemon.ok("channel_read", read("psu.measured_voltage"))["value"], 13.0);
    let Output { amps, has_ovp, has_ocp, .. } = supply.instrument.lock().outputs[1];
    assert_eq!((amps, has_ovp, has_ocp), (1.5, has_protections, has_protections), "{family:?}");

    supply.instrument.lock().selected = 0;
    daemon.ok("rig_stop", json!({}));
    live[1] = false;
    let model = supply.instrument.lock();
    assert_eq!((model.live(), &model.faults[..]), (live, &[][..]), "{family:?}");
    assert_eq!(model.outputs[0].volts, before[0].volts);
    assert_eq!(model.outputs[2..], before[2..]);
}

#[test]
fn each_supply_is_known_by_its_identity_and_only_the_named_output_is_driven() {
    thread::scope(|scope| {
        for (family, identity, outputs, profile) in [
            (Family::Dp800, DP832, 3, "rigol-dp800"),
            (Family::E36300, E36312A, 3, "keysight-e36300"),
            (Family::Hmp, HMP4040, 4, "rs-hmp"),
            (Family::Nge, NGE103B, 3, "rs-nge"),
            (Family::Spd3303, SPD3303X, 2, "siglent-spd3303"),
            (Family::Unknown, UNKNOWN, 3, "supply"),
        ] {
            scope.spawn(move || check_second_output(family, identity, outputs, profile));
        }
    });
}

#[test]
fn a_supply_with_several_outputs_gets_no_command_until_one_of_them_is_named() {
    for (family, identity, output, said) in [
        (Family::Dp800, DP832, "", "several outputs"),
        (Family::Unknown, UNKNOWN, "", "several outputs"),
        (Family::Dp800, DP832, "output = 4", "no output 4"),
        (Family::Unknown, UNKNOWN, "output = 4", "out of range"),
    ] {
        let supply = Simulator::of(Model::new(family, identity, 3), Wire::Tcp);
        let before = supply.instrument.lock().outputs.clone();
        let daemon = start(&table("psu", &supply, output));
        let refusal = daemon.client().call("channel_set", set("psu.on", true));
        assert!(refusal["ok"] == false && refusal.to_string().contains(said), "{refusal}");
        assert_eq!(supply.instrument.lock().outputs, before);
    }
}

#[test]
fn a_supply_with_one_output_needs_no_number_and_is_brought_out_of_local_mode() {
    let mut model = Model::new(Family::Unknown, UNKNOWN, 1);
    model.is_local = true;
    let supply = Simulator::of(model, Wire::Serial);
    let daemon = start(&table("psu", &supply, ""));
    daemon.ok("channel_set", set("psu.on", true));
    assert_eq!(supply.instrument.lock().live(), [true]);

    supply.instrument.lock().is_local = true;
    daemon.ok("rig_stop", json!({}));
    assert_eq!(supply.instrument.lock().live(), [false]);
}

#[test]
fn local_mode_behind_a_gateway_hides_neither_the_outputs_nor_the_switch() {
    let local = |outputs| {
        let mut model = Model::new(Family::Unknown, UNKNOWN, outputs);
        (model.is_local, model.outputs[0].is_armed) = (true, true);
        Simulator::of(model, Wire::Tcp)
    };
    let supply = local(3);
    let daemon = start(&table("psu", &supply, ""));
    let refusal = daemon.client().call("channel_set", set("psu.on", true));
    assert!(refusal.to_string().contains("several outputs"), "{refusal}");

    for (outputs, output) in [(1, ""), (3, "output = 1")] {
        let supply = local(outputs);
        let daemon = start(&table("psu", &supply, output));
        assert_eq!(daemon.ok("channel_read", read("psu.on"))["value"], false);
    }
}

#[test]
fn a_meter_that_went_back_to_local_mode_reads_again() {
    let meter =
        Simulator::of(Model::new(Family::Meter, "Keysight,34465A,MY1,A.03", 0), Wire::Serial);
    let keys = "profile = 'multimeter'\ntimeout = '2s'";
    let daemon = start(&format!("[instrument.dmm]\n{keys}\n{}", meter.place));
    daemon.ok("channel_read", read("dmm.voltage"));
    meter.instrument.lock().is_local = true;
    fails(&daemon, "channel_read", read("dmm.voltage"), "instrument_timeout");
    assert_eq!(daemon.ok("channel_read", read("dmm.voltage"))["value"], 1.25);
}

#[test]
fn a_load_with_several_inputs_gets_no_command_until_one_of_them_is_named() {
    let load = Simulator::of(Model::new(Family::Unknown, UNKNOWN, 2), Wire::Tcp);
    let daemon = start(&format!("[instrument.load]\nprofile = 'load'\n{}", load.place));
    let refusal = daemon.client().call("channel_set", set("load.on", true));
    assert!(refusal.to_string().contains("several outputs"), "{refusal}");
    assert_eq!(load.instrument.lock().faults, [""; 0]);
}

#[test]
fn two_outputs_share_one_connection_and_both_come_back_safe() {
    for wire in [Wire::Tcp, Wire::Serial] {
        let supply = Simulator::of(Model::new(Family::Hmp, HMP4040, 4), wire);
        let tables = [table("a", &supply, "output = 1"), table("b", &supply, "output = 2")];
        let daemon = start(&tables.concat());
        thread::scope(|scope| {
            for (name, volts) in [("a", 5.0), ("b", 9.0)] {
                let daemon = &daemon;
                scope.spawn(move || {
                    for _ in 0..5 {
                        daemon.ok("channel_set", set(&format!("{name}.voltage"), volts));
                        daemon.ok("channel_set", set(&format!("{name}.on"), true));
                    }
                });
            }
        });
        let volts = Vec::from_iter(supply.instrument.lock().outputs.iter().map(|it| it.volts));
        assert_eq!(volts, [5.0, 9.0, 3.3, 3.3]);
        assert_eq!(supply.instrument.lock().live(), [true, true, false, false]);
        if wire == Wire::Tcp {
            supply.unplug(true);
            daemon.wait_for_status("the loss", |status| status.to_string().contains("b.on is not"));
            supply.unplug(false);
            wait_until("both to go off", || supply.instrument.lock().live() == [false; 4]);
        }
    }
}

#[test]
fn a_fuse_trips_at_the_lower_of_its_level_and_the_current_limit() {
    let supply = Simulator::of(Model::new(Family::Nge, NGE103B, 3), Wire::Tcp);
    let daemon = start(&table("psu", &supply, &format!("output = 1\n{PROTECTIONS}")));
    // At this voltage the supply would cap the current limit.
    supply.instrument.lock().outputs[0].volts = 32.0;
    daemon.ok("channel_set", set("psu.on", true));
    for (ocp, level) in [(0.5, 0.5), (3.0, 1.5)] {
        daemon.ok("channel_set", set("psu.ocp", ocp));
        assert_eq!(supply.instrument.lock().outputs[0].amps, level);
        assert_eq!(daemon.ok("channel_read", read("psu.ocp"))["value"], ocp);
        assert_eq!(daemon.ok("channel_read", read("psu.current_limit"))["value"], 1.5);
    }
}

#[test]
fn a_supply_stays_off_if_it_lacks_a_protection_that_the_rig_file_asks_for() {
    let supply = Simulator::of(Model::new(Family::Spd3303, SPD3303X, 2), Wire::Tcp);
    let daemon = start(&table("psu", &supply, "output = 1\nchannels.ovp.safe = 15"));
    let summary = fails(&daemon, "channel_set", set("psu.on", true), "instrument_error");
    assert!(summary.contains("has no `ovp`"), "{summary}");
    assert_eq!(supply.instrument.lock().live(), [false; 2]);
}

#[test]
fn a_multimeter_reads_in_spite_of_local_mode_and_of_padding() {
    for (identity, wire, profile, channel) in [
        ("HEWLETT-PACKARD,34401A,0,11-5-2", Wire::Serial, "multimeter", "dmm.voltage"),
        ("Agilent Technologies,34461A,MY1,A.02.14", Wire::Tcp, "multimeter", "dmm.voltage"),
        ("Keysight,34465A,MY1,A.03.01", Wire::Tcp, "keysight-3446x", "dmm.four_wire_resistance"),
    ] {
        let mut model = Model::new(Family::Meter, identity, 0);
        (model.is_local, model.ending) = (wire == Wire::Serial, "\n\0\0\0");
        let meter = Simulator::of(model, wire);
        let daemon = start(&format!("[instrument.dmm]\nprofile = '{profile}'\n{}", meter.place));
        assert_eq!(daemon.ok("channel_read", read(channel))["value"], 1.25);
        assert_eq!(meter.instrument.lock().faults, [""; 0]);
    }
}
