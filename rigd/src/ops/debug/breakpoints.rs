use rigd_api::ops::{
    BreakpointSet, Breakpoints, BreakpointsCleared, DebugClearBreakpoints, DebugListBreakpoints,
    DebugSetBreakpoint, DebugSetWatchpoint, Watchpoint,
};
use rigd_base::values::AddressRange;
use rigd_firmware::program::Place;

use super::{Handle, report, session_of, symbols, target_named};
use crate::hw::debug::inspector::{self, Question};
use crate::hw::debug::{Breakpoint, Debugger, explain};
use crate::ops::prelude::*;

impl Drive for DebugSetBreakpoint {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<BreakpointSet, Failure> {
        let handle = Handle::permitted(call.setup, permit).await?;
        let (location, question) = match self.file.clone().zip(self.line) {
            Some((file, line)) => (format!("{file}:{line}"), Question::Line { file, line }),
            None => {
                let typed = self.symbol.clone().unwrap_or_default();
                (typed.clone(), Question::Function { typed })
            }
        };
        let places: Vec<(u64, Place)> = inspector::ask(&handle.elf, &question).await?;
        let places =
            places.into_iter().map(|(at, place)| (at, explain::place(at, place))).collect();
        permit.still_holds()?;
        let location = printable(&location);
        let wanted = Breakpoint { id: 0, location, places, watches: None, variable: None };
        let (set, _) = handle.run(move |debugger| debugger.set_breakpoint(wanted)).await?;
        let breakpoint = report::breakpoint(&set);
        let mut places = Vec::from_iter(breakpoint.places.iter().map(ToString::to_string));
        places.dedup();
        Ok(BreakpointSet {
            summary: format!("breakpoint {} is set in {}", breakpoint.id, places.join(", ")),
            breakpoint,
            cursor: permit.cursor,
        })
    }
}

impl Drive for DebugSetWatchpoint {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<BreakpointSet, Failure> {
        let handle = Handle::permitted(call.setup, permit).await?;
        let variable = symbols::locate(&handle, permit, &self.symbol, None).await?;
        let location = printable(self.symbol.trim());
        let address = variable.address.filter(|_| variable.size > 0).ok_or_else(|| {
            Failure::new(
                ErrorType::BreakpointFailed,
                format!("{location} is not in memory, so it cannot be watched"),
                "it is in a register or was optimised out; make it `volatile`, or step instead",
            )
        })?;
        let range = AddressRange(address..address.saturating_add(variable.size));
        let watches = Some(Watchpoint { range, access: self.access.unwrap_or_default() });
        let value = symbols::reread(&handle, &variable).await?;
        let now = report::short(&value);
        let wanted =
            Breakpoint { id: 0, location, places: Vec::new(), watches, variable: Some(variable) };
        permit.still_holds()?;
        let job = move |debugger: &mut Debugger<'_>| {
            let set = debugger.set_breakpoint(wanted)?;
            debugger.session.values.insert((None, set.location.clone()), value);
            Ok(set)
        };
        let (set, _) = handle.run(job).await?;
        Ok(BreakpointSet {
            summary: format!("watchpoint {} is set on {}, which is {now}", set.id, set.location),
            breakpoint: report::breakpoint(&set),
            cursor: permit.cursor,
        })
    }
}

impl Answer for DebugListBreakpoints {
    async fn answer(&self, call: &Call<'_>) -> Result<Breakpoints, Failure> {
        let target = target_named(call.setup, self.target.as_ref())?;
        let name = &target.facts.name;
        let Some(session) = session_of(target).await? else {
            let summary = format!("{name} has no debug session, and so no breakpoints");
            return Ok(Breakpoints { summary, breakpoints: Vec::new(), free: None });
        };
        let count = session.breakpoints.len();
        let free = session.capacity - session.traps().breakpoints.len();
        Ok(Breakpoints {
            summary: format!(
                "{name} has {}, and room for {free} more",
                counted(count, "breakpoint")
            ),
            breakpoints: session.breakpoints.iter().map(report::breakpoint).collect(),
            free: Some(free),
        })
    }
}

impl Drive for DebugClearBreakpoints {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Outcome<Self> {
        let handle = Handle::permitted(call.setup, permit).await?;
        let id = self.id;
        permit.still_holds()?;
        let (cleared, _) = handle.run(move |debugger| debugger.clear_breakpoints(id)).await?;
        if let (Some(id), 0) = (id, cleared) {
            return Err(Failure::invalid_argument(
                format!("there is no breakpoint {id}"),
                "debug_list_breakpoints shows those that there are",
            ));
        }
        let summary = format!("removed {}", counted(cleared, "breakpoint"));
        Ok(BreakpointsCleared { summary, cleared, cursor: permit.cursor })
    }
}
