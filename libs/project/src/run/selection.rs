//! `--test` and `--tags`, when some of the suites are pytest's or Robot's.

use std::process::Stdio;

use rigd_api::ops::RunTestSuite;
use rigd_suite::plan::{has, matches_nothing};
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
    /// These of the given tags select a test.
    known_tags: Vec<String>,
    /// These are the tags of all its tests.
    tags: Vec<String>,
}

/// Gives each name and tag to the suites that have such a test, and drops the suites that get no
/// name. A misspelt one would leave its tests out of a run that passes, so it is refused.
pub async fn share_out(work: &mut Work, request: &mut RunTestSuite) -> Result<()> {
    if (request.tests.is_empty() && request.tags.is_empty()) || work.foreign.is_empty() {
        return Ok(());
    }
    let declared = || work.gathered.manifests.iter().flat_map(|manifest| &manifest.tests);
    let own = Vec::from_iter(declared().map(|test| test.id.clone()));
    let own_tags = Vec::from_iter(declared().flat_map(|test| test.about.tags.clone()));
    let (mut all, mut all_tags, mut matched_tags) = (own.clone(), own_tags.clone(), Vec::new());
    for suite in &mut work.foreign {
        let listing = list(suite, request).await?;
        (suite.named, suite.tags) = (listing.known, request.tags.clone());
        all.extend(listing.names);
        all_tags.extend(listing.tags);
        matched_tags.extend(listing.known_tags);
    }
    // The daemon knows the points of a sweep, and refuses one that there is not.
    let is_own = |name: &String| {
        own.contains(name)
            || name.split_once('[').is_some_and(|(id, _)| own.iter().any(|own| own == id))
    };
    let is_known =
        |name: &String| is_own(name) || work.foreign.iter().any(|suite| suite.named.contains(name));
    if let Some(name) = request.tests.iter().find(|name| !is_known(name)) {
        return Err(matches_nothing("a test", name, all.iter().map(String::as_str)).into());
    }
    let is_matched = |tag: &String| has(&own_tags, tag) || matched_tags.contains(tag);
    if let Some(tag) = request.tags.iter().find(|tag| !is_matched(tag)) {
        return Err(matches_nothing("the tag", tag, all_tags.iter().map(String::as_str)).into());
    }

    let (had_tests, had_tags) = (!request.tests.is_empty(), !request.tags.is_empty());
    work.foreign.retain(|suite| !had_tests || !suite.named.is_empty());
    request.tests.retain(is_own);
    request.tags.retain(|tag| has(&own_tags, tag));
    let lacks_tags = had_tags && request.tags.is_empty();
    if let Some(name) = request.tests.first().filter(|_| lacks_tags) {
        let summary = format!("the test `{name}` is asked for, and has none of the tags");
        return Err(Error::input(printable(&summary), "leave out one of the selectors"));
    }
    if lacks_tags || (had_tests && request.tests.is_empty()) {
        request.suites.clear();
    }
    Ok(())
}

async fn list(suite: &Foreign, request: &RunTestSuite) -> Result<Listing> {
    let file =
        tempfile::NamedTempFile::new().map_err(|cause| Error::io("cannot use $TMPDIR", cause))?;
    let mut command = interpreter("rigd._selection");
    command.arg(suite.framework.module()).arg(&suite.tests).arg(file.path()).args(&request.tags);
    command.env(VARIABLE, serde_json::json!(request.tests).to_string()).stdin(Stdio::null());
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
