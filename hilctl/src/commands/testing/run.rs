//! `hilctl run`

mod dry_run;

use std::sync::Arc;

use rigd_api::labels::HAS;
use rigd_api::ops::{ExpectTests, PickBench, RunTestSuite};
use rigd_api::runs::{Clock, GateMode, Priority, RunId};
use rigd_base::values::Address;
use rigd_client::upload;
use rigd_project::interrupt::Interrupt;
use rigd_project::reports::{self, ReportPaths};
use rigd_project::run::follow::{Follower, OnSignal, TestOutput, queued};
use rigd_project::run::on_target::Console;
use rigd_project::run::work::Work;
use rigd_project::run::{python, selection};
use rigd_project::{Project, origin};
use rigd_report::Report;

use crate::output::Terminal;
use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl run                                          Every suite of this project
  hilctl run tests/brake.yaml --junit junit.xml
  hilctl run build/tests.elf                          Flash it, and judge the tests in it
  hilctl run --firmware app.elf --wait 30m --report-dir reports
  hilctl run tests/ --tags smoke --dry-run            What would run, and what gates
  hilctl run tests/boot.yaml --repeat 500 --until-fail
  hilctl --lab ann.lab run --on board=b --shards 4    Four benches of a lab share the tests
  hilctl run tests/ --serial SN001 --phase production

Ctrl-C cancels the run and waits for its teardown. With no report asked for, a run with failures
leaves its reports and captures in rigd-reports/.

Exit status: 0 only if the run passed its gate, 2 for a suite or a selection with mistakes, 3 if the
bench was busy, unreachable or lost and gave no verdict, else 1.";

const USUAL_WAIT: Span = Span(Duration::from_secs(30));

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Take these manifests, folders of them, or ELFs that run their own tests [default: all
    /// manifests under the working folder]
    #[arg(value_name = "SUITE")]
    suites: Vec<PathBuf>,

    /// CruciHiL names a manifest in this way.
    #[arg(long, hide = true)]
    suite: Vec<PathBuf>,

    /// Flash this firmware first, under the same lease.
    #[arg(long, value_name = "FILE")]
    firmware: Option<PathBuf>,

    /// Flash this target, if the rig has several.
    #[arg(long, value_name = "NAME")]
    target: Option<Name>,

    /// Follow an ELF's tests on this port [default: the target's console or RTT]
    #[arg(long, value_name = "NAME")]
    port: Option<Name>,

    /// Give an ELF's tests this long [default: 60s]
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Span>,

    /// Place a raw binary at this address, such as 0x08000000.
    #[arg(long, requires = "firmware")]
    address: Option<Address>,

    /// Queue for this long if the bench is busy [default: 30s, or 24h with --detach]
    #[arg(long = "wait", id = "queue", value_name = "DURATION")]
    wait: Option<Span>,

    /// In a lab, have this many benches share the tests.
    #[arg(long, value_name = "N")]
    shards: Option<u32>,

    /// In a lab, queue as low, medium, high or critical [default: medium]
    #[arg(long, value_name = "LEVEL", value_parser = named::<Priority>)]
    priority: Option<Priority>,

    /// Leave the run to the daemon. Return at once, or on a signal if reports are asked for.
    #[arg(long)]
    detach: bool,

    /// Run nothing, and list the tests that would run and those that could fail the run.
    #[arg(long)]
    dry_run: bool,

    /// Run only the tests that have one of these tags.
    #[arg(long, alias = "tag", value_name = "TAG,...", value_delimiter = ',')]
    tags: Vec<String>,

    /// Run only the tests of this suite type, such as smoke.
    #[arg(long, value_name = "TYPE")]
    suite_type: Option<String>,

    /// Run only the tests with these ids. A sweep's own id stands for all its points.
    #[arg(long = "test", value_name = "ID,...")]
    tests: Vec<String>,

    /// Run it all this many times.
    #[arg(long, value_name = "N")]
    repeat: Option<u32>,

    /// Stop at the first test that does not pass.
    #[arg(long)]
    until_fail: bool,

    /// Run on the real or the simulated clock [default: simulated if the rig is fully virtual and
    /// the suite allows it]
    #[arg(long, value_parser = named::<Clock>)]
    clock: Option<Clock>,

    /// With strict, any failure fails the run. With ratchet, those that `hilctl baseline` has
    /// recorded do not [default: the project's]
    #[arg(long, value_name = "MODE", value_parser = named::<GateMode>)]
    gate: Option<GateMode>,

    /// Keep the history under this name [default: `project` in .hilctl.toml, then the git folder's
    /// name]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,

    /// Record this serial number of the unit under test.
    #[arg(long, aliases = ["dut-serial", "uut-serial"], value_name = "TEXT")]
    serial: Option<String>,

    /// Record the unit as this product, for the metrics [default: the product of its measurements]
    #[arg(long, alias = "part", value_name = "ID")]
    product: Option<String>,

    /// Record this phase, such as production. The metrics leave development out.
    #[arg(long, alias = "test-phase", value_name = "NAME")]
    phase: Option<String>,

    /// Record who is at the bench.
    #[arg(long, value_name = "NAME")]
    operator: Option<String>,

    #[command(flatten)]
    reports: ReportFileArgs,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Reports")]
pub struct ReportFileArgs {
    /// Write JUnit XML to this file.
    #[arg(long, alias = "output", value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Write a CTRF report to this file.
    #[arg(long, value_name = "FILE")]
    ctrf: Option<PathBuf>,

    /// Write one HTML page with plots to this file.
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// Write junit.xml, ctrf.json, report.json, report.html and the captures that they link here.
    #[arg(long, alias = "reports", value_name = "DIR")]
    report_dir: Option<PathBuf>,
}

impl ReportFileArgs {
    pub fn paths(&self) -> ReportPaths {
        let Self { junit, ctrf, html, report_dir } = self.clone();
        ReportPaths { junit, ctrf, html, report_dir }
    }
}

/// With `json`, stdout is kept for one result, so the tests are not listed as they end.
pub fn project_for_run(json: bool) -> Project {
    Project { observer: Arc::new(Terminal { lists_results: !json }), ..project() }
}

pub fn follower<'a>(
    bench: &'a Bench,
    project: &'a Project,
    on_signal: OnSignal,
    json: bool,
) -> Result<Follower<'a>> {
    let interrupt = Interrupt::on_termination()?;
    let output = if json { TestOutput::Stderr } else { TestOutput::Stdout };
    Ok(Follower { bench, observer: &*project.observer, interrupt, on_signal, output })
}

