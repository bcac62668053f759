//! A test's `faults`: ours by their names, and CruciHiL's.

use std::time::Duration;

use rigd_api::ops::faults::{built_in, channel_of};
use rigd_api::ops::{ChannelFault, FaultInject, Operation};
use rigd_base::text::shortened;
use rigd_base::values::{IdNumber, Span};
use rigd_base::{ErrorType, Failure, suggest};
use rigd_frames::Name;
use rigd_rigfile::RigFile;
use serde_json::{Value, json};

use super::crucihil::{self, LEVEL, level};
use super::translator::Translator;
use crate::manifest::Written;
use crate::manifest::keys::{Key, Shape, optional, required};
use crate::manifest::step_tools::step_tools;
use crate::manifest::table::Table;
use crate::plan::{Action, Step};

const INJECT: &str = FaultInject::SPEC.name;
const DEFAULT_OFF_TIME: Duration = Duration::from_millis(100);
const DEFAULT_BIT_ERROR_RATE: f64 = 0.01;

const ID: Key = required("arb_id", Shape::Number, "The id of a message of the DBC.");
const BUS: Key = optional("interface", Shape::Text, "The bus. Default: the first that has the id.");
const DURATION: Key = optional("duration", Shape::Time, "Default: until the test ends.");

pub(crate) const CRUCIHIL_FAULTS: &[(&str, &[Key])] = &[
    ("can_dropout", &[ID, DURATION, BUS]),
    ("can_noise", &[ID, optional("bit_error_rate", Shape::Number, "Default 0.01."), DURATION, BUS]),
    (
        "power_cycle",
        &[
            optional("rail", Shape::Text, "Default: the only one."),
            optional("off_duration", Shape::Time, "The steps begin after it. Default 100ms."),
        ],
    ),
    (
        "gpio_stuck",
        &[
            required("pin", Shape::Text, "A GPIO line, by its name or its offset."),
            required("level", Shape::Defined("value"), "true or false, 1 or 0."),
            DURATION,
        ],
    ),
    (
        "voltage_drop",
        &[
            optional("rail", Shape::Text, "Default: the only one."),
            required("voltage", Shape::Number, "The voltage to drop to."),
            DURATION,
        ],
    ),
];

impl Translator<'_> {
    /// One with no `duration` lasts for `timeout`, and so until its test ends.
    pub fn fault(&mut self, fault: &Written, timeout: Duration) -> Vec<Step> {
        let Written { name, arguments, .. } = fault;
        // Two names are theirs and ours. The arguments tell which is meant.
        let is_ours = built_in().any(|ours| ours == name)
            && (["channel", "value", "adapter"].iter().any(|key| arguments.get(key).is_some())
                || (name == "power_cycle" && arguments.get("duration").is_some()));
        if self.findings.mistakes.is_full() {
            return Vec::new();
        }
        match CRUCIHIL_FAULTS.iter().find(|(theirs, _)| theirs == name && !is_ours) {
            Some((_, keys)) => self.crucihil_fault(fault, keys, timeout).unwrap_or_default(),
            None => Vec::from_iter(self.own_fault(fault, timeout)),
        }
    }

    fn own_fault(&mut self, fault: &Written, timeout: Duration) -> Option<Step> {
        let Written { place, name, arguments } = fault;
        let adapters = self.rig.into_iter().flat_map(|rig| rig.adapter.values());
        let known = (CRUCIHIL_FAULTS.iter().map(|(name, _)| *name))
            .chain(built_in())
            .chain(adapters.flat_map(|adapter| &adapter.faults).map(|name| &**name));
        // With no rig it may be an adapter's, unless it has arguments that those do not take.
        let mut keys = arguments.entries().iter().map(|entry| &*entry.key);
        let may_be_adapters =
            self.rig.is_none() && keys.all(|key| ["adapter", "channel", "duration"].contains(&key));
        if name != INJECT && !may_be_adapters && !known.clone().any(|known| known == name) {
            let guess = suggest::did_you_mean(name, known);
            let problem = format!("there is no fault `{}`{guess}", shortened(name, 64));
            self.findings.mistakes.add(place, problem);
            return None;
        }
        let mut json = self.arguments(&step_tools()[INJECT], fault, arguments)?;
        let fields = json.as_object_mut()?;
        fields.entry("duration").or_insert_with(|| json!(Span(timeout)));
        if name != INJECT && fields.insert("fault".to_owned(), json!(name)).is_some() {
            self.findings.mistakes.add(place, format!("{name} is the fault, so leave out `fault`"));
        }
        self.call(INJECT, json, fault)
    }

    fn crucihil_fault(
        &mut self,
        fault: &Written,
        keys: &[Key],
        timeout: Duration,
    ) -> Option<Vec<Step>> {
        let Written { place, name, arguments } = fault;
        let arguments = arguments.spelt_out((name == "power_cycle").then_some("rail"));
        let mut table = Table::new(Some(&arguments), name, keys, &mut self.findings.mistakes);
        let duration = match &**name {
            "power_cycle" => table.time("off_duration").unwrap_or(DEFAULT_OFF_TIME),
            _ => table.time("duration").unwrap_or(timeout),
        };
        let json = arguments_of(name, &mut table, self.rig)?;
        let mut json = json.map_err(|failure| self.refuse(fault, &failure)).ok()?;
        let cleared = json.clone();
        json["duration"] = json!(Span(duration));
        let mut steps = vec![self.call(INJECT, json, fault)?];
        if name == "power_cycle" {
            steps.push(Step { place: place.clone(), action: Action::Sleep(duration) });
            // The fault's own end could come just after the sleep's.
            steps.push(self.call("fault_clear", cleared, fault)?);
        }
        Some(steps)
    }
}

