//! Fetching a run, and leaving its reports and its captures in files.

use std::fs;

use rigd_api::ops::{
    CaptureExport, GetCoreDump, GetResults, GetRunSummary, ReportFormat, ResultList,
};
use rigd_api::runs::{Capture, RunId, RunRef, TestResult};
use rigd_base::values::Span;
use rigd_logfiles::Format;
use rigd_report::{CaptureLinks, Report, Results};

use crate::captures;
use crate::destination::Destination;
use crate::prelude::*;

/// No more are fetched for one run, which may have failed a million times in the same way.
const MOST_CAPTURES: usize = 100;
/// So many tests that name a requirement have their captures fetched although they have not failed.
const MOST_EVIDENCE: usize = 1000;
const NAME_CHARACTERS: usize = 100;
/// Failures are kept here if the user names no place.
const USUAL_FOLDER: &str = "rigd-reports";

/// This says where the reports of a run are to go.
#[derive(Debug, Default)]
pub struct ReportPaths {
    pub junit: Option<PathBuf>,
    pub ctrf: Option<PathBuf>,
    pub html: Option<PathBuf>,
    /// This folder gets every format, and the captures of the failures.
    pub report_dir: Option<PathBuf>,
}

/// These are opened before a run, so that a wrong path does not cost one.
pub struct ReportFiles {
    reports: Vec<(ReportFormat, PathBuf, Destination)>,
    captures: Option<PathBuf>,
}

impl ReportPaths {
    fn reports(&self) -> Vec<(ReportFormat, PathBuf)> {
        let formats = [
            (ReportFormat::Junit, "junit.xml", &self.junit),
            (ReportFormat::Ctrf, "ctrf.json", &self.ctrf),
            (ReportFormat::Json, "report.json", &None),
            (ReportFormat::Html, "report.html", &self.html),
        ];
        let of_format = |(format, name, named): (_, &str, &Option<PathBuf>)| {
            let in_folder = self.report_dir.as_ref().map(|folder| folder.join(name));
            named.clone().into_iter().chain(in_folder).map(move |path| (format, path))
        };
        formats.into_iter().flat_map(of_format).collect()
    }

    /// Removes what an earlier run left here, so that a run which ends without a report is not taken
    /// for that one. The inputs are not known yet, so a file goes only if it is named like a report.
    pub fn remove_earlier(&self) -> Result<()> {
        let reports = self.reports().into_iter().map(|(_, path)| path);
        let reports = reports.filter(|path| ReportFormat::of_name(path).is_some());
        let folder =
            self.report_dir.iter().flat_map(|folder| fs::read_dir(folder.join("captures")));
        let captures = folder.flatten().flatten().map(|entry| entry.path());
        for path in reports.chain(captures.filter(|path| is_named_as_capture(path))) {
            files::remove_stale(&path)?;
        }
        Ok(())
    }

    /// Removes the files that it is to replace, but refuses to do so with one of `inputs`.
    pub fn open(&self, inputs: &[PathBuf]) -> Result<ReportFiles> {
        let mut reports = Vec::new();
        for (format, path) in self.reports() {
            if path.as_os_str() == "-" {
                let remedy = format!("name a file, or use `hilctl report --format {format}`");
                return Err(Error::input("standard output shows the results", remedy));
            }
            // The file's own refusal says what is wrong with its folder.
            let _ = path.parent().map(fs::create_dir_all);
            let destination = Destination::open(&path, inputs)?;
            files::remove_stale(&path)?;
            reports.push((format, path, destination));
        }
        self.remove_earlier()?;
        let is_file = |path: &&PathBuf| !path.exists() || path.is_file();
        let beside = reports.iter().map(|(_, path, _)| path).find(is_file);
        let captures = (self.report_dir.as_ref().map(|folder| folder.join("captures")))
            .or_else(|| beside.map(|report| report.with_file_name("captures")));
        Ok(ReportFiles { reports, captures })
    }
}

impl ReportFiles {
    pub fn is_empty(&self) -> bool {
        self.reports.is_empty()
    }

