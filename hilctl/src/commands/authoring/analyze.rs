//! `hilctl analyze`

use rigd_api::ops::AnalyzeComponent;
use rigd_base::contract::SignalMatch;
use rigd_project::analyze::analyze_component;
use rigd_project::rig_file;

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl analyze src/brake --component Brake --dbc chassis.dbc
  hilctl analyze src/brake.c --component Brake --dbc chassis.dbc --repo-root . -D HAS_ABS";

#[derive(Debug, clap::Args, Serialize)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This is the component's source: a C or C++ file, or a folder of them.
    #[arg(value_name = "SOURCE")]
    source_path: String,
    /// Give the component this name [default: the name of SOURCE]
    #[arg(long = "component", value_name = "NAME")]
    component_name: Option<String>,
    /// Match names to the signals of these DBC files [default: those of the rig]
    #[arg(long = "dbc", value_name = "FILE", num_args = 1..)]
    dbc_paths: Vec<String>,
    /// Follow calls into these headers, shims or other components. Give the option once for each.
    #[arg(long = "dependency", value_name = "PATH", visible_alias = "dep", alias = "dependencies")]
    dependencies: Vec<String>,
    /// Take all of this folder, the firmware's, as a dependency.
    #[arg(long, value_name = "DIR")]
    repo_root: Option<String>,
    /// Define a macro, as the build does. Give the option once for each.
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Write the contract to this file [default: contracts/NAME.json]
    #[arg(short, long = "output", value_name = "FILE")]
    output_path: Option<String>,
    /// Replace the contract even if somebody has edited it.
    #[arg(long, alias = "force")]
    overwrite: bool,
    /// Show the analysis, and write no contract.
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(mut args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    let source = std::path::absolute(&args.source_path).unwrap_or_default();
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    args.component_name.get_or_insert(stem.into_owned());
    // A daemon cannot be started on CruciHiL's rig file, but its DBCs can be read.
    let foreign_rig = bench.rig.as_ref().filter(|path| rig_file::is_crucihils(path));
    let rig_toml_path = foreign_rig.map(|path| path.display().to_string());
    let request = AnalyzeComponent { rig_toml_path, ..request(&args)? };
    let needs_rig = request.dbc_paths.is_empty() && request.rig_toml_path.is_none();
    let bench = needs_rig.then(|| bench.open()).transpose()?;
    let analysis = analyze_component(bench.as_ref(), &project(), &request).await?;
    if json {
        return output::print_json(&Reply::success(&analysis));
    }
    let inputs = analysis.inputs.iter().map(|input| row("input", input));
    let rows =
        Vec::from_iter(inputs.chain(analysis.outputs.iter().map(|output| row("output", output))));
    if !rows.is_empty() {
        output::print(&table(
            ["WAY", "SIGNAL", "CONFIDENCE", "NAME IN CODE", "PLACE"],
            rows.into_iter(),
        ))?;
    }
    for unmatched in &analysis.unmatched {
        let near = match &unmatched.candidates[..] {
            [] => String::new(),
            some => format!(" ({})", some.join(", ")),
        };
        let name = &unmatched.identifier;
        let file = &unmatched.file;
        let line = unmatched.line;
        let reason = &unmatched.reason;
        output::print(&printable(&format!("unmatched: {name} at {file}:{line}: {reason}{near}")))?;
    }
    for error in &analysis.parse_errors {
        output::warn(&printable(&format!("{}:{}: {}", error.file, error.line, error.problem)));
    }
    output::warn_each(&analysis.warnings);
    output::print(&analysis.summary)
}

fn row(way: &str, it: &SignalMatch) -> [Cell; 5] {
    let review = if it.review_required { " review" } else { "" };
    let place = format!("{}:{}", it.file.as_deref().unwrap_or_default(), it.line.unwrap_or(0));
    let confidence = format!("{:.2}{review}", it.confidence);
    let name = it.matched_identifier.as_deref();
    [way, &it.signal, &confidence, name.unwrap_or_default(), &place].map(Cell::plain)
}
