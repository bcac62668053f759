//! Sending messages cyclically, as the rest of the vehicle would.

mod choice;

use std::collections::BTreeMap;

use rigd_base::suggest;
use rigd_signals::SignalValue;
use serde::{Deserializer, de};
use serde_json::Value as Json;

use super::JobId;
use super::prelude::*;

/// A value that changes with time. Its numbers are physical values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Waveform {
    Ramp {
        from: f64,
        to: f64,
        over: Span,
        #[serde(default)]
        repeat: bool,
    },
    Steps {
        values: Vec<f64>,
        every: Span,
        #[serde(default)]
        repeat: bool,
    },
    Sine {
        min: f64,
        max: f64,
        period: Span,
    },
    Noise {
        min: f64,
        max: f64,
        #[serde(default)]
        seed: u64,
    },
}

/// What a signal of a cyclic message is to be.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Stimulus {
    Constant(SignalValue),
    Wave(Waveform),
}

impl<'de> Deserialize<'de> for Stimulus {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parsed = match Json::deserialize(deserializer)? {
            Json::Object(wave) if wave.len() != 1 => {
                return Err(de::Error::custom(
                    r#"a wave has one key, as in {"ramp": {"from": 0, "to": 80, "over": "2s"}}"#,
                ));
            }
            wave @ Json::Object(_) => Waveform::deserialize(wave).map(Self::Wave),
            constant => SignalValue::deserialize(constant).map(Self::Constant),
        };
        parsed.map_err(|error| de::Error::custom(suggest::improve(&error.to_string())))
    }
}

