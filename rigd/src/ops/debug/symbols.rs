//! Looking symbols up, and reading variables and registers under the rig file's limits.

use async_trait::async_trait;
use rigd_api::ops::{
    DebugDumpSymbol, DebugLocals, DebugReadSymbol, DebugSymbolInfo, FrameLocals, LocalVariable,
    SymbolDump, SymbolInfo, SymbolValue, SymbolView,
};
use rigd_base::text::shortened;
use rigd_firmware::program::SymbolKind;
use rigd_firmware::variables::{Locals, Read, Reading, Variable};
use rigd_probe::probe_rs::{Core, Error, MemoryInterface};
use serde::de::DeserializeOwned;

use super::{Handle, elf_of, session_of, target_named};
use crate::hw::debug::inspector::{self, ChipMemory, Question, Wanted};
use crate::hw::debug::{Debugger, in_hex};
use crate::ops::prelude::*;

/// How many bytes one job reads, before RTT and other calls get their turn.
const PIECE_BYTES: u64 = 4096;

fn view(variable: &Variable) -> SymbolView {
    SymbolView {
        symbol: variable.name.clone(),
        address: variable.address.map(in_hex),
        size: variable.size,
        type_name: variable.type_name.clone(),
    }
}

fn shown(text: &str) -> String {
    printable(&shortened(text, 200))
}

fn extent(variable: &Variable) -> String {
    let place = variable.address.map(|address| format!(" at {}", in_hex(address)));
    counted(variable.size, "byte") + &place.unwrap_or_default()
}

impl Answer for DebugSymbolInfo {
    async fn answer(&self, call: &Call<'_>) -> Result<SymbolInfo, Failure> {
        let target = target_named(call.setup, self.target.as_ref())?;
        let debugged = session_of(target).await?.map(|session| session.elf.id);
        let elf = elf_of(call.control, target, self.artifact.or(debugged)).await?;
        let wanted = Wanted::Description(self.symbol.clone());
        let found: Variable =
            inspector::ask(&elf, &Question::Variables(target.facts.looking(), wanted)).await?;
        let kind = match found.kind {
            Some(SymbolKind::Function) => "function",
            Some(SymbolKind::Variable) => "variable",
            Some(SymbolKind::Label) => "label",
            None => "register",
        };
        let (view, place) = (view(&found), found.place.clone().unwrap_or_default());
        let typed = view.type_name.as_ref().map(|name| format!(" of type {}", shown(name)));
        let (name, typed) = (shown(&view.symbol), typed.unwrap_or_default());
        Ok(SymbolInfo {
            summary: format!("{name} is a {kind}{typed}: {}", extent(&found)),
            found: view,
            kind: kind.to_owned(),
            file: place.file,
            line: place.line,
        })
    }
}

/// The chip of a session, for as long as the call's permit holds.
struct SessionMemory<'a> {
    handle: &'a Handle<'a>,
    permit: Option<&'a Permit<'a>>,
}

fn read_from(core: &mut Core<'_>, read: Read) -> Result<Vec<u8>, Error> {
    let Read { address, size, is_register } = read;
    Ok(match size {
        1 if is_register => vec![core.read_word_8(address)?],
        2 if is_register => core.read_word_16(address)?.to_le_bytes().into(),
        _ => {
            let mut bytes = vec![0; size as usize];
            core.read(address, &mut bytes)?;
            bytes
        }
    })
}

#[async_trait]
impl ChipMemory for SessionMemory<'_> {
    async fn read(&self, all: Read) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        for done in (0..all.size).step_by(PIECE_BYTES as usize) {
            self.permit.map_or(Ok(()), Permit::still_holds)?;
            let address = all.address.saturating_add(done);
            let piece = Read { address, size: (all.size - done).min(PIECE_BYTES), ..all };
            let unreadable = move |cause: String| {
                Failure::new(
                    ErrorType::MemoryReadFailed,
                    format!("{} cannot be read: {cause}", in_hex(address)),
                    "the chip has no memory there, or its clock or power is off",
                )
                .or_cause("the ELF was built for another chip")
            };
            // probe-rs would wrap such an address round.
            if address.saturating_add(piece.size) > 1 << 32 {
                return Err(unreadable("it is beyond the chip's addresses".to_owned()));
            }
            let job = move |debugger: &mut Debugger<'_>| {
                let read = read_from(&mut debugger.core, piece);
                read.map_err(|error| unreadable(rigd_probe::describe(&error)))
            };
            bytes.extend(self.handle.run(job).await?.0);
        }
        Ok(bytes)
    }
}

