//! `verify_suite` and `get_strength_report`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rigd_api::mutation::StrengthReport;
use rigd_api::ops::{GetStrengthReport, SuiteFramework, VerifySuite};
use rigd_base::text::{printable, shortened};
use rigd_base::values::Size;
use rigd_base::{ErrorType, Failure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Options, Stage};
use crate::commands::run::framework::Framework;
use crate::commands::run::work::Work;
use crate::roots::Roots;
use crate::target::Target;
use crate::{suites, user_file};

const JSON_BYTES: u64 = 64 << 20;

/// All that a verification needs of a contract.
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

fn read_json<T: DeserializeOwned>(path: &Path, (kind, maker): (&str, &str)) -> Result<T, Failure> {
    let refuse = |cause: String| {
        let summary = format!("cannot read the {kind} {}: {cause}", path.display());
        let remedy = format!("name a file that {maker} has written");
        Failure::invalid_argument(printable(&shortened(&summary, 600)), remedy)
    };
    if path.exists() && !path.is_file() {
        return Err(refuse("it is not a regular file".into()));
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(JSON_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| refuse(cause.to_string()))? as u64 > JSON_BYTES {
        return Err(refuse(format!("it is over {}", Size(JSON_BYTES))));
    }
    let value = serde_json::from_str::<Value>(&encoding_rs::UTF_8.decode(&bytes).0);
    value.and_then(serde_json::from_value).map_err(|cause| refuse(cause.to_string()))
}

fn read_report(path: &Path) -> Result<StrengthReport, Failure> {
    read_json(path, ("strength report", "verify_suite"))
}

fn given(text: Option<&String>) -> Option<&Path> {
    text.map(|it| it.trim()).filter(|it| !it.is_empty()).map(Path::new)
}

/// A report replaces nothing but a report.
fn destination(roots: &Roots, typed: &Path) -> Result<PathBuf, Failure> {
    let path = roots.resolve(typed)?;
    let is_free = path.metadata().map_or(true, |old| old.is_file() && old.len() == 0);
    if is_free || read_report(&path).is_ok() {
        return Ok(path);
    }
    let summary = format!("{} exists, and is not a strength report", typed.display());
    Err(Failure::new(ErrorType::PathNotAllowed, printable(&summary), "name another file"))
}

fn work_of(roots: &Roots, request: &VerifySuite) -> Result<Work, Failure> {
    let typed = Path::new(request.suite_path.trim());
    let path = roots.resolve(typed)?;
    let ending = typed.extension().unwrap_or_default().to_ascii_lowercase();
    let framework = match request.framework {
        _ if suites::is_yaml(typed) => None,
        Some(SuiteFramework::Native) => None,
        Some(SuiteFramework::Pytest) => Some(Framework::Pytest),
        Some(SuiteFramework::Robot) => Some(Framework::Robot),
        None if ending == "py" => Some(Framework::Pytest),
        None => (ending == "robot").then_some(Framework::Robot),
    };
    let work = match framework {
        Some(_) if !path.exists() => {
            let summary = printable(&format!("there is no {}", typed.display()));
            return Err(Failure::invalid_argument(summary, "name a file or folder of tests"));
        }
        Some(framework) => Work::of_tests(framework, typed),
        None => {
            Work::gather(roots, &[typed.to_owned()]).map_err(|failure| match path.is_dir() {
                true => failure.or_cause("for tests of pytest or Robot, give the `framework`"),
                false => failure,
            })?
        }
    };
    work.foreign.iter().try_for_each(|suite| roots.resolve(&suite.tests).map(drop))?;
    Ok(work)
}

/// CruciHiL's callers look for `error`.
fn with_error(failure: Failure) -> Failure {
    let error = json!({"error": failure.summary});
    failure.with_details(&error)
}

pub async fn verify_on(
    stage: &Stage<'_>,
    roots: &Roots,
    request: &VerifySuite,
) -> Result<StrengthReport, Failure> {
    let mut work = work_of(roots, request)?;
    if !work.foreign.is_empty() {
        work.check_hardware(&mut stage.target()?.connect().await?).await?;
    }
    let VerifySuite { max_runs, clock, queue, .. } = *request;
    let mut options = Options { max_runs, clock, queue, ..Options::default() };
    if let Some(typed) = given(request.contract_path.as_ref()) {
        let contract: Contract =
            read_json(&roots.resolve(typed)?, ("contract", "analyze_component"))?;
        options.outputs.extend(contract.outputs.into_iter().map(|output| output.signal));
    }
    let typed = given(request.report_path.as_ref());
    typed.map(|typed| destination(roots, typed)).transpose()?;
    let mut report = stage.verify(&work, &options).await?;
    if let Some(typed) = typed {
        report.report_path = Some(typed.to_string_lossy().into_owned());
        let text = serde_json::to_string_pretty(&report).expect("it has only string keys") + "\n";
        // The runs may have taken an hour, so it is looked at again.
        user_file::replace(&destination(roots, typed)?, &text, 0o666).map_err(|cause| {
            let summary = format!("cannot write {}: {cause}; {}", typed.display(), report.summary);
            Failure::invalid_argument(printable(&summary), "name a file that you may write")
        })?;
    }
    Ok(report)
}

pub async fn verify_suite(
    target: &Target,
    roots: &Roots,
    request: &VerifySuite,
) -> Result<StrengthReport, Failure> {
    let stage = Stage::of_tool(target, roots, request.rig_toml_path.as_deref());
    verify_on(&stage.map_err(with_error)?, roots, request).await.map_err(with_error)
}

pub fn get_strength_report(
    roots: &Roots,
    request: &GetStrengthReport,
) -> Result<StrengthReport, Failure> {
    let path = roots.resolve(Path::new(request.report_path.trim()));
    let mut report = path.and_then(|path| read_report(&path)).map_err(with_error)?;
    if report.summary.is_empty() {
        // It is CruciHiL's.
        report.weak = report.suite_score < 1.0;
        report.summary = printable(&format!("{} scored {}", report.suite_name, report.suite_score));
    }
    Ok(report)
}
