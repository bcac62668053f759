//! A session and its halt, with names and source lines.

use std::collections::BTreeMap;

use rigd_api::ops::{self, ChangedValue, DebugChanges, DebugState, SessionState, Stop, StopReason};
use rigd_base::text::{printable, shortened};
use rigd_frames::Seq;

use super::{Handle, symbols};
use crate::hw::debug::explain::{account_of, describe};
use crate::hw::debug::{Breakpoint, Debugger, Session};
use crate::hw::targets::Target;

/// debug_locals and debug_read_symbol have what goes beyond these.
const MOST_CHANGES: usize = 16;
const VALUE_CHARACTERS: usize = 100;

pub fn short(value: &str) -> String {
    printable(&shortened(value, VALUE_CHARACTERS))
}

pub fn breakpoint(breakpoint: &Breakpoint) -> ops::Breakpoint {
    ops::Breakpoint {
        id: breakpoint.id,
        location: breakpoint.location.clone(),
        places: breakpoint.places.iter().map(|(_, place)| place.clone()).collect(),
        watches: breakpoint.watches.clone(),
    }
}

/// The session's stop, if its core is halted.
pub async fn stop(target: &Target, session: &Session) -> Option<Stop> {
    let halt = session.halt.as_ref()?;
    let described = halt.described.get_or_init(|| async {
        let changed = changed_variables(&Handle::new(target, session.clone()), session).await;
        Stop { changed, ..describe(halt, Some(&session.elf)).await }
    });
    Some(described.await.clone())
}

/// Compares the watched variables and the locals with the stop before, and keeps them for the next.
/// One that cannot or may not be read is left out.
async fn changed_variables(handle: &Handle<'_>, session: &Session) -> Vec<ChangedValue> {
    let mut values = Vec::new();
    for Breakpoint { location, variable, .. } in &session.breakpoints {
        if let Some(variable) = variable
            && let Ok(value) = symbols::reread(handle, variable).await
        {
            values.push(((None, location.clone()), value));
        }
    }
    if let Ok(locals) = symbols::locals(handle, None).await {
        let function = Some(locals.place.function.unwrap_or_default());
        let keyed =
            locals.variables.into_iter().map(|local| ((function.clone(), local.name), local.value));
        values.extend(keyed);
    }
    let changed = values.iter().filter_map(|(key, value)| {
        let before = session.values.get(key);
        let (name, from) = (key.1.clone(), before.map(|before| short(before)));
        (before != Some(value)).then(|| ChangedValue { name, from, to: short(value) })
    });
    let changed = changed.take(MOST_CHANGES).collect();
    let keep = move |debugger: &mut Debugger<'_>| {
        debugger.session.values = BTreeMap::from_iter(values);
        Ok(())
    };
    // A session that has ended meanwhile has no next stop.
    let _ = handle.run(keep).await;
    changed
}

pub async fn state(target: &Target, session: Option<Session>, cursor: Seq) -> DebugState {
    let name = &target.facts.name;
    let mut state = DebugState {
        summary: format!("{name} has no debug session"),
        target: name.clone(),
        state: SessionState::NoSession,
        session: None,
        breakpoints: Vec::new(),
        stop: None,
        cursor,
    };
    let Some(session) = session else { return state };
    state.stop = stop(target, &session).await;
    (state.state, state.summary) = match &state.stop {
        Some(stop) => {
            let hit = session.breakpoints.iter().find(|set| Some(set.id) == stop.breakpoint);
            let account = account_of(stop, hit.map(|hit| &*hit.location));
            (SessionState::Halted, format!("{name} {account}"))
        }
        None => (SessionState::Running, format!("{name} is running")),
    };
    if !session.view.firmware_matches {
        let elf = &session.elf.name;
        state.summary +=
            &format!("; its flash differs from {elf}, so names and lines may be wrong");
    }
    state.breakpoints = session.breakpoints.iter().map(breakpoint).collect();
    DebugState { session: Some(session.view), ..state }
}

/// The state without what the stop `before` has told already. A fault is always told in full.
pub async fn changes(
    target: &Target,
    session: Session,
    before: Option<Stop>,
    cursor: Seq,
) -> DebugChanges {
    let DebugState { summary, target, state, mut breakpoints, mut stop, .. } =
        self::state(target, Some(session), cursor).await;
    if let Some((stop, before)) = stop.as_mut().filter(|stop| stop.fault.is_none()).zip(before) {
        stop.registers.retain(|name, value| before.registers.get(name) != Some(&*value));
        if stop.reason == StopReason::Step {
            let callers = stop.backtrace.iter().skip(1).rev().zip(before.backtrace.iter().rev());
            let same = callers.take_while(|(now, then)| now == then).count();
            stop.backtrace.truncate(stop.backtrace.len() - same);
        }
    }
    let hit = stop.as_ref().and_then(|stop| stop.breakpoint);
    breakpoints.retain(|breakpoint| Some(breakpoint.id) == hit);
    DebugChanges { summary, target, state, breakpoints, stop, cursor }
}
