//! From addresses to source lines, and back.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use gimli::Reader as _;
use serde::{Deserialize, Serialize};

use super::{Program, Reader};

/// A line with no code stands for the next one that has some, up to this far.
const LINES_AHEAD: u64 = 20;
const DEEPEST_INLINING: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LineProblem {
    /// No code comes from that file. These are the files that do have code.
    NoSuchFile(Vec<String>),
    AmbiguousFile(Vec<String>),
    NoCode {
        file: String,
    },
}

/// The line and the address at which each statement of a file begins.
type Statements = BTreeSet<(u64, u64)>;

impl<'a> Program<'a> {
    /// The function at `address` and then, if that was inlined, those that it was inlined into.
    /// There is at least one place.
    pub fn places_at(&self, address: u64) -> Vec<Place> {
        let symbol = self.function_at(address).map(|symbol| symbol.name.clone());
        let mut places = Vec::new();
        let frames = self.lines.as_ref().map(|lines| lines.find_frames(address).skip_all_loads());
        if let Some(Ok(mut frames)) = frames {
            while let (Ok(Some(frame)), true) = (frames.next(), places.len() < DEEPEST_INLINING) {
                let name = frame.function.as_ref().and_then(|name| name.demangle().ok());
                let location = frame.location.as_ref();
                places.push(Place {
                    function: name.map(|name| name.into_owned()),
                    file: location.and_then(|location| location.file).map(tidy),
                    line: location.and_then(|location| location.line).filter(|&line| line > 0),
                });
            }
        }
        match places.last_mut() {
            Some(outermost) => outermost.function = outermost.function.take().or(symbol),
            None => places.push(Place { function: symbol, ..Place::default() }),
        }
        places
    }

    /// The code, in the same function, of the source line at `address`. Empty if that is unknown.
    pub fn same_line(&self, address: u64) -> Vec<Range<u64>> {
        let found =
            self.lines.as_ref().zip(self.function_at(address)).and_then(|(lines, function)| {
                let here = lines.find_location(address).ok()??;
                let end = function.address.saturating_add(function.size);
                let pieces = lines.find_location_range(function.address, end).ok()?;
                let same = pieces.filter(|(_, _, location)| {
                    location.line.unwrap_or(0) == 0
                        || (location.file, location.line) == (here.file, here.line)
                });
                Some(same.map(|(start, length, _)| start..start.saturating_add(length)).collect())
            });
        found.unwrap_or_default()
    }

    /// The code that sets up the frame of a function which begins at `address` and keeps a frame
    /// pointer, as an unoptimised one does. Its arguments are in their places only after that. The
    /// range is empty for any other address.
    pub fn prologue(&self, address: u64) -> Range<u64> {
        let function = self.function_at(address).filter(|function| function.address == address);
        let body = self.lines.as_ref().zip(function).and_then(|(lines, function)| {
            let end = address.saturating_add(function.size);
            let (body, ..) = lines.find_location_range(address, end).ok()?.nth(1)?;
            Some(body).filter(|&body| self.has_frame_pointer(body))
        });
        address..body.unwrap_or(address)
    }

    /// The addresses at which to stop for a source line: its first in each function that has it.
    /// `file` is the end of a path, or a path that ends as the compiler's does.
    pub fn addresses_of_line(&self, file: &str, line: u32) -> Result<Vec<u64>, LineProblem> {
        let files = self.statements();
        let typed = tidy(file);
        let shared = |path: &str| {
            typed.rsplit('/').zip(path.rsplit('/')).take_while(|(ours, its)| ours == its).count()
        };
        // An absolute path may be of a checkout that is not the one that was built.
        let needed = if typed.starts_with('/') { 1 } else { typed.split('/').count() };
        let fits = |path: &str| shared(path) >= needed.min(path.split('/').count());
        let best = files.keys().filter(|path| fits(path)).map(|path| shared(path)).max();
        let found: Vec<_> =
            files.iter().filter(|(path, _)| fits(path) && Some(shared(path)) == best).collect();
        let (path, statements) = match found[..] {
            [only] => only,
            [] => return Err(LineProblem::NoSuchFile(files.keys().cloned().collect())),
            _ => {
                let paths = found.iter().map(|&(path, _)| path.clone());
                return Err(LineProblem::AmbiguousFile(paths.collect()));
            }
        };
        let near = (u64::from(line), 0)..=(u64::from(line) + LINES_AHEAD, u64::MAX);
        let nearest = statements.range(near).next();
        let &(line, _) = nearest.ok_or_else(|| LineProblem::NoCode { file: path.clone() })?;
        let on_line = statements.range((line, 0)..=(line, u64::MAX));
        let mut addresses: Vec<u64> = on_line.map(|&(_, address)| address).collect();
        addresses.dedup_by_key(|&mut address| {
            self.function_at(address).map(|function| function.address)
        });
        Ok(addresses)
    }

    fn statements(&self) -> BTreeMap<String, Statements> {
        let mut files = BTreeMap::<String, Statements>::new();
        for unit in self.units() {
            let Some(program) = unit.line_program.clone() else { continue };
            let mut by_index = BTreeMap::<u64, Statements>::new();
            let mut rows = program.rows();
            while let Ok(Some((_, row))) = rows.next_row() {
                if let (Some(line), true) = (row.line(), row.is_stmt() && !row.end_sequence()) {
                    by_index
                        .entry(row.file_index())
                        .or_default()
                        .insert((line.get(), row.address()));
                }
            }
            for (index, statements) in by_index {
                if let Some(path) = self.path_of(&unit, rows.header(), index) {
                    files.entry(path).or_default().extend(statements);
                }
            }
        }
        files
    }

    fn path_of(
        &self,
        unit: &gimli::Unit<Reader<'a>>,
        header: &gimli::LineProgramHeader<Reader<'a>>,
        index: u64,
    ) -> Option<String> {
        let file = header.file(index)?;
        let text = |value| self.dwarf.attr_string(unit, value).ok();
        let folder = file.directory(header).filter(|_| file.directory_index() != 0).and_then(text);
        let mut path = String::new();
        for part in [unit.comp_dir.clone(), folder, text(file.path_name())].into_iter().flatten() {
            let part = part.to_string_lossy().ok()?;
            let absolute = part.starts_with(['/', '\\']) || part.get(1..2) == Some(":");
            path = if absolute || path.is_empty() { part.into() } else { format!("{path}/{part}") };
        }
        Some(tidy(&path))
    }
}

/// Gives `path` forward slashes, and takes out each `.` and needless `..`.
fn tidy(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")) {
        match parts.last() {
            Some(&last) if part == ".." && last != ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
}