    /// Returns the files that it wrote.
    pub async fn write(
        self,
        report: &Report,
        bench: &Bench,
        project: &Project,
    ) -> Result<Vec<PathBuf>> {
        // The captures come first, so that a report leads only to those that are there.
        let (mut written, mut fetched) = (Vec::new(), Vec::new());
        if let Some(folder) = &self.captures {
            fetched = download_captures(report, folder, bench, project).await;
        }
        for (format, path, mut destination) in self.reports {
            let captures = fetched
                .iter()
                .filter_map(|(id, file)| Some(((*id)?.to_owned(), address(file, &path)?)));
            let links = CaptureLinks::from_iter(captures);
            destination.write(report.render_beside(format, &links).as_bytes())?;
            destination.finish(None)?;
            project.observer.tell(Notice::Note(&format!("Wrote {}", path.display())));
            written.push(path);
        }
        written.extend(fetched.into_iter().map(|(_, file)| file));
        Ok(written)
    }
}

/// The relative URL of `file` in the document at `report`.
fn address(file: &Path, report: &Path) -> Option<String> {
    let (file, folder) = (file.canonicalize().ok()?, std::path::absolute(report).ok()?);
    let folder = folder.parent()?.canonicalize().ok()?;
    let mut ways = folder.ancestors().enumerate();
    let (ups, rest) = ways.find_map(|(ups, above)| Some((ups, file.strip_prefix(above).ok()?)))?;
    let escaped = rest.as_os_str().as_encoded_bytes().iter().map(|&byte| match byte {
        b'/' | b'.' | b'-' | b'_' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => {
            char::from(byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    });
    Some("../".repeat(ups) + &String::from_iter(escaped))
}

/// Keeps the reports of a run that has failures and was asked for none. Returns the files that it
/// wrote; if it cannot, that is only a warning.
pub async fn keep_failures(report: &Report, bench: &Bench, project: &Project) -> Vec<PathBuf> {
    let mut attempts = report.results.as_slice().iter().flat_map(|result| &result.attempts);
    if !attempts.any(|attempt| attempt.status.is_bad()) {
        return Vec::new();
    }
    let folder = Path::new(USUAL_FOLDER);
    if fs::create_dir(folder).is_ok() {
        let _ = fs::write(folder.join(".gitignore"), "*\n");
    }
    let report_dir = Some(folder.join(format!("run-{}", report.run.run_id)));
    let paths = ReportPaths { report_dir, ..ReportPaths::default() };
    let written = async { paths.open(&[])?.write(report, bench, project).await }.await;
    written
        .inspect_err(|error| project.observer.tell(Notice::Warning(&error.to_string())))
        .unwrap_or_default()
}

/// Returns each file that it wrote, after its id if it is a capture. One that is gone changes no
/// verdict, so it is only a warning.
async fn download_captures<'a>(
    report: &'a Report,
    folder: &Path,
    bench: &Bench,
    project: &Project,
) -> Vec<(Option<&'a str>, PathBuf)> {
    let results = report.results.as_slice().iter();
    let attempts =
        results.flat_map(|result| result.attempts.iter().map(move |attempt| (result, attempt)));
    let (mut failures, mut evidence) = (Vec::new(), Vec::new());
    for (result, attempt) in attempts {
        let capture = attempt.evidence.capture.as_ref().map(|capture| (result, capture));
        if attempt.status.is_bad() {
            failures.extend(capture);
        } else if !result.about.requirements.is_empty() {
            evidence.extend(capture);
        }
    }
    for (captures, most) in [(&mut failures, MOST_CAPTURES), (&mut evidence, MOST_EVIDENCE)] {
        if captures.len() > most {
            let count = captures.len();
            let warning = format!("only the first {most} of {count} captures are downloaded");
            project.observer.tell(Notice::Warning(&warning));
            captures.truncate(most);
        }
    }
    let (mut written, mut dumps) = (Vec::new(), Vec::new());
    for (result, Capture { id, core_dump, .. }) in failures.into_iter().chain(evidence) {
        let path = folder.join(capture_name(result, id));
        dumps.extend(core_dump.iter().map(|target| (id, target, path.with_extension("core"))));
        match download(id, &path, bench, project).await {
            Ok(()) => written.push((Some(id.as_str()), path)),
            Err(error) => project
                .observer
                .tell(Notice::Warning(&format!("the capture {id} was not downloaded: {error}"))),
        }
    }
    if !written.is_empty() {
        let count = counted(written.len(), "capture");
        project.observer.tell(Notice::Note(&format!("Wrote {count} to {}", folder.display())));
    }
    for (id, target, path) in dumps {
        match download_core_dump(id, &path, bench).await {
            Ok(()) => {
                let note = format!("Wrote {}, a core dump of {target} for gdb", path.display());
                project.observer.tell(Notice::Note(&note));
                written.push((None, path));
            }
            Err(error) => project.observer.tell(Notice::Warning(&format!(
                "the core dump of {id} was not downloaded: {error}"
            ))),
        }
    }
    written
}

/// A test's id may hold anything, and must not choose a folder.
fn capture_name(result: &TestResult, id: &str) -> String {
    let plain = |text: &str| -> String {
        let keep = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        text.chars().take(NAME_CHARACTERS).map(keep).collect()
    };
    format!("{}.{}.mcap", plain(id), plain(&result.test_id))
}

/// Whether [`capture_name`] made this name, which begins with a capture's id such as `run12_3`.
fn is_named_as_capture(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.strip_suffix(".mcap").or(name.strip_suffix(".core"));
    let id = stem.and_then(|name| name.strip_prefix("run")?.split_once('.'));
    let parts = id.into_iter().flat_map(|(id, _)| id.split('_'));
    parts.take(2).filter(|part| part.parse::<u32>().is_ok()).count() == 2
}

async fn download(id: &str, path: &Path, bench: &Bench, project: &Project) -> Result<()> {
    let _ = path.parent().map(fs::create_dir_all);
    let request = CaptureExport {
        capture: Some(id.to_owned()),
        format: Some(Format::Mcap),
        ..CaptureExport::default()
    };
    captures::export(bench, project, &request, Destination::open(path, [])?).await.map(drop)
}

async fn download_core_dump(id: &str, path: &Path, bench: &Bench) -> Result<()> {
    let (bench, capture) = bench.of_capture(id);
    let dump = bench.call(&GetCoreDump { capture }).await?;
    let mut destination = Destination::open(path, [])?;
    destination.write(&dump.data.0)?;
    destination.finish(None)
}

/// The results of a run that have not been read yet.
pub struct Unread {
    pub run_id: RunId,
    cursor: u64,
}

impl Unread {
    pub const fn all_of(run_id: RunId) -> Self {
        Self { run_id, cursor: 0 }
    }

    /// The rest of the list tells whether more will come.
    pub async fn next(
        &mut self,
        connection: &mut Connection,
        wait: Option<Span>,
    ) -> Result<(Vec<TestResult>, ResultList), Failure> {
        let request = GetResults {
            run_id: self.run_id.into(),
            details: true,
            cursor: Some(self.cursor),
            wait,
            ..GetResults::default()
        };
        let mut list = connection.call(&request).await?;
        self.cursor = list.cursor;
        Ok((list.results.drain(..).filter_map(|row| Some(*row.details?)).collect(), list))
    }
}

/// Gives a run as far as it has come.
pub async fn fetch(connection: &mut Connection, run_id: RunRef) -> Result<Report, Failure> {
    let run = connection.call(&GetRunSummary { run_id, wait: None }).await?.run;
    let mut unread = Unread::all_of(run.run_id);
    let mut results = Results::default();
    loop {
        // A run that goes on has more results by now than its totals count.
        let missing = (run.totals.total as usize).saturating_sub(results.as_slice().len());
        let (more, list) = unread.next(connection, None).await?;
        let is_last = !list.truncated || more.len() >= missing;
        more.into_iter().take(missing).for_each(|result| results.push(result));
        if is_last {
            return Ok(Report { run, results });
        }
    }
}
