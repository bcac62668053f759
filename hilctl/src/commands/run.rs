//! `hilctl run`

pub mod follow;
pub mod framework;
pub mod python;
mod selection;
pub mod show;
pub mod work;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rigd_api::ops::{RunStarted, RunState, RunTestSuite};
use rigd_api::runs::{Clock, GateMode, RunId};
use rigd_base::values::{Address, Span};
use rigd_base::{Failure, Reply};
use rigd_frames::Name;
use rigd_report::Report;
use serde::de::DeserializeOwned;

use self::follow::{Follower, OnSignal};
use self::work::Work;
use crate::cli::TargetArgs;
use crate::error::{Error, Result};
use crate::reports::{Files, Wanted};
use crate::roots::Roots;
use crate::target::Target;
use crate::upload::upload;
use crate::{output, project};

const EXAMPLES: &str = "\
Examples:
  hilctl run                                          Every suite of this project
  hilctl run tests/brake.yaml --junit junit.xml
  hilctl run --firmware app.elf --wait 30m --report-dir reports
  hilctl run tests/ --tags smoke --dry-run            What would run, and what gates
  hilctl run tests/boot.yaml --repeat 500 --until-fail
  hilctl run tests/ --serial SN001 --phase production

Ctrl-C cancels the run and waits for its teardown. With no report asked for, a run with failures
leaves its reports and captures in rigd-reports/.

Exit status: 0 only if the run passed its gate, 2 for a suite with mistakes, else 1.";

const USUAL_WAIT: Span = Span(Duration::from_secs(30));
/// Where failures are kept if the user names no place.
const USUAL_FOLDER: &str = "rigd-reports";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Manifests, or folders of them [default: all under the working folder]
    #[arg(value_name = "SUITE")]
    suites: Vec<PathBuf>,

    /// As CruciHiL names a manifest
    #[arg(long, hide = true)]
    suite: Vec<PathBuf>,

    /// Flash this first, under the same lease
    #[arg(long, value_name = "FILE")]
    firmware: Option<PathBuf>,

    /// The target to flash, if the rig has several
    #[arg(long = "target", id = "mcu", value_name = "NAME", requires = "firmware")]
    target: Option<Name>,

    /// Where a raw binary begins, such as 0x08000000
    #[arg(long, requires = "firmware")]
    address: Option<Address>,

    /// How long to queue if the bench is busy [default: 30s, or 24h with --detach]
    #[arg(long, value_name = "DURATION")]
    wait: Option<Span>,

    /// Leave the run to the daemon: return at once, or if reports are asked for, on a signal
    #[arg(long)]
    detach: bool,

    /// Run nothing, and list what would run and what gates
    #[arg(long)]
    dry_run: bool,

    /// Only the tests that have one of these tags
    #[arg(long, alias = "tag", value_name = "TAG,...", value_delimiter = ',')]
    tags: Vec<String>,

    /// Only the tests of this suite type, such as smoke
    #[arg(long, value_name = "TYPE")]
    suite_type: Option<String>,

    /// Only the tests with these ids; a sweep's own id stands for all its points
    #[arg(long = "test", value_name = "ID,...")]
    tests: Vec<String>,

    /// Run it all this many times
    #[arg(long, value_name = "N")]
    repeat: Option<u32>,

    /// Stop at the first test that does not pass
    #[arg(long)]
    until_fail: bool,

    /// real or simulated [default: simulated if the rig is fully virtual and the suite allows it]
    #[arg(long, value_parser = named::<Clock>)]
    clock: Option<Clock>,

    /// strict, or ratchet: only what has passed before can fail the run [default: the project's]
    #[arg(long, value_name = "MODE", value_parser = named::<GateMode>)]
    gate: Option<GateMode>,

    /// What the history is kept under [default: `project` in .hilctl.toml, then the git folder's name]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,

    /// The serial number of the unit under test
    #[arg(long, aliases = ["dut-serial", "uut-serial"], value_name = "TEXT")]
    serial: Option<String>,

    /// What the unit is, for the metrics [default: the product of its measurements]
    #[arg(long, alias = "part", value_name = "ID")]
    product: Option<String>,

    /// Such as production; the metrics leave development out
    #[arg(long, alias = "test-phase", value_name = "NAME")]
    phase: Option<String>,

    /// Who is at the bench
    #[arg(long, value_name = "NAME")]
    operator: Option<String>,

    #[command(flatten)]
    reports: Wanted,
}

/// An option's value that is a word of the API.
pub fn named<T: DeserializeOwned>(word: &str) -> std::result::Result<T, String> {
    serde_json::from_value(word.trim().to_lowercase().into())
        .map_err(|error| error.to_string().replace("variant", "value"))
}

/// A comma within the brackets of a point's id parts nothing.
fn ids_in(list: &str) -> Vec<String> {
    let mut is_within = false;
    let parts = list.split(|it| {
        is_within = it == '[' || (is_within && it != ']');
        it == ',' && !is_within
    });
    parts.map(str::to_owned).collect()
}