/// The arguments of fault_inject for one of CruciHiL's faults, but for `duration`. Its keys are
/// read, and their mistakes noted, even if there is no rig to look their names up in.
fn arguments_of(
    name: &str,
    table: &mut Table<'_>,
    rig: Option<&RigFile>,
) -> Option<Result<Value, Failure>> {
    let number = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
    let (rail, bus) = (table.label("rail"), table.label("interface"));
    let id = table.value("arb_id", "a CAN id, such as 0x100", |text| text.parse().ok());
    Some(match name {
        "can_dropout" => on_message(rig?, "dropout", id?, bus, None),
        "can_noise" => {
            let rate = table.value("bit_error_rate", "a number from 0 to 1", number);
            on_message(rig?, "bit_noise", id?, bus, rate.or(Some(DEFAULT_BIT_ERROR_RATE)))
        }
        "power_cycle" => on_rail(rig?, ChannelFault::PowerCycle, rail),
        "gpio_stuck" => {
            let (pin, level) = table.label("pin").zip(table.value("level", LEVEL, level))?;
            let line = crucihil::line(rig?, &pin);
            line.map(|line| json!({"fault": "stuck_gpio", "channel": line, "value": level}))
        }
        _ => {
            let voltage = table.value("voltage", "a number", number)?;
            on_rail(rig?, ChannelFault::VoltageDrop, rail).map(|mut json| {
                json["value"] = voltage.into();
                json
            })
        }
    })
}

fn on_message(
    rig: &RigFile,
    fault: &str,
    IdNumber(id): IdNumber,
    bus: Option<String>,
    rate: Option<f64>,
) -> Result<Value, Failure> {
    let bus = bus.map(|typed| crucihil::bus(rig, &typed)).transpose()?;
    let Some(found) = rig.catalog.messages(bus).find(|found| found.message.id.number() == id)
    else {
        let summary = format!("`arb_id`: no DBC has a message with the id {id:#x}");
        let cause = "a fault is applied to a message that the restbus or a virtual ECU sends";
        return Err(Failure::new(ErrorType::UnknownResource, summary, cause));
    };
    let (message, bus) = (&found.message.name, found.bus);
    Ok(json!({"fault": fault, "message": message, "bus": bus, "bit_error_rate": rate}))
}

fn on_rail(rig: &RigFile, fault: ChannelFault, rail: Option<String>) -> Result<Value, Failure> {
    let refuse = |error| Failure::invalid_argument(format!("`rail`: {error}"), "name a power rail");
    let rail = rail.as_deref().map(str::parse::<Name>).transpose().map_err(refuse)?;
    Ok(json!({"fault": fault.name(), "channel": channel_of(rig, fault, rail.as_ref())?}))
}
