//! The daemon's side of `hilctl gdb`.

use rigd_api::ops::{Base64, GdbAction, GdbReply, GdbRequest, GdbStop, GdbWait};
use tokio::time::{Instant, sleep};

use super::POLL;
use crate::hw::targets::Board;
use crate::ops::prelude::*;
use crate::ops::target::target_named;

fn reply(target: &Name, stop: Option<GdbStop>) -> GdbReply {
    let state = if stop.is_some() { "halted" } else { "running" };
    GdbReply { summary: format!("{target} is {state}"), chip: None, stop, data: Base64::default() }
}

impl Drive for GdbRequest {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<GdbReply, Failure> {
        let target = call.setup.target(permit.resource)?;
        let action = self.action.clone();
        let _turn = target.turn.lock().await;
        permit.still_holds()?;
        let job = move |board: &mut Board| {
            let chip = match action {
                GdbAction::Attach => Some(board.start_raw_session()?),
                GdbAction::Detach => {
                    return board.end_debugging().map(|_| reply(&board.facts.name, None));
                }
                _ => None,
            };
            let name = board.facts.name.clone();
            let (session, mut core) = board.raw_session()?;
            let data = Base64(session.act(&mut core, action)?);
            Ok(GdbReply { chip, data, ..reply(&name, session.observe(&mut core)?) })
        };
        target.run(job).await
    }
}

impl Answer for GdbWait {
    async fn answer(&self, call: &Call<'_>) -> Result<GdbReply, Failure> {
        let target = target_named(call.setup, self.target.as_ref())?;
        check_policy(call.setup, Permission::DebugRaw, &target.facts.name)?;
        let deadline = Instant::now() + self.wait.0;
        loop {
            let observe = |board: &mut Board| {
                let (session, mut core) = board.raw_session()?;
                session.observe(&mut core)
            };
            let stop = target.run(observe).await?;
            if stop.is_some() || Instant::now() >= deadline {
                return Ok(reply(&target.facts.name, stop));
            }
            sleep(POLL).await;
        }
    }
}
