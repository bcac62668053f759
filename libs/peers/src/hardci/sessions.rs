//! A session opens nothing. It is this client's place in the recording of a port or a bus.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

use rigd_api::ops::Status;
use rigd_api::view::GapView;
use rigd_base::Failure;
use rigd_base::text::counted;
use rigd_base::values::Span;
use rigd_frames::{Name, Seq};
use serde_json::{Value, json};

use super::{Area, Refusal, iso_time};

/// How far a first session looks back if it is asked not to clear.
const LOOK_BACK: Duration = Duration::from_secs(60);
/// HardCI cuts a longer wait to this.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub fn limited_wait(wait: Option<Span>) -> Duration {
    wait.unwrap_or_default().0.min(LONGEST_WAIT)
}

#[derive(Clone, Copy)]
pub enum Place {
    At(Seq),
    /// The place is so long before that instant.
    Before(Duration, Instant),
}

impl Place {
    /// The `since` and `cursor` of a read from this place.
    pub fn start(self) -> (Option<Span>, Option<Seq>) {
        match self {
            Self::At(cursor) => (None, Some(cursor)),
            Self::Before(back, instant) => (Some(Span(back + instant.elapsed())), None),
        }
    }
}

pub struct State {
    pub place: Place,
    /// How many bytes or frames were lost. A gap of unknown size counts as one, so that 0 means none.
    pub lost: u64,
    /// Whether a fault of this client's may be in force.
    pub faulted: bool,
    /// Every read shows these again.
    open_gaps: Vec<GapView>,
    active: bool,
}

pub struct Session {
    pub name: Name,
    started: SystemTime,
    /// This is held through a read, so that two do not return the same data.
    pub reading: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

impl Session {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics with it")
    }

    /// Moves past a read, and returns what has been lost in the whole session.
    pub fn consume(&self, place: Place, gaps: &[GapView]) -> u64 {
        let mut state = self.state();
        state.place = place;
        for gap in gaps {
            let counted = state.open_gaps.iter().any(|open| is_same(open, gap));
            state.lost += gap.lost.unwrap_or(0).max(u64::from(!counted));
        }
        state.open_gaps = gaps.iter().filter(|gap| gap.to.is_none()).cloned().collect();
        state.lost
    }

    pub fn describe(&self) -> Value {
        json!({
            "session_active": self.state().active,
            "started_at": iso_time(self.started),
            "log_path": null,
        })
    }
}

fn is_same(one: &GapView, other: &GapView) -> bool {
    (one.cause, one.from) == (other.cause, other.from)
}

/// Adds the gaps of one more read. An outage that was open in the last is kept once.
pub fn gather(gaps: &mut Vec<GapView>, more: Vec<GapView>) {
    gaps.retain(|gap| gap.to.is_some() || !more.iter().any(|again| is_same(gap, again)));
    gaps.extend(more);
}

/// The end of a read's summary.
pub fn caveat(gaps: &[GapView]) -> String {
    gaps.first().map_or_else(String::new, |first| {
        format!("; data may be missing: {} ({})", counted(gaps.len(), "gap"), first.cause.meaning())
    })
}

#[derive(Default)]
pub struct Sessions {
    /// Sessions that have ended stay, for their places.
    all: BTreeMap<(Area, String), Arc<Session>>,
    /// This client's latest flash or reset.
    reset: Option<(Seq, SystemTime)>,
}

impl Sessions {
    pub fn note_reset(&mut self, cursor: Seq) {
        self.reset = Some((cursor, SystemTime::now()));
    }

    pub fn active(&self, area: Area, name: &str) -> Option<Arc<Session>> {
        self.all.get(&(area, name.to_owned())).filter(|session| session.state().active).cloned()
    }

    /// Returns the session, and whether it was active already.
    pub fn start(
        &mut self,
        area: Area,
        name: &Name,
        clear: bool,
        status: &Status,
    ) -> (Arc<Session>, bool) {
        let active = self.active(area, name);
        if let Some(session) = active.clone().filter(|_| !clear) {
            return (session, true);
        }
        let key = (area, name.to_string());
        let earlier = self.all.get(&key).map(|session| (session.state().place, session.started));
        let unread_reset = self.reset.filter(|&(cursor, time)| match earlier {
            Some((Place::At(place), started)) => started < time && place <= cursor,
            Some((Place::Before(..), started)) => started < time,
            None => true,
        });
        let place = match (clear, earlier, unread_reset) {
            (false, Some((place, _)), _) => place,
            (false, None, Some((cursor, _))) => Place::At(cursor),
            (false, None, None) => {
                let uptime = Duration::try_from_secs_f64(status.uptime).unwrap_or_default();
                Place::Before(LOOK_BACK.min(uptime), Instant::now())
            }
            // HardCI's usual loop opens the port after the flash, and so loses the banner.
            (true, _, Some((cursor, _))) if area == Area::Com && active.is_none() => {
                Place::At(cursor)
            }
            (true, ..) => Place::At(status.cursor),
        };
        let state = State { place, lost: 0, faulted: false, open_gaps: Vec::new(), active: true };
        let session = Arc::new(Session {
            name: name.clone(),
            started: SystemTime::now(),
            reading: Default::default(),
            state: Mutex::new(state),
        });
        self.all.insert(key, Arc::clone(&session));
        (session, active.is_some())
    }

    pub fn stop(&self, area: Area, name: &Name) -> Value {
        let session = self.active(area, name);
        session.iter().for_each(|session| session.state().active = false);
        let summary = match session {
            Some(_) => format!("ended the session on {name}"),
            None => format!("there was no session on {name}"),
        };
        json!({
            "summary": summary,
            "was_active": session.is_some(),
            "session": session.map_or(json!({"session_active": false}), |session| session.describe()),
        })
    }
}

pub fn not_active(name: &Name, start_tool: &str) -> Refusal {
    let summary = format!("you have no session on {name}");
    let failure = Failure::invalid_argument(summary, format!("call {start_tool} first"));
    Refusal::named("session_not_active", failure)
}
