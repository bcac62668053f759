//! The files of a suite, by their paths in the project. A path is only a name here.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use rigd_api::ops::ArtifactId;
use rigd_signals::{Database, DbcFile, Warning};
use sha2::{Digest, Sha256};

use super::node::Node;
use super::problems::Problems;
use super::yaml::{self, Budget};
use crate::plan::Place;

const NOT_AMONG_THEM: &str = "it is not among the `files`";

#[derive(Clone, Debug, Default)]
pub struct Files(BTreeMap<String, Content>);

#[derive(Clone, Debug, Default)]
struct Content {
    bytes: Option<Arc<[u8]>>,
    digest: OnceLock<ArtifactId>,
    /// A file that many manifests name is parsed once, as whichever of these it is.
    yaml: OnceLock<ParsedYaml>,
    dbc: OnceLock<Result<ParsedDbc, String>>,
}

type ParsedDbc = (Arc<Database>, Vec<Warning>);

#[derive(Clone, Debug)]
struct ParsedYaml {
    root: Option<Node>,
    problems: Problems,
    /// What it takes of the budget of each manifest that names it.
    weight: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A manifest, a file of blocks, or a specification.
    Yaml,
    Dbc,
    /// Firmware or a log that a step names. It must be in the rig's store when the step runs.
    Artifact,
}

/// A file that a manifest names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Needed {
    /// It is looked for beside the file that names it, then from the project's root.
    pub paths: Vec<String>,
    pub role: Role,
}

impl Needed {
    pub(crate) fn named_at(place: &Place, typed: &str, role: Role) -> Self {
        let typed = typed.trim().replace('\\', "/");
        let beside = match place.file.rsplit_once('/') {
            Some((folder, _)) if !typed.starts_with('/') => format!("{folder}/{typed}"),
            _ => typed.clone(),
        };
        let mut paths = vec![Files::name_of(&beside), Files::name_of(&typed)];
        paths.dedup();
        Self { paths, role }
    }

    pub(crate) fn missing(&self) -> String {
        format!("there is no file {}", self.paths.join(", nor "))
    }
}

impl Files {
    /// `path` without `.`, and without each `..` that follows a folder.
    pub fn name_of(path: &str) -> String {
        let mut parts = Vec::new();
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            match parts.last() {
                Some(&last) if part == ".." && last != ".." => drop(parts.pop()),
                _ => parts.push(part),
            }
        }
        format!("{}{}", if path.starts_with('/') { "/" } else { "" }, parts.join("/"))
    }

    pub fn insert(&mut self, path: &str, bytes: impl Into<Arc<[u8]>>) {
        let content = Content { bytes: Some(bytes.into()), ..Content::default() };
        self.0.insert(Self::name_of(path), content);
    }

    /// Adds a file of [`Role::Artifact`], whose content is not needed.
    pub fn insert_artifact(&mut self, path: &str, artifact: ArtifactId) {
        self.0
            .insert(Self::name_of(path), Content { digest: artifact.into(), ..Content::default() });
    }

    pub fn bytes(&self, path: &str) -> Option<&Arc<[u8]>> {
        self.0.get(&Self::name_of(path))?.bytes.as_ref()
    }

    pub fn artifact(&self, path: &str) -> Option<ArtifactId> {
        let Content { bytes, digest, .. } = self.0.get(&Self::name_of(path))?;
        let of_bytes = || ArtifactId(Sha256::digest(bytes.as_deref().unwrap_or_default()).into());
        Some(*digest.get_or_init(of_bytes))
    }

    /// Parses a file of blocks or a specification. `None` stands for a mistake in `problems`.
    pub(super) fn included(
        &self,
        path: &str,
        budget: &mut Budget,
        problems: &mut Problems,
    ) -> Option<Node> {
        let start = Place { file: path.into(), line: 1 };
        let Some(Content { bytes: Some(bytes), yaml, .. }) = self.0.get(&Self::name_of(path))
        else {
            problems.add(&start, NOT_AMONG_THEM);
            return None;
        };
        let parsed = yaml.get_or_init(|| {
            let (mut budget, mut problems) = (Budget::default(), Problems::default());
            let root = yaml::parse(path, bytes, &mut budget, &mut problems);
            ParsedYaml { root, problems, weight: budget.spent() }
        });
        problems.append(&parsed.problems);
        let root = parsed.root.as_ref()?;
        budget.spend(parsed.weight).map_err(|problem| problems.add(&start, problem)).ok()?;
        Some(root.clone())
    }

    /// Parses a manifest. That is done once anyway, so its nodes are not kept.
    pub(super) fn manifest(
        &self,
        path: &str,
        budget: &mut Budget,
        problems: &mut Problems,
    ) -> Option<Node> {
        let Some(bytes) = self.bytes(path) else {
            problems.add(&Place { file: path.into(), line: 1 }, NOT_AMONG_THEM);
            return None;
        };
        yaml::parse(path, bytes, budget, problems)
    }

    /// Parses the DBC that is here under the path of `file`.
    pub(crate) fn database(&self, file: &DbcFile) -> Result<(Arc<Database>, Vec<Warning>), String> {
        let parse =
            || Database::shared(&[], std::slice::from_ref(file)).map_err(|error| error.to_string());
        let content = self.0.get(&*file.path.to_string_lossy());
        content.map_or_else(parse, |content| content.dbc.get_or_init(parse).clone())
    }

    /// What is needed to make steps again: the paths, and the digests that have been asked for.
    pub(crate) fn without_content(&self) -> Self {
        let named = |(path, content): (&String, &Content)| {
            (path.clone(), Content { digest: content.digest.clone(), ..Content::default() })
        };
        Self(self.0.iter().map(named).collect())
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The one of its paths that is here.
    pub fn find<'a>(&self, needed: &'a Needed) -> Option<&'a str> {
        needed.paths.iter().map(String::as_str).find(|path| self.0.contains_key(*path))
    }
}

impl<P: AsRef<str>, B: Into<Arc<[u8]>>> FromIterator<(P, B)> for Files {
    fn from_iter<T: IntoIterator<Item = (P, B)>>(entries: T) -> Self {
        let mut files = Self::default();
        entries.into_iter().for_each(|(path, bytes)| files.insert(path.as_ref(), bytes));
        files
    }
}
