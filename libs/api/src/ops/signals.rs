//! Finding signals in the DBCs, and reading their values.

use std::collections::BTreeSet;

use rigd_base::text::{counted, shortened};
use rigd_signals::catalog::{Catalog, FoundMessage, FoundSignal};
use rigd_signals::reader::{Admitted, MessageReader};
use serde_json::{Map, Number, Value};

use super::prelude::*;
use crate::view::json_number;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSignals {
    /// Words that must all occur in `Message.Signal`, the id ("0x100"), the unit or the comment,
    /// in any letter case.
    pub search: Option<String>,
    /// List only the signals of this message.
    pub message: Option<String>,
    /// List only the signals of this bus.
    pub bus: Option<Name>,
    /// Go on from the cursor of an earlier page of the same search.
    pub cursor: Option<usize>,
    /// The most signals to return. The default is 50.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SignalList {
    pub summary: String,
    /// How many messages have a signal that matches, on all pages.
    pub message_count: usize,
    /// How many signals match, on all pages.
    pub signal_count: usize,
    pub signals: Vec<SignalInfo>,
    /// Whether there are more pages.
    pub truncated: bool,
    /// Where the next page begins. It counts signals, and is no position on the timeline.
    pub cursor: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SignalInfo {
    pub signal_name: String,
    pub message_name: String,
    /// The message's id in hex, such as "0x100".
    pub message_id: String,
    pub extended: bool,
    pub bit_length: u32,
    pub factor: f64,
    pub offset: f64,
    /// The least value, or null if the DBC declares no range.
    pub min_val: Option<f64>,
    pub max_val: Option<f64>,
    pub unit: String,
    /// This is always "CAN".
    pub interface: String,
    /// The value table, from raw value to label, or null.
    pub choices: Option<Map<String, Value>>,
    pub bus: Name,
    /// What can_send uses if the signal is not given.
    pub start_value: Option<Number>,
    /// The message's period in seconds, if the DBC gives one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cycle_time: Option<f64>,
    /// The signal whose value decides whether this one is in a frame.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub multiplexer: Option<String>,
    /// The DBC's comment, cut at 400 characters.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub comment: String,
}

impl From<FoundSignal<'_>> for SignalInfo {
    fn from(FoundSignal { owner, signal, .. }: FoundSignal<'_>) -> Self {
        let FoundMessage { bus, message, .. } = owner;
        let choices = signal.choices.iter().map(|(raw, label)| (raw.to_string(), label[..].into()));
        let multiplexer =
            signal.selector.as_ref().map(|selector| &message.signals[selector.multiplexer]);
        Self {
            signal_name: signal.name.clone(),
            message_name: message.name.clone(),
            message_id: format!("0x{:X}", message.id.number()),
            extended: message.id.is_extended(),
            bit_length: signal.bit_length(),
            factor: signal.factor,
            offset: signal.offset,
            min_val: signal.range.as_ref().map(|range| *range.start()),
            max_val: signal.range.as_ref().map(|range| *range.end()),
            unit: signal.unit.clone(),
            interface: "CAN".to_owned(),
            choices: (!signal.choices.is_empty()).then(|| choices.collect()),
            bus: bus.clone(),
            start_value: json_number(signal.start_value()),
            cycle_time: message.cycle_time.map(|time| time.as_secs_f64()),
            multiplexer: multiplexer.map(|multiplexer| multiplexer.name.clone()),
            comment: shortened(&signal.comment, 400),
        }
    }
}

impl ListSignals {
    const DEFAULT_LIMIT: usize = 50;

    /// Searches `catalog`, and returns the page that the arguments ask for.
    pub fn page_of(&self, catalog: &Catalog) -> Result<SignalList, Failure> {
        let bus = self.bus.as_ref();
        catalog.require_dbc(bus)?;
        let messages = match &self.message {
            Some(name) => catalog.messages_named(bus, name)?,
            None => catalog.messages(bus).collect(),
        };
        let search = self.search.as_deref().unwrap_or_default();
        let lower_case = search.to_lowercase();
        let words: BTreeSet<&str> = lower_case.split_whitespace().collect();
        let is_match = |found: &FoundSignal<'_>| {
            let id = found.owner.message.id;
            let signal = found.signal;
            let number = id.number();
            let unit = &signal.unit;
            let comment = &signal.comment;
            let text = format!("{found} 0x{id} {number:#x} {unit} {comment}").to_lowercase();
            words.iter().all(|word| text.contains(word))
        };
        let matches: Vec<_> =
            messages.into_iter().flat_map(FoundMessage::signals).filter(is_match).collect();
        let message_count =
            matches.chunk_by(|a, b| std::ptr::eq(a.owner.message, b.owner.message)).count();

        let first = self.cursor.unwrap_or(0).min(matches.len());
        let mut signals = Vec::new();
        let mut bytes = 0;
        for &found in matches[first..].iter().take(self.limit.unwrap_or(Self::DEFAULT_LIMIT)) {
            let info = SignalInfo::from(found);
            bytes += serde_json::to_string(&info).map_or(0, |json| json.len());
            if bytes > limits::RESULT_BYTES && !signals.is_empty() {
                break;
            }
            signals.push(info);
        }
        let signal_count = matches.len();
        let cursor = first + signals.len();
        let truncated = cursor < signal_count;
        let mut summary =
            format!("{} in {}", counted(signal_count, "signal"), counted(message_count, "message"));
        if signal_count == 0 && !words.is_empty() {
            summary = match catalog.signal(bus, search) {
                Err(unknown) if unknown.summary.ends_with('?') => {
                    format!("no signal matches: {}", unknown.summary)
                }
                _ => format!("no signal matches {:?}", shortened(search, 128)),
            };
        } else if truncated {
            summary += &format!(
                "; these are {} to {cursor}: call again with `cursor`, or search",
                first + 1
            );
        }
        Ok(SignalList { summary, message_count, signal_count, signals, truncated, cursor })
    }
}

