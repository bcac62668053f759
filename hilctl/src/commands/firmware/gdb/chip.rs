//! The chip on the bench, through calls that block.

use rigd_api::ops::{
    FlashFirmware, GdbAction, GdbReply, GdbRequest, GdbStop, GdbTarget, GdbWait, Json, ResetMode,
    ResetTarget, Traps,
};
use rigd_client::upload;
use tokio::runtime::Handle;

use super::load::Written;
use crate::prelude::*;

pub struct Chip {
    pub runtime: Handle,
    bench: Bench,
    connection: Connection,
    name: Option<Name>,
    elf: Option<PathBuf>,
    pub about: GdbTarget,
    /// This is `None` while the core runs.
    pub stop: Option<GdbStop>,
    traps: Traps,
    pub written: Written,
}

impl Chip {
    pub fn attach(
        runtime: Handle,
        bench: Bench,
        connection: Connection,
        name: Option<Name>,
        elf: Option<PathBuf>,
    ) -> Result<Self, Failure> {
        let (about, traps, written) = (GdbTarget::default(), Traps::default(), Written::default());
        let mut chip =
            Self { runtime, bench, connection, name, elf, about, stop: None, traps, written };
        chip.start_session().map(|()| chip)
    }

    fn start_session(&mut self) -> Result<(), Failure> {
        self.about = self.request(GdbAction::Attach)?.chip.unwrap_or_default();
        self.rearm(|_| ())
    }

    pub fn request(&mut self, action: GdbAction) -> Result<GdbReply, Failure> {
        let request = GdbRequest { action, target: self.name.clone() };
        let reply = self.runtime.block_on(self.connection.call(&request))?;
        self.stop.clone_from(&reply.stop);
        Ok(reply)
    }

    /// A change that the chip refuses is not kept.
    pub fn rearm(&mut self, change: impl FnOnce(&mut Traps)) -> Result<(), Failure> {
        let mut traps = self.traps.clone();
        change(&mut traps);
        self.request(GdbAction::Arm { traps: traps.clone() })?;
        self.traps = traps;
        Ok(())
    }

    pub const fn has_watchpoints(&self) -> bool {
        !self.traps.watchpoints.is_empty()
    }

    /// This has a connection of its own, so dropping it disturbs no other call.
    pub async fn next_stop(&self) -> Result<GdbStop, Failure> {
        let request = GdbWait { wait: Span(limits::WAIT), target: self.name.clone() };
        loop {
            if let Some(stop) = self.bench.call(&request).await?.stop {
                return Ok(stop);
            }
        }
    }

    /// Leaves the core halted at its first instruction.
    pub fn reset(&mut self) -> Result<String, Failure> {
        let (target, mode) = (self.name.clone(), Some(ResetMode::Halt));
        self.restart_with(&ResetTarget { target, mode, ..ResetTarget::default() })
    }

    /// Flashes what gdb has written, as any other firmware is flashed.
    pub fn flash(&mut self) -> Result<String, Failure> {
        let (name, bytes) = std::mem::take(&mut self.written).into_file(self.elf.as_deref())?;
        let uploaded = self.runtime.block_on(upload::bytes(&mut self.connection, &name, &bytes))?;
        let arguments = json!({"artifact": uploaded.artifact, "target": self.name, "reset": false});
        self.restart_with(&FlashFirmware::parse(arguments)?)
    }

    /// Makes a call that ends the session, even if it then fails. Returns its summary.
    fn restart_with(&mut self, operation: &impl Json) -> Result<String, Failure> {
        let outcome = self.runtime.block_on(self.connection.call_untyped(operation));
        let restarted = self.start_session();
        let summary = outcome?.summary().to_owned();
        restarted.map(|()| summary)
    }
}
