//! What pytest and Robot Framework are told on their command lines.

use rigd_api::ops::RunTestSuite;

#[derive(Clone, Copy)]
pub enum Framework {
    Pytest,
    Robot,
}

impl Framework {
    pub const fn module(self) -> &'static str {
        match self {
            Self::Pytest => "pytest",
            Self::Robot => "robot",
        }
    }

    /// Robot reports an empty run instead, since its status for this also means invalid data.
    pub const fn found_no_test(self, code: Option<i32>) -> bool {
        matches!((self, code), (Self::Pytest, Some(5)))
    }

    /// Every test runs, and the logs and the list of failures of the last real run stay.
    pub const fn options_of_a_trial(self) -> &'static [&'static str] {
        match self {
            Self::Pytest => &["--maxfail=0", "--tb=line", "-p", "no:cacheprovider"],
            Self::Robot => &["--output=NONE", "--log=NONE", "--report=NONE"],
        }
    }

    /// Our selection in its words.
    pub fn options(self, request: &RunTestSuite) -> Vec<String> {
        let (mut options, tags) = (Vec::new(), &request.tags);
        let first_failure = match self {
            Self::Pytest => {
                if !tags.is_empty() {
                    options.extend(["-m".to_owned(), tags.join(" or ")]);
                }
                "--exitfirst"
            }
            Self::Robot => {
                let ours = [
                    "--listener=rigd.robot.EveryTest",
                    "--prerunmodifier=rigd._selection.Named",
                    "--runemptysuite",
                ];
                options.extend(ours.map(str::to_owned));
                options.extend(tags.iter().map(|tag| format!("--include={tag}")));
                "--exitonfailure"
            }
        };
        options.extend(request.until_fail.then(|| first_failure.to_owned()));
        options
    }
}
