//! Judges the tests that firmware runs by itself, from what their framework prints.
//!
//! A line that is lost or torn leaves a count that disagrees or an end that never comes, so it
//! cannot turn a failure into a pass.

/// Gives a regular expression that is compiled once.
macro_rules! regex {
    ($pattern:literal) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("it is valid"));
        &*REGEX
    }};
}

mod cases;
mod defmt_test;
mod googletest;
mod lines;
mod unity;
mod ztest;

use std::collections::BTreeMap;

use rigd_api::ops::TargetTests;
use rigd_api::runs::Status;
use rigd_api::view::GapView;
use rigd_base::text::{counted, printable, shortened};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, Event, MonoTime, Name, Origin, Seq, TargetEventKind};

use self::cases::{Cases, Framework, Progress, count};
pub use self::lines::Lines;

const SEE_OUTPUT: &str = "uart_read shows all that the firmware printed";

/// Why the output is followed no further.
pub enum Ending {
    /// The framework has reported its end, or something has cut the tests short.
    Over,
    /// The target crashed, as this says.
    Crashed(String),
    TimedOut(Span),
}

pub struct Judge {
    lines: BTreeMap<Name, Lines>,
    frameworks: [Box<dyn Framework>; 4],
    /// The port on which a framework has reported, and that framework's index.
    source: Option<(Name, usize)>,
    cases: Cases,
    /// The time of the latest event.
    now: MonoTime,
    /// When the framework printed its latest line.
    last_report: MonoTime,
}

impl Default for Judge {
    fn default() -> Self {
        Self {
            lines: BTreeMap::new(),
            frameworks: [
                Box::new(ztest::Ztest::default()),
                Box::new(googletest::GoogleTest::default()),
                Box::new(defmt_test::DefmtTest::default()),
                Box::new(unity::Unity::default()),
            ],
            source: None,
            cases: Cases::default(),
            now: MonoTime::MIN,
            last_report: MonoTime::MIN,
        }
    }
}

impl Judge {
    /// Takes an event of the target, or of one of its ports.
    pub fn observe(&mut self, event: &Event) {
        let port = &event.resource;
        match &event.body {
            Body::Uart { bytes, origin: Origin::Device } => {
                (self.now, self.cases.now) = (event.time, event.wall_time().as_secs_f64());
                for line in self.lines.entry(port.clone()).or_default().add(bytes) {
                    self.read(port, &line);
                }
            }
            Body::Target(noticed) if noticed.kind == TargetEventKind::Reset => {
                self.cases.cut(device_fault(&noticed.summary));
            }
            _ => {}
        }
    }

    fn follows(&self, port: &Name) -> bool {
        self.source.as_ref().is_none_or(|(chosen, _)| chosen == port)
    }

    fn read(&mut self, port: &Name, line: &str) {
        if !self.follows(port) || self.is_cut() {
            return;
        }
        // Another framework may follow one that has ended, but none can interrupt it or end its case.
        let candidates = match &self.source {
            Some((_, index)) if self.ended_at().is_none() || self.has_panicked() => {
                *index..*index + 1
            }
            _ => 0..self.frameworks.len(),
        };
        for index in candidates {
            if self.frameworks[index].read(line, &mut self.cases) {
                (self.source, self.last_report) = (Some((port.clone(), index)), self.now);
                return;
            }
        }
        self.cases.hear(line);
    }

    /// When the framework last spoke, if it has reported its end. More may follow all the same.
    pub fn ended_at(&self) -> Option<MonoTime> {
        (self.cases.progress == Progress::Ended).then_some(self.last_report)
    }

    /// Whether nothing that is still to come can matter, as after a restart.
    pub fn is_cut(&self) -> bool {
        self.cases.progress == Progress::Cut
    }

    pub fn has_failure(&self) -> bool {
        self.cases.all().iter().any(|case| case.status.is_bad())
    }

    /// Whether the tests have ended with a case's panic, which faults the core on purpose.
    pub fn has_panicked(&self) -> bool {
        self.ended_at().is_some() && self.cases.running().is_some()
    }

