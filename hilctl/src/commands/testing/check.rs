//! `hilctl check`

mod measuring;

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Arc;

use rigd_client::rigd_program;
use rigd_project::rig_file::load_trusted;
use rigd_project::suites::check::{Against, Checked, with_daemon, with_file};
use rigd_project::{files, suites};
use rigd_rigfile::DEMO;
use rigd_signals::Warning;
use rigd_suite::manifest::Manifest;

use self::measuring::Kind;
use crate::bench_args::Choice;
use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl check bench.toml                     A rig file
  hilctl check tests/brake.yaml               A suite, against the bench if its rigd answers
  hilctl --rig bench.toml check tests         Every suite in a folder, against a rig file
  hilctl check products fixtures              Specifications, and what measuring tests read
  hilctl --json check bench.toml";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Check a rig file, or else suites and specifications, and folders of them.
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub async fn run(args: &Args, bench: BenchArgs, json: bool) -> Result<()> {
    match args.files.as_slice() {
        [file] if !holds_suites(file) => rig_file(file, json),
        files => match files
            .iter()
            .find(|file| file.extension().is_some_and(|extension| extension == "toml"))
        {
            Some(rig) => Err(Error::input(
                format!("{} is a rig file, and is checked alone", rig.display()),
                "to check suites against it, give it as --rig FILE",
            )),
            None => yaml_files(files, bench, json).await,
        },
    }
}

async fn yaml_files(files: &[PathBuf], bench: BenchArgs, json: bool) -> Result<()> {
    let mut by_kind: BTreeMap<Option<Kind>, Vec<PathBuf>> = BTreeMap::new();
    for file in files {
        by_kind.entry(Kind::of(file)).or_default().push(file.clone());
    }
    let summaries = by_kind.iter().filter_map(|(kind, files)| Some((*kind)?.check(files)));
    let summary = summaries.collect::<Result<Vec<_>>>()?.join("; ");
    match by_kind.get(&None) {
        Some(suites) => suite_files(suites, bench, json).await,
        None => output::print_result(&json!({"summary": summary, "warnings": []}), [summary], json),
    }
}

fn holds_suites(file: &Path) -> bool {
    let is_manifest = || files::read_text(file).is_ok_and(|text| Manifest::is_meant_by(&text));
    file.as_os_str() != DEMO && (file.is_dir() || files::is_yaml(file) || is_manifest())
}

async fn suite_files(files: &[PathBuf], bench: BenchArgs, json: bool) -> Result<()> {
    let project = &project();
    let is_named = bench.socket.is_some()
        || bench.ssh.is_some()
        || bench.bench.is_some()
        || bench.on.is_some();
    let gathered = suites::gather(project, files)?;
    let Checked { findings, against } = match bench.choice()? {
        Choice::Running(_) | Choice::Lab(_) => {
            let bench = bench.open()?;
            if is_named {
                bench.connect().await?;
            }
            with_daemon(&gathered, &bench, project).await?
        }
        Choice::RigFile(path) => with_file(&gathered, Some(&Arc::new(load_trusted(path)?))),
    };
    output::warn_each(findings.warnings.iter().filter(|_| !json));
    let warnings = findings.warnings.to_json();
    findings
        .problems()
        .or(())
        .map_err(|problems| Failure::from(problems).with_details(&json!({"warnings": warnings})))?;
    let tests = counted(
        gathered.manifests.iter().map(|manifest| manifest.tests.len()).sum::<usize>(),
        "test",
    );
    let subject = match gathered.manifests.as_slice() {
        [only] => format!("{} is", only.path),
        all => format!("{} are", counted(all.len(), "suite")),
    };
    let (summary, rig) = match against {
        Against::Rig(rig) => (format!("{subject} valid for the rig {rig}: {tests}"), Some(rig)),
        Against::Nothing => (
            format!(
                "{subject} well formed: {tests}. Signals, resources and permissions were not \
                 checked: that needs --rig FILE or a running rigd"
            ),
            None,
        ),
    };
    let result = json!({"summary": summary, "rig": rig, "warnings": warnings});
    output::print_result(&result, [summary], json)
}

fn rig_file(file: &Path, json: bool) -> Result<()> {
    let rig = load_trusted(file)?;
    if !rig.target.is_empty() {
        check_targets(file)?;
    }
    let mut summary = format!(
        "{} is valid: rig {} has {} and {}",
        file.display(),
        rig.name,
        counted(rig.can.len(), "bus"),
        counted(rig.uart.len(), "port"),
    );
    if !rig.instrument.is_empty() {
        summary += &format!(", and {}", counted(rig.instrument.len(), "instrument"));
    }
    let messages = rig.catalog.messages(None).count();
    if messages > 0 {
        let messages = counted(messages, "message");
        let warnings = counted(rig.warnings.len(), "warning");
        summary += &format!("; its DBCs give {messages} and {warnings}");
    }
    let warning = |Warning { path, line, message }: &Warning| {
        let file = path.to_string_lossy();
        json!({"file": file, "line": line, "message": message})
    };
    let warnings: Vec<_> = rig.warnings.iter().map(warning).collect();
    output::warn_each(rig.warnings.iter().filter(|_| !json));
    output::print_result(&json!({"summary": summary, "warnings": warnings}), [summary], json)
}

/// Only rigd has the list of chips.
fn check_targets(file: &Path) -> Result<()> {
    let mut rigd = Command::new(rigd_program());
    match rigd.env("RIGD_LOG", "error").args(["--check", "--rig"]).arg(file).output() {
        Ok(checked) if checked.status.success() => Ok(()),
        Ok(checked) => {
            let said = String::from_utf8_lossy(&checked.stderr);
            let summary = said.trim().replace("rigd: ", &format!("{}: ", file.display()));
            Err(Error::input(summary, "docs/guides/flash.md describes a target"))
        }
        Err(_) => {
            output::warn("chips and protected ranges were not checked: that needs rigd");
            Ok(())
        }
    }
}