impl Operation for ListSignals {
    const SPEC: Spec = Spec::bench(
        "list_signals",
        "Search the signals in the DBCs of the rig's buses: names, units, ranges and value tables. \
         A DBC can have thousands, so give `search` or `message`.",
        r#"{"search": "brake"}"#,
    )
    .with_dbc()
    .upkeep();
    type Response = SignalList;

    fn check(&self) -> Result<(), Failure> {
        check_bytes("`search`", self.search.as_deref(), limits::SEARCH_BYTES)?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SignalRead {
    /// The signal, as `Message.Signal`, or just `Signal` if only one message has it. Add `@0x31`
    /// for one J1939 sender.
    pub signal: String,
    /// The bus. It is needed only if several buses have the signal.
    pub bus: Option<Name>,
    /// Read a window that begins this long ago, such as "10s". With no `since` or `cursor`, only
    /// the present value is read.
    pub since: Option<Span>,
    /// Start at this time, written as for `find`.
    pub from: Option<Moment>,
    /// Stop at this time.
    pub to: Option<Moment>,
    /// Read a window from an earlier result's cursor.
    pub cursor: Option<Seq>,
    /// How long to wait for a first value if there is none yet.
    pub wait: Option<Span>,
    /// How old the present value may be. The default is three periods, from the DBC or else as
    /// seen, and for a message with no period a minute.
    pub max_interval: Option<Span>,
    /// Count what the rig itself sent too. The default is false.
    pub own: Option<bool>,
    /// Count invalid frames too: those with a wrong checksum or counter, or a value such as SNA.
    /// The default is false.
    pub invalid: Option<bool>,
    /// The most points of a window to return, which must be at least 4. The default is 200.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SignalValues {
    pub summary: String,
    /// The signal, as `Message.Signal`.
    pub signal: String,
    pub bus: Name,
    pub unit: String,
    /// The last value that was read. It is null if there is none, or if `unusable` says why not.
    pub value: Option<Number>,
    /// Why the last frame gives no `value`: it is invalid, or too old for the present value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unusable: Option<String>,
    /// Whether the rig itself sent the last frame.
    #[serde(default)]
    pub own: bool,
    /// What the value table calls the last frame's value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// When it was on the bus, in seconds since the Unix epoch. It is null if there is none.
    pub timestamp: Option<f64>,
    /// The seconds since then.
    pub age: Option<f64>,
    /// This is present if a window was asked for.
    #[serde(flatten)]
    pub window: Option<SignalWindow>,
    /// Spans in which values may be missing: of the window, or since the latest value.
    pub gaps: Vec<GapView>,
    /// Whether the read stopped before the present, so that `value` may not be the latest.
    pub truncated: bool,
    /// Where the next read goes on.
    pub cursor: Seq,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SignalWindow {
    /// How many valid values the window holds.
    pub count: u64,
    /// How many invalid frames were left out.
    #[serde(default)]
    pub invalid_count: u64,
    /// The least value in the window.
    pub min: Option<Number>,
    /// The greatest value in the window.
    pub max: Option<Number>,
    /// The window's values, oldest first. If there are more than `limit`, it has the first, the
    /// last, and the least and greatest of each stretch between.
    pub points: Vec<SignalPoint>,
    /// Whether the window's `points` are fewer than its `count`.
    pub thinned: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SignalPoint {
    pub timestamp: f64,
    pub value: Option<Number>,
}

impl Operation for SignalRead {
    const SPEC: Spec = Spec::bench(
        "signal_read",
        "Read a signal from the recording: its present value if that is valid and fresh, or with \
         `since` or `cursor` a window, thinned so that peaks survive.",
        r#"{"signal": "BrakeStatus.Pressure", "wait": "1s"}"#,
    )
    .with_dbc()
    .shorthand("signal");
    type Response = SignalValues;

    fn check(&self) -> Result<(), Failure> {
        check_one_start(self.since, self.cursor)?;
        check_bounds(self.since, Bounds { from: self.from, to: self.to }, self.wait.is_some())?;
        check_wait("`wait`", self.wait)?;
        check_wait("`max_interval`", self.max_interval)?;
        refuse_if(
            self.max_interval.is_some() && self.reads_a_window(),
            "`max_interval` is for the present value, and this reads a window",
            "leave it out",
        )?;
        refuse_if(
            self.limit.is_some_and(|limit| limit < 4),
            "`limit` is below 4, and a window keeps its first, last, least and greatest values",
            "for the latest value alone, leave out `since`, `cursor` and `limit`",
        )?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)
    }

    fn check_against(&self, rig: &RigFile) -> Result<(), Failure> {
        self.reader(rig).map(drop)
    }
}

impl SignalRead {
    pub fn reads_a_window(&self) -> bool {
        self.since.is_some() || self.cursor.is_some() || self.from.or(self.to).is_some()
    }

    pub fn reader(&self, rig: &RigFile) -> Result<MessageReader, Failure> {
        let found = rig.catalog.received_signal(self.bus.as_ref(), &self.signal)?;
        rig.signal_reader(found, Admitted::of(self.own, self.invalid))
    }
}
