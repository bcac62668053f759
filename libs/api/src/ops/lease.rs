//! Reserving the rig, and forcing its safe state.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::prelude::*;
use super::{Access, RunTestSuite, TriggerRun};

/// The safe state's name in the audit trail, where no call stands for it.
pub const SAFE_STATE: &str = "safe_state";

/// The proof of a lease. It must not reach a log, so it has no `Display`, and `Debug` hides it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline, description = "")]
pub struct LeaseToken(pub String);

impl LeaseToken {
    /// The argument that every tool takes.
    pub const ARGUMENT: &str = "lease";

    /// What stands for a token in a text that had it.
    const CONCEALED: &str = "<lease>";

    /// Replaces the token wherever a text within `value` has it.
    pub fn conceal_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.conceal_in_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.conceal_in(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.conceal_in(field)),
            _ => {}
        }
    }

    pub fn conceal_in_text(&self, text: &mut String) {
        if text.contains(&self.0) {
            *text = text.replace(&self.0, Self::CONCEALED);
        }
    }

    /// Removes the token from the arguments of a call. An empty one is none.
    pub fn take_from(arguments: &mut Value) -> Result<Option<Self>, Failure> {
        match arguments.as_object_mut().and_then(|fields| fields.shift_remove(Self::ARGUMENT)) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(token)) => Ok(Some(token.trim())
                .filter(|token| !token.is_empty())
                .map(|token| Self(token.into()))),
            Some(_) => Err(Failure::invalid_argument(
                "`lease` is not a string",
                "give the `lease` that lease_acquire returned, or leave it out",
            )),
        }
    }
}

impl fmt::Debug for LeaseToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("LeaseToken(..)")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LeaseAcquire {
    /// Who is asking, as others will see it, such as "nightly CI".
    pub holder: String,
    /// How long the lease lasts unless it is renewed. The default is "5m", or on renewal the time
    /// that it had.
    pub ttl: Option<Span>,
    /// How long to queue if somebody else holds the lease. By default the call does not wait.
    pub wait: Option<Span>,
    /// Whether the new lease ends a stop that came before this call. The default is true.
    pub take_over: Option<bool>,
    /// For how long the holder will go on renewing it, unless it has more to do. This only tells
    /// others how long to wait.
    pub renews_for: Option<Span>,
}

impl LeaseAcquire {
    pub const DEFAULT_TTL: Duration = Duration::from_secs(300);