/// A comma within the brackets of a point's id parts nothing.
fn ids_in(list: &str) -> Vec<String> {
    let mut is_within = false;
    let parts = list.split(|character| {
        is_within = character == '[' || (is_within && character != ']');
        character == ',' && !is_within
    });
    parts.map(str::to_owned).collect()
}

impl Args {
    /// Gives the request without its files.
    fn request(&self, work: &Work) -> Result<RunTestSuite, Failure> {
        let trimmed = |words: &[String]| words.iter().map(|word| word.trim().to_owned()).collect();
        let request = RunTestSuite {
            suites: work.manifests.clone(),
            tags: trimmed(&self.tags),
            suite_type: self.suite_type.clone(),
            tests: trimmed(&Vec::from_iter(self.tests.iter().flat_map(|list| ids_in(list)))),
            target: self.target.clone().filter(|_| self.firmware.is_some()),
            address: self.address,
            repeat: self.repeat,
            until_fail: self.until_fail,
            clock: self.clock,
            gate: self.gate,
            project: origin::name(self.project.clone())?,
            git_revision: origin::revision(),
            triggered_by: origin::starter(),
            serial: self.serial.clone(),
            product: self.product.clone(),
            phase: self.phase.clone(),
            operator: self.operator.clone(),
            queue: self.wait.or((!self.detach).then_some(USUAL_WAIT)),
            shards: self.shards,
            priority: self.priority,
            dry_run: self.dry_run,
            python: work.with_python.is_some(),
            ..RunTestSuite::default()
        };
        Ok(request)
    }

    /// Follows what the ELFs' firmware prints, if one bench runs them while we stay. In a lab, that
    /// picks the bench.
    async fn console(&self, bench: &Bench, work: &Work) -> Result<Option<Console>> {
        let is_elsewhere =
            self.detach || self.dry_run || self.shards.is_some_and(|shards| shards > 1);
        if work.firmware.is_empty() || work.needs_python().is_some() || is_elsewhere {
            return Ok(None);
        }
        Ok(Some(Console::open(bench, work.firmware.clone(), self.port.as_ref()).await?))
    }

