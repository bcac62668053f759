//! What a firmware file puts where.

use std::ops::Range;

use crate::problem::span;
use crate::segments::{Pieces, Segment};
use crate::{Architecture, Foreign, Format, Problem, elf, hex};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub format: Format,
    /// There is at least one, and they are in order of address. None is empty, and no two touch.
    pub segments: Vec<Segment>,
    /// Only an ELF says what it was built for.
    pub architecture: Option<Architecture>,
    /// The addresses at which an ELF's sections are loaded, to name them in a refusal.
    sections: Vec<(String, Range<u64>)>,
}

impl Image {
    /// `bin_address` is where a raw binary begins. The other formats must not be given one.
    pub fn parse(bytes: &[u8], format: Format, bin_address: Option<u64>) -> Result<Self, Problem> {
        if bytes.is_empty() {
            return Err(Problem::Empty);
        }
        if let Some(foreign) = Foreign::of(bytes) {
            return Err(Problem::Foreign(foreign));
        }
        let mut pieces = Pieces::default();
        let (mut architecture, mut sections) = (None, Vec::new());
        match (format, bin_address) {
            (Format::Bin, Some(address)) => pieces.add(address, bytes)?,
            (Format::Bin, None) => return Err(Problem::NoAddress),
            (_, Some(_)) => return Err(Problem::NeedlessAddress(format)),
            (Format::Hex, None) => hex::read(bytes, &mut pieces)?,
            (Format::Elf, None) => {
                let contents = elf::read(bytes)?;
                architecture = Some(contents.architecture);
                for elf::Loaded { name, address, data } in contents.sections {
                    pieces.add(address, data)?;
                    sections.push((name, address..address + data.len() as u64));
                }
            }
        }
        Ok(Self { format, segments: pieces.joined()?, architecture, sections })
    }

    /// How many bytes it loads.
    pub fn size(&self) -> u64 {
        self.segments.iter().map(|segment| segment.data.len() as u64).sum()
    }

    /// A file that does not tell its architecture passes.
    pub fn check_architecture(&self, chip: Architecture) -> Result<(), Problem> {
        match self.architecture {
            Some(built_for) if built_for != chip => {
                Err(Problem::WrongArchitecture { built_for, chip })
            }
            _ => Ok(()),
        }
    }

    /// Every byte must be in some range of `flash`, and in none of `protected`. A flasher erases
    /// whole sectors, so it must widen `protected` to them, or restore what it does not write.
    pub fn check_fits(
        &self,
        flash: &[Range<u64>],
        protected: &[Range<u64>],
    ) -> Result<(), Problem> {
        for range in self.segments.iter().map(Segment::range) {
            if let Some(outside) = first_uncovered(&range, flash) {
                let what = self.describe(outside..range.end);
                return Err(Problem::OutsideFlash { what, flash: flash.to_vec() });
            }
            for protected in protected {
                let shared = range.start.max(protected.start)..range.end.min(protected.end);
                if !shared.is_empty() {
                    let (what, protected) = (self.describe(shared), protected.clone());
                    return Err(Problem::Protected { what, protected });
                }
            }
        }
        Ok(())
    }

    fn describe(&self, range: Range<u64>) -> String {
        match self.sections.iter().find(|(_, section)| section.contains(&range.start)) {
            Some((name, _)) => format!("the data at {} (from section {name})", span(&range)),
            None => format!("the data at {}", span(&range)),
        }
    }
}

fn first_uncovered(range: &Range<u64>, cover: &[Range<u64>]) -> Option<u64> {
    let mut address = range.start;
    while address < range.end {
        match cover.iter().find(|cover| cover.contains(&address)) {
            Some(cover) => address = cover.end,
            None => return Some(address),
        }
    }
    None
}
