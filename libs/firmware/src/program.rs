//! What an ELF tells a debugger: symbols, types, source lines and how to unwind the stack.

mod dropped;
pub(crate) mod entries;
mod lines;
pub(crate) mod locations;
mod overflow;
mod symbols;
pub(crate) mod types;
mod unwind;

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use gimli::{Dwarf, EndianSlice, RelocateReader, RunTimeEndian, SectionId};
pub use lines::{LineProblem, Place};
use object::{Object, ObjectSection};
pub use overflow::Overflow;
pub use symbols::{SHOWN, Symbol, SymbolKind, listed, quoted};
pub(crate) use symbols::{ambiguous, last_part};
pub use unwind::{Backtrace, Frame, Snapshot};

use self::dropped::Dropped;
use self::entries::Entries;
use self::symbols::Names;
use self::types::Types;
use self::unwind::Unwinder;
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
    // These are made when they are first needed.
    names: OnceCell<Names>,
    entries: OnceCell<Entries<'a>>,
    unwinder: OnceCell<Option<Unwinder<'a>>>,
    pub(crate) types: Types,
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
        Ok(Self {
            file,
            symbols,
            dwarf,
            lines,
            names: OnceCell::new(),
            entries: OnceCell::new(),
            unwinder: OnceCell::new(),
            types: Types::default(),
        })
    }

    pub(crate) fn entries(&self) -> &Entries<'a> {
        self.entries.get_or_init(|| Entries::index(Arc::clone(&self.dwarf)))
    }

    /// The addresses that the linker has given to code and data.
    pub(crate) fn linked_memory(&self) -> impl Iterator<Item = Range<u64>> {
        use object::SectionKind::{Data, ReadOnlyData, ReadOnlyString, Text, UninitializedData};
        let is_linked =
            |kind| matches!(kind, Text | Data | ReadOnlyData | ReadOnlyString | UninitializedData);
        let linked = self.file.sections().filter(move |section| is_linked(section.kind()));
        linked.map(|section| section.address()..section.address().saturating_add(section.size()))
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
