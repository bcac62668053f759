//! Holding a generated or drafted suite against the check of `hilctl check`.

use rigd_api::ops::{AiProvider, GenerateTestSuite, SuiteFormat};
use rigd_authoring::provider::{self, Rejected};
use rigd_authoring::render;
use rigd_authoring::suite::Suite;
use rigd_suite::manifest::{Files, Manifest, Problems};

use super::Rig;
use crate::prelude::*;
use crate::suites::{Gathered, check};

/// This allows for a draft and one repair.
const DRAFTS: usize = 2;

pub struct Fitter<'a> {
    pub rig: &'a Rig<'a>,
    pub project: &'a Project,
    /// This is the manifest's path, relative to the project's root.
    pub name: &'a str,
}

pub struct Draft {
    pub text: String,
    /// Each test is given by its id, and whether it is enabled.
    pub tests: Vec<(String, bool)>,
}

impl Fitter<'_> {
    async fn check(&self, text: &str) -> Result<(Manifest, Problems), Failure> {
        let mut gathered = Gathered::default();
        gathered.add(self.project, self.name, text.as_bytes().to_vec())?;
        let checked = match self.rig {
            Rig::File(file) => check::with_file(&gathered, Some(file)),
            Rig::Daemon(bench) => check::with_daemon(&gathered, bench, self.project).await?,
        };
        Ok((gathered.manifests.remove(0), checked.findings.problems()))
    }

    /// Marks for review each test that the rig would refuse or block. Returns a warning if any.
    pub async fn disable_what_cannot_run(
        &self,
        suite: &mut Suite,
    ) -> Result<Option<String>, Failure> {
        let mut reasons = Vec::new();
        // One check lists only so many problems.
        loop {
            let (manifest, problems) =
                self.check(&render::files(suite, SuiteFormat::Native)[0].text).await?;
            let before = reasons.len();
            for problem in problems.iter() {
                let index =
                    manifest.tests.iter().rposition(|test| test.place.line <= problem.place.line);
                let test = index.and_then(|index| suite.tests.get_mut(index));
                if let Some(test) = test.filter(|test| test.review.is_none()) {
                    test.review = Some(problem.message.clone());
                    reasons.push(problem.message.clone());
                }
            }
            if reasons.len() == before {
                problems.or(())?;
                let count = counted(reasons.len(), "test");
                return Ok(reasons.first().map(|why| format!("the rig cannot run {count}: {why}")));
            }
        }
    }

    /// Gives a draft that passes the check, or why there is none. `own` is the static generator's
    /// suite.
    pub async fn drafted(
        &self,
        provider: AiProvider,
        request: &GenerateTestSuite,
        own: &Suite,
        outline: &str,
    ) -> Result<Draft, String> {
        if request.framework.unwrap_or_default() != SuiteFormat::Native {
            return Err("a provider drafts only native suites".to_owned());
        }
        let task = format!(
            "Write the suite `{}`. It validates: {}\n\nAlso cover:\n{}\n\n{outline}",
            own.name,
            request.description,
            request.context_items.join("\n"),
        );
        let mut last: Option<(String, String)> = None;
        for _ in 0..DRAFTS {
            let rejected = last.as_ref().map(|(draft, problems)| Rejected { draft, problems });
            let text = provider::draft(provider, &task, rejected).await;
            let text = text.map_err(|failure| match &last {
                Some((_, problems)) => {
                    format!("{}, and then {failure}", refused(provider, problems))
                }
                None => failure.summary,
            })?;
            match self.admit(&text, own).await {
                Ok(draft) => return Ok(draft),
                Err(problems) => last = Some((text, problems)),
            }
        }
        Err(refused(provider, &last.unwrap_or_default().1))
    }

    async fn admit(&self, text: &str, own: &Suite) -> Result<Draft, String> {
        // This reads none of the files that it names.
        let mut files = Files::default();
        files.insert(self.name, text.as_bytes().to_vec());
        let parsed = Manifest::parse(self.name, &files);
        if parsed.foreign.is_some() || parsed.has_python() || !parsed.files_needed().is_empty() {
            return Err("it must be declarative, and name no file or Python function".to_owned());
        }
        // The rig's name is added afterwards: on another rig, the check would pass over every test.
        let with_dbcs = format!("{text}{}", render::definitions(own));
        let (manifest, problems) =
            self.check(&with_dbcs).await.map_err(|failure| failure.summary)?;
        if !problems.is_empty() {
            return Err(Vec::from_iter(problems.iter().map(ToString::to_string)).join("\n"));
        } else if manifest.tests.iter().any(|test| !test.settings.hw_variants.is_empty()) {
            return Err("it must have no `hw_variants`".to_owned());
        } else if !manifest.tests.iter().any(|test| test.settings.enabled) {
            return Err("it has no test that is enabled".to_owned());
        }
        let text = format!("{with_dbcs}{}", render::defaults(own));
        if !own.hw_variants.is_empty()
            && !self.check(&text).await.is_ok_and(|checked| checked.1.is_empty())
        {
            return Err("it must have no `defaults`".to_owned());
        }
        let tests = manifest.tests.iter().map(|test| (test.id.clone(), test.settings.enabled));
        Ok(Draft { text, tests: tests.collect() })
    }
}

fn refused(provider: AiProvider, problems: &str) -> String {
    let first = shortened(problems.lines().next().unwrap_or_default(), 300);
    format!("{provider}'s draft did not pass the check ({first})")
}
