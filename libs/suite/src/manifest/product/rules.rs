//! What must hold of a specification, beyond its shape.

use rigd_base::suggest;
use rigd_base::text::shortened;
use rigd_measure::When;
use serde_json::Value;

use crate::manifest::Problems;
use crate::manifest::node::{Kind, Node};
use crate::manifest::table::{is_label, label};

/// The names that Litmus's files may use.
pub const FUNCTIONS: &str = "\
    ac_current ac_power ac_voltage capacitance charge conductance continuity dc_current dc_power
    dc_ratio dc_voltage digital_io digital_pattern diode dissipation_factor duty_cycle
    dynamic_load excitation_current eye_diagram fall_time frequency gain group_delay harmonics
    heater_power humidity impedance inductance insertion_loss jitter lock_in_detection
    magnetic_field noise_figure optical_power period phase phase_noise position power_quality
    pulse_generation pulse_width quality_factor reactance reference_clock resistance
    resistance_4w return_loss rf_am rf_cw rf_fm rf_iq rf_pm rf_power rf_pulse rf_sweep rise_time
    s_parameters serial_data snr spectrum susceptance temperature thd time_interval trigger vswr
    waveform wavelength";

fn items(node: Option<&Node>) -> &[Node] {
    match node {
        Some(Node { kind: Kind::List(items), .. }) => items,
        _ => &[],
    }
}

fn number(node: &Node, key: &str) -> Option<f64> {
    node.get(key)?.text()?.trim().parse().ok()
}

pub fn check(root: &Node, problems: &mut Problems) {
    let entries = |key| root.entries_under(key);
    let is_id = |id: &str| is_label(id.trim()) && !id.contains(char::is_control);
    if let Some(id) = root.get("id").filter(|id| id.text().is_some_and(|id| !is_id(id))) {
        problems.add(&id.place, format!("`id` takes {}", label()));
    }
    let names_one = |node: Option<&Node>, among: &'static str, problems: &mut Problems| {
        let Some((node, name)) = node.and_then(|node| Some((node, node.text()?))) else { return };
        let known = entries(among).iter().map(|entry| &*entry.key);
        // A file may leave the whole table out, and name pins for a fixture alone.
        if known.len() > 0 && !problems.is_full() && !known.clone().any(|key| key == name) {
            let guess = suggest::did_you_mean(name, known);
            problems
                .add(&node.place, format!("`{}` is not in `{among}`{guess}", shortened(name, 64)));
        }
    };
    for signal in
        entries("signal_groups").iter().flat_map(|group| items(group.value.get("signals")))
    {
        names_one(signal.get("pin"), "pins", problems);
    }
    for entry in entries("characteristics").iter().filter(|entry| !entry.value.entries().is_empty())
    {
        let characteristic = &entry.value;
        let locations = ["pin", "pins", "net", "signal_group"];
        if locations.iter().all(|key| characteristic.get(key).is_none()) {
            let id = shortened(&entry.key, 64);
            problems
                .add(&entry.place, format!("`{id}` needs `pin`, `pins`, `net` or `signal_group`"));
        }
        for pin in characteristic.get("pin").into_iter().chain(items(characteristic.get("pins"))) {
            names_one(Some(pin), "pins", problems);
        }
        names_one(characteristic.get("signal_group"), "signal_groups", problems);
        if let Some((node, name)) =
            characteristic.get("function").and_then(|node| Some((node, node.text()?)))
            && !FUNCTIONS.split_whitespace().any(|known| known == name)
        {
            let guess = suggest::did_you_mean(name, FUNCTIONS.split_whitespace());
            let problem = format!(
                "there is no function `{}`{guess} (`hilctl schema product` lists them)",
                shortened(name, 64)
            );
            problems.add(&node.place, problem);
        }
        items(characteristic.get("bands")).iter().for_each(|band| check_band(band, problems));
    }
}

fn check_band(band: &Node, problems: &mut Problems) {
    for entry in band.entries_under("when") {
        let when = When::from([(entry.key.clone(), entry.value.to_json(&Value::Null))]);
        if entry.value.is_null() {
            problems.add(&entry.place, format!("`when.{}` has no value", entry.key));
        } else if let Err(problem) = rigd_measure::check_when(&when) {
            problems.add(&entry.place, problem);
        }
        check_order(&entry.value, problems);
    }
    band.get("range").into_iter().for_each(|range| check_order(range, problems));
    let Some(accuracy) = band.get("accuracy") else { return };
    for entry in accuracy.entries() {
        if number(accuracy, &entry.key).is_some_and(|amount| amount < 0.0) {
            let problem = format!("`{}` counts to both sides, and cannot be negative", entry.key);
            problems.add(&entry.place, problem);
        }
    }
}

fn check_order(range: &Node, problems: &mut Problems) {
    if number(range, "min").zip(number(range, "max")).is_some_and(|(min, max)| min > max) {
        problems.add(&range.place, "`min` is above `max`");
    }
}