impl Args {
    /// All but the files.
    fn request(&self, work: &Work) -> std::result::Result<RunTestSuite, Failure> {
        let trimmed = |words: &[String]| words.iter().map(|it| it.trim().to_owned()).collect();
        let request = RunTestSuite {
            suites: work.manifests.clone(),
            tags: trimmed(&self.tags),
            suite_type: self.suite_type.clone(),
            tests: trimmed(&Vec::from_iter(self.tests.iter().flat_map(|list| ids_in(list)))),
            target: self.target.clone(),
            address: self.address,
            repeat: self.repeat,
            until_fail: self.until_fail,
            clock: self.clock,
            gate: self.gate,
            project: project::name(self.project.clone())?,
            git_revision: project::revision(),
            triggered_by: project::starter(),
            serial: self.serial.clone(),
            product: self.product.clone(),
            phase: self.phase.clone(),
            operator: self.operator.clone(),
            queue: self.wait.or((!self.detach).then_some(USUAL_WAIT)),
            dry_run: self.dry_run,
            python: work.with_python.is_some(),
            ..RunTestSuite::default()
        };
        Ok(request)
    }

    fn check(&self, work: &Work, target: &TargetArgs) -> Result<()> {
        let refuse = |why: String| Err(Error::input(why, "leave out --detach"));
        match work.needs_python() {
            _ if !self.detach || self.dry_run => Ok(()),
            Some(suite) => {
                refuse(format!("hilctl itself runs the tests of {suite}, so it must stay"))
            }
            None if target.rig.is_some() => {
                refuse("the rigd of --rig ends with this command".into())
            }
            None => Ok(()),
        }
    }
}

pub async fn run(args: Args, target: TargetArgs, json: bool) -> Result<()> {
    let mut work = Work::gather(&Roots::Anywhere, &[&args.suites[..], &args.suite].concat())?;
    args.check(&work, &target)?;
    let mut request = args.request(&work)?;
    python::check_options(&work, &request)?;
    selection::share_out(&mut work, &mut request).await?;
    let inputs: Vec<PathBuf> =
        work.gathered.paths().into_iter().map(PathBuf::from).chain(args.firmware.clone()).collect();
    let files = (!args.dry_run).then(|| args.reports.open(&inputs)).transpose()?;
    let forgets = target.rig.is_some() && target.state.is_none();
    let target = Target::open(target)?;
    let mut connection = target.connect().await?;
    work.check_hardware(&mut connection).await?;
    request.files = work.gathered.send(&mut connection, &Roots::Anywhere).await?;
    if let Some(firmware) = &args.firmware {
        request.firmware =
            Some(upload(&mut connection, &Roots::Anywhere, firmware).await?.artifact);
    }
    let Some(files) = files else {
        return show::dry_run(&mut connection, &work, &request, json).await;
    };

    let on_signal = if args.detach { OnSignal::Leave } else { OnSignal::Cancel };
    let follower = Follower::new(&target, on_signal, json)?;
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
        vec![follower.follow(state.run.run_id).await?]
    };
    let run_ids: Vec<RunId> = reports.iter().map(|report| report.run.run_id).collect();
    let absorb = |mut all: Report, later| {
        all.absorb(later);
        all
    };
    let report = reports.into_iter().reduce(absorb).expect("some suite was gathered");
    let written = keep(&report, files, &target).await;
    if forgets {
        output::remark("The history of this private rig ends here; --state DIR would keep it.");
    }
    conclude(&report, &run_ids, written, json)
}

/// Shows the verdict. It fails unless the gate has passed and the reports were `written`.
pub fn conclude(
    report: &Report,
    run_ids: &[RunId],
    written: Result<Vec<PathBuf>>,
    json: bool,
) -> Result<()> {
    let verdict = show::verdict(report, run_ids, written.as_deref().unwrap_or_default(), json);
    // Not the error itself: a closed pipe would be a success, and a failure a second JSON result.
    written.map_err(|error| Error::Local(error.to_string())).and(verdict)
}

fn queued(started: RunStarted) -> Result<Box<RunState>> {
    match started {
        RunStarted::Queued(state) => Ok(state),
        RunStarted::Dry(_) => Err(Error::Local("rigd answered as if for a dry run".into())),
    }
}

/// Returns the files that it wrote.
async fn keep(report: &Report, files: Files, target: &Target) -> Result<Vec<PathBuf>> {
    let mut attempts = report.results.as_slice().iter().flat_map(|result| &result.attempts);
    if !files.is_empty() || !attempts.any(|attempt| attempt.status.is_bad()) {
        return files.write(report, target).await;
    }
    let folder = Path::new(USUAL_FOLDER);
    if fs::create_dir(folder).is_ok() {
        let _ = fs::write(folder.join(".gitignore"), "*\n");
    }
    let wanted = Wanted::all_in(folder.join(format!("run-{}", report.run.run_id)));
    let written = async { wanted.open(&[])?.write(report, target).await }.await;
    Ok(written.inspect_err(|error| output::warn(&error.to_string())).unwrap_or_default())
}
