//! Suites as the runner takes them: parsed, with their blocks expanded, and checked against a rig.

mod outline;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rigd_api::ops::{PythonCall, Request, RunPart};
use rigd_api::runs::{About, Clock};
use rigd_base::text::printable;
use rigd_base::{Failure, suggest};
use rigd_rigfile::RigFile;

pub(crate) use self::outline::{MakePoint, Point};
pub use self::outline::{Outline, Sweep};

/// Everything that one run does.
#[derive(Clone, Debug)]
pub struct Plan {
    pub suites: Vec<Suite>,
    pub selection: Selection,
    /// How often all the suites are run, which is at least once.
    pub repeat: u32,
    /// Whether it ends with the first result that is bad.
    pub until_fail: bool,
}

/// A field that is empty selects all tests.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub tags: Vec<String>,
    pub suite_type: Option<String>,
    pub tests: Vec<String>,
    /// A test outside this part is another bench's, so it is not even skipped.
    pub part: RunPart,
}

#[derive(Clone, Debug)]
pub struct Suite {
    pub name: String,
    /// The manifest's path, relative to the project's root.
    pub path: String,
    /// The rig as its steps see it: with the suite's own DBCs, if it brings any.
    pub rig: Arc<RigFile>,
    /// The clock that the manifest asks for.
    pub clock: Option<Clock>,
    /// Of the points of a sweep that are alike, only the first is here. [`Self::outlines`] has all.
    pub tests: Vec<Test>,
}

#[derive(Clone, Debug, Default)]
pub struct Test {
    pub id: String,
    pub point_of: Option<Arc<Sweep>>,
    pub about: About,
    /// A `measure` that is known to end in an error, with its place. It is run all the same.
    pub unjudged: Option<String>,
    /// Why it is skipped whatever the selection: it is disabled, or not for this rig.
    pub skipped: Option<String>,
    /// Why it cannot run here: the rig lacks hardware that its suite requires.
    pub blocked: Option<String>,
    pub suite_types: Vec<String>,
    /// The ids of earlier tests of its suite.
    pub depends_on: Vec<String>,
    /// How often it is run, which is at least once. Each time has a result of its own.
    pub repeat: u32,
    /// How many further attempts may follow one that did not pass.
    pub retries: u32,
    /// The time that `faults` and `steps` have together.
    pub timeout: Duration,
    /// The time that each of `setup`, `on_failure` and `teardown` has.
    pub setup_timeout: Duration,
    /// Whether the cases that its firmware reports are a part of its own result, and get none.
    pub answers_for_cases: bool,
    /// Signals to keep traces of, besides those that it sets or judges.
    pub record: Vec<String>,
    pub setup: Vec<Step>,
    /// These are applied after the setup. Each fault ends with its test at the latest.
    pub faults: Vec<Step>,
    pub steps: Vec<Step>,
    pub on_failure: Vec<Step>,
    pub teardown: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub place: Place,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// An operation of the daemon's, `expect` included.
    Call(Box<Request>),
    Sleep(Duration),
    /// A `module` and `function`, which the client runs.
    Python(PythonCall),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Arc<str>,
    /// Lines count from 1. For inline steps, this is the step's number.
    pub line: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Step {
    pub fn request(&self) -> Option<&Request> {
        let Action::Call(request) = &self.action else { return None };
        Some(request)
    }
}

impl Test {
    /// Its id in the manifest.
    pub fn declared_id(&self) -> &str {
        self.point_of.as_ref().map_or(&self.id, |sweep| &sweep.id)
    }

    /// Whether it measures, and was asked to judge nothing.
    pub fn only_records(&self) -> bool {
        let measures = |step: &Step| matches!(step.request(), Some(Request::Measure(_)));
        !self.asserts_something() && self.steps.iter().any(measures)
    }

    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        [&self.setup, &self.faults, &self.steps, &self.on_failure, &self.teardown]
            .into_iter()
            .flatten()
    }

    /// Whether some step can make it fail. One that cannot is an error.
    pub fn asserts_something(&self) -> bool {
        self.steps.iter().any(|step| match &step.action {
            Action::Call(request) => request.judges(),
            Action::Sleep(_) => false,
            Action::Python(_) => true,
        })
    }
}

/// Whether a tag or a suite type is among these, in whichever case.
pub fn has(among: &[String], wanted: &str) -> bool {
    among.iter().any(|word| word.eq_ignore_ascii_case(wanted))
}

