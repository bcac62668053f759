//! The suites of one command, sorted by who runs them.

use rigd_api::ops::{ArtifactId, ExpectTests};
use rigd_suite::manifest::{self, Manifest};

use super::framework::Framework;
use super::on_target;
use crate::prelude::*;
use crate::suites::{self, Gathered};

/// A manifest that only points to the tests of another framework.
pub struct Foreign {
    pub name: String,
    pub version: Option<String>,
    pub framework: Framework,
    pub tests: PathBuf,
    pub manifest: String,
    /// This says why none of its tests can run on this rig.
    pub blocked: Option<String>,
    /// These are the names of `--test` that are its own.
    pub named: Vec<String>,
    /// These are the tags that select among its tests.
    pub tags: Vec<String>,
}

#[derive(Default)]
pub struct Work {
    pub gathered: Gathered,
    /// The daemon runs these.
    pub manifests: Vec<String>,
    /// This names one of them that has a `module` and `function`.
    pub with_python: Option<String>,
    pub foreign: Vec<Foreign>,
    /// These ELFs were named in place of a manifest.
    pub firmware: Vec<ArtifactId>,
}

impl Foreign {
    fn new(manifest: &Manifest, theirs: &manifest::Foreign) -> Result<Self, Failure> {
        // The daemon never sees it, so nobody else would tell.
        if !manifest.problems.is_empty() {
            return Err(manifest.problems.clone().into());
        }
        let tests = theirs.paths.iter().map(Path::new).find(|path| path.exists());
        let tests = tests.ok_or_else(|| {
            Failure::invalid_argument(
                format!("{}: there is no {}", theirs.place, theirs.paths.join(" or ")),
                "`path` starts beside the manifest, or else at the working folder",
            )
        })?;
        let framework =
            if theirs.framework == "robot" { Framework::Robot } else { Framework::Pytest };
        Ok(Self {
            name: manifest.name.clone(),
            version: Some(manifest.version.clone()),
            framework,
            // Without the `./`, a name that begins with `-` would be an option.
            tests: Path::new(".").join(tests),
            manifest: manifest.path.clone(),
            blocked: None,
            named: Vec::new(),
            tags: Vec::new(),
        })
    }
}

impl Work {
    pub fn gather(project: &Project, typed: &[PathBuf]) -> Result<Self, Failure> {
        Self::gather_with(project, typed, &ExpectTests::default())
    }

    /// An ELF among `typed` is a suite of the tests in it, which are followed as `tests` says.
    pub fn gather_with(
        project: &Project,
        typed: &[PathBuf],
        tests: &ExpectTests,
    ) -> Result<Self, Failure> {
        let (elfs, others): (Vec<_>, Vec<_>) =
            typed.iter().cloned().partition(|path| on_target::is_firmware(project, path));
        let has_manifests = elfs.is_empty() || !others.is_empty();
        let mut gathered =
            if has_manifests { suites::gather(project, &others)? } else { Gathered::default() };
        let mut firmware = Vec::new();
        for elf in elfs {
            firmware.extend(on_target::add_suite(&mut gathered, project, &elf, tests)?);
        }
        Ok(Self { firmware, ..Self::of(project, gathered)? })
    }

    /// Gives the tests of another framework, with no manifest.
    pub fn of_tests(framework: Framework, tests: &Path) -> Self {
        let stem = tests.file_stem().map(|stem| stem.to_string_lossy().into_owned());
        let suite = Foreign {
            name: stem.unwrap_or_else(|| framework.module().to_owned()),
            version: None,
            framework,
            tests: Path::new(".").join(tests),
            manifest: String::new(),
            blocked: None,
            named: Vec::new(),
            tags: Vec::new(),
        };
        Self { foreign: vec![suite], ..Self::default() }
    }

    /// Gives the names of its suites.
    pub fn name(&self) -> String {
        let native = self.gathered.manifests.iter().filter(|manifest| manifest.foreign.is_none());
        let names = native
            .map(|manifest| &*manifest.name)
            .chain(self.foreign.iter().map(|suite| &*suite.name));
        Vec::from_iter(names).join(", ")
    }

    pub fn of(project: &Project, gathered: Gathered) -> Result<Self, Failure> {
        let mut manifests = Vec::new();
        let mut with_python = None;
        let mut foreign = Vec::new();
        for manifest in &gathered.manifests {
            manifest
                .warnings
                .iter()
                .for_each(|warning| project.observer.tell(Notice::Warning(&warning.to_string())));
            match &manifest.foreign {
                Some(theirs) => foreign.push(Foreign::new(manifest, theirs)?),
                None => manifests.push(manifest.path.clone()),
            }
            with_python = with_python.or(manifest.has_python().then(|| manifest.name.clone()));
        }
        Ok(Self { gathered, manifests, with_python, foreign, firmware: Vec::new() })
    }

    /// The daemon does this for the suites that it runs.
    pub async fn check_hardware(&mut self, connection: &mut Connection) -> Result<(), Failure> {
        for suite in &mut self.foreign {
            if let Some(manifest) =
                self.gathered.manifests.iter().find(|manifest| manifest.path == suite.manifest)
            {
                suite.blocked = suites::check::lacking(connection, manifest).await?;
            }
        }
        Ok(())
    }

    /// Gives a suite that the daemon cannot run by itself.
    pub fn needs_python(&self) -> Option<&str> {
        self.with_python.as_deref().or(self.foreign.first().map(|suite| &*suite.name))
    }
}
