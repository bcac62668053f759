//! The questions that the inspector answers about an ELF.

use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure, suggest};
use rigd_firmware::program::{
    LineProblem, Place, Program, Snapshot, Symbol, SymbolKind, VariableType,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// How many names a refusal lists.
const SHOWN: usize = 5;

#[derive(Debug, Serialize, Deserialize)]
pub enum Question {
    /// This is answered by [`Found`]. `allowed` is the rig file's list, if it has one.
    Symbol {
        typed: String,
        allowed: Option<Vec<String>>,
    },
    /// This is answered by `Vec<(u64, Place)>`, as is the next.
    Function {
        typed: String,
    },
    Line {
        file: String,
        line: u32,
    },
    /// This is answered by `Vec<Range<u64>>`.
    SameLine {
        address: u64,
    },
    /// This is answered by a `Backtrace`.
    Backtrace(Snapshot),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Found {
    pub symbol: Symbol,
    pub variable: Option<VariableType>,
    /// Only a function has a place.
    pub place: Option<Place>,
}

impl Question {
    pub(super) fn answer(self, program: &Program<'_>) -> Result<Value, Failure> {
        // Code that was inlined at a function's very start must not lend it its name.
        let outermost = |address| program.places_at(address).pop();
        Ok(match self {
            Self::Symbol { typed, allowed } => {
                let symbol = allowed_symbol(program, typed.trim(), allowed.as_deref())?.clone();
                let is_function = symbol.kind == SymbolKind::Function;
                json!(Found {
                    variable: program.type_at(symbol.address).filter(|_| !is_function),
                    place: outermost(symbol.address).filter(|_| is_function),
                    symbol,
                })
            }
            Self::Function { typed } => {
                let is_code = |symbol: &Symbol| symbol.kind != SymbolKind::Variable;
                let address = sole_symbol(program, typed.trim(), "function", is_code)?.address;
                json!([(address, outermost(address))])
            }
            Self::Line { file, line } => {
                let addresses = program.addresses_of_line(file.trim(), line);
                let addresses = addresses.map_err(|problem| no_line(&file, line, problem))?;
                let placed = |address| (address, program.places_at(address).swap_remove(0));
                json!(Vec::from_iter(addresses.into_iter().map(placed)))
            }
            Self::SameLine { address } => json!(program.same_line(address)),
            Self::Backtrace(core) => json!(program.backtrace(core)),
        })
    }
}

/// An entry is a name by which the symbol can be asked for, or the start of its full name and `*`.
fn allowed_symbol<'p>(
    program: &'p Program<'_>,
    typed: &str,
    allowed: Option<&[String]>,
) -> Result<&'p Symbol, Failure> {
    let Some(allowed) = allowed else { return sole_symbol(program, typed, "symbol", |_| true) };
    let (patterns, names): (Vec<_>, Vec<_>) =
        allowed.iter().partition(|entry| entry.ends_with('*'));
    let named: Vec<&Symbol> = names.iter().flat_map(|name| program.symbols_named(name)).collect();
    let fits =
        |name: &str| patterns.iter().any(|pattern| name.starts_with(pattern.trim_end_matches('*')));
    let is_allowed = |symbol: &Symbol| fits(&symbol.name) || named.contains(&symbol);
    let outcome = sole_symbol(program, typed, "allowed symbol", is_allowed);
    let is_listed = fits(typed) || names.iter().any(|name| *name == typed);
    match outcome {
        // Whether there is such a symbol is not told.
        Err(failure) if failure.error_type == ErrorType::SymbolNotFound && !is_listed => {
            Err(Failure::new(
                ErrorType::PermissionDenied,
                format!("the rig file does not allow the symbol {}", quoted(typed)),
                format!(
                    "the bench's owner can add it to the target's `allowed_symbols`, which has: {}",
                    listed(allowed.iter().cloned(), 20)
                ),
            ))
        }
        outcome => outcome,
    }
}

fn sole_symbol<'p>(
    program: &'p Program<'_>,
    typed: &str,
    noun: &str,
    wanted: impl Fn(&Symbol) -> bool,
) -> Result<&'p Symbol, Failure> {
    let mut found = program.symbols_named(typed);
    found.retain(|symbol| wanted(symbol));
    match found[..] {
        [only] => Ok(only),
        [] => {
            let candidates = program.symbols().iter().filter(|symbol| wanted(symbol));
            let guess = suggest::did_you_mean(typed, candidates.map(Symbol::plain_name));
            Err(Failure::new(
                ErrorType::SymbolNotFound,
                format!("the ELF has no {noun} {}{}", quoted(typed), printable(&guess)),
                if program.symbols().is_empty() {
                    "the ELF was stripped; give the one that the linker wrote"
                } else {
                    "the compiler inlined it or left it out: stop at its file and line, or make a \
                     variable `volatile`"
                },
            )
            .or_cause("local variables and the members of a structure are not symbols"))
        }
        _ => {
            let names = Vec::from_iter(found.iter().map(|symbol| symbol.qualified_name()));
            let is_telling =
                |name: &&String| names.iter().filter(|other| other == name).count() == 1;
            let telling = found.iter().zip(&names).take(SHOWN + 1).map(|(symbol, name)| {
                Some(name).filter(is_telling).unwrap_or(&symbol.linkage_name).clone()
            });
            Err(Failure::new(
                ErrorType::SymbolAmbiguous,
                format!("{} names {} symbols", quoted(typed), found.len()),
                format!("give one of: {}", listed(telling, SHOWN)),
            ))
        }
    }
}

fn no_line(typed: &str, line: u32, problem: LineProblem) -> Failure {
    let name_of = |path: &'_ str| path.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
    let not_found =
        |summary, cause: String| Failure::new(ErrorType::SymbolNotFound, summary, cause);
    match problem {
        LineProblem::NoSuchFile(files) if files.is_empty() => not_found(
            "the ELF has no source lines".to_owned(),
            "build it with -g, or `debug = true` in Cargo, and do not strip or compress it".into(),
        ),
        LineProblem::NoSuchFile(files) => {
            let nearest = suggest::ranked(&name_of(typed), files.iter(), |path| name_of(path));
            let shown = if nearest.is_empty() { files.iter().collect() } else { nearest };
            not_found(
                format!("the ELF has no code from {}", quoted(typed)),
                format!("it has: {}", listed(shown.into_iter().cloned(), SHOWN)),
            )
        }
        LineProblem::AmbiguousFile(files) => Failure::new(
            ErrorType::SymbolAmbiguous,
            format!("{} names {} files", quoted(typed), files.len()),
            format!("give more of its path: {}", listed(files.into_iter(), SHOWN)),
        ),
        LineProblem::NoCode { file } => not_found(
            format!("{} has no code at or soon after line {line}", quoted(&file)),
            "the compiler left that code out, or the source has changed since the build".into(),
        ),
    }
}

fn quoted(name: &str) -> String {
    format!("`{}`", printable(&shortened(name, 200)))
}

fn listed(names: impl Iterator<Item = String>, most: usize) -> String {
    let mut shown: Vec<String> = names.take(most + 1).map(|name| quoted(&name)).collect();
    if let Some(beyond) = shown.get_mut(most) {
        *beyond = "…".to_owned();
    }
    if shown.is_empty() { "nothing".to_owned() } else { shown.join(", ") }
}
