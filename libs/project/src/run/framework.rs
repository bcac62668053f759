//! The command lines that start pytest and Robot Framework.

use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

pub const INSTALL: &str =
    "is the Python package `rigd` installed for it? $RIGD_PYTHON names another";

fn python() -> Command {
    let named = std::env::var_os("RIGD_PYTHON").filter(|program| !program.is_empty());
    Command::new(named.or_else(python_of_wheel).unwrap_or_else(|| "python3".into()))
}

/// A wheel puts hilctl into an environment that has the package. It serves unless one is active.
fn python_of_wheel() -> Option<std::ffi::OsString> {
    let program = std::env::current_exe().ok()?;
    let folder = program.parent()?;
    let is_in_one = folder.with_file_name("pyvenv.cfg").exists();
    (is_in_one && std::env::var_os("VIRTUAL_ENV").is_none()).then(|| folder.join("python3").into())
}

pub fn interpreter(module: &str) -> Command {
    let mut command = python();
    command.args(["-m", module]);
    command
}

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

    /// Says whether our Python has both it and the package `rigd`.
    pub async fn is_installed(self) -> bool {
        let mut command = python();
        command.args(["-c", &format!("import rigd.tools, {}", self.module())]);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
        command.status().await.is_ok_and(|status| status.success())
    }

    /// Robot reports an empty run instead, since its status for this also means invalid data.
    pub const fn found_no_test(self, code: Option<i32>) -> bool {
        matches!((self, code), (Self::Pytest, Some(5)))
    }

    /// Every test runs, and the reports and the list of failures of the last real run stay.
    pub fn options_of_a_trial(self, scratch: &Path) -> [String; 4] {
        let scratch = scratch.display();
        match self {
            Self::Pytest => [
                "--maxfail=0".to_owned(),
                "--tb=line".to_owned(),
                format!("--override-ini=cache_dir={scratch}/cache"),
                format!("--junitxml={scratch}/junit.xml"),
            ],
            Self::Robot => {
                ["--output=NONE", "--log=NONE", "--report=NONE", "--xunit=NONE"].map(str::to_owned)
            }
        }
    }

    /// Gives our selection in the framework's words.
    pub fn options(self, tags: &[String], until_fail: bool) -> Vec<String> {
        let mut options = Vec::new();
        let first_failure = match self {
            Self::Pytest => {
                if !tags.is_empty() {
                    options.extend(["-m".to_owned(), tags.join(" or ")]);
                }
                "--exitfirst"
            }
            Self::Robot => {
                let ours = [
                    "--listener=rigd._robot_run.EveryTest",
                    "--prerunmodifier=rigd._selection.Named",
                    "--runemptysuite",
                ];
                options.extend(ours.map(str::to_owned));
                options.extend(tags.iter().map(|tag| format!("--include={tag}")));
                "--exitonfailure"
            }
        };
        options.extend(until_fail.then(|| first_failure.to_owned()));
        options
    }
}
