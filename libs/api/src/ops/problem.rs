//! A lasting fault, as a status shows it.

use rigd_base::Failure;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Something that is wrong, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub what: String,
    pub remedy: String,
}

impl From<&Failure> for Problem {
    fn from(failure: &Failure) -> Self {
        Self { what: failure.summary.clone(), remedy: failure.likely_causes.join("; or ") }
    }
}
