use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use rigd_base::values::{IdNumber, Span, Typed, TypedVisitor, ValueError};
use rigd_base::{Failure, limits};
use rigd_frames::{Name, Seq};
use rigd_rigfile::ResourceKind;
use rigd_signals::SignalValue;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};

use super::{Operation, Spec, check_at_most, check_count, check_one_start, check_wait};
use crate::view::GapView;

/// A time, or `true` for the one that the other arguments imply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpanOrImplied {
    Implied,
    Span(Span),
}

impl Typed for SpanOrImplied {
    const EXPECTED: &'static str = "a duration such as \"200ms\", or true";
}

impl FromStr for SpanOrImplied {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        if text.trim().eq_ignore_ascii_case("true") {
            return Ok(Self::Implied);
        }
        text.parse().map(Self::Span).map_err(|_| Self::refuse(text))
    }
}

impl fmt::Display for SpanOrImplied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Implied => f.write_str("true"),
            Self::Span(span) => span.fmt(f),
        }
    }
}

rigd_base::values::text_form!(SpanOrImplied, {"type": ["number", "boolean"]});

impl<'de> Deserialize<'de> for SpanOrImplied {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TypedVisitor(std::marker::PhantomData))
    }
}

/// Declares a struct that begins with the arguments which say what to look for.
macro_rules! with_subject {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        with_subject!(@all $(#[$meta])* $name {
            /// `Message.Signal`, with `equals`, `not_equals`, `min` or `max`.
            signal: String,
            /// A physical value, or a label of the signal's value table.
            equals: SignalValue,
            /// How far from `equals` the value may be.
            tolerance: f64,
            /// A physical value or a label.
            not_equals: SignalValue,
            /// The least value that is accepted.
            min: f64,
            /// The greatest value that is accepted.
            max: f64,
            /// A message of a DBC, in place of `signal`.
            message: String,
            /// A CAN id, in place of `message`.
            id: IdNumber,
            /// Needed if several buses have the signal or message. Alone, it means any frame.
            bus: Name,
            /// A serial port. Default: the only one, if there is a `pattern`.
            port: Name,
            /// A regular expression that the port's text must match.
            pattern: String,
            /// Count what the rig itself sent too. Default false.
            own: bool,
            /// The deadline. Default "1s" for something that must come.
            within: Span,
            $($(#[$doc])* $field: $type,)*
        });
    };
    (@all $(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$type>,)*
        }
    };
}

with_subject! {
    /// Something that happens on a bus or a port.
    Occurrence {}
}

with_subject! {
    Expect {
        /// It must not come sooner than this.
        not_before: Span,
        /// Every frame must be so for this long: from the start, or with `within` from the first
        /// that is.
        holds: Span,
        /// It must not happen for this long; `true` takes the time from `within`.
        never: SpanOrImplied,
        /// Nothing may come for this long: from the start, or beginning `within` that time.
        silence: Span,
        /// The message's mean period; `true` takes it from the DBC.
        cycle_time: SpanOrImplied,
        /// How far the mean period may be from `cycle_time`, in percent. Default 10.
        tolerance_pct: f64,
        /// The most that the longest period may exceed the shortest.
        jitter: Span,
        /// How long `cycle_time` and `jitter` are measured. Default: 20 periods, or "1s".
        over: Span,
        /// The longest that the message may stay away while it is watched. Default: three cycle
        /// times, and at least "100ms".
        max_interval: Span,
        /// Count time from this event, which makes `elapsed` the delay from it. It takes the
        /// arguments from `signal` to `within`.
        after: Box<Occurrence>,
        /// Judge what follows this cursor of a driving call. Default: the latest driving call, if
        /// `within` has not passed since; else now.
        cursor: Seq,
        /// Judge from so long ago, in place of `cursor`.
        since: Span,
    }
}

impl Expect {
    pub const DEFAULT_WITHIN: Duration = Duration::from_secs(1);

