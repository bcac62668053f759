//! `hilctl generate` and `hilctl gaps`

use rigd_api::ops::{AiProvider, DetectCoverageGaps, GenerateTestSuite, Operation, SuiteFormat};
use rigd_api::runs::RunRef;
use rigd_base::Reply;
use rigd_base::text::printable;
use rigd_client::Bench;
use rigd_project::generate::{self, Rig};
use rigd_project::{Result, coverage, rig_file};

use crate::bench_args::{BenchArgs, Choice};
use crate::output;
use crate::parsers::named;
use crate::project::project;

const EXAMPLES: &str = r#"Examples:
  hilctl --rig demo generate brake_validation
  hilctl generate doors --dbc body.dbc --device DoorModule      This needs no rig
  hilctl generate brake "BrakeStatus stays valid" --context "set BrakeDemand.Demand to 50""#;

const GAPS_EXAMPLES: &str = "\
Examples:
  hilctl gaps --contract contracts/Brake.json         Of the latest run
  hilctl gaps 12 --contract contracts/Brake.json --dbc body.dbc";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// This names the suite and its file.
    name: String,

    /// This says what the suite validates. If it names signals or messages, the suite keeps to
    /// those.
    #[arg(default_value = "", hide_default_value = true)]
    description: String,

    /// Also test this signal, message, fault or scenario. Give the option once for each.
    #[arg(long, value_name = "ITEM")]
    context: Vec<String>,

    /// Test the messages of this DBC [default: those of the rig]
    #[arg(long, value_name = "FILE")]
    dbc: Option<String>,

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

#[derive(Debug, clap::Args)]
#[command(after_help = GAPS_EXAMPLES)]
pub struct GapsArgs {
    /// This is the run's id, or `latest`.
    #[arg(default_value = "latest")]
    run: RunRef,

    /// Read the component's contract from this file, which `hilctl analyze` writes.
    #[arg(long, value_name = "FILE")]
    contract: String,

    /// Take ranges and labels from this DBC. Give the option once for each file [default: the
    /// contract's, then the rig's]
    #[arg(long, value_name = "FILE")]
    dbc: Vec<String>,
}

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    let request = GenerateTestSuite {
        suite_name: args.name,
        description: args.description,
        rig_name: args.rig_name,
        output_dir: args.output_dir,
        context_items: args.context,
        rig_toml_path: None,
        dbc_path: args.dbc,
        device: args.device,
        framework: args.framework,
        ai_provider: args.ai_provider,
        overwrite: args.overwrite,
    };
    request.check()?;
    // A rig file is only read: a private rigd would put its hardware in the safe state.
    let project = &project();
    let daemon;
    let rig = match bench.choice()? {
        Choice::Running(_) => {
            daemon = bench.open()?;
            Rig::Daemon(&daemon)
        }
        Choice::RigFile(path) if rig_file::is_crucihils(path) => {
            rig_file::load_virtual(project, path)?.0.into()
        }
        Choice::RigFile(path) => rig_file::load_trusted(path)?.into(),
    };
    let generated = generate::generate_on(rig, project, &request).await?;
    if json {
        return output::print_json(&Reply::success(&generated));
    }
    generated.warnings.iter().for_each(|warning| output::warn(warning));
    let steps = generated.next_steps.iter().map(|step| format!("  {step}"));
    let mut lines = [generated.summary.clone()].into_iter().chain(steps);
    lines.try_for_each(|line| output::print(&printable(&line)))
}

pub async fn gaps(args: GapsArgs, bench: &Bench, json: bool) -> Result<()> {
    let request =
        DetectCoverageGaps { run_id: args.run, contract_path: args.contract, dbc_paths: args.dbc };
    request.check()?;
    let found = coverage::detect(bench, &project(), &request).await?;
    if json {
        return output::print_json(&Reply::success(&found));
    }
    found.warnings.iter().for_each(|warning| output::warn(warning));
    for (item, test) in found.gaps.iter().zip(&found.proposed_tests) {
        let suite = &test.generate_test_suite_args;
        let dbc = suite.dbc_path.iter().flat_map(|path| ["--dbc", path.as_str()]);
        let words = ["hilctl", "generate", &suite.suite_name, &suite.description];
        output::print(&printable(&item.detail))?;
        let command = shlex::try_join(words.into_iter().chain(dbc)).unwrap_or_default();
        output::print(&printable(&format!("  {command}")))?;
    }
    output::print(&printable(&found.summary))
}
