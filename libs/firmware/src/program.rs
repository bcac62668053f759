//! What an ELF tells a debugger: symbols, types, source lines and how to unwind the stack.

mod dropped;
mod lines;
mod symbols;
mod types;
mod unwind;

use std::sync::Arc;

use gimli::{Dwarf, EndianSlice, RelocateReader, RunTimeEndian, SectionId};
pub use lines::{LineProblem, Place};
use object::{Object, ObjectSection};
pub use symbols::{Symbol, SymbolKind};
pub use types::{Scalar, VariableType};
pub use unwind::{Backtrace, Frame, Snapshot};

use self::dropped::Dropped;
use crate::Problem;

type Section<'a> = EndianSlice<'a, RunTimeEndian>;
type Reader<'a> = RelocateReader<Section<'a>, Dropped>;

/// Debug information that is missing or cannot be read gives no answer, and is no error: symbols
/// alone are of use.
pub struct Program<'a> {
    file: object::File<'a>,
    /// The symbols, in order of address.
    symbols: Vec<Symbol>,
    dwarf: Arc<Dwarf<Reader<'a>>>,
    lines: Option<addr2line::Context<Reader<'a>>>,
}

impl<'a> Program<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Problem> {
        let file =
            object::File::parse(bytes).map_err(|cause| Problem::DamagedElf(cause.to_string()))?;
        let symbols = symbols::read(&file);
        let runs_at_zero =
            symbols.iter().any(|symbol| symbol.kind == SymbolKind::Function && symbol.address == 0);
        let to = if file.is_64() { u64::MAX } else { u32::MAX.into() };
        let Ok(dwarf) = Dwarf::load(|id| {
            let data = section(&file, id.name());
            let dropped = match id {
                _ if runs_at_zero => Dropped::Stays,
                SectionId::DebugLine | SectionId::DebugAddr => {
                    Dropped::Moves { to, except: [].into() }
                }
                SectionId::DebugInfo => {
                    let except = dropped::unit_entries(data, section(&file, ".debug_abbrev"));
                    Dropped::Moves { to, except }
                }
                _ => Dropped::Stays,
            };
            Ok::<_, std::convert::Infallible>(Reader::new(data, dropped))
        });
        let dwarf = Arc::new(dwarf);
        let lines = addr2line::Context::from_arc_dwarf(Arc::clone(&dwarf)).ok();
        Ok(Self { file, symbols, dwarf, lines })
    }

    fn units(&self) -> impl Iterator<Item = gimli::Unit<Reader<'a>>> {
        let mut headers = self.dwarf.units();
        std::iter::from_fn(move || headers.next().ok().flatten())
            .filter_map(|header| self.dwarf.unit(header).ok())
    }
}

fn section<'a>(file: &object::File<'a>, name: &str) -> Section<'a> {
    let endian = if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let data = file.section_by_name(name).and_then(|section| section.compressed_data().ok());
    let plain = data.filter(|data| data.format == object::CompressionFormat::None);
    EndianSlice::new(plain.map_or(&[], |data| data.data), endian)
}
