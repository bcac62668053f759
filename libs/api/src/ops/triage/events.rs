//! The queue of things that want a look, shared by any number of agents.

use crate::ops::prelude::*;
use crate::runs::{EventId, RunId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    RunFinished,
    GateFailed,
    FlakeSpike,
    BusOff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventState {
    /// Nobody has claimed it, or the claim has run out.
    Open,
    Claimed,
    Resolved,
}

/// Times are in seconds since the Unix epoch.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct QueuedEvent {
    pub event_id: EventId,
    pub kind: EventKind,
    pub state: EventState,
    pub created_at: f64,
    pub message: String,
    pub project: Option<String>,
    pub run_id: Option<RunId>,
    pub suite_name: Option<String>,
    /// The test that flakes, or the first that failed the gate.
    pub test_id: Option<String>,
    pub bus: Option<Name>,
    /// In a lab, the bench that has this bus.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bench: Option<Name>,
    /// The position of a bus-off on the timeline.
    pub cursor: Option<Seq>,
    /// How often it happened. A bus has one open event at most.
    pub count: u64,
    pub claimed_by: Option<String>,
    pub claimed_at: Option<f64>,
    pub expires_at: Option<f64>,
    pub resolved_at: Option<f64>,
    pub notes: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PollEvents {
    /// The kinds of event to list. By default all are listed.
    #[serde(default)]
    pub kinds: Vec<EventKind>,
    /// List only the events in this state. The default is "open".
    pub state: Option<EventState>,
    /// List only the events of this project.
    pub project: Option<String>,
    /// How long to wait if there is none yet. By default the call does not wait.
    pub wait: Option<Span>,
    /// The most events to return. The default is 20.
    pub limit: Option<usize>,
    /// List only the events after this one.
    pub cursor: Option<EventId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EventList {
    pub summary: String,
    /// The events, the oldest first.
    pub events: Vec<QueuedEvent>,
    pub truncated: bool,
    /// The id of the last event in the list.
    pub cursor: Option<EventId>,
}

impl Operation for PollEvents {
    const SPEC: Spec = Spec::triage(
        "poll_events",
        "List or wait for open events: a run finished, a gate failed, a test began to flake, a bus \
         went off. It takes none of them: claim_event does.",
        r#"{"kinds": ["gate_failed", "bus_off"]}"#,
    )
    .also_called(&["poll_tenant_events"]);
    type Response = EventList;

    fn check(&self) -> Result<(), Failure> {
        check_names(&self.project)?;
        check_at_most("the number of `kinds`", self.kinds.len(), limits::LISTED)?;
        check_count("`limit`", self.limit, limits::LISTED)?;
        check_wait("`wait`", self.wait)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimEvent {
    /// The event's id, from poll_events.
    pub event_id: EventId,
    /// Who is asking, as others will see it.
    pub holder: Option<String>,
    /// How long until the event is open again. The default is "10m".
    pub ttl: Option<Span>,
    /// Your earlier claim, to renew it.
    pub claim: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EventClaimed {
    pub summary: String,
    /// What resolve_event takes.
    pub claim: String,
    pub event: QueuedEvent,
}

impl Operation for ClaimEvent {
    const SPEC: Spec = Spec::triage(
        "claim_event",
        "Claim an event for a while. If several callers try at once, one wins and the others get \
         `event_taken`.",
        r#"{"event_id": "1", "holder": "triage agent", "ttl": "10m"}"#,
    )
    .recording()
    .also_called(&["claim_tenant_event"]);
    type Response = EventClaimed;

    fn check(&self) -> Result<(), Failure> {
        let holder = self.holder.as_ref().map_or(0, |holder| holder.chars().count());
        check_at_most("the length of `holder`", holder, limits::HOLDER_CHARACTERS)?;
        refuse_if(self.ttl == Some(Span::default()), "`ttl` is 0", "give a time such as \"10m\"")?;
        check_at_most("`ttl`", self.ttl.unwrap_or_default(), Span(limits::LONGEST_LEASE))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResolveEvent {
    /// The event's id, from poll_events.
    pub event_id: EventId,
    /// The claim from claim_event. An open event needs none.
    pub claim: Option<String>,
    /// What was found, and what was done.
    pub notes: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EventResolved {
    pub summary: String,
    pub event: QueuedEvent,
}

impl Operation for ResolveEvent {
    const SPEC: Spec = Spec::triage(
        "resolve_event",
        "Close an event, with notes on its cause.",
        r#"{"event_id": "2", "notes": "the connector was loose"}"#,
    )
    .recording()
    .also_called(&["resolve_tenant_event"]);
    type Response = EventResolved;

    fn check(&self) -> Result<(), Failure> {
        check_bytes("`notes`", self.notes.as_deref(), limits::NOTE_BYTES)
    }
}
