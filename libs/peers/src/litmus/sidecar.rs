//! The YAML file beside a Python test.

use std::collections::BTreeMap;
use std::path::Path;

use rigd_base::{Failure, limits};
use rigd_measure::Limit;
use rigd_project::Project;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{mistake, read_file};

/// A file, a class and a test have the same keys.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Sidecar {
    limits: BTreeMap<String, Limit>,
    sweeps: Vec<Map<String, Value>>,
    mocks: Vec<Value>,
    characteristics: Vec<String>,
    connections: Option<Value>,
    retry: Option<Retry>,
    prompts: Map<String, Value>,
    runner: Runner,
    #[schemars(skip)]
    tests: BTreeMap<String, Sidecar>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
struct Retry {
    max_retries: u32,
    /// In seconds.
    delay: f64,
    /// The names of exception classes.
    on: Option<Vec<String>>,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
struct Runner {
    markers: Vec<Map<String, Value>>,
}

/// JSON has no other numbers, so such a bound would be lost on its way to the daemon.
fn is_finite(limit: &Limit) -> bool {
    let Limit { low, high, nominal, tolerance_pct, tolerance_abs, guardband_pct, .. } = *limit;
    let numbers = [low, high, nominal, tolerance_pct, tolerance_abs, guardband_pct];
    numbers.into_iter().flatten().all(f64::is_finite) && limit.bands.iter().all(is_finite)
}

impl Sidecar {
    pub fn load(project: &Project, path: &Path) -> Result<Self, Failure> {
        let sidecar = read_file::<Option<Self>>(project, path)?.unwrap_or_default();
        sidecar.check().map_err(|problem| mistake(path.display(), &problem))?;
        Ok(sidecar)
    }

    pub fn check(&self) -> Result<(), String> {
        let is_selection = |given: &Value| match given {
            Value::Array(names) => names.iter().all(Value::is_string),
            other => other.is_object(),
        };
        let longest = limits::WAIT.as_secs_f64();
        let is_too_much = |retry: &Retry| {
            retry.max_retries > limits::RETRIES || !(0.0..=longest).contains(&retry.delay)
        };
        if !self.mocks.is_empty() {
            let problem = "rigd has no `mocks`, since a record must say what was read: use a virtual \
                           instrument, or --station with --mock-instruments";
            return Err(problem.into());
        } else if !self.prompts.is_empty() {
            return Err("rigd has no `prompts`: ask with `input()` under `pytest -s`".into());
        } else if !self.connections.iter().all(is_selection) {
            return Err("`connections` takes a list of names, or channels by instrument".into());
        } else if self.retry.iter().any(is_too_much) {
            let most = limits::RETRIES;
            return Err(format!("`retry` takes up to {most} retries, and 0 to {longest} seconds"));
        }
        if let Some((name, _)) = self.limits.iter().find(|(_, limit)| !is_finite(limit)) {
            return Err(format!("the limit `{name}` has a number that is not finite"));
        }
        rigd_measure::sweep::points(&self.sweeps).map_err(|why| format!("`sweeps`: {why}"))?;
        let check = |(name, inner): (&String, &Self)| {
            inner.check().map_err(|problem| format!("`{name}`: {problem}"))
        };
        self.tests.iter().try_for_each(check)
    }
}
