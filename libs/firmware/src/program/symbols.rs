//! An ELF's symbols, and finding one by its name or its address.

use object::{Object, ObjectSymbol};
use serde::{Deserialize, Serialize};

use super::Program;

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
        self.name.split(['(', '.']).next().filter(|name| !name.is_empty()).unwrap_or(&self.name)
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
        let matches =
            rules.map(|rule| Vec::from_iter(self.symbols.iter().filter(|symbol| rule(symbol))));
        let mut found = matches.into_iter().find(|found| !found.is_empty()).unwrap_or_default();
        found.dedup_by_key(|symbol| symbol.address);
        found
    }

    pub(super) fn function_at(&self, address: u64) -> Option<&Symbol> {
        let before =
            &self.symbols[..self.symbols.partition_point(|symbol| symbol.address <= address)];
        before
            .iter()
            .rfind(|symbol| symbol.kind == SymbolKind::Function && symbol.contains(address))
    }
}
