//! The rig file's list of what may be read, by name.

use std::ops::Range;

use rigd_base::{ErrorType, Failure};

use super::path::Path;
use super::registers::flattened;
use crate::program::{Program, Symbol, listed, quoted};

const LISTED_ENTRIES: usize = 20;

/// An entry is a name by which something can be asked for, or the start of its full name and `*`.
pub struct AllowList<'l> {
    entries: &'l [String],
    starts: Vec<&'l str>,
    symbols: Vec<&'l Symbol>,
    /// The entries that name no symbol, and so may name a member, a local or a register.
    others: Vec<&'l str>,
}

impl<'l> AllowList<'l> {
    pub fn new(entries: &'l [String], program: &'l Program<'_>) -> Self {
        let (mut starts, mut symbols, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for entry in entries {
            match program.symbols_named(entry) {
                _ if entry.ends_with('*') => starts.push(entry.trim_end_matches('*')),
                named if named.is_empty() => others.push(entry.as_str()),
                named => symbols.extend(named),
            }
        }
        Self { entries, starts, symbols, others }
    }

    fn has_start_of(&self, name: &str) -> bool {
        self.starts.iter().any(|start| name.starts_with(start))
    }

    pub fn has_symbol(&self, symbol: &Symbol) -> bool {
        self.has_start_of(&symbol.name) || self.symbols.contains(&symbol)
    }

    /// Whether it has a variable that is no symbol, such as the local `tick::count`.
    pub fn has_variable(&self, full_name: &str) -> bool {
        self.has_start_of(full_name) || self.others.iter().any(|entry| is_called(full_name, entry))
    }

    pub fn has_register(&self, full_name: &str) -> bool {
        // The first dot is kept, or `TIM1.*` would take in the peripheral `TIM1_NS`.
        let in_full = |name: &str| match name.split_once('.') {
            Some((peripheral, rest)) => format!("{}.{}", flattened(peripheral), flattened(rest)),
            None => flattened(name),
        };
        let name = in_full(full_name);
        self.starts.iter().any(|start| format!("{name}.").starts_with(&in_full(start)))
            || self.entries.iter().any(|entry| in_full(entry) == name)
    }

    /// The entries that name a part of a variable. `cfg.*` stands for all of `cfg`.
    pub fn parts(&self) -> impl Iterator<Item = Path<'l>> {
        let wholes = self.starts.iter().filter_map(|start| start.strip_suffix('.'));
        let wholes = wholes.filter_map(|whole| Path::parse(whole).ok());
        let parts = self.others.iter().filter_map(|entry| Path::parse(entry).ok());
        parts.filter(|path| !path.steps.is_empty()).chain(wholes)
    }

    pub fn extents(&self, program: &Program<'_>) -> Vec<Range<u64>> {
        let matching = program.symbols().iter().filter(|symbol| self.has_start_of(&symbol.name));
        matching.chain(self.symbols.iter().copied()).map(Symbol::extent).collect()
    }

    /// Whether `typed` would be allowed if there were such a symbol.
    pub fn mentions(&self, typed: &str) -> bool {
        self.has_start_of(typed) || self.entries.iter().any(|entry| entry == typed)
    }

    pub fn refusal(&self, typed: &str) -> Failure {
        Failure::new(
            ErrorType::PermissionDenied,
            format!("the rig file does not allow the symbol {}", quoted(typed)),
            format!(
                "the bench's owner can add it to the target's `allowed_symbols`, which has: {}",
                listed(self.entries.iter().cloned(), LISTED_ENTRIES)
            ),
        )
    }
}

/// Whether `typed` is `full_name`, with or without the scopes at its start.
pub fn is_called(full_name: &str, typed: &str) -> bool {
    full_name.strip_suffix(typed).is_some_and(|scopes| scopes.is_empty() || scopes.ends_with("::"))
}