    /// What it looks for, apart from when.
    pub fn occurrence(&self) -> Occurrence {
        let Self { signal, equals, tolerance, not_equals, min, max, message, id, bus, .. } =
            self.clone();
        let Self { port, pattern, own, within, .. } = self.clone();
        Occurrence {
            signal,
            equals,
            tolerance,
            not_equals,
            min,
            max,
            message,
            id,
            bus,
            port,
            pattern,
            own,
            within,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Fail,
    /// A gap hides data that could have changed it.
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExpectKind {
    Reaches,
    Holds,
    Never,
    Silence,
    Cycle,
}

/// The periods of a message, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CycleTimes {
    pub mean_ms: f64,
    pub min_ms: f64,
    pub max_ms: f64,
    /// The longest period less the shortest.
    pub jitter_ms: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    pub summary: String,
    pub verdict: Verdict,
    pub kind: ExpectKind,
    /// The bus or port.
    pub resource: Name,
    /// The message that was looked at, if a DBC has it.
    pub message: Option<String>,
    /// `Message.Signal`, as the DBC spells it.
    pub signal: Option<String>,
    pub expected: String,
    pub seen: String,
    /// The least value that was accepted.
    pub min: Option<f64>,
    /// The greatest value that was accepted.
    pub max: Option<f64>,
    /// The value that decided, or else the last one.
    pub value: Option<f64>,
    pub unit: Option<String>,
    /// When time began to count, in seconds since the Unix epoch.
    pub from: f64,
    /// When the time would have been up.
    pub until: f64,
    /// Seconds from `from` to the frame or text that decided; null if time ran out.
    pub elapsed: Option<f64>,
    /// How many frames, or bytes, were judged.
    pub count: u64,
    /// Whether what the rig itself sent was counted.
    pub own: bool,
    /// How many of `count` the rig sent; without `own`, how many were left out for that reason.
    pub own_count: u64,
    pub cycle: Option<CycleTimes>,
    pub gaps: Vec<GapView>,
    /// The position after what decided.
    pub cursor: Seq,
}

impl Operation for Expect {
    const SPEC: Spec = Spec::bench(
        "expect",
        "Judge the device by recorded timestamps: a signal, message or serial text that comes \
         `within` a time, `holds`, or `never` does; `silence`; `cycle_time` and `jitter`; a delay \
         `after` another event. No frames is a failure, and a gap is an error.",
        r#"{"signal": "BrakeStatus.Pressure", "min": 0, "max": 100, "within": "500ms"}"#,
    );
    type Response = Judgement;

    fn check(&self) -> Result<(), Failure> {
        check_one_start(self.since, self.cursor)?;
        let explicit = |span| match span {
            Some(SpanOrImplied::Span(span)) => Some(span),
            _ => None,
        };
        let times = [
            ("`within`", self.within),
            ("`after.within`", self.after.as_ref().and_then(|after| after.within)),
            ("`not_before`", self.not_before),
            ("`holds`", self.holds),
            ("`never`", explicit(self.never)),
            ("`silence`", self.silence),
            ("`cycle_time`", explicit(self.cycle_time)),
            ("`over`", self.over),
            ("`max_interval`", self.max_interval),
        ];
        for (what, time) in times.into_iter().filter_map(|(what, time)| Some((what, time?))) {
            if time.0.is_zero() {
                let remedy = "give a time with its unit, such as \"200ms\", or leave it out";
                return Err(Failure::invalid_argument(format!("{what} is 0"), remedy));
            }
            check_at_most(what, time, Span(limits::LONGEST_LEASE))?;
        }
        check_at_most("`jitter`", self.jitter.unwrap_or_default(), Span(limits::LONGEST_LEASE))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SignalSamples {
    /// `Message.Signal`.
    pub signal: String,
    /// Needed only if several buses have the signal.
    pub bus: Option<Name>,
    /// Go on from this cursor. Default: now.
    pub cursor: Option<Seq>,
    /// Set it when `cursor` is that of an earlier read. A driving call can have the same one, and
    /// the frames from before that call took effect are otherwise left out.
    #[serde(default)]
    pub resume: bool,
    /// How long to wait for a first sample. Default none.
    pub wait: Option<Span>,
    /// Count the frames that the rig itself sent too. Default false.
    pub own: Option<bool>,
    /// The most samples to return. Default 10000.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SignalSample {
    /// Seconds on the rig's monotonic clock.
    pub time: f64,
    /// Seconds since the Unix epoch.
    pub timestamp: f64,
    /// Null if it is not a finite number.
    pub value: Option<serde_json::Number>,
    /// Whether the rig sent it.
    pub own: bool,
    /// The position after it.
    pub cursor: Seq,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Samples {
    pub summary: String,
    /// As the DBC spells it.
    pub signal: String,
    pub bus: Name,
    /// The time of `cursor` in the request, on the clock of `time`.
    pub from: f64,
    /// Every sample up to this time has now been returned.
    pub until: f64,
    pub samples: Vec<SignalSample>,
    /// Spans of this read in which frames may be missing.
    pub gaps: Vec<GapView>,
    /// Where the next read goes on.
    pub cursor: Seq,
}

impl Operation for SignalSamples {
    const SPEC: Spec = Spec::bench(
        "signal_samples",
        "Read every sample of a signal, with the gaps among them, for a client that judges by a \
         condition of its own.",
        r#"{"signal": "BrakeStatus.Pressure", "wait": "1s"}"#,
    )
    .on(ResourceKind::Can)
    .with_dbc()
    .unlisted();
    type Response = Samples;

    fn check(&self) -> Result<(), Failure> {
        check_wait("`wait`", self.wait)?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)
    }
}
