//! The little that the lab reads of a run's suites itself. The benches check the rest.

use std::collections::{BTreeMap, BTreeSet};

use rigd_api::ops::{ArtifactId, RunTestSuite};
use rigd_api::runs::SuiteFile;
use rigd_base::file::decode_text;
use rigd_base::text::shortened;
use rigd_base::{Failure, limits};
use rigd_history::{Sources, SuiteEntry};
use rigd_suite::manifest::{self, INLINE_SUITE, Manifest};
use serde::{Deserialize, Serialize};

use super::files::Files;

/// The suites as the history keeps them, for schedules.
#[derive(Default, Serialize, Deserialize)]
pub struct Suites {
    pub entries: Vec<SuiteEntry>,
    texts: BTreeMap<String, String>,
    artifacts: BTreeMap<String, ArtifactId>,
    /// The names under their `hardware.required`.
    #[serde(skip)]
    pub required: BTreeSet<String>,
    /// The mistakes that show without a rig.
    #[serde(skip)]
    pub mistakes: Option<Failure>,
}

impl Suites {
    pub async fn of(request: &RunTestSuite, files: &Files) -> Result<Self, Failure> {
        let mut suites = Self::default();
        for SuiteFile { path, text, artifact } in &request.files {
            let path = manifest::Files::name_of(path);
            let is_yaml = [".yaml", ".yml"].iter().any(|end| path.to_lowercase().ends_with(end));
            match (text, *artifact) {
                (Some(text), _) => drop(suites.texts.insert(path, text.clone())),
                (None, Some(id)) if is_yaml => {
                    let text = decode_text(&files.artifact(id).await?.1).text.into_owned();
                    suites.texts.insert(path, text);
                }
                (None, id) => suites.artifacts.extend(id.map(|id| (path, id))),
            }
        }
        let paths = Vec::from_iter(request.suite_path.iter().chain(&request.suites).cloned());
        let parsing = tokio::task::spawn_blocking(move || suites.parsed(&paths));
        Ok(parsing.await.expect("parsing does not panic"))
    }

    fn parsed(mut self, paths: &[String]) -> Self {
        let mut files = manifest::Files::default();
        self.texts.iter().for_each(|(path, text)| files.insert(path, text.as_bytes()));
        self.artifacts.iter().for_each(|(path, &id)| files.insert_artifact(path, id));
        for manifest in paths.iter().map(|path| Manifest::parse(path, &files)) {
            self.required.extend(manifest.required().map(str::to_owned));
            let tests = manifest.tests.iter().map(|test| test.id.clone()).collect();
            self.entries.push(SuiteEntry { name: manifest.name, path: manifest.path, tests });
            if !manifest.problems.is_empty() {
                self.mistakes.get_or_insert(manifest.problems.into());
            }
        }
        self
    }

    pub fn name(&self) -> String {
        let names = Vec::from_iter(self.entries.iter().map(|suite| &*suite.name)).join(", ");
        shortened(if names.is_empty() { INLINE_SUITE } else { &names }, limits::LABEL_CHARACTERS)
    }

    pub fn sources(&self) -> Sources {
        let files = self.texts.iter().map(|(path, text)| (path.clone(), text.clone().into_bytes()));
        Sources {
            suites: self.entries.clone(),
            files: files.collect(),
            artifacts: self.artifacts.clone(),
            ..Sources::default()
        }
    }
}
