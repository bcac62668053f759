//! Which signals a C or C++ component reads and writes. `docs/reference/source-analysis.md` says what is found.
//!
//! The files are preprocessed and parsed into a [`program::Program`]. A walk through it, into each
//! call, notes every [`access::Access`] to something that may be a signal. Those of the component
//! are then followed through shared variables, and their names are matched to the DBCs.

mod access;
mod conventions;
mod corpus;
mod dbc;
mod likeness;
pub mod limits;
mod preprocess;
mod program;
mod report;
mod request;
mod resolve;
mod sources;
mod syntax;
mod walk;
mod words;

use rigd_base::Failure;
use rigd_base::contract::ComponentAnalysis;

pub use self::dbc::Dbc;
pub use self::request::Request;

/// The stack has room for [`limits::NESTING`] in each of [`limits::CALL_DEPTH`] calls. Little is ever touched.
const STACK_BYTES: usize = 256 << 20;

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
