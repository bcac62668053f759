//! CruciHiL's steps, as calls of ours.

use rigd_api::ops::SimStart;
use rigd_base::Failure;
use rigd_bus::restbus::Planner;
use rigd_frames::Name;
use rigd_rigfile::{GpioLine, RAIL_CHANNEL, ResourceKind, RigFile};
use serde_json::{Value, json};

use super::translator::Translator;
use crate::manifest::Written;
use crate::manifest::keys::{Key, Shape, required};
use crate::manifest::node::flag;
use crate::manifest::table::Table;
use crate::plan::Step;

/// CruciHiL's period for a message that has no cycle time.
const DEFAULT_PERIOD: &str = "10ms";

const MESSAGE: &[Key] = &[required("target", Shape::Text, "A message.")];
const RAIL: &[Key] = &[required("target", Shape::Text, "A power rail.")];

pub(crate) const STEPS: &[(&str, &[Key])] = &[
    (
        "sim.set",
        &[
            required("signal", Shape::Text, "`Message.Signal`."),
            required("value", Shape::Defined("value"), "A physical value, a label or a wave."),
        ],
    ),
    ("sim.start", MESSAGE),
    ("sim.stop", MESSAGE),
    ("sim.start_all", &[]),
    ("power.on", RAIL),
    ("power.off", RAIL),
    (
        "gpio.set",
        &[
            required("pin", Shape::Text, "A GPIO line, by its name or its offset."),
            required("value", Shape::Defined("value"), "true or false, 1 or 0."),
        ],
    ),
];

/// A tool and its arguments.
type Call = (&'static str, Value);

impl Translator<'_> {
    pub fn crucihil_step(&mut self, step: &Written, keys: &[Key]) -> Option<Vec<Step>> {
        let Written { name, arguments, .. } = step;
        let shorthand = keys.first().map(|key| key.name).filter(|&key| key == "target");
        let arguments = arguments.spelt_out(shorthand);
        let mut table = Table::new(Some(&arguments), name, keys, &mut self.findings.mistakes);
        let subject = keys.first().map_or(Some(String::new()), |key| table.label(key.name))?;
        let value = match &**name {
            "gpio.set" => table.value("value", LEVEL, level)?.into(),
            "sim.set" => table.get("value")?.to_json(&Value::Null),
            _ => Value::Null,
        };
        let calls = calls_for(self.rig?, name, &subject, &value);
        let calls = calls.map_err(|failure| self.refuse(step, &failure)).ok()?;
        calls.into_iter().map(|(tool, arguments)| self.call(tool, arguments, step)).collect()
    }
}

pub(super) const LEVEL: &str = "true or false, or 1 or 0";

pub(super) fn level(text: &str) -> Option<bool> {
    flag(text).or_else(|| ["0", "1"].contains(&text).then(|| text == "1"))
}

/// CruciHiL sends a message on every bus, so this does on each whose DBCs have it.
fn calls_for(
    rig: &RigFile,
    step: &str,
    subject: &str,
    value: &Value,
) -> Result<Vec<Call>, Failure> {
    Ok(match step {
        "sim.set" => {
            let has_it = |bus: &&Name| rig.catalog.signal(Some(bus), subject).is_ok();
            let buses = Vec::from_iter(rig.can.keys().filter(has_it));
            if buses.is_empty() {
                rig.catalog.signal(None, subject)?;
            }
            let set = |bus| ("signal_set", json!({"signal": subject, "value": value, "bus": bus}));
            buses.into_iter().map(set).collect()
        }
        "sim.start" | "sim.stop" => {
            let found = rig.catalog.messages_named(None, subject)?.into_iter();
            Vec::from_iter(found.map(|found| {
                let mut arguments = json!({"message": found.message.name, "bus": found.bus});
                if step == "sim.stop" {
                    return ("job_stop", arguments);
                } else if found.message.cycle_time.is_none() {
                    arguments["period"] = DEFAULT_PERIOD.into();
                }
                ("sim_start", arguments)
            }))
        }
        "sim.start_all" => {
            rig.catalog.require_dbc(None)?;
            let all = SimStart { all_but: Some(Vec::new()), ..SimStart::default() };
            let buses = rig.catalog.databases().map(|(bus, _)| bus);
            let sending = buses.filter(|bus| Planner::as_configured(rig, bus).start(&all).is_ok());
            sending.map(|bus| ("sim_start", json!({"all_but": [], "bus": bus}))).collect()
        }
        "gpio.set" => {
            vec![("channel_set", json!({"channel": line(rig, subject)?, "value": value}))]
        }
        _ => {
            let channel = format!("{}.{RAIL_CHANNEL}", among(rig.rails(), "power rail", subject)?);
            vec![("channel_set", json!({"channel": channel, "value": step == "power.on"}))]
        }
    })
}

fn among<'a>(
    names: impl Iterator<Item = &'a Name> + Clone,
    noun: &str,
    typed: &str,
) -> Result<&'a Name, Failure> {
    names.clone().find(|name| ***name == *typed).ok_or_else(|| {
        let names = Vec::from_iter(names.map(|name| &**name));
        let guess = rigd_base::suggest::did_you_mean(typed, names.iter().copied());
        let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        let summary = format!("the rig has no {noun} `{typed}`{guess}");
        Failure::invalid_argument(summary, format!("it has: {known}"))
    })
}

pub(super) fn bus<'a>(rig: &'a RigFile, typed: &str) -> Result<&'a Name, Failure> {
    let noun = ResourceKind::Can.noun();
    super::hardware::bus_called(rig, typed).map_or_else(|| among(rig.can.keys(), noun, typed), Ok)
}

/// CruciHiL calls a GPIO line by the number of its pin.
pub(super) fn line<'a>(rig: &'a RigFile, typed: &str) -> Result<&'a Name, Failure> {
    let offset = typed.parse().ok().map(GpioLine::Offset);
    let at_offset = rig.gpio.iter().filter(|(_, config)| offset.is_some() && config.line == offset);
    match Vec::from_iter(at_offset).as_slice() {
        [(name, _)] => Ok(name),
        [] => among(rig.gpio.keys(), "GPIO line", typed),
        _ => Err(Failure::invalid_argument(
            format!("several chips have a line at the offset `{typed}`"),
            "give the name that the rig file has for it",
        )),
    }
}
