//! What a test that runs in a client asks of the daemon, so that the client needs no rule of its own.

use super::prelude::*;
use super::{Expect, Judgement};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sleep {
    /// How long to sleep, such as "200ms". With 0, only the time that has passed already is left
    /// out.
    pub duration: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Slept {
    pub summary: String,
    /// The position at which the sleep ended.
    pub cursor: Seq,
}

impl Operation for Sleep {
    const SPEC: Spec = Spec::bench(
        "sleep",
        "Let time pass unjudged, as the step `sleep` does. Deadlines and rules on signals then \
         count from its end, and `never` on text or a message still covers it.",
        r#"{"duration": "200ms"}"#,
    )
    .unlisted()
    .under_lease()
    .no_step("a suite has a step of this name, which takes only the time");
    type Response = Slept;

    fn check(&self) -> Result<(), Failure> {
        check_at_most("`duration`", self.duration, Span(limits::LONGEST_LEASE))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviewTest {
    /// Whether an assertion of the test's own code has run, which rigd cannot see. It stands in
    /// for a sign of life only if the test has read something from a device or a channel.
    #[serde(default)]
    pub asserted: bool,
    /// Whether the test is between two calls of `expect_condition`, which rigd cannot see either.
    #[serde(default)]
    pub unfinished: bool,
    /// Whether the test has failed as it was expected to. A fault of the rig's is then a problem.
    #[serde(default)]
    pub failed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestReviewed {
    pub summary: String,
    /// How many of its calls have asserted something and passed.
    pub assertions: u64,
    /// Why it is an error even if nothing has failed, or null.
    pub problem: Option<String>,
    /// The crashes of targets that it has not expected, each of which fails it.
    pub crashes: Vec<String>,
}

impl Operation for ReviewTest {
    const SPEC: Spec = Spec::reporting(
        "review_test",
        "Ask what the test that is under way has asserted, and whether that proves anything. The \
         count then begins anew, so call it both before and after the test's body.",
        r#"{"asserted": false, "lease": "TOKEN"}"#,
    );
    type Response = TestReviewed;
}

/// Where an expectation begins. The times are microseconds on the rig's monotonic clock.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConditionStart {
    pub cursor: Seq,
    pub time: u64,
    pub counts_from: u64,
    /// When it was first asked.
    pub asked: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectCondition {
    /// The arguments of `expect`, with a `signal` and without `equals`, `not_equals`, `min` and
    /// `max`.
    pub expect: Box<Expect>,
    /// The condition in words, which complete "expected the signal to be …".
    pub condition: String,
    /// Begin with the signal's present value, and count the time from this call, as CruciHiL does.
    #[serde(default)]
    pub from_present: bool,
    /// The `start` of the latest question. The first call leaves it out.
    pub start: Option<ConditionStart>,
    /// All answers so far, as counts of samples in a row. The first count is of samples that do not
    /// meet the condition, the second of those that do, and so on in turn.
    #[serde(default)]
    pub answers: Vec<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AskedSample {
    /// The seconds from when time began to count. An earlier sample has 0.
    pub elapsed: f64,
    /// The value, or null if it is not a finite number.
    pub value: Option<serde_json::Number>,
    /// Whether it follows the sample before it with no gap, and with no pause that is too long.
    pub follows_on: bool,
}

/// The samples for which the condition's answer is needed next.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConditionQuestion {
    pub summary: String,
    pub start: ConditionStart,
    pub samples: Vec<AskedSample>,
    /// An answer that decides, so that the samples after it need none.
    pub decisive: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ConditionTurn {
    Question(ConditionQuestion),
    Judged(Box<Judgement>),
}

impl Operation for ExpectCondition {
    const SPEC: Spec = Spec::bench(
        "expect_condition",
        "Judge a signal as `expect` does, by a condition that only the client can compute. While \
         the result has `samples`, call again with its `start` and with their answers added.",
        r#"{"expect": {"signal": "BrakeStatus.Pressure", "within": "1s"}, "condition": "even"}"#,
    )
    .on(ResourceKind::Can)
    .with_dbc()
    .unlisted()
    .under_lease()
    .no_step("only a client can compute its condition")
    .upkeep();
    type Response = ConditionTurn;

    fn check(&self) -> Result<(), Failure> {
        let Expect { signal, equals, not_equals, min, max, cursor, since, .. } = &*self.expect;
        let remedy = r#"write expect("Message.Signal", lambda v: v > 5, within="200ms")"#;
        refuse_if(signal.is_none(), "expect: a function needs `signal`", remedy)?;
        refuse_if(
            equals.is_some() || not_equals.is_some() || min.is_some() || max.is_some(),
            "expect: a function takes the place of `equals`, `not_equals`, `min` and `max`",
            remedy,
        )?;
        refuse_if(
            self.from_present
                && (cursor.is_some() || since.is_some() || self.expect.from.is_some()),
            "expect: `from_present` goes with neither `cursor` nor `since`",
            "leave them out",
        )?;
        check_bytes("`condition`", Some(self.condition.as_str()), limits::PATTERN_BYTES)?;
        self.expect.check()
    }
}
