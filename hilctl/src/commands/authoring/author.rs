//! `hilctl author`

use rigd_api::ops::{AiProvider, AuthorComponent, Operation, SuiteFormat};
use rigd_project::{author, files};

use crate::parsers::score;
use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl --rig rigs/brake-controller.toml author rigs/brake-controller/brake_controller.c \\
      --component BrakeController
  hilctl author src/brake --component Brake --repo-root src --framework pytest
  hilctl author src/brake --component Brake --draft mine.yaml

It drives each input of the component through its whole range in the DBC.";

#[derive(Debug, clap::Args, Serialize)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This is the component's source: a C or C++ file, or a folder of them.
    #[arg(value_name = "SOURCE")]
    source_path: String,

    /// Give the component this name.
    #[arg(long = "component", value_name = "NAME")]
    component_name: String,

    /// Take the signals from these DBC files [default: those of the rig]
    #[arg(long = "dbc", value_name = "FILE", num_args = 1..)]
    dbc_paths: Vec<String>,

    /// Follow calls into this folder, the firmware's.
    #[arg(long, value_name = "DIR")]
    repo_root: Option<String>,

    /// Follow calls into these headers, shims or other components. Give the option once for each.
    #[arg(long = "dep", alias = "dependency", value_name = "PATH")]
    dependencies: Vec<String>,

    /// Define a macro, as the build does. Give the option once for each.
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,

    /// Write the suite into this folder [default: tests/suites]
    #[arg(short, long, alias = "output", value_name = "DIR")]
    output_dir: Option<String>,

    /// Give the suite this name [default: COMPONENT_contract]
    #[arg(long, alias = "name", value_name = "NAME")]
    suite_name: Option<String>,

    /// Write the suite as native, pytest or robot [default: native]
    #[arg(long, value_parser = named::<SuiteFormat>)]
    framework: Option<SuiteFormat>,

    /// Start from your own YAML suite, which has to pass the same checks.
    #[arg(long, value_name = "FILE")]
    #[serde(skip)]
    draft: Option<PathBuf>,

    /// Send the source to anthropic, openai or gemini, which drafts and repairs the suite.
    #[arg(long, alias = "provider", value_name = "NAME", value_parser = named::<AiProvider>)]
    ai_provider: Option<AiProvider>,

    /// Let the provider repair a draft this many times [default: 2]
    #[arg(long, value_name = "N")]
    max_repair_rounds: Option<usize>,

    /// Write the suite only if it reaches this score [default: 0.9]
    #[arg(long, value_name = "SCORE", value_parser = score)]
    min_score: Option<f64>,

    /// Run at most this many mutations [default: 20, or all on the simulated clock]
    #[arg(long, value_name = "N")]
    max_runs: Option<usize>,

    /// Replace a suite of this name, and a contract that has been edited.
    #[arg(long, alias = "force")]
    overwrite: bool,
}

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    let draft = args.draft.as_deref().map(files::read_text).transpose()?;
    let request = AuthorComponent { draft, ..request(&args)? };
    request.check()?;
    let authored = author::author_on(&bench.trial_rig(&project())?, &project(), &request).await?;
    output::warn_each(authored.warnings.iter().filter(|_| !json));
    let passed = authored.test_functions.iter().map(|id| format!("pass    {id}"));
    let review = authored.review_tests.iter().map(|id| format!("review  {id}"));
    let lines = passed.chain(review).chain([authored.summary.clone()]);
    output::print_result(&authored, lines, json)
}