    /// The call with no argument but `holder`. With a token, it renews the lease as it is.
    pub const fn by(holder: String) -> Self {
        Self { holder, ttl: None, wait: None, take_over: None, renews_for: None }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LeaseGranted {
    pub summary: String,
    /// The token to pass to driving calls. Keep it to yourself.
    pub lease: LeaseToken,
    pub holder: String,
    /// The seconds until it runs out.
    pub expires_in: f64,
    /// Whether the caller held it already.
    pub renewed: bool,
    /// An output or a fault of somebody else's that could not be undone.
    pub problem: Option<Problem>,
    /// The stop that this lease has ended, if the rig was stopped.
    pub took_over: Option<StopStatus>,
    /// The end of the timeline.
    pub cursor: Seq,
}

impl Operation for LeaseAcquire {
    const SPEC: Spec = Spec::bench(
        "lease_acquire",
        "Reserve the rig, so that only calls with the returned `lease` can drive it, or renew that. \
         `wait` queues for it. Its end brings the safe state. `hilctl mcp` does this by itself.",
        r#"{"holder": "nightly CI", "ttl": "10m"}"#,
    )
    .governing()
    .upkeep();
    type Response = LeaseGranted;

    fn check(&self) -> Result<(), Failure> {
        refuse_if(
            self.holder.trim().is_empty() || self.holder.contains(char::is_control),
            "`holder` is empty or has control characters",
            "give one line that tells others whom to ask, such as \"nightly CI\"",
        )?;
        let length = self.holder.chars().count();
        check_at_most("the length of `holder`", length, limits::HOLDER_CHARACTERS)?;
        let least = Span(limits::SHORTEST_LEASE);
        let most = Span(limits::LONGEST_LEASE);
        if let Some(ttl) = self.ttl.filter(|ttl| !(least..=most).contains(ttl)) {
            return Err(Failure::invalid_argument(
                format!("`ttl` is {ttl}, and must be from {least} to {most}"),
                "ask for a short time, and renew the lease while you need it",
            ));
        }
        check_at_most("`renews_for`", self.renews_for.unwrap_or_default(), most)?;
        check_at_most("`wait`", self.wait.unwrap_or_default(), most)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LeaseRelease {}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MadeSafe {
    pub summary: String,
    /// The position just before the safe state was applied.
    pub cursor: Seq,
}

impl Operation for LeaseRelease {
    const SPEC: Spec = Spec::bench(
        "lease_release",
        "Give the lease back, which brings the safe state.",
        r#"{"lease": "TOKEN"}"#,
    )
    .governing();
    type Response = MadeSafe;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LeaseBreak {
    /// Why the lease is broken, for the audit trail and for the holder.
    pub reason: Option<String>,
}

impl Operation for LeaseBreak {
    const SPEC: Spec = Spec::bench(
        "lease_break",
        "End somebody else's lease, and apply the safe state. It is for people, so it is not \
         listed.",
        r#"{"reason": "the job hangs"}"#,
    )
    .governing_with(Permission::LeaseBreak)
    .unlisted();
    type Response = MadeSafe;

    fn check(&self) -> Result<(), Failure> {
        let length = self.reason.as_ref().map_or(0, |reason| reason.chars().count());
        check_at_most("the length of `reason`", length, limits::HOLDER_CHARACTERS)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RigStop {}

impl Operation for RigStop {
    const SPEC: Spec = Spec::bench(
        "rig_stop",
        "Force the safe state now, whoever holds the lease. Nobody else can drive until a person \
         or a new lease takes over.",
        "{}",
    )
    .governing();
    type Response = MadeSafe;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RigResume {}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Resumed {
    pub summary: String,
    /// The stop that has ended, or null if the rig was not stopped.
    pub took_over: Option<StopStatus>,
    /// The position just before it ended.
    pub cursor: Seq,
}

impl Operation for RigResume {
    const SPEC: Spec = Spec::bench(
        "rig_resume",
        "End a stop, so that clients can drive again. Outputs keep their safe values. It is for \
         people, so it is not listed.",
        "{}",
    )
    .governing()
    .unlisted();
    type Response = Resumed;
}

/// Whether a call of this operation is refused while the rig is stopped, unless its caller takes
/// over. A run drives too, through its steps.
pub fn is_held_by_stop(spec: &Spec) -> bool {
    spec.access == Access::Drives
        || [RunTestSuite::SPEC.name, TriggerRun::SPEC.name].contains(&spec.name)
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StopStatus {
    /// Who stopped the rig, as the audit trail names them.
    pub caller: String,
    /// The seconds since then.
    pub stopped_for: f64,
}

impl fmt::Display for StopStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let since = Span(Duration::from_secs(self.stopped_for as u64));
        write!(f, "stopped {since} ago by {}", self.caller)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LeaseStatus {
    pub holder: String,
    /// Who took it, as the audit trail names them.
    pub caller: String,
    /// The seconds since it was taken.
    pub held_for: f64,
    /// The seconds since its holder last drove anything.
    pub idle: f64,
    /// The seconds until it runs out, unless it is renewed.
    pub expires_in: f64,
    /// The seconds until its holder lets go of it, if it does nothing more. That is later than
    /// `expires_in` for one that keeps renewing, as `hilctl mcp` does.
    pub free_in: f64,
    /// The holders who wait for it, next first.
    pub queue: Vec<String>,
}

impl LeaseStatus {
    /// Gives the holder, after the name that a lab or a relay vouches for unless it has that name.
    pub fn who(&self) -> String {
        let name =
            self.caller.split_once(" via ").and_then(|(before, _)| before.rsplit(' ').next());
        match name.filter(|name| !self.holder.split([' ', '@', ':']).any(|word| word == *name)) {
            Some(name) => format!("{name} as {}", self.holder),
            None => self.holder.clone(),
        }
    }
}

impl fmt::Display for LeaseStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 5;
        let whole = |seconds: f64| Span(Duration::from_secs(seconds as u64));
        let idle = whole(self.idle);
        let left = whole(self.free_in.ceil());
        write!(f, "leased to {} (idle for {idle}, {left} left); ", self.who())?;
        let (shown, others) = self.queue.split_at(self.queue.len().min(SHOWN));
        match (shown.len(), others.len()) {
            (0, _) => f.write_str("nobody is in the queue"),
            (_, 0) => write!(f, "in the queue: {}", shown.join(", ")),
            (_, more) => write!(f, "in the queue: {} and {more} more", shown.join(", ")),
        }
    }
}