    fn check(&self, work: &Work, bench: &BenchArgs) -> Result<()> {
        let has_target = self.target.is_some() && self.firmware.is_none();
        if work.firmware.is_empty() && (has_target || self.port.is_some() || self.timeout.is_some())
        {
            return Err(Error::input(
                "--port and --timeout are for an ELF with tests, and --target for that or --firmware",
                "name the ELF, or leave the option out; a manifest has keys for these",
            ));
        }
        if !self.detach || self.dry_run {
            return Ok(());
        }
        let why = match (work.needs_python(), &bench.rig) {
            (Some(suite), _) => format!("hilctl itself runs the tests of {suite}, so it must stay"),
            (None, Some(_)) => "the rigd of --rig ends with this command".to_owned(),
            (None, None) => return Ok(()),
        };
        Err(Error::input(why, "leave out --detach"))
    }
}

/// Gives whoever takes the run. A lab cannot run Python, so for that it only picks a bench.
async fn runner_of(bench: Bench, work: &Work, request: &mut RunTestSuite) -> Result<Bench> {
    let Some(any) = bench.connector().any_bench() else { return Ok(bench) };
    let Some(suite) = work.needs_python() else {
        request.on = Some(any.selector());
        return Ok(bench.of_runs());
    };
    if request.shards.take().is_some_and(|shards| shards > 1) {
        let summary =
            format!("hilctl itself runs the tests of {suite}, so benches cannot share them");
        return Err(Error::input(summary, "leave out --shards, or name only the other suites"));
    }
    let required = work.gathered.manifests.iter().flat_map(|manifest| manifest.required());
    let on = Some(required.fold(any.selector(), |on, name| on.and(HAS, name)));
    let (wait, priority) = (request.queue.filter(|_| !request.dry_run), request.priority.take());
    let name = any.pick(PickBench { on, wait, priority }).await?;
    output::remark(&format!("Using the bench {name}."));
    Ok(bench)
}

pub async fn run(args: Args, bench: BenchArgs, json: bool) -> Result<()> {
    if !args.dry_run {
        args.reports.paths().remove_earlier()?;
    }
    let project = project_for_run(json);
    let (target, port) = (args.target.clone(), args.port.clone());
    let tests = ExpectTests { target, port, within: args.timeout, cursor: None };
    let mut work = Work::gather_with(&project, &[&args.suites[..], &args.suite].concat(), &tests)?;
    args.check(&work, &bench)?;
    let mut request = args.request(&work)?;
    python::check_options(&work, &request)?;
    selection::share_out(&mut work, &mut request).await?;
    let inputs: Vec<PathBuf> =
        work.gathered.paths().into_iter().map(PathBuf::from).chain(args.firmware.clone()).collect();
    let files = (!args.dry_run).then(|| args.reports.paths().open(&inputs)).transpose()?;
    let forgets = bench.rig.is_some() && bench.state.is_none();
    let bench = bench.open()?;
    let console = args.console(&bench, &work).await?;
    let bench = runner_of(bench, &work, &mut request).await?;
    let mut connection = bench.connect().await?;
    work.check_hardware(&mut connection).await?;
    request.files = work.gathered.send(&mut connection, &project).await?;
    if let Some(firmware) = &args.firmware {
        request.firmware = Some(upload::file(&mut connection, firmware).await?.artifact);
    }
    let Some(files) = files else {
        return dry_run::show(&mut connection, &work, &request, json).await;
    };

    let on_signal = if args.detach { OnSignal::Leave } else { OnSignal::Cancel };
    let follower = follower(&bench, &project, on_signal, json)?;
    let reports = if work.needs_python().is_some() {
        if !request.suites.is_empty() {
            // Taking the lease stops what others have started, so a suite with mistakes must not.
            connection.call(&RunTestSuite { dry_run: true, ..request.clone() }).await?;
        }
        python::run(&work, request, &follower).await?
    } else {
        let state = queued(connection.call(&request).await?)?;
        if args.detach && files.is_empty() {
            let id = state.run.run_id;
            output::remark(&format!("`hilctl report {id} --wait` follows it."));
            return output::print_reply(&Reply::success(&state), json);
        }
        vec![match console {
            Some(console) => follower.follow_with(state.run.run_id, console).await?,
            None => follower.follow(state.run.run_id).await?,
        }]
    };
    let run_ids: Vec<RunId> = reports.iter().map(|report| report.run.run_id).collect();
    let absorb = |mut all: Report, later| {
        all.absorb(later);
        all
    };
    let report = reports.into_iter().reduce(absorb).expect("some suite was gathered");
    let written = if files.is_empty() {
        Ok(reports::keep_failures(&report, &bench, &project).await)
    } else {
        files.write(&report, &bench, &project).await
    };
    if forgets {
        output::remark("The history of this private rig ends here; --state DIR would keep it.");
    }
    output::runs::conclude(&report, &run_ids, written, json)
}
