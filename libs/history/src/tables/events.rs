//! The table of events.

use rigd_api::ops::{EventKind, EventState, QueuedEvent};
use rigd_api::runs::EventId;
use rigd_base::limits;
use rusqlite::Connection;

use crate::clock::now;
use crate::columns::{DbResult, Json, Word, brief, signed};
use crate::queries;

const MESSAGE_CHARACTERS: usize = 300;

pub fn new(kind: EventKind, message: &str) -> QueuedEvent {
    QueuedEvent {
        event_id: EventId(0),
        kind,
        state: EventState::Open,
        created_at: now(),
        message: brief(message, MESSAGE_CHARACTERS),
        project: None,
        run_id: None,
        suite_name: None,
        test_id: None,
        bus: None,
        bench: None,
        cursor: None,
        count: 1,
        claimed_by: None,
        claimed_at: None,
        expires_at: None,
        resolved_at: None,
        notes: None,
    }
}

pub fn add(db: &Connection, event: QueuedEvent) -> DbResult<()> {
    keep_at_most(db, limits::EVENTS as u64 - 1)?;
    let insert = "INSERT INTO events (kind, project, bus, body) VALUES (?, ?, ?, '') RETURNING id";
    let id = queries::one(db, insert, (Word(event.kind), &event.project, event.bus.as_deref()))?;
    save(db, &QueuedEvent { event_id: EventId(id), ..event }, None)
}

/// Deletes the events that matter least, until no more than `most` are left.
pub fn keep_at_most(db: &Connection, most: u64) -> DbResult<()> {
    let held: i64 = queries::one(db, "SELECT count(*) FROM events", [])?;
    if held > signed(most) {
        // Sorting them is costly, so a few more go than need to.
        let delete = "DELETE FROM events WHERE id IN (SELECT id FROM events
                      ORDER BY is_resolved DESC, kind = 'run_finished' DESC, id LIMIT ?)";
        queries::change(db, delete, [held - signed(most - most / 100)])?;
    }
    Ok(())
}

pub fn save(db: &Connection, event: &QueuedEvent, claim: Option<&str>) -> DbResult<()> {
    let update = "UPDATE events SET is_resolved = ?, claim = ?, body = ? WHERE id = ?";
    let is_resolved = event.state == EventState::Resolved;
    queries::change(db, update, (is_resolved, claim, Json(event), event.event_id.0))?;
    Ok(())
}
