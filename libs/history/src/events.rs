//! The queue of events. All changes go through the one writer, which makes a claim atomic.

use std::time::Duration;

use rigd_api::ops::{
    ClaimEvent, EventClaimed, EventKind, EventList, EventResolved, EventState, PollEvents,
    QueuedEvent, ResolveEvent,
};
use rigd_api::runs::EventId;
use rigd_base::json::word;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Name, Seq};
use rusqlite::Connection;
use serde_json::json;

use crate::clock::now;
use crate::columns::{DbResult, Json, brief, not_found};
use crate::database::History;
use crate::filter::Filter;
use crate::page::Page;
use crate::queries;
use crate::tables::{events, projects};

const DEFAULT_EVENTS: usize = 20;
const DEFAULT_TTL: Span = Span(Duration::from_secs(600));

impl History {
    /// Lists the events that are there now. Waiting is left to the caller.
    pub fn poll_events(&self, request: &PollEvents) -> Result<EventList, Failure> {
        let state = request.state.unwrap_or(EventState::Open);
        self.read(|db| {
            // Somebody who waits may be there before the project's first run.
            let must_exist = request.project.as_deref().filter(|_| request.wait.is_none());
            projects::check_known(db, must_exist)?;
            let kinds = (!request.kinds.is_empty()).then(|| json!(request.kinds).to_string());
            let filter = Filter::default()
                .and("is_resolved = ?", Some(state == EventState::Resolved))
                .and("kind IN (SELECT value FROM json_each(?))", kinds)
                .and("project = ?", request.project.as_ref())
                .and("id > ?", request.cursor.map(|id| id.0));
            let query = format!("SELECT body FROM events WHERE {filter} ORDER BY id");
            let mut query = db.prepare_cached(&query)?;
            let mut rows = query.query(filter.values())?;
            let mut page = Page::of(request.limit.unwrap_or(DEFAULT_EVENTS));
            while let Some(row) = rows.next()? {
                let event = as_of(row.get::<_, Json<_>>(0)?.0, now());
                if event.state == state && !page.take(event) {
                    break;
                }
            }
            Ok(EventList {
                summary: page.summary(&format!("{} event", word(&state))),
                cursor: page.items.last().map(|event| event.event_id).or(request.cursor),
                truncated: page.truncated,
                events: page.items,
            })
        })
    }

    pub fn claim_event(&self, request: &ClaimEvent) -> Result<EventClaimed, Failure> {
        let token = self.read(|db| queries::one(db, "SELECT lower(hex(randomblob(12)))", []))?;
        self.claim_event_as(request, token)
    }

    /// `token` is the claim, unless the call renews one.
    pub fn claim_event_as(
        &self,
        request: &ClaimEvent,
        token: String,
    ) -> Result<EventClaimed, Failure> {
        self.write(|db| {
            let (mut event, own) = available(db, request.event_id, request.claim.as_deref())?;
            let ttl = request.ttl.unwrap_or(DEFAULT_TTL);
            let now = now();
            let claim = own.unwrap_or(token);
            event.state = EventState::Claimed;
            event.claimed_by = request.holder.clone().or(event.claimed_by);
            (event.claimed_at, event.expires_at) = (Some(now), Some(now + ttl.0.as_secs_f64()));
            events::save(db, &event, Some(&claim))?;
            let summary = format!("event {} is yours for {ttl}: {}", event.event_id, event.message);
            Ok(EventClaimed { summary, claim, event })
        })
    }

    pub fn resolve_event(&self, request: &ResolveEvent) -> Result<EventResolved, Failure> {
        self.write(|db| {
            let (mut event, _) = available(db, request.event_id, request.claim.as_deref())?;
            (event.state, event.notes) = (EventState::Resolved, request.notes.clone());
            (event.resolved_at, event.expires_at) = (Some(now()), None);
            events::save(db, &event, None)?;
            Ok(EventResolved { summary: format!("event {} is resolved", event.event_id), event })
        })
    }

    /// A bus that keeps going off adds to its open event, and so cannot flood the queue. A lab
    /// gives the `bench`.
    pub fn note_bus_off(
        &self,
        bench: Option<&Name>,
        bus: &Name,
        cursor: Seq,
    ) -> Result<(), Failure> {
        self.write(|db| {
            let query = "SELECT body FROM events WHERE is_resolved = 0 AND bus = ?
                         AND body ->> 'bench' IS ? ORDER BY id DESC";
            let latest = queries::value(db, query, (&**bus, bench.map(|name| &**name)))?;
            match latest.map(|Json(event)| as_of(event, now())) {
                Some(open) if open.state == EventState::Open => {
                    events::save(db, &QueuedEvent { count: open.count + 1, ..open }, None)
                }
                _ => {
                    let on = bench.map(|name| format!(" on {name}")).unwrap_or_default();
                    let event = events::new(EventKind::BusOff, &format!("{bus} went bus-off{on}"));
                    let (bus, cursor) = (Some(bus.clone()), Some(cursor));
                    events::add(db, QueuedEvent { bus, bench: bench.cloned(), cursor, ..event })
                }
            }
        })
    }
}

/// A claim also runs out if the clock is set back by more than its length: else it could last years.
fn as_of(mut event: QueuedEvent, now: f64) -> QueuedEvent {
    if let (Some(from), Some(until)) = (event.claimed_at, event.expires_at)
        && (now - from).abs() >= until - from
    {
        (event.state, event.claimed_by) = (EventState::Open, None);
        (event.claimed_at, event.expires_at) = (None, None);
    }
    event
}

/// The event, unless it is resolved or somebody else's; and `claim`, if that is its latest.
fn available(
    db: &Connection,
    id: EventId,
    claim: Option<&str>,
) -> DbResult<(QueuedEvent, Option<String>)> {
    let query = "SELECT body, claim FROM events WHERE id = ?";
    let mut found: Vec<(Json<QueuedEvent>, Option<String>)> = queries::tuples(db, query, [id.0])?;
    let Some((Json(event), latest)) = found.pop() else {
        return Err(not_found(format!("the queue has no event {id}"), "poll_events lists them"));
    };
    let own = latest.filter(|latest| Some(&**latest) == claim.map(str::trim));
    let now = now();
    let event = if own.is_some() { event } else { as_of(event, now) };
    let (summary, remedy) = match event.state {
        EventState::Resolved => {
            (format!("event {id} is resolved"), "poll_events lists the open ones")
        }
        EventState::Claimed if own.is_none() => (
            format!(
                "event {id} is claimed by {} for another {:.0} s",
                brief(event.claimed_by.as_deref().unwrap_or("somebody"), 200),
                (event.expires_at.unwrap_or(now) - now).ceil()
            ),
            "take another event; if the claim is yours, give the `claim` that claim_event returned",
        ),
        _ => return Ok((event, own)),
    };
    Err(Failure::new(ErrorType::EventTaken, summary, remedy).into())
}
