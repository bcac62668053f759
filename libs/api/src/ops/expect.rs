//! Judging the device by what was recorded.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use rigd_base::BytePattern;
use rigd_base::values::{IdNumber, Typed, ValueError};
use rigd_signals::SignalValue;

use super::Judgement;
use super::prelude::*;

/// A time, or `true` for the one that the other arguments imply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpanOrImplied {
    Implied,
    Span(Span),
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

rigd_base::parsed!(SpanOrImplied, "a duration such as \"200ms\", or true");

/// Declares a struct that begins with the arguments which say what to look for.
macro_rules! with_subject {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        with_subject!(@all $(#[$meta])* $name {
            /// The signal to judge, as `Message.Signal`, or `Message.Signal@0x31` for one J1939
            /// sender. Give `equals`, `not_equals`, `min` or `max` with it.
            signal: String,
            /// A variable of the firmware that the rig file samples, in place of `signal`.
            channel: Name,
            /// The physical value that the signal must have, or a label of its value table.
            equals: SignalValue,
            /// How far from `equals` the value may be.
            tolerance: f64,
            /// A physical value or a label that the signal must not have.
            not_equals: SignalValue,
            /// The least value that is accepted.
            min: f64,
            /// The greatest value that is accepted.
            max: f64,
            /// A message of a DBC, in place of `signal`.
            message: String,
            /// A CAN id, in place of `message`.
            id: IdNumber,
            /// The bytes that the frame must have, such as "01 ?? a? *". A `?` is any hex digit, and
            /// `*` is any further bytes.
            data: BytePattern,
            /// The bus, which is needed if several have the signal or message. Given alone, it
            /// means any frame.
            bus: Name,
            /// A serial port. With a `pattern`, the default is the rig's only one.
            port: Name,
            /// A regular expression that the port's text must match.
            pattern: String,
            /// Count what the rig itself sent too. The default is false.
            own: bool,
            /// Count invalid frames too: those with a wrong checksum or counter, or a value such as
            /// SNA. The default is false.
            invalid: bool,
            /// The deadline. For something that must come, the default is "1s".
            within: Span,
        } { $($(#[$doc])* $field: $type,)* });
    };
    (@all $(#[$meta:meta])* $name:ident
        { $($(#[$subject_doc:meta])* $subject:ident: $subject_type:ty,)* }
        { $($(#[$doc:meta])* $field:ident: $type:ty,)* }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            $($(#[$subject_doc])* #[serde(skip_serializing_if = "Option::is_none")]
            pub $subject: Option<$subject_type>,)*
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")]
            pub $field: Option<$type>,)*
        }

        impl $name {
            /// What it looks for, apart from when.
            pub fn occurrence(&self) -> Occurrence {
                Occurrence { $($subject: self.$subject.clone()),* }
            }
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
        /// Every frame must meet the condition for this long. That counts from the start, or with
        /// `within` from the first frame that meets it.
        holds: Span,
        /// It must not happen for this long. Give `true` to take the time from `within`.
        never: SpanOrImplied,
        /// Nothing may come for this long. The silence begins at the start, or with `within` at any
        /// moment in that time.
        silence: Span,
        /// The mean period that the message must have. Give `true` to take it from the DBC.
        cycle_time: SpanOrImplied,
        /// How far the mean period may be from `cycle_time`, in percent. The default is 10.
        tolerance_pct: f64,
        /// The most that the longest period may exceed the shortest.
        jitter: Span,
        /// How long `cycle_time` and `jitter` are measured. The default is 20 periods, or "1s".
        over: Span,
        /// The longest that the signal or message may stay away while it is watched. The default is
        /// three periods, from the DBC or else as seen, and at least "20ms".
        max_interval: Span,
        /// Count time from this event, which makes `elapsed` the delay from it. It takes the
        /// arguments from `signal` to `within`.
        after: Box<Occurrence>,
        /// Judge what follows this cursor of a driving call. The default is the latest driving call
        /// if `within` has not passed since, and else the present.
        cursor: Seq,
        /// Judge from so long ago, in place of `cursor`.
        since: Span,
        /// Judge from this time, written as for `find`.
        from: Moment,
    }
}

impl Expect {
    pub const DEFAULT_WITHIN: Duration = Duration::from_secs(1);
}

impl Operation for Expect {
    const SPEC: Spec = Spec::bench(
        "expect",
        "Judge the device by recorded timestamps: a signal, message or serial text that comes \
         `within` a time, `holds`, or `never` does; `silence`; `cycle_time` and `jitter`; a delay \
         `after` another event. Getting no frames is a failure, and a gap is an error.",
        r#"{"signal": "BrakeStatus.Pressure", "min": 0, "max": 100, "within": "500ms"}"#,
    )
    .under_lease()
    .explaining(&["holds", "never", "after", "data"]);
    type Response = Judgement;

    fn check(&self) -> Result<(), Failure> {
        check_one_start(self.since, self.cursor)?;
        let has_two_starts = self.from.is_some() && (self.since.is_some() || self.cursor.is_some());
        refuse_if(
            has_two_starts,
            "`from` says where to start, as `since` and `cursor` do",
            "give only one",
        )?;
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

    fn judges(&self) -> bool {
        true
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SignalSamples {
    /// The signal, as `Message.Signal`.
    pub signal: String,
    /// The bus. It is needed only if several buses have the signal.
    pub bus: Option<Name>,
    /// Go on from this cursor. The default is the present.
    pub cursor: Option<Seq>,
    /// Set it when `cursor` is that of an earlier read. A driving call can have the same one, and
    /// the frames from before that call took effect are otherwise left out.
    #[serde(default)]
    pub resume: bool,
    /// How long to wait for a first sample. By default the call does not wait.
    pub wait: Option<Span>,
    /// Count the frames that the rig itself sent too. The default is false.
    pub own: Option<bool>,
    /// The most samples to return. The default is 10000.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SignalSample {
    /// The time in seconds on the rig's monotonic clock.
    pub time: f64,
    /// The time in seconds since the Unix epoch.
    pub timestamp: f64,
    /// The value, or null if it is not a finite number.
    pub value: Option<serde_json::Number>,
    /// Whether the rig sent it.
    pub own: bool,
    /// The position after the sample.
    pub cursor: Seq,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Samples {
    pub summary: String,
    /// The signal, as the DBC spells it.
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
    .unlisted()
    .shorthand("signal")
    .upkeep();
    type Response = Samples;

    fn check(&self) -> Result<(), Failure> {
        check_wait("`wait`", self.wait)?;
        check_count("`limit`", self.limit, limits::RESULT_ITEMS)
    }

    fn check_against(&self, rig: &RigFile) -> Result<(), Failure> {
        rig.catalog.received_signal(self.bus.as_ref(), &self.signal).map(drop)
    }
}
