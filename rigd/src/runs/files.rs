//! Loading a request's suites from its files or steps. This blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rigd_api::ops::RunTestSuite;
use rigd_api::runs::SuiteFile;
use rigd_base::text::{printable, shortened};
use rigd_base::values::Size;
use rigd_base::work::checkpoint_before;
use rigd_base::{ErrorType, Failure, limits};
use rigd_rigfile::RigFile;
use rigd_suite::check;
use rigd_suite::manifest::Files;
use rigd_suite::plan::Suite;

use crate::hw::artifacts::{Artifacts, Stored};

/// What a refusal for want of memory calls the work of loading.
pub const PLAN: &str = "the plan of this run";

pub struct Loaded {
    pub suites: Vec<Suite>,
    /// The manifests, files of blocks and DBCs, by their paths.
    pub documents: BTreeMap<String, Vec<u8>>,
    /// The files that the store has to keep until the run is over.
    pub pins: Vec<Stored>,
}

fn refuse(path: &str, problem: &str, remedy: &str) -> Failure {
    Failure::invalid_argument(printable(&format!("`{}` {problem}", shortened(path, 200))), remedy)
}

/// `documents` are those that the request does not bring.
pub fn load(
    request: &RunTestSuite,
    mut documents: BTreeMap<String, Vec<u8>>,
    artifacts: &Artifacts,
    rig: &Arc<RigFile>,
) -> Result<Loaded, Failure> {
    let mut files = Files::from_iter(documents.iter().map(|(path, bytes)| (path, &**bytes)));
    let mut seen = BTreeSet::new();
    let mut pins = Vec::new();
    let mut total = 0;
    for SuiteFile { path, text, artifact } in &request.files {
        let path = Files::name_of(path);
        if path.chars().count() > limits::LABEL_CHARACTERS {
            let remedy = format!("a path has at most {} characters", limits::LABEL_CHARACTERS);
            return Err(refuse(&path, "is too long a path", &remedy));
        } else if !seen.insert(path.clone()) {
            return Err(refuse(&path, "is in `files` twice", "give each file once"));
        }
        let bytes = match (text, *artifact) {
            (Some(text), None) => text.as_bytes().into(),
            (None, Some(id)) => {
                let stored = artifacts.any(id)?;
                if !stored.is_document() {
                    files.insert_artifact(&path, id);
                    pins.push(stored);
                    continue;
                }
                total += stored.size;
                check_size(total)?;
                let bytes = stored.read()?;
                pins.push(stored);
                // The history gets one copy, and the parser another.
                checkpoint_before(bytes.len() as u64);
                Arc::<[u8]>::from(bytes)
            }
            _ => {
                let remedy = "give its content, or what artifact_upload returned for it";
                return Err(refuse(&path, "needs exactly one of `text` and `artifact`", remedy));
            }
        };
        documents.insert(path.clone(), bytes.to_vec());
        files.insert(&path, bytes);
    }
    let suites = match &request.steps {
        Some(steps) => vec![check::inline(steps, rig)?],
        None => {
            let paths = Vec::from_iter(request.suite_path.iter().chain(&request.suites));
            if let Some(missing) = paths.iter().find(|path| files.bytes(path).is_none()) {
                let remedy = "rigd opens no file of yours: add it to `files`, or call through \
                              `hilctl mcp` or `hilctl call`, which do";
                return Err(refuse(missing, "is not a manifest among `files`", remedy));
            }
            check::load(&paths, &files, rig)?
        }
    };
    Ok(Loaded { suites, documents, pins })
}

fn check_size(total: u64) -> Result<(), Failure> {
    if total <= limits::RUN_BYTES {
        return Ok(());
    }
    Err(Failure::new(
        ErrorType::ArtifactTooLarge,
        format!("the manifests and DBCs of a run have at most {}", Size(limits::RUN_BYTES)),
        "run the suites one at a time",
    ))
}
