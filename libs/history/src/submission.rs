//! Completing the request for a run from the suites and files that the history keeps.

use std::collections::BTreeMap;

use rigd_api::ops::{RunTestSuite, TriggerRun};
use rigd_api::runs::{DEFAULT_PROJECT, SuiteFile};
use rigd_base::Failure;
use rigd_suite::manifest::{Files, Manifest};

use crate::database::History;

/// The request for a run, with the files for it that come from the history.
#[derive(Clone)]
pub struct Submission {
    pub request: RunTestSuite,
    /// The files' contents, by their paths.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Submission {
    /// Makes the submission of a request that brings all its files.
    pub const fn new(request: RunTestSuite) -> Self {
        Self { request, files: BTreeMap::new() }
    }

    pub fn of_kept_suites(history: &History, asked: &TriggerRun) -> Result<Self, Failure> {
        let project = asked.project.as_deref().unwrap_or(DEFAULT_PROJECT);
        let suites = history.manifests(project, &asked.suites)?;
        Self::with_kept_files(history, &RunTestSuite { suites, ..asked.clone().into() })
    }

    /// Adds the project's files that `request.suites` need, and `request.files` lack.
    pub fn with_kept_files(history: &History, request: &RunTestSuite) -> Result<Self, Failure> {
        let mut run = Self::new(request.clone());
        let mut kept =
            history.project_files(request.project.as_deref().unwrap_or(DEFAULT_PROJECT))?;
        let mut known = Files::default();
        for SuiteFile { path, text, .. } in &request.files {
            kept.remove(&Files::name_of(path));
            text.iter().for_each(|text| known.insert(path, text.as_bytes()));
        }
        let mut wanted = Vec::from_iter(request.suites.iter().map(|path| Files::name_of(path)));
        let mut is_first = true;
        // A file of blocks may name further files.
        while std::mem::take(&mut is_first) || wanted.iter().any(|path| kept.contains_key(path)) {
            for (path, hash) in wanted.iter().filter_map(|path| kept.remove_entry(path)) {
                if let Some(content) = history.file(hash)? {
                    known.insert(&path, &*content);
                    run.files.insert(path, content);
                } else {
                    run.request.files.push(SuiteFile { path, text: None, artifact: Some(hash) });
                }
            }
            let needed =
                request.suites.iter().flat_map(|path| Manifest::parse(path, &known).files_needed());
            wanted = needed.flat_map(|needed| needed.paths).collect();
        }
        Ok(run)
    }
}