/// The refusal of a selector that matches nothing. `what` is such as "a test" or "the tag".
pub fn matches_nothing<'a>(
    what: &str,
    typed: &str,
    known: impl Iterator<Item = &'a str>,
) -> Failure {
    let guess = suggest::did_you_mean(typed, known);
    let summary = printable(&format!("no suite of this run has {what} `{typed}`{guess}"));
    Failure::invalid_argument(summary, "list_tests shows the tests of manifests, with their tags")
}

impl Selection {
    /// Among several selectors, a misspelt one would leave its tests out of a run that passes.
    pub fn check(&self, suites: &[Suite]) -> Result<(), Failure> {
        let all = || suites.iter().flat_map(Suite::outlines);
        let unlike = || suites.iter().flat_map(|suite| &suite.tests);
        if let Some(id) = self.tests.iter().find(|id| !all().any(|test| test.is_called(id))) {
            let is_point = id.contains('[');
            let ids = all().map(|test| if is_point { test.id } else { test.like.declared_id() });
            return Err(matches_nothing("a test", id, ids));
        }
        if let Some(tag) =
            self.tags.iter().find(|tag| !unlike().any(|test| has(&test.about.tags, tag)))
        {
            let tags = unlike().flat_map(|test| &test.about.tags);
            return Err(matches_nothing("the tag", tag, tags.map(String::as_str)));
        }
        let is_unknown = |wanted: &&String| !unlike().any(|test| has(&test.suite_types, wanted));
        if let Some(wanted) = self.suite_type.as_ref().filter(is_unknown) {
            let types = unlike().flat_map(|test| &test.suite_types);
            return Err(matches_nothing("the suite type", wanted, types.map(String::as_str)));
        }
        let is_left_out = |test: Outline<'_>| self.why_not_selected(test).is_some();
        let lacks = |id: &&String| all().filter(|test| test.is_called(id)).all(is_left_out);
        let summary = match self.tests.iter().find(lacks) {
            Some(id) => {
                format!("the test `{id}` is asked for, and the other selectors leave it out")
            }
            None if all().next().is_some() && all().all(is_left_out) => {
                "no test matches all the selectors together".to_owned()
            }
            None => return Ok(()),
        };
        Err(Failure::invalid_argument(printable(&summary), "leave out one of the selectors"))
    }

    /// Why `test` is not run, as far as that is known before the run.
    pub fn why_skipped(&self, test: Outline<'_>) -> Option<String> {
        test.like.skipped.clone().or_else(|| self.why_not_selected(test))
    }

    fn why_not_selected(&self, outline: Outline<'_>) -> Option<String> {
        let test = outline.like;
        if let Some(wanted) =
            self.suite_type.as_ref().filter(|wanted| !has(&test.suite_types, wanted))
        {
            Some(format!("it is not of the suite type {wanted}"))
        } else if !self.tags.is_empty() && !self.tags.iter().any(|tag| has(&test.about.tags, tag)) {
            Some(format!("it has none of the tags {}", self.tags.join(", ")))
        } else if !self.tests.is_empty() && !self.tests.iter().any(|id| outline.is_called(id)) {
            Some("it is not among the tests that were asked for".to_owned())
        } else {
            None
        }
    }
}

impl Plan {
    /// A retry would hide a failure. Under a mutation each test has to answer for itself.
    #[must_use]
    pub fn for_trial(mut self, is_mutated: bool) -> Self {
        for test in self.suites.iter_mut().flat_map(|suite| &mut suite.tests) {
            (test.retries, test.answers_for_cases) = (0, true);
            if is_mutated {
                test.depends_on.clear();
            }
        }
        self
    }

    /// The steps of the tests that would be run. Those of a point may have another point's values.
    pub fn selected_steps(&self) -> impl Iterator<Item = &Step> {
        self.outlines()
            .filter(|test| {
                test.like.blocked.is_none() && self.selection.why_skipped(*test).is_none()
            })
            .flat_map(|test| test.like.all_steps())
    }

    /// How many results a run has that is not cut short. A test that is not run has one.
    pub fn result_count(&self) -> u64 {
        let count = |test: Outline<'_>| match self.selection.why_skipped(test) {
            Some(_) => 1,
            None => u64::from(test.like.repeat) * u64::from(self.repeat),
        };
        self.outlines().map(count).sum()
    }

    /// The tests that get a result in this run.
    fn outlines(&self) -> impl Iterator<Item = Outline<'_>> {
        self.suites.iter().flat_map(move |suite| {
            suite.outlines().filter(move |test| self.selection.part.has(&suite.name, test.id))
        })
    }
}
