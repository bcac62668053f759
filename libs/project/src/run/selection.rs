//! `--test`, when some of the suites are pytest's or Robot's.

use std::process::Stdio;

use rigd_api::ops::RunTestSuite;
use rigd_base::suggest;
use serde::Deserialize;

use super::framework::{INSTALL, interpreter};
use super::work::{Foreign, Work};
use crate::prelude::*;

/// These are the names as a JSON list, for the Python package.
pub const VARIABLE: &str = "RIGD_TESTS";
/// This much is shown of what a framework said as it failed.
const LAST_LINES: usize = 20;

#[derive(Deserialize)]
struct Listing {
    /// These of the given names select a test.
    known: Vec<String>,
    /// These are the names of all its tests.
    names: Vec<String>,
}

/// Gives each name to the suites that have such a test, and drops the suites that get none.
/// A misspelt name would leave its test out of a run that passes, so it is refused.
pub async fn share_out(work: &mut Work, request: &mut RunTestSuite) -> Result<()> {
    if request.tests.is_empty() || work.foreign.is_empty() {
        return Ok(());
    }
    let declared = work.gathered.manifests.iter().flat_map(|manifest| &manifest.tests);
    let own = Vec::from_iter(declared.map(|test| test.id.clone()));
    let mut all = own.clone();
    for suite in &mut work.foreign {
        let Listing { known, names } = list(suite, &request.tests).await?;
        suite.named = known;
        all.extend(names);
    }
    let is_known = |name: &&String| {
        own.contains(name) || work.foreign.iter().any(|suite| suite.named.contains(name))
    };
    if let Some(unknown) = request.tests.iter().find(|name| !is_known(name)) {
        let guess = suggest::did_you_mean(unknown, all.iter().map(String::as_str));
        let summary = printable(&format!("no suite of this run has a test `{unknown}`{guess}"));
        return Err(Error::input(
            summary,
            "give a test's whole name, or its id as a report has it",
        ));
    }
    work.foreign.retain(|suite| !suite.named.is_empty());
    request.tests.retain(|name| own.contains(name));
    if request.tests.is_empty() {
        request.suites.clear();
    }
    Ok(())
}

async fn list(suite: &Foreign, names: &[String]) -> Result<Listing> {
    let file =
        tempfile::NamedTempFile::new().map_err(|cause| Error::io("cannot use $TMPDIR", cause))?;
    let mut command = interpreter("rigd._selection");
    command.arg(suite.framework.module()).arg(&suite.tests).arg(file.path());
    command.env(VARIABLE, serde_json::json!(names).to_string()).stdin(Stdio::null());
    let said = match command.output().await {
        Ok(output) => {
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
        }
        Err(cause) => cause.to_string(),
    };
    let listing =
        std::fs::read(file.path()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    listing.ok_or_else(|| {
        let lines = Vec::from_iter(said.lines().map(printable));
        let said = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
        let summary = format!("Python cannot list the tests of {}: {said}", printable(&suite.name));
        Error::input(summary, format!("mend what it names; {INSTALL}"))
    })
}
