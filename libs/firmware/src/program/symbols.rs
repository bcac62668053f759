//! An ELF's symbols, and finding one by its name or its address.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use object::{Object, ObjectSymbol};
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure, suggest};
use serde::{Deserialize, Serialize};

use super::Program;

/// How many names a refusal lists.
pub const SHOWN: usize = 5;

/// The places in the list of symbols at which each name may be meant.
pub(super) type Names = HashMap<String, Vec<usize>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SymbolKind {
    Function,
    Variable,
    /// An address with no type, from assembly or a linker script.
    Label,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    /// The demangled name.
    pub name: String,
    pub linkage_name: String,
    /// The source file of a `static`.
    pub unit: Option<String>,
    pub kind: SymbolKind,
    pub address: u64,
    pub size: u64,
}

impl Symbol {
    /// A name that tells it from a `static` of the same name in another file.
    pub fn qualified_name(&self) -> String {
        match &self.unit {
            Some(unit) if !self.name.contains("::") => format!("{unit}::{}", self.name),
            _ => self.name.clone(),
        }
    }

    /// The name without the parameters of C++, or the `.0` and `.constprop.0` that GCC appends.
    pub fn plain_name(&self) -> &str {
        // C++ puts a function, or `(anonymous namespace)`, before what is declared in it.
        let own = [")::", ") const::"].iter().find_map(|end| self.name.rsplit_once(end));
        let own = own.map_or(&*self.name, |(_, own)| own);
        own.split(['(', '.']).next().filter(|name| !name.is_empty()).unwrap_or(own)
    }

    pub fn extent(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }

    pub(super) fn contains(&self, address: u64) -> bool {
        address.checked_sub(self.address).is_some_and(|offset| offset < self.size)
    }
}

pub(super) fn read(file: &object::File<'_>) -> Vec<Symbol> {
    let thumb = file.architecture() == object::Architecture::Arm;
    let (mut symbols, mut unit) = (Vec::new(), None);
    for symbol in file.symbols() {
        // Names that begin with `$` mark where code and data alternate.
        let Some(name) = symbol.name().ok().filter(|name| !name.starts_with('$')) else { continue };
        let kind = match symbol.kind() {
            object::SymbolKind::File => {
                unit = name.rsplit(['/', '\\']).next().filter(|name| !name.is_empty());
                continue;
            }
            _ if name.is_empty() || symbol.is_undefined() => continue,
            object::SymbolKind::Text => SymbolKind::Function,
            object::SymbolKind::Data => SymbolKind::Variable,
            object::SymbolKind::Unknown | object::SymbolKind::Label => SymbolKind::Label,
            _ => continue,
        };
        // The lowest bit of a function's address says that it is Thumb code.
        let address = symbol.address() & !u64::from(thumb && kind == SymbolKind::Function);
        symbols.push(Symbol {
            name: addr2line::demangle_auto(name.into(), None).into_owned(),
            linkage_name: name.to_owned(),
            unit: unit.filter(|_| symbol.is_local()).map(str::to_owned),
            kind,
            address,
            size: symbol.size(),
        });
    }
    symbols.sort_by_key(|symbol| symbol.address);
    symbols
}

/// A name without the namespaces, modules or file before it.
pub(crate) fn last_part(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name)
}

pub fn quoted(name: &str) -> String {
    format!("`{}`", printable(&shortened(name, 200)))
}

pub fn listed(names: impl Iterator<Item = String>, most: usize) -> String {
    let mut shown: Vec<String> = names.take(most + 1).map(|name| quoted(&name)).collect();
    if let Some(beyond) = shown.get_mut(most) {
        *beyond = "…".to_owned();
    }
    if shown.is_empty() { "nothing".to_owned() } else { shown.join(", ") }
}

pub(crate) fn ambiguous(typed: &str, count: usize, names: impl Iterator<Item = String>) -> Failure {
    Failure::new(
        ErrorType::SymbolAmbiguous,
        format!("{} names {count} symbols", quoted(typed)),
        format!("give one of: {}", listed(names, SHOWN)),
    )
}

fn names_of(symbols: &[Symbol]) -> Names {
    let mut names = Names::new();
    for (place, symbol) in symbols.iter().enumerate() {
        let own = [&*symbol.name, &*symbol.linkage_name, last_part(symbol.plain_name())];
        for name in BTreeSet::from(own) {
            names.entry(name.to_owned()).or_default().push(place);
        }
    }
    names
}

impl Program<'_> {
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// The symbols that `typed` names exactly, or else those that it names as the source does:
    /// `COUNT` for `app::COUNT`, `calls` for `calls.0`. Two names of one address count once.
    pub fn symbols_named(&self, typed: &str) -> Vec<&Symbol> {
        let tail = format!("::{typed}");
        let rules: [&dyn Fn(&Symbol) -> bool; 3] = [
            &|symbol| symbol.name == typed || symbol.linkage_name == typed,
            &|symbol| symbol.plain_name() == typed || symbol.qualified_name() == typed,
            &|symbol| symbol.plain_name().ends_with(&tail),
        ];
        let names = self.names.get_or_init(|| names_of(&self.symbols));
        let places = [typed, last_part(typed)].into_iter().filter_map(|name| names.get(name));
        let places = BTreeSet::from_iter(places.flatten());
        let candidates = places.iter().map(|&&place| &self.symbols[place]);
        let matches =
            rules.map(|rule| Vec::from_iter(candidates.clone().filter(|symbol| rule(symbol))));
        let mut found = matches.into_iter().find(|found| !found.is_empty()).unwrap_or_default();
        found.dedup_by_key(|symbol| symbol.address);
        found
    }

    /// The one `wanted` symbol that `typed` names. A refusal calls it a `noun`.
    pub fn sole_symbol(
        &self,
        typed: &str,
        noun: &str,
        wanted: &dyn Fn(&Symbol) -> bool,
    ) -> Result<&Symbol, Failure> {
        let mut found = self.symbols_named(typed);
        found.retain(|symbol| wanted(symbol));
        match found[..] {
            [only] => Ok(only),
            [] => {
                let candidates = self.symbols.iter().filter(|symbol| wanted(symbol));
                let guess = suggest::did_you_mean(typed, candidates.map(Symbol::plain_name));
                Err(Failure::new(
                    ErrorType::SymbolNotFound,
                    format!("the ELF has no {noun} {}{}", quoted(typed), printable(&guess)),
                    if self.symbols.is_empty() {
                        "the ELF was stripped; give the one that the linker wrote"
                    } else {
                        "the compiler inlined it or left it out: stop at its file and line, or \
                         make a variable `volatile`"
                    },
                ))
            }
            _ => {
                let names = Vec::from_iter(found.iter().map(|symbol| symbol.qualified_name()));
                let is_telling =
                    |name: &&String| names.iter().filter(|other| other == name).count() == 1;
                let telling = found.iter().zip(&names).take(SHOWN + 1).map(|(symbol, name)| {
                    Some(name).filter(is_telling).unwrap_or(&symbol.linkage_name).clone()
                });
                Err(ambiguous(typed, found.len(), telling))
            }
        }
    }

    pub(crate) fn function_at(&self, address: u64) -> Option<&Symbol> {
        let before =
            &self.symbols[..self.symbols.partition_point(|symbol| symbol.address <= address)];
        before
            .iter()
            .rfind(|symbol| symbol.kind == SymbolKind::Function && symbol.contains(address))
    }
}
