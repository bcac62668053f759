//! Which signals a C or C++ component reads and writes. `docs/analyzing.md` says what is found.
//!
//! The files are preprocessed and parsed into a [`program::Program`]. A walk through it, into each
//! call, notes every [`access::Access`] to something that may be a signal. Those of the component
//! are then followed through shared variables, and their names are matched to the DBCs.

mod access;
mod conventions;
mod corpus;
mod likeness;
mod preprocess;
mod program;
mod report;
mod resolve;
mod sources;
mod syntax;
mod walk;
mod words;

use std::path::{Path, PathBuf};

use rigd_base::Failure;
use rigd_base::contract::ComponentAnalysis;
use rigd_signals::Database;

/// A request is refused if the component alone is past one of the first three limits. Past the
/// others the result is partial.
pub mod limits {
    pub const FILES: usize = 5000;
    pub const TOTAL_BYTES: u64 = 64 << 20;
    /// How many entries are looked at in one folder and those below it.
    pub const FOLDER_ENTRIES: usize = 200_000;
    pub const FILE_BYTES: u64 = 8 << 20;
    pub const INCLUDE_DEPTH: usize = 64;
    pub const MACRO_DEPTH: usize = 64;
    /// How many tokens the macros of one file may make.
    pub const MACRO_TOKENS: usize = 1_000_000;
    /// How deep statements and expressions may nest.
    pub const NESTING: usize = 400;
    pub const CALL_DEPTH: usize = 32;
    /// Expressions that are visited for the component, and again for the rest.
    pub const STEPS: usize = 5_000_000;
    /// How many shared variables may lie between the component and a signal.
    pub const BRIDGES: usize = 6;
    pub const PARSE_SECONDS: u64 = 20;
    /// How many problems a result lists. The rest are counted.
    pub const PROBLEMS: usize = 50;
}

/// Room for [`limits::NESTING`] in each of [`limits::CALL_DEPTH`] calls. Little is ever touched.
const STACK_BYTES: usize = 256 << 20;

pub struct Dbc {
    /// What the result calls it.
    pub path: String,
    /// The kind of bus, such as `CAN`.
    pub interface: String,
    pub database: Database,
    receivers: corpus::Receivers,
}

impl Dbc {
    /// `database` is what was parsed from `bytes`.
    pub fn new(path: String, interface: &str, database: Database, bytes: &[u8]) -> Self {
        let receivers = corpus::Receivers::in_dbc(bytes);
        Self { path, interface: interface.to_owned(), database, receivers }
    }
}

pub struct Request<'a> {
    pub component: &'a str,
    /// A file or a folder.
    pub source: &'a Path,
    pub dependencies: &'a [PathBuf],
    /// `NAME` or `NAME=VALUE`.
    pub defines: &'a [String],
    pub dbcs: &'a [Dbc],
    /// This is asked about every file, since a link or an `#include` can lead anywhere.
    pub may_read: &'a (dyn Fn(&Path) -> bool + Sync),
}

pub fn analyze(request: &Request<'_>) -> Result<ComponentAnalysis, Failure> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let running = thread.spawn_scoped(scope, || analyze_here(request)).map_err(|cause| {
            Failure::invalid_argument(
                format!("cannot start the analysis: {cause}"),
                "it needs a thread with 256 MiB of address space; see `ulimit -v`",
            )
        })?;
        running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn analyze_here(request: &Request<'_>) -> Result<ComponentAnalysis, Failure> {
    let mut sources = sources::Sources::gather(request)?;
    let mut program = program::Program::default();
    let undefined = preprocess::each_unit(&mut sources, request.defines, |unit, sources| {
        syntax::add(&unit, &mut program, sources);
    })?;
    let accesses = walk::accesses(&program, &mut sources);
    let mut corpus = corpus::Corpus::new(request.dbcs, request.component);
    let mut findings = resolve::findings(&accesses, &corpus);
    if corpus.infer_node(findings.sure_outputs()) {
        findings = resolve::findings(&accesses, &corpus);
    }
    for &site in &findings.cut_short {
        let problem = format!("not followed: it is over {} shared variables away", limits::BRIDGES);
        sources.complain(site, problem);
    }
    Ok(report::of(request, &sources, &corpus, &findings, &undefined))
}
