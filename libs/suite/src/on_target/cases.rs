//! The cases that have been reported so far. Each framework's reader adds to them.

use std::collections::{HashMap, VecDeque};

use rigd_api::ops::TestCase;
use rigd_api::runs::Status;
use rigd_base::text::{printable, shortened};
use rigd_base::values::rounded_seconds;
use rigd_base::{ErrorType, Failure};

const MOST_CASES: usize = 10_000;
const NAME_CHARACTERS: usize = 200;
/// A case's message has at most so many lines, of at most so many characters.
const MESSAGE_LINES: usize = 12;
const LINE_CHARACTERS: usize = 300;

/// Reads one framework's output.
pub trait Framework: Send {
    fn name(&self) -> &'static str;

    /// Returns whether the line is the framework's. It may begin with the text of a log.
    fn read(&mut self, line: &str, cases: &mut Cases) -> bool;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Progress {
    #[default]
    Waiting,
    Running,
    /// The framework has reported its end. It may begin another round.
    Ended,
    /// Whatever follows is not of the same run of the firmware.
    Cut,
}

#[derive(Default)]
pub struct Cases {
    pub progress: Progress,
    /// The first thing that went wrong and is no failure of a case.
    pub problem: Option<Failure>,
    /// The time of the line that is being read, in seconds since the Unix epoch.
    pub now: f64,
    ended: Vec<TestCase>,
    /// The index in `ended` at which the present round began.
    round: usize,
    running: Option<TestCase>,
    /// When the case that is running began, or else when the latest ended.
    since: f64,
    /// The latest lines since a case began or ended, or the first ones of an assertion's message.
    output: VecDeque<String>,
    is_explaining: bool,
}

/// How many of `cases` passed, failed and were skipped.
pub fn count<'a>(cases: impl IntoIterator<Item = &'a TestCase>) -> [usize; 3] {
    let mut counts = [0; 3];
    for case in cases {
        counts[match case.status {
            Status::Pass => 0,
            Status::Fail | Status::Error | Status::Blocked => 1,
            Status::Skip => 2,
        }] += 1;
    }
    counts
}

/// Reads the digits that a pattern has matched. A number that is too large agrees with no count.
pub fn number(digits: &str) -> usize {
    digits.parse().unwrap_or(usize::MAX)
}

fn tidy(name: &str) -> String {
    shortened(&printable(name.trim()), NAME_CHARACTERS)
}

impl Cases {
    pub fn all(&self) -> &[TestCase] {
        &self.ended
    }

    pub fn of_round(&self) -> &[TestCase] {
        &self.ended[self.round..]
    }

    pub fn running(&self) -> Option<&str> {
        self.running.as_ref().map(|case| &*case.name)
    }

    /// The framework has printed the line with which it starts, once in each round.
    pub fn announce(&mut self) {
        if self.progress == Progress::Running { self.restart() } else { self.go_on() }
    }

    /// Begins a round, unless one is under way.
    pub fn go_on(&mut self) {
        if matches!(self.progress, Progress::Waiting | Progress::Ended) {
            (self.progress, self.round) = (Progress::Running, self.ended.len());
            self.since = self.now;
        }
    }

    pub fn finish(&mut self) {
        if self.progress == Progress::Running {
            self.progress = Progress::Ended;
        }
    }

    pub fn begin(&mut self, name: &str) {
        self.go_on();
        self.expect_none_running();
        if self.ended.len() >= MOST_CASES {
            let summary = format!("the firmware has reported more than {MOST_CASES} cases");
            let remedy = "it runs its tests in a loop, or they must be split among several files";
            return self.cut(Failure::new(ErrorType::Inconclusive, summary, remedy));
        }
        self.forget_output();
        self.since = self.now;
        self.running = Some(TestCase {
            name: tidy(name),
            status: Status::Error,
            message: None,
            place: None,
            duration: 0.0,
        });
    }

    /// Takes the latest case up again, since what looked like its pass was none.
    pub fn reopen(&mut self) {
        if self.running.is_none() && self.ended.len() > self.round {
            self.running = self.ended.pop_if(|case| case.status == Status::Pass);
        }
    }

    /// An assertion's message begins with `text`, and goes on in the lines that follow.
    pub fn explain(&mut self, place: Option<&str>, text: &str) {
        if !self.is_explaining {
            self.forget_output();
            self.is_explaining = true;
            self.running.iter_mut().for_each(|case| case.place = place.map(tidy));
        }
        if !text.trim().is_empty() {
            self.hear(text.trim());
        }
    }

