//! `verify_suite` and `get_strength_report`.

use rigd_api::mutation::StrengthReport;
use rigd_api::ops::{GetStrengthReport, SuiteFramework, VerifySuite};
use serde::Deserialize;

use super::{Options, TrialRig};
use crate::error::with_error_field;
use crate::files::given;
use crate::prelude::*;
use crate::run::framework::Framework;
use crate::run::work::Work;

/// This is all that a verification needs of a contract.
#[derive(Deserialize)]
struct Contract {
    #[serde(rename = "component")]
    _component: String,
    #[serde(default)]
    outputs: Vec<Output>,
}

#[derive(Deserialize)]
struct Output {
    signal: String,
}

fn read_report(path: &Path) -> Result<StrengthReport, Failure> {
    files::read_json(path, "strength report", "verify_suite")
}

/// A report replaces nothing but a report.
fn destination(project: &Project, typed: &Path) -> Result<PathBuf, Failure> {
    let path = project.resolve(typed)?;
    let is_free = path.metadata().map_or(true, |old| old.is_file() && old.len() == 0);
    if is_free || read_report(&path).is_ok() {
        return Ok(path);
    }
    let summary = format!("{} exists, and is not a strength report", typed.display());
    Err(Failure::new(ErrorType::PathNotAllowed, printable(&summary), "name another file"))
}

fn work_of(project: &Project, request: &VerifySuite) -> Result<Work, Failure> {
    let typed = Path::new(request.suite_path.trim());
    let path = project.resolve(typed)?;
    let ending = typed.extension().unwrap_or_default().to_ascii_lowercase();
    let framework = match request.framework {
        Some(SuiteFramework::Native) => None,
        Some(SuiteFramework::Pytest) => Some(Framework::Pytest),
        Some(SuiteFramework::Robot) => Some(Framework::Robot),
        None if ending == "py" => Some(Framework::Pytest),
        None => (ending == "robot").then_some(Framework::Robot),
    };
    // A manifest says for itself which framework runs it.
    let work = match framework.filter(|_| !files::is_yaml(typed)) {
        Some(_) if !path.exists() => {
            let summary = printable(&format!("there is no {}", typed.display()));
            return Err(Failure::invalid_argument(summary, "name a file or folder of tests"));
        }
        Some(framework) => Work::of_tests(framework, typed),
        None => {
            Work::gather(project, &[typed.to_owned()]).map_err(|failure| match path.is_dir() {
                true => failure.or_cause("for tests of pytest or Robot, give the `framework`"),
                false => failure,
            })?
        }
    };
    work.foreign.iter().try_for_each(|suite| project.resolve(&suite.tests).map(drop))?;
    Ok(work)
}

pub async fn verify_on(
    rig: &TrialRig,
    project: &Project,
    request: &VerifySuite,
) -> Result<StrengthReport, Failure> {
    let typed = given(request.report_path.as_ref()).map(Path::new);
    if let Some(typed) = typed {
        // If this verification gives no report, the last one must not be taken for it.
        files::remove_stale(&destination(project, typed)?)?;
    }
    let mut work = work_of(project, request)?;
    if !work.foreign.is_empty() {
        work.check_hardware(&mut rig.bench()?.connect().await?).await?;
    }
    let VerifySuite { max_runs, clock, queue, .. } = *request;
    let mut options = Options { max_runs, clock, queue, ..Options::default() };
    if let Some(typed) = given(request.contract_path.as_ref()).map(Path::new) {
        let contract: Contract =
            files::read_json(&project.resolve(typed)?, "contract", "analyze_component")?;
        options.outputs.extend(contract.outputs.into_iter().map(|output| output.signal));
    }
    let mut report = rig.verify(&work, &options).await?;
    if let Some(typed) = typed {
        report.report_path = Some(typed.to_string_lossy().into_owned());
        let text = serde_json::to_string_pretty(&report).expect("it has only string keys") + "\n";
        // The runs may have taken an hour, so it is looked at again.
        files::write_text(&destination(project, typed)?, &text, 0o666).map_err(|cause| {
            let summary = format!("cannot write {}: {cause}; {}", typed.display(), report.summary);
            Failure::invalid_argument(printable(&summary), "name a file that you may write")
        })?;
    }
    Ok(report)
}

pub fn get_strength_report(
    project: &Project,
    request: &GetStrengthReport,
) -> Result<StrengthReport, Failure> {
    let path = project.resolve(Path::new(request.report_path.trim()));
    let mut report = path.and_then(|path| read_report(&path)).map_err(with_error_field)?;
    if report.summary.is_empty() {
        // It is CruciHiL's.
        report.weak = report.suite_score < 1.0;
        report.summary = printable(&format!("{} scored {}", report.suite_name, report.suite_score));
    }
    Ok(report)
}
