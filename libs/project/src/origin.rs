//! What the history records of where a run came from.

use std::path::Path;
use std::process::{Command, Stdio};

use rigd_base::Failure;
use rigd_client::environment::{user, variable};

use crate::roots;

/// Gives the project's name: the `given` one, or the project file's, or the git working tree's.
pub fn name(given: Option<String>) -> Result<Option<String>, Failure> {
    let tree = || {
        let top = git(&["rev-parse", "--show-toplevel"])?;
        Some(Path::new(&top).file_name()?.to_string_lossy().into_owned())
    };
    Ok(if given.is_some() { given } else { roots::project_name()?.or_else(tree) })
}

/// Gives the commit, with `-dirty` if files differ from it. A job without git is told it by its CI.
pub fn revision() -> Option<String> {
    git(&["describe", "--always", "--dirty", "--exclude=*", "--abbrev=40"])
        .or_else(|| ["CI_COMMIT_SHA", "GITHUB_SHA"].into_iter().find_map(variable))
}

/// Gives the page of the CI job that we run in, or else the user.
pub fn starter() -> Option<String> {
    let github = || {
        let [server, repository, id] =
            ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(variable);
        Some(format!("{}/{}/actions/runs/{}", server?, repository?, id?))
    };
    ["CI_JOB_URL", "BUILD_URL"].into_iter().find_map(variable).or_else(github).or_else(user)
}

fn git(arguments: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    let output = git.args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