impl SessionMemory<'_> {
    async fn ask<T: DeserializeOwned>(
        &self,
        wanted: Wanted,
        frame: Option<usize>,
        force: bool,
    ) -> Result<T, Failure> {
        let Handle { target, elf, .. } = self.handle;
        let mut looking = target.facts.looking();
        (looking.scope.frame, looking.scope.force) = (frame, force);
        if let Some(halt) = session_of(target).await?.and_then(|session| session.halt) {
            looking.scope.core = Some(halt.snapshot.clone());
            looking.scope.has_faulted = halt.fault.is_some();
        }
        inspector::ask_with(elf, &Question::Variables(looking, wanted), self).await
    }
}

/// Finds a variable that the rig file allows to be read.
pub(super) async fn locate(
    handle: &Handle<'_>,
    permit: &Permit<'_>,
    typed: &str,
    frame: Option<usize>,
) -> Result<Variable, Failure> {
    let memory = SessionMemory { handle, permit: Some(permit) };
    memory.ask(Wanted::Location(typed.to_owned()), frame, false).await
}

/// The value, as one line, that is now where `variable` was found.
pub(super) async fn reread(handle: &Handle<'_>, variable: &Variable) -> Result<String, Failure> {
    let wanted = Wanted::Again(Box::new(variable.clone()));
    SessionMemory { handle, permit: None }.ask(wanted, None, false).await
}

pub(super) async fn locals(handle: &Handle<'_>, frame: Option<usize>) -> Result<Locals, Failure> {
    SessionMemory { handle, permit: None }.ask(Wanted::Locals, frame, false).await
}

impl Drive for DebugReadSymbol {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<SymbolValue, Failure> {
        let handle = Handle::permitted(call.setup, permit).await?;
        let offset = self.offset.unwrap_or(0);
        let wanted = Wanted::Value { typed: self.symbol.clone(), offset };
        let memory = SessionMemory { handle: &handle, permit: Some(permit) };
        let Reading { variable, value, label, fields, text, bytes } =
            memory.ask(wanted, self.frame, self.force.unwrap_or(false)).await?;
        let (name, end) = (shown(&variable.name), offset + bytes.len() as u64);
        let next_offset = (!bytes.is_empty() && end < variable.size).then_some(end);
        let summary = match next_offset {
            _ if !value.is_null() || bytes.is_empty() => format!("{name} = {text}"),
            None => format!("read {name}: {}", extent(&variable)),
            Some(next) => format!("read {name} up to byte {next} of its {}", extent(&variable)),
        };
        let (found, hex, cursor) = (view(&variable), hex::encode(bytes), permit.cursor);
        Ok(SymbolValue { summary, found, value, label, fields, hex, next_offset, cursor })
    }
}

impl Drive for DebugLocals {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<FrameLocals, Failure> {
        let handle = Handle::permitted(call.setup, permit).await?;
        permit.still_holds()?;
        let Locals { frame, place, variables, withheld } = locals(&handle, self.frame).await?;
        let function = place.function.as_deref().map(|name| format!(", {},", shown(name)));
        let (function, count) =
            (function.unwrap_or_default(), counted(variables.len(), "variable"));
        let mut summary = format!("frame {frame}{function} has {count}");
        if withheld > 0 {
            summary += &format!(", and {withheld} that `allowed_symbols` does not list");
        }
        let variables = variables.into_iter().map(|local| LocalVariable {
            name: local.name,
            type_name: local.type_name,
            value: local.value,
            argument: local.is_argument,
        });
        Ok(FrameLocals { summary, frame, variables: variables.collect(), cursor: permit.cursor })
    }
}

impl Drive for DebugDumpSymbol {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<SymbolDump, Failure> {
        let handle = Handle::permitted(call.setup, permit).await?;
        let found = locate(&handle, permit, &self.symbol, None).await?;
        let name = shown(&found.name);
        let address = found.address.filter(|_| found.kind.is_some() && found.size > 0);
        let address = address.ok_or_else(|| {
            let summary = format!("{name} is not one piece of memory, so it cannot be dumped");
            Failure::invalid_argument(summary, "debug_read_symbol reads it")
        })?;
        let memory = SessionMemory { handle: &handle, permit: Some(permit) };
        let bytes = memory.read(Read { address, size: found.size, is_register: false }).await?;
        let ihex = rigd_firmware::hex::write(address, &bytes)
            .map_err(|problem| handle.elf.refusal(&problem))?;
        Ok(SymbolDump {
            summary: format!("dumped {name}: {}", extent(&found)),
            found: view(&found),
            ihex: Some(ihex),
            path: None,
            cursor: permit.cursor,
        })
    }
}