    /// Takes a line that is not the framework's own.
    pub fn hear(&mut self, line: &str) {
        if self.output.len() == MESSAGE_LINES {
            if self.is_explaining {
                return;
            }
            self.output.pop_front();
        }
        self.output.push_back(shortened(&printable(line), LINE_CHARACTERS));
    }

    fn forget_output(&mut self) -> VecDeque<String> {
        self.is_explaining = false;
        std::mem::take(&mut self.output)
    }

    /// Ends the case that is running, if there is one.
    pub fn end(&mut self, status: Status) {
        let has_message = status.is_bad() || self.is_explaining;
        let Some(case) = self.running.take() else { return };
        let output = Vec::from(self.forget_output()).join("\n");
        let took = std::time::Duration::try_from_secs_f64(self.now - self.since);
        self.since = self.now;
        self.ended.push(TestCase {
            status,
            message: Some(output).filter(|output| has_message && !output.is_empty()),
            duration: rounded_seconds(took.unwrap_or_default()),
            ..case
        });
    }

    /// Makes `name` the case that is running. If its beginning was not printed, it has run since
    /// the one before it.
    pub fn turn_to(&mut self, name: &str) {
        if self.running() != Some(&tidy(name)) {
            let since = if self.progress == Progress::Running { self.since } else { self.now };
            self.begin(name);
            self.since = since;
        }
    }

    pub fn report(&mut self, name: &str, status: Status) {
        self.turn_to(name);
        self.end(status);
    }

    /// A case that is still running now has lost its result.
    pub fn expect_none_running(&mut self) {
        if let Some(name) = self.running() {
            let lost = doubt(format!("{name} began, and its result never came"));
            self.abandon(&lost);
            self.problem.get_or_insert(lost);
        }
    }

    /// Ends the case that is running, for a reason that the framework has not reported.
    pub fn abandon(&mut self, cause: &Failure) {
        self.output.push_front(cause.summary.clone());
        let is_unjudged = cause.error_type == ErrorType::Inconclusive;
        self.end(if is_unjudged { Status::Error } else { Status::Fail });
    }

    /// The output does not add up, as `summary` says.
    pub fn doubt(&mut self, summary: String) {
        self.problem.get_or_insert_with(|| doubt(summary));
    }

    /// Compares the framework's counts of passed, failed and skipped cases with those that came.
    pub fn check_counts(&mut self, theirs: [usize; 3], ours: [usize; 3]) {
        let words = |[passed, failed, skipped]: [usize; 3]| {
            format!("{passed} passed, {failed} failed and {skipped} skipped")
        };
        if theirs != ours {
            let (theirs, ours) = (words(theirs), words(ours));
            self.doubt(format!("its summary counts {theirs}, but its output shows {ours}"));
        }
    }

    /// Something has failed that is no case, such as the teardown of a group.
    pub fn fail_outside(&mut self, line: &str) {
        let line = shortened(&printable(line.trim()), LINE_CHARACTERS);
        let summary = format!("it reported a failure outside its cases: {line}");
        let remedy = "look at the set-up and the teardown that its cases share";
        self.problem.get_or_insert(Failure::new(ErrorType::ExpectationFailed, summary, remedy));
    }

    pub fn restart(&mut self) {
        let remedy = "a watchdog, a fault's handler or a dip of the supply has reset it";
        let summary = "the firmware started again";
        self.cut(Failure::new(ErrorType::ExpectationFailed, summary, remedy));
    }

    pub fn cut(&mut self, mut cause: Failure) {
        if self.progress != Progress::Cut {
            cause.summary += &format!(", {}", self.whereabouts());
            (self.progress, self.problem) = (Progress::Cut, Some(cause));
        }
    }

    /// How far the tests have got, as the end of a sentence.
    pub fn whereabouts(&self) -> String {
        match (self.running(), self.ended.last()) {
            (Some(name), _) => format!("during {name}"),
            (None, Some(last)) => format!("after {}", last.name),
            (None, None) => "before the first result".to_owned(),
        }
    }

    pub fn last_words(&self) -> String {
        let last = self.output.back();
        last.map_or("nothing was printed".to_owned(), |line| format!("the last line was {line:?}"))
    }

    /// The history knows a case by its name, so no two get the same.
    pub fn into_results(mut self) -> Vec<TestCase> {
        let mut times = HashMap::<String, usize>::new();
        for case in &mut self.ended {
            let time = times.entry(case.name.clone()).or_default();
            *time += 1;
            if *time > 1 {
                case.name += &format!("#{time}");
            }
        }
        self.ended
    }
}

fn doubt(summary: String) -> Failure {
    let remedy = "a line was lost, or torn by another that was printed into it";
    Failure::new(ErrorType::Inconclusive, summary, remedy)
}
