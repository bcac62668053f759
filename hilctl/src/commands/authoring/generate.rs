//! `hilctl generate` and `hilctl gaps`

use rigd_api::ops::{AiProvider, SuiteFormat};
use rigd_api::runs::RunRef;
use rigd_project::generate::{self, Rig};
use rigd_project::{coverage, rig_file};

use crate::bench_args::Choice;
use crate::prelude::*;

const EXAMPLES: &str = r#"Examples:
  hilctl --rig demo generate brake_validation
  hilctl generate doors --dbc body.dbc --device DoorModule      This needs no rig
  hilctl generate brake "BrakeStatus stays valid" --context "set BrakeDemand.Demand to 50""#;

const GAPS_EXAMPLES: &str = "\
Examples:
  hilctl gaps --contract contracts/Brake.json         Of the latest run
  hilctl gaps 12 --contract contracts/Brake.json --dbc body.dbc";

#[derive(Debug, clap::Args, Serialize)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This names the suite and its file.
    #[arg(value_name = "NAME")]
    suite_name: String,

    /// This says what the suite validates. If it names signals or messages, the suite keeps to
    /// those.
    #[arg(default_value = "", hide_default_value = true)]
    description: String,

    /// Also test this signal, message, fault or scenario. Give the option once for each.
    #[arg(long = "context", value_name = "ITEM")]
    context_items: Vec<String>,

    /// Test the messages of this DBC [default: those of the rig]
    #[arg(long = "dbc", value_name = "FILE")]
    dbc_path: Option<String>,

    /// Take this node of the DBC as the device [default: the virtual ECUs, or else a guess]
    #[arg(long, value_name = "NODE")]
    device: Option<String>,

    /// Let the suite run only on the rig of this name [default: any]
    #[arg(long, value_name = "NAME")]
    rig_name: Option<String>,

    /// Write the suite into this folder [default: tests/suites]
    #[arg(long, short, value_name = "DIR")]
    output_dir: Option<String>,

    /// Write the suite as native, pytest or robot [default: native]
    #[arg(long, value_parser = named::<SuiteFormat>)]
    framework: Option<SuiteFormat>,

    /// Send the description and the signals to anthropic, openai or gemini for a draft.
    #[arg(long, alias = "provider", value_name = "PROVIDER", value_parser = named::<AiProvider>)]
    ai_provider: Option<AiProvider>,

    /// Replace a suite of this name.
    #[arg(long, alias = "force")]
    overwrite: bool,
}

#[derive(Debug, clap::Args, Serialize)]
#[command(after_help = GAPS_EXAMPLES)]
pub struct GapsArgs {
    /// This is the run's id, or `latest`.
    #[arg(default_value = "latest", value_name = "RUN")]
    run_id: RunRef,

    /// Read the component's contract from this file, which `hilctl analyze` writes.
    #[arg(long = "contract", value_name = "FILE")]
    contract_path: String,

    /// Take ranges and labels from this DBC. Give the option once for each file [default: the
    /// contract's, then the rig's]
    #[arg(long = "dbc", value_name = "FILE")]
    dbc_paths: Vec<String>,
}

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    let request = request(&args)?;
    // A rig file is only read: a private rigd would put its hardware in the safe state.
    let project = &project();
    let daemon;
    let rig = match bench.choice()? {
        Choice::Running(_) | Choice::Lab(_) => {
            daemon = bench.open()?;
            Rig::Daemon(&daemon)
        }
        Choice::RigFile(path) if rig_file::is_crucihils(path) => {
            rig_file::load_virtual(project, path)?.0.into()
        }
        Choice::RigFile(path) => rig_file::load_trusted(path)?.into(),
    };
    let generated = generate::generate_on(rig, project, &request).await?;
    output::warn_each(generated.warnings.iter().filter(|_| !json));
    let steps = generated.next_steps.iter().map(|step| format!("  {step}"));
    output::print_result(&generated, [generated.summary.clone()].into_iter().chain(steps), json)
}

pub async fn gaps(args: GapsArgs, bench: &Bench, json: bool) -> Result<()> {
    let found = coverage::detect(bench, &project(), &request(&args)?).await?;
    output::warn_each(found.warnings.iter().filter(|_| !json));
    let mut lines = Vec::new();
    for (item, test) in found.gaps.iter().zip(&found.proposed_tests) {
        let suite = &test.generate_test_suite_args;
        let dbc = suite.dbc_path.iter().flat_map(|path| ["--dbc", path.as_str()]);
        let words = ["hilctl", "generate", &suite.suite_name, &suite.description];
        let command = shlex::try_join(words.into_iter().chain(dbc)).unwrap_or_default();
        lines.extend([item.detail.clone(), format!("  {command}")]);
    }
    output::print_result(&found, lines.iter().chain([&found.summary]), json)
}
