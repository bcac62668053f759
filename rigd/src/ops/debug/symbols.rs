//! Looking symbols up, and reading them under the rig file's limits.

use std::ops::Range;

use rigd_api::ops::{
    DebugDumpSymbol, DebugReadSymbol, DebugSymbolInfo, SymbolDump, SymbolInfo, SymbolValue,
    SymbolView,
};
use rigd_base::text::shortened;
use rigd_base::values::Size;
use rigd_firmware::program::{Scalar, SymbolKind};
use rigd_probe::probe_rs::MemoryInterface;
use serde_json::{Number, Value};

use super::{Handle, elf_of, session_of, target_named};
use crate::hw::artifacts::Artifact;
use crate::hw::debug::inspector::{self, Found, Question};
use crate::hw::debug::{Debugger, in_hex};
use crate::hw::targets::Target;
use crate::ops::prelude::*;

/// How many bytes one job reads, before RTT and other calls get their turn.
const PIECE_BYTES: u64 = 4096;

async fn look_up(target: &Target, elf: &Artifact, typed: &str) -> Result<Found, Failure> {
    let allowed = target.facts.config.allowed_symbols.clone();
    inspector::ask(elf, &Question::Symbol { typed: typed.to_owned(), allowed }).await
}

fn view(found: &Found) -> SymbolView {
    SymbolView {
        symbol: found.symbol.name.clone(),
        address: in_hex(found.symbol.address),
        size: found.symbol.size,
        type_name: found.variable.as_ref().and_then(|variable| variable.name.clone()),
    }
}

fn shown(text: &str) -> String {
    printable(&shortened(text, 200))
}

fn extent(found: &Found) -> String {
    format!("{} at {}", counted(found.symbol.size, "byte"), in_hex(found.symbol.address))
}

