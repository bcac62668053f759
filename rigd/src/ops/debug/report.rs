//! A session and its halt, with names and source lines.

use rigd_api::ops::{self, DebugState, SessionState};
use rigd_frames::{Name, Seq};

use crate::hw::debug::explain::{account_of, describe};
use crate::hw::debug::{Breakpoint, Session};

pub fn breakpoint(breakpoint: &Breakpoint) -> ops::Breakpoint {
    ops::Breakpoint {
        id: breakpoint.id,
        location: breakpoint.location.clone(),
        places: breakpoint.places.iter().map(|(_, place)| place.clone()).collect(),
    }
}

pub async fn state(target: &Name, session: Option<Session>, cursor: Seq) -> DebugState {
    let mut state = DebugState {
        summary: format!("{target} has no debug session"),
        target: target.clone(),
        state: SessionState::NoSession,
        session: None,
        breakpoints: Vec::new(),
        stop: None,
        cursor,
    };
    let Some(session) = session else { return state };
    if let Some(halt) = &session.halt {
        state.stop =
            Some(halt.described.get_or_init(|| describe(halt, Some(&session.elf))).await.clone());
    }
    (state.state, state.summary) = match &state.stop {
        Some(stop) => (SessionState::Halted, format!("{target} {}", account_of(stop))),
        None => (SessionState::Running, format!("{target} is running")),
    };
    if !session.view.firmware_matches {
        let elf = &session.elf.name;
        state.summary +=
            &format!("; its flash differs from {elf}, so names and lines may be wrong");
    }
    state.breakpoints = session.breakpoints.iter().map(breakpoint).collect();
    DebugState { session: Some(session.view), ..state }
}
