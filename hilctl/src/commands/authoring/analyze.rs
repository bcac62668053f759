//! `hilctl analyze`

use rigd_api::contract::SignalMatch;
use rigd_api::ops::AnalyzeComponent;
use rigd_base::Reply;
use rigd_base::text::printable;
use rigd_project::Result;
use rigd_project::analyze::analyze_component;

use crate::bench_args::BenchArgs;
use crate::output;
use crate::output::table::{Cell, table};
use crate::project::project;

const EXAMPLES: &str = "\
Examples:
  hilctl analyze src/brake --component Brake --dbc chassis.dbc
  hilctl analyze src/brake.c --component Brake --dbc chassis.dbc --repo-root . -D HAS_ABS";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The component: a C or C++ file, or a folder of them
    source: String,
    /// What to call it [default: the name of SOURCE]
    #[arg(long, value_name = "NAME")]
    component: Option<String>,
    /// The DBC files [default: those of the rig]
    #[arg(long, value_name = "FILE", num_args = 1..)]
    dbc: Vec<String>,
    /// Headers, shims or another component to follow calls into; can be given several times
    #[arg(long, value_name = "PATH", visible_alias = "dep", alias = "dependencies")]
    dependency: Vec<String>,
    /// The firmware's folder, all of which is taken as a dependency
    #[arg(long, value_name = "DIR")]
    repo_root: Option<String>,
    /// A macro of the build; can be given several times
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Where to write the contract [default: contracts/NAME.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<String>,
    /// Replace that file even if somebody has edited it
    #[arg(long, alias = "force")]
    overwrite: bool,
    /// Write nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    let source = std::path::absolute(&args.source).unwrap_or_default();
    let stem = || source.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    // A daemon cannot be started on CruciHiL's rig file, but its DBCs can be read.
    let foreign_rig = bench.rig.as_ref().filter(|it| rigd_project::rig_file::is_crucihils(it));
    let request = AnalyzeComponent {
        component_name: args.component.unwrap_or_else(stem),
        source_path: args.source,
        dbc_paths: args.dbc,
        rig_toml_path: foreign_rig.map(|it| it.display().to_string()),
        dependencies: args.dependency,
        repo_root: args.repo_root,
        defines: args.define,
        ai_provider: None,
        output_path: args.output,
        overwrite: args.overwrite,
        dry_run: args.dry_run,
    };
    let needs_rig = request.dbc_paths.is_empty() && request.rig_toml_path.is_none();
    let bench = needs_rig.then(|| bench.open()).transpose()?;
    let analysis = analyze_component(bench.as_ref(), &project(), &request).await?;
    if json {
        return output::print_json(&Reply::success(&analysis));
    }
    let inputs = analysis.inputs.iter().map(|it| row("input", it));
    let rows = Vec::from_iter(inputs.chain(analysis.outputs.iter().map(|it| row("output", it))));
    if !rows.is_empty() {
        output::print(&table(
            ["WAY", "SIGNAL", "CONFIDENCE", "NAME IN CODE", "PLACE"],
            rows.into_iter(),
        ))?;
    }
    for it in &analysis.unmatched {
        let near = match &it.candidates[..] {
            [] => String::new(),
            some => format!(" ({})", some.join(", ")),
        };
        let (name, file, line, reason) = (&it.identifier, &it.file, it.line, &it.reason);
        output::print(&printable(&format!("unmatched: {name} at {file}:{line}: {reason}{near}")))?;
    }
    for it in &analysis.parse_errors {
        output::warn(&printable(&format!("{}:{}: {}", it.file, it.line, it.problem)));
    }
    analysis.warnings.iter().for_each(|it| output::warn(&printable(it)));
    output::print(&analysis.summary)
}

fn row(way: &str, it: &SignalMatch) -> [Cell; 5] {
    let review = if it.review_required { " review" } else { "" };
    let place = format!("{}:{}", it.file.as_deref().unwrap_or_default(), it.line.unwrap_or(0));
    let (confidence, name) =
        (format!("{:.2}{review}", it.confidence), it.matched_identifier.as_deref());
    [way, &it.signal, &confidence, name.unwrap_or_default(), &place].map(Cell::plain)
}