impl Stimulus {
    fn check(&self) -> Result<(), Failure> {
        let Self::Wave(wave) = self else { return Ok(()) };
        if let Waveform::Sine { min, max, .. } | Waveform::Noise { min, max, .. } = wave
            && min > max
        {
            return Err(Failure::invalid_argument("`min` is above `max`", "swap them"));
        }
        match wave {
            Waveform::Ramp { over, .. } => check_time("`over`", *over, limits::LONGEST_LEASE),
            Waveform::Sine { period, .. } => check_time("`period`", *period, limits::LONGEST_LEASE),
            Waveform::Steps { values, every, .. } => {
                check_count("the number of `values`", Some(values.len()), limits::WAVE_STEPS)?;
                check_time("`every`", *every, limits::LONGEST_LEASE)
            }
            Waveform::Noise { .. } => Ok(()),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SimStart {
    /// Send one message of a DBC. Give this, `node` or `all_but`.
    pub message: Option<String>,
    /// Send every cyclic message that this node of the DBC sends.
    pub node: Option<String>,
    /// Send every cyclic message but those of these nodes, which are the devices under test.
    #[serde(default, deserialize_with = "one_or_more", skip_serializing_if = "Option::is_none")]
    pub all_but: Option<Vec<String>>,
    /// The bus. It is needed only if several buses have the message or node.
    pub bus: Option<Name>,
    /// The period to use in place of the declared ones. A `message` that has none is sent every
    /// "100ms".
    pub period: Option<Span>,
    /// The signals' values from the first frame on, as signal_set takes them. Other signals have
    /// their start values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, Json>")]
    pub signals: BTreeMap<String, Stimulus>,
}

impl SimStart {
    /// Every bus has a message of this name, for `hilctl selftest`. It holds only a counter.
    pub const SELFTEST: &str = "rigd_selftest";
    pub const SELFTEST_ID: u32 = 0x1fff_fff1;
}

fn one_or_more<'de, D: Deserializer<'de>>(names: D) -> Result<Option<Vec<String>>, D::Error> {
    match Json::deserialize(names)? {
        Json::String(name) => Ok(Some(vec![name])),
        list => Option::deserialize(list).map_err(de::Error::custom),
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SimStarted {
    pub summary: String,
    /// The job that sends them, for job_stop. A message that was being sent stays with its job.
    pub job: JobId,
    pub messages: Vec<String>,
    /// The messages that were left out, each with the reason.
    pub skipped: BTreeMap<String, String>,
    /// The position just before the first frame.
    pub cursor: Seq,
}

impl Operation for SimStart {
    const SPEC: Spec = Spec::bench(
        "sim_start",
        "Be the rest of the vehicle: send a message, a node's messages, or all but the device \
         under test's, cyclically and with their counters and checksums, until job_stop.",
        r#"{"message": "BrakeDemand", "signals": {"Demand": 20}}"#,
    )
    .on(ResourceKind::Can)
    .with_dbc()
    .driving(Permission::CanWrite)
    .shorthand("message");
    type Response = SimStarted;
    acts_on!(bus);

    /// Only a message that is named can be one of diagnostic requests. A node's are left out.
    fn implied_needs(&self, rig: &RigFile, bus: &Name) -> Vec<Requirement> {
        let found =
            self.message.as_ref().and_then(|name| rig.catalog.message(Some(bus), name).ok());
        found
            .map(|found| Requirement::of_any_content(rig, bus, found.message.id))
            .unwrap_or_default()
    }

    fn check(&self) -> Result<(), Failure> {
        let given = [self.message.is_some(), self.node.is_some(), self.all_but.is_some()];
        refuse_if(
            given.into_iter().filter(|&is_given| is_given).count() != 1,
            "sim_start takes exactly one of `message`, `node` and `all_but`",
            r#"give {"message": NAME}, {"node": NAME} or {"all_but": [NODE_UNDER_TEST]}"#,
        )?;
        let nodes = self.all_but.as_ref().map_or(0, Vec::len);
        check_at_most("the number of nodes in `all_but`", nodes, limits::SEND_SIGNALS)?;
        check_at_most("the number of `signals`", self.signals.len(), limits::SEND_SIGNALS)?;
        self.signals.values().try_for_each(Stimulus::check)?;
        self.period.map_or(Ok(()), |period| check_time("`period`", period, limits::LONGEST_PERIOD))
    }

    fn resource_in(&self, rig: &RigFile) -> Result<Name, Failure> {
        if self.bus.is_none() && rig.can.len() > 1 {
            return self.bus_in(rig);
        }
        rig.named_or_only(self.bus.as_ref(), ResourceKind::Can)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SignalSet {
    /// The signal, as `Message.Signal`, or `Signal` if only one message has it.
    pub signal: String,
    /// A physical value, a label, or a wave such as {"ramp": {"from": 0, "to": 80, "over": "2s"}}.
    pub value: Stimulus,
    /// The bus. It is needed only if several buses have the signal.
    pub bus: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SignalWasSet {
    pub summary: String,
    /// The job that sends its message.
    pub job: JobId,
    /// The position just before the change.
    pub cursor: Seq,
}

impl Operation for SignalSet {
    const SPEC: Spec = Spec::bench(
        "signal_set",
        "Set a signal that the rig sends to a constant, ramp, steps, sine or seeded noise, from \
         its next frame on. If its message is not being sent, this starts it, as sim_start does.",
        r#"{"signal": "BrakeDemand.Demand", "value": 40}"#,
    )
    .on(ResourceKind::Can)
    .with_dbc()
    .driving(Permission::CanWrite)
    .anchored(Anchor::AtReturn)
    .explaining(&["value"]);
    type Response = SignalWasSet;
    acts_on!(bus);

    fn implied_needs(&self, rig: &RigFile, bus: &Name) -> Vec<Requirement> {
        let found = rig.catalog.signal(Some(bus), &self.signal);
        found
            .map(|found| Requirement::of_any_content(rig, bus, found.owner.message.id))
            .unwrap_or_default()
    }

    fn check(&self) -> Result<(), Failure> {
        self.value.check()
    }

    fn resource_in(&self, rig: &RigFile) -> Result<Name, Failure> {
        if self.bus.is_none() && rig.can.len() > 1 {
            return Ok(rig.catalog.signal(None, &self.signal)?.owner.bus.clone());
        }
        rig.named_or_only(self.bus.as_ref(), ResourceKind::Can)
    }
}

/// One job of cyclic sends.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RestbusStatus {
    pub job: JobId,
    pub bus: Name,
    pub messages: Vec<String>,
    /// How many frames the bus's driver took.
    pub sent: u64,
    /// How many sends were left out because this computer was more than a period late.
    pub missed: u64,
    /// How many frames the bus did not take, because it was down or its queue stayed full for a
    /// period.
    pub refused: u64,
    /// Whether the transmit thread has real-time priority.
    pub real_time: bool,
    pub problem: Option<Problem>,
}
