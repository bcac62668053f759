//! The mistakes in a file that is being imported.

use std::path::Path;

use rigd_base::Failure;
use rigd_base::text::{printable, shortened};
use serde::de::DeserializeOwned;

pub fn parse_yaml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T, Failure> {
    crate::yaml::parse(text).map_err(|(line, problem)| mistake(path, line, &problem))
}

pub fn mistake(path: &Path, line: u64, problem: &str) -> Failure {
    Failure::invalid_argument(
        format!("{}: line {line}: {}", path.display(), printable(&shortened(problem, 600))),
        "mend that line, and import it again",
    )
}