impl Answer for DebugSymbolInfo {
    async fn answer(&self, call: &Call<'_>) -> Result<SymbolInfo, Failure> {
        let target = target_named(call.setup, self.target.as_ref())?;
        let debugged = session_of(target).await?.map(|session| session.elf.id);
        let elf = elf_of(call.control, target, self.artifact.or(debugged)).await?;
        let found = look_up(target, &elf, &self.symbol).await?;
        let kind = match found.symbol.kind {
            SymbolKind::Function => "function",
            SymbolKind::Variable => "variable",
            SymbolKind::Label => "label",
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

/// The symbol, and the addresses that the rig file lets us read for it.
async fn readable(handle: &Handle<'_>, typed: &str) -> Result<(Found, Range<u64>), Failure> {
    let found = look_up(handle.target, &handle.elf, typed).await?;
    let (symbol, facts) = (&found.symbol, &handle.target.facts);
    let (name, limit) = (shown(&symbol.name), facts.config.max_symbol_size());
    if symbol.size > limit.0 {
        return Err(Failure::new(
            ErrorType::PermissionDenied,
            format!("{name} has {}, and the rig file allows {limit}", Size(symbol.size)),
            format!("the bench's owner can raise `max_symbol_size` under [target.{}]", facts.name),
        ));
    }
    let range = symbol.address..symbol.address.saturating_add(symbol.size);
    if range.is_empty() {
        return Err(Failure::invalid_argument(
            format!("{name} has no size, so there is nothing to read"),
            "it is only an address, from a linker script or assembly; debug_symbol_info gives it",
        ));
    }
    Ok((found, range))
}

async fn read_memory(
    handle: &Handle<'_>,
    permit: &Permit<'_>,
    range: Range<u64>,
) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    for address in range.clone().step_by(PIECE_BYTES as usize) {
        permit.still_holds()?;
        let mut piece = vec![0; (range.end - address).min(PIECE_BYTES) as usize];
        let job = move |debugger: &mut Debugger<'_>| match debugger.core.read(address, &mut piece) {
            Ok(()) => Ok(piece),
            Err(error) => Err(Failure::new(
                ErrorType::MemoryReadFailed,
                format!("{} cannot be read: {}", in_hex(address), rigd_probe::describe(&error)),
                "the chip has no memory there, or its clock or power is off",
            )
            .or_cause("the ELF was built for another chip")),
        };
        bytes.extend(handle.run(job).await?.0);
    }
    Ok(bytes)
}

impl Drive for DebugReadSymbol {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<SymbolValue, Failure> {
        let handle = Handle::permitted(call.setup, permit).await?;
        let (found, whole) = readable(&handle, &self.symbol).await?;
        let (name, offset) = (shown(&found.symbol.name), self.offset.unwrap_or(0));
        if offset >= whole.end - whole.start {
            return Err(Failure::invalid_argument(
                format!("`offset` is {offset}, and {name} has {}", extent(&found)),
                "leave it out, or give the last result's `next_offset`",
            ));
        }
        let start = whole.start + offset;
        let part = start..whole.end.min(start.saturating_add(limits::SYMBOL_RESULT_BYTES as u64));
        let bytes = read_memory(&handle, permit, part.clone()).await?;
        let scalar = found.variable.as_ref().and_then(|variable| variable.scalar.as_ref());
        let decoded = scalar.filter(|_| part == whole).and_then(|scalar| decode(scalar, &bytes));
        let (value, label) = decoded.unwrap_or_default();
        let next_offset = (part.end < whole.end).then(|| part.end - whole.start);
        let summary = match (&value, &label, next_offset) {
            (Value::Null, _, None) => format!("read {name}: {}", extent(&found)),
            (Value::Null, _, Some(next)) => {
                format!("read {name} up to byte {next} of its {}", extent(&found))
            }
            (value, Some(label), _) => format!("{name} = {} ({value})", shown(label)),
            (Value::String(text), ..) => format!("{name} = {text}"),
            (value, ..) => format!("{name} = {value}"),
        };
        let (found, hex) = (view(&found), hex::encode(bytes));
        Ok(SymbolValue { summary, found, value, label, hex, next_offset, cursor: permit.cursor })
    }
}

/// The value of little-endian `bytes`, and its label.
fn decode(scalar: &Scalar, bytes: &[u8]) -> Option<(Value, Option<String>)> {
    let mut word = [0; 8];
    word.get_mut(..bytes.len())?.copy_from_slice(bytes);
    let (unsigned, unused_bits) = (u64::from_le_bytes(word), 64 - 8 * bytes.len());
    let signed = (unsigned << unused_bits).cast_signed() >> unused_bits;
    let of_float = |float: f64| {
        Number::from_f64(float).map_or_else(|| float.to_string().into(), Value::Number)
    };
    let value = match (scalar, bytes.len()) {
        (Scalar::Unsigned, _) => unsigned.into(),
        (Scalar::Signed, _) => signed.into(),
        (Scalar::Boolean, _) => (unsigned != 0).into(),
        (Scalar::Pointer, _) => in_hex(unsigned).into(),
        // The value goes through its shortest text, or 0.1 would read 0.10000000149011612.
        (Scalar::Float, 4) => of_float(f32::from_bits(unsigned as u32).to_string().parse().ok()?),
        (Scalar::Float, 8) => of_float(f64::from_bits(unsigned)),
        (Scalar::Float, _) => return None,
        (Scalar::Enumeration(labels), _) => {
            let is_signed = labels.iter().any(|&(_, value)| value < 0);
            let number = if is_signed { signed } else { unsigned.cast_signed() };
            let label = labels.iter().find(|&&(_, value)| value == number);
            return Some((number.into(), label.map(|(name, _)| name.clone())));
        }
    };
    Some((value, None))
}

impl Drive for DebugDumpSymbol {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<SymbolDump, Failure> {
        let handle = Handle::permitted(call.setup, permit).await?;
        let (found, range) = readable(&handle, &self.symbol).await?;
        let bytes = read_memory(&handle, permit, range.clone()).await?;
        let ihex = rigd_firmware::hex::write(range.start, &bytes)
            .map_err(|problem| handle.elf.refusal(&problem))?;
        Ok(SymbolDump {
            summary: format!("dumped {}: {}", shown(&found.symbol.name), extent(&found)),
            found: view(&found),
            ihex: Some(ihex),
            path: None,
            cursor: permit.cursor,
        })
    }
}