    /// `gaps` are those of all the ports. A failure has the result in its details.
    pub fn conclude(
        mut self,
        ending: Ending,
        mut gaps: Vec<GapView>,
        cursor: Seq,
    ) -> Result<TargetTests, Failure> {
        // Unity's fixture names a case before it runs it, and ends that line only afterwards.
        for (port, mut lines) in std::mem::take(&mut self.lines) {
            lines.add(b"\n").iter().for_each(|line| self.read(&port, line));
        }
        if self.has_panicked() {
            self.cases.end(Status::Fail);
        }
        gaps.retain(|gap| gap.resource.is_rig() || self.follows(&gap.resource));
        let problem = self.problem(ending, gaps.first());
        if let Some(problem) = &problem {
            self.cases.abandon(problem);
        }
        let framework = self.source.as_ref().map(|(_, index)| self.frameworks[*index].name());
        let cases = self.cases.into_results();
        let failed = cases.iter().find(|case| case.status.is_bad());
        let mut parts = Vec::from_iter(framework.zip(self.source).map(|(name, (port, _))| {
            let [passed, failed, skipped] = count(&cases);
            format!("{name} on {port}: {passed} passed, {failed} failed, {skipped} skipped")
        }));
        parts.extend(problem.as_ref().map(|problem| problem.summary.clone()));
        parts.extend(failed.filter(|_| problem.is_none()).map(|case| {
            let message = case.message.as_deref().unwrap_or("it failed").replace('\n', " ");
            format!("{}: {}", case.name, shortened(&message, 200))
        }));
        let summary = printable(&parts.join("; "));
        let failure = problem.clone().or_else(|| {
            let remedy = "`cases` has the message of each";
            failed.map(|_| Failure::new(ErrorType::ExpectationFailed, "", remedy))
        });
        let result = TargetTests {
            summary: summary.clone(),
            framework: framework.map(str::to_owned),
            cases,
            problem: problem.map(|problem| problem.summary),
            gaps,
            cursor,
        };
        match failure {
            Some(failure) => Err(Failure { summary, ..failure }.with_details(&result)),
            None => Ok(result),
        }
    }

    /// What is wrong besides the cases that failed. The likeliest cause of the others comes first.
    fn problem(&self, ending: Ending, gap: Option<&GapView>) -> Option<Failure> {
        let cases = &self.cases;
        let place = cases.whereabouts();
        match (ending, gap, &cases.problem) {
            (Ending::Crashed(crash), ..) => Some(device_fault(&format!("{crash}, {place}"))),
            (_, _, Some(restart)) if self.is_cut() => Some(restart.clone()),
            (_, Some(gap), _) => Some(Failure::new(
                ErrorType::Inconclusive,
                format!("output of the tests may be missing ({})", gap.cause.meaning()),
                "see `gaps`; RTT loses nothing in blocking mode",
            )),
            (Ending::TimedOut(within), ..) if self.source.is_none() => Some(Failure::new(
                ErrorType::Timeout,
                format!(
                    "no test of Unity, ztest, GoogleTest or defmt-test reported within {within}: {}",
                    cases.last_words()
                ),
                "the firmware runs no tests as it starts, or prints them on another `port`",
            )),
            (Ending::TimedOut(within), ..) if cases.progress != Progress::Ended => {
                let summary = format!("the {within} for the tests ran out {place}");
                Some(Failure::new(ErrorType::Timeout, summary, "it hangs, or needs more `within`"))
            }
            (_, _, Some(problem)) => Some(problem.clone()),
            _ if cases.progress == Progress::Running => {
                let summary = format!("further tests began, and had not ended {place}");
                Some(Failure::new(ErrorType::Inconclusive, summary, SEE_OUTPUT))
            }
            _ => {
                let [passed, failed, skipped] = count(cases.all());
                (passed + failed == 0).then(|| {
                    let skipped = counted(skipped, "case");
                    let summary = format!("no case was run, and {skipped} skipped");
                    Failure::new(ErrorType::Inconclusive, summary, SEE_OUTPUT)
                })
            }
        }
    }
}

fn device_fault(summary: &str) -> Failure {
    Failure::new(ErrorType::ExpectationFailed, summary, SEE_OUTPUT)
}
