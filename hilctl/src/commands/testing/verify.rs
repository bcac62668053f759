//! `hilctl verify`

use rigd_api::mutation::{MutationOutcome, StrengthReport};
use rigd_api::ops::{GetStrengthReport, Operation, SuiteFramework, VerifySuite};
use rigd_api::runs::{Clock, Status};
use rigd_project::verify::tools;

use crate::parsers::score;
use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl --rig demo verify rigs/suites/brake-response.yaml
  hilctl verify tests/ --framework pytest --report strength.json
  hilctl verify tests/brake.yaml --contract contracts/brake.json --min-score 0.9
  hilctl verify --show strength.json                  A report that was saved

Exit status: 0 if every mutation was tried and caught; 2 for a suite with mistakes; 3 if the bench
was busy, unreachable or lost; else 1. --min-score lets some mutations be missed. It excuses no
vacuous test, no mutation that was left out, and no test that fails with no mutation.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Verify this manifest or folder of manifests, or these tests of pytest or Robot.
    #[arg(value_name = "SUITE", required_unless_present_any = ["suite", "show"])]
    path: Option<String>,

    /// CruciHiL names the suite in this way.
    #[arg(long, hide = true, conflicts_with = "path")]
    suite: Option<String>,

    /// Run nothing, and show this saved report.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["path", "suite", "report"])]
    show: Option<String>,

    /// Take the tests as native, pytest or robot [default: by the manifest, or the ending .py or
    /// .robot]
    #[arg(long, value_parser = named::<SuiteFramework>)]
    framework: Option<SuiteFramework>,

    /// Also mutate the outputs that this contract of a component lists.
    #[arg(long, value_name = "FILE")]
    contract: Option<String>,

    /// Run at most this many mutations [default: all, up to 1000]
    #[arg(long, value_name = "N")]
    max_runs: Option<usize>,

    /// Accept this score, from 0 to 1, as enough.
    #[arg(long, value_name = "SCORE", value_parser = score)]
    min_score: Option<f64>,

    /// Save the report as JSON.
    #[arg(long, value_name = "FILE")]
    report: Option<String>,

    /// Run on the real or the simulated clock [default: simulated if the rig is fully virtual and
    /// the suite allows it]
    #[arg(long, value_parser = named::<Clock>)]
    clock: Option<Clock>,

    /// Queue for this long if the bench is busy [default: 30s]
    #[arg(long = "wait", id = "queue", value_name = "DURATION")]
    wait: Option<Span>,
}

/// Lists each test with what it did not catch, and then the verdict.
fn describe(report: &StrengthReport) -> Vec<String> {
    let mut lines = Vec::new();
    for (id, strength) in &report.per_test {
        let verdict = match (report.vacuous.contains(id), strength.caught == strength.planned) {
            (true, _) => "VACUOUS",
            (false, true) => "strong",
            (false, false) => "WEAK",
        };
        let name = if id == "*" { "the suite as a whole" } else { id };
        lines
            .push(format!("{verdict:8}{name}: caught {} of {}", strength.caught, strength.planned));
        for result in report.results.iter().filter(|result| result.test_id == *id) {
            let (what, more) = match result.outcome {
                MutationOutcome::Caught => continue,
                MutationOutcome::Missed => ("missed".to_owned(), result.advice.as_ref()),
                MutationOutcome::WrongReason => {
                    (format!("wrong reason ({})", result.mutated_status), None)
                }
            };
            lines.push(format!("          {what}: {}", result.mutation.label));
            lines.push(format!("            {}", more.unwrap_or(&result.evidence)));
        }
    }
    for (id, status) in &report.unverifiable {
        lines.push(format!("{:8}{id}: not verified, since its baseline is `{status}`", "-"));
    }
    lines.push(report.summary.replace("; `max_runs` left out", "; --max-runs left out"));
    lines
}

/// Says why the report is not good enough for a score of at least `least`.
fn shortfall(report: &StrengthReport, least: f64) -> Option<String> {
    if report.unverifiable.values().copied().any(Status::is_bad) {
        Some("a test that does not pass the baseline cannot be verified".to_owned())
    } else if report.results.is_empty() {
        Some("no test was verified".to_owned())
    } else if !report.vacuous.is_empty() {
        Some("no score makes up for a vacuous test".to_owned())
    } else if report.mutations_left_out > 0 {
        let untried = counted(report.mutations_left_out, "mutation");
        Some(format!("the suite is not verified, with {untried} left out by --max-runs"))
    } else {
        (report.suite_score < least)
            .then(|| format!("the score {} is below --min-score {least}", report.suite_score))
    }
}

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    let report = if let Some(report_path) = args.show {
        tools::get_strength_report(&project(), &GetStrengthReport { report_path })?
    } else {
        let request = VerifySuite {
            suite_path: args.path.or(args.suite).unwrap_or_default(),
            rig_toml_path: None,
            framework: args.framework,
            contract_path: args.contract,
            max_runs: args.max_runs,
            report_path: args.report,
            clock: args.clock,
            queue: args.wait,
        };
        request.check()?;
        tools::verify_on(&bench.trial_rig(&project())?, &project(), &request).await?
    };
    output::warn_each(report.warnings.iter().filter(|_| !json));
    let printed = output::print_result(&report, describe(&report), json);
    // The summary has said that it is weak.
    if args.min_score.is_none() && report.weak {
        return Err(Error::Exit(1));
    }
    shortfall(&report, args.min_score.unwrap_or(0.0)).map_or(printed, |why| Err(Error::Local(why)))
}
