//! The questions that the inspector answers about an ELF.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use rigd_base::{ErrorType, Failure, suggest};
use rigd_firmware::program::{
    LineProblem, Program, SHOWN, Snapshot, Symbol, SymbolKind, listed, quoted,
};
use rigd_firmware::variables::{Chip, Inspection, Peripherals, Scope, Variable};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Serialize, Deserialize)]
pub enum Question {
    Variables(Box<Looking>, Wanted),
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
    /// This is answered by a `Range<u64>`.
    Prologue {
        address: u64,
    },
    /// This is answered by a `Backtrace`.
    Backtrace(Snapshot),
    /// This is answered by an `Overflow`.
    Overflow(Snapshot),
    /// This is answered by a `Place`.
    Place {
        address: u64,
    },
}

/// What variables and registers are looked up in, besides the ELF.
#[derive(Debug, Serialize, Deserialize)]
pub struct Looking {
    pub scope: Scope,
    pub svd: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Wanted {
    /// This is answered by a `Variable`, as is the next, which must also be readable.
    Description(String),
    Location(String),
    /// This is answered by a `Reading`.
    Value {
        typed: String,
        offset: u64,
    },
    /// This is answered by a `String`.
    Again(Box<Variable>),
    /// This is answered by `Locals`.
    Locals,
}

impl Question {
    pub(super) fn answer(
        self,
        program: &Program<'_>,
        read_svd: &dyn Fn(&Path) -> Result<Rc<Peripherals>, Failure>,
        chip: Chip<'_>,
    ) -> Result<Value, Failure> {
        // Code that was inlined at a function's very start must not lend it its name.
        let outermost = |address| program.places_at(address).pop();
        Ok(match self {
            Self::Variables(looking, wanted) => {
                let svd = || looking.svd.as_deref().map(read_svd).transpose();
                let inspection = Inspection::new(program, &looking.scope, &svd, chip)?;
                match wanted {
                    Wanted::Description(typed) => json!(inspection.describe(&typed)?),
                    Wanted::Location(typed) => json!(inspection.locate(&typed)?),
                    Wanted::Value { typed, offset } => json!(inspection.read(&typed, offset)?),
                    Wanted::Again(variable) => json!(inspection.reread(&variable)?),
                    Wanted::Locals => json!(inspection.locals()?),
                }
            }
            Self::Function { typed } => {
                let is_code = |symbol: &Symbol| symbol.kind != SymbolKind::Variable;
                let address = program.sole_symbol(typed.trim(), "function", &is_code)?.address;
                let address = program.prologue(address).end;
                json!([(address, outermost(address))])
            }
            Self::Line { file, line } => {
                let addresses = program.addresses_of_line(file.trim(), line);
                let addresses = addresses.map_err(|problem| no_line(&file, line, problem))?;
                let placed = |address| (address, program.places_at(address).swap_remove(0));
                let bodies = addresses.into_iter().map(|address| program.prologue(address).end);
                json!(Vec::from_iter(bodies.map(placed)))
            }
            Self::SameLine { address } => json!(program.same_line(address)),
            Self::Prologue { address } => json!(program.prologue(address)),
            Self::Overflow(core) => json!(program.overflow(core)),
            Self::Place { address } => json!(program.places_at(address).first()),
            Self::Backtrace(core) => json!(program.backtrace(core)),
        })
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
