//! What is wrong with a suite, each with its place.

use std::collections::BTreeSet;
use std::fmt;

use rigd_base::text::{counted, printable, shortened};
use rigd_base::{ErrorType, Failure};
use serde_json::{Value, json};

use crate::plan::Place;

/// This is more than anyone mends at one time.
const MOST: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub place: Place,
    pub message: String,
}

/// Problems are kept in the order of their places, and none twice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problems {
    listed: BTreeSet<Problem>,
    has_more: bool,
}

impl Problems {
    pub fn add(&mut self, place: &Place, message: impl fmt::Display) {
        let message = printable(&shortened(&message.to_string(), 800));
        self.listed.insert(Problem { place: place.clone(), message });
        if self.listed.len() > MOST {
            self.listed.pop_last();
            self.has_more = true;
        }
    }

    /// Adds the problem that `text` spells out with its place, if that is in one of `files`.
    pub fn add_written<'a>(&mut self, text: &str, files: impl IntoIterator<Item = &'a str>) {
        let found = files.into_iter().find_map(|file| {
            let (line, message) = text.split_once(&format!("{file}:"))?.1.split_once(": ")?;
            Some((Place { file: file.into(), line: line.parse().ok()? }, message))
        });
        found.into_iter().for_each(|(place, message)| self.add(&place, message));
    }

    pub fn append(&mut self, other: &Self) {
        other.iter().for_each(|problem| self.add(&problem.place, &problem.message));
        self.has_more |= other.has_more;
    }

    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    /// Whether further ones are not worth looking for.
    pub const fn is_full(&self) -> bool {
        self.has_more
    }

    pub fn iter(&self) -> impl Iterator<Item = &Problem> {
        self.listed.iter()
    }

    /// Returns `value` if there are no problems.
    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.is_empty() { Ok(value) } else { Err(self) }
    }

    /// The problems as a result lists them.
    pub fn to_json(&self) -> Value {
        let entry = |Problem { place, message }: &Problem| json!({"file": place.file, "line": place.line, "message": message});
        self.iter().map(entry).collect()
    }

    /// Reads what [`Self::to_json`] made.
    pub fn from_json(list: &Value) -> Self {
        let mut problems = Self::default();
        for entry in list.as_array().into_iter().flatten() {
            let text = |key: &str| entry[key].as_str().unwrap_or_default();
            let line = entry["line"].as_u64().unwrap_or(1);
            problems.add(&Place { file: text("file").into(), line }, text("message"));
        }
        problems
    }
}

/// A problem is written as compilers do, so that editors can jump to it.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", printable(&self.place.to_string()), self.message)
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.iter().map(ToString::to_string)).join("\n"))?;
        if self.has_more {
            write!(f, "\nand more, after these {}", counted(MOST, "mistake"))?;
        }
        Ok(())
    }
}

impl From<Problems> for Failure {
    fn from(problems: Problems) -> Self {
        let remedy = "mend those lines; docs/guides/write-suites.md describes a suite";
        Self::new(ErrorType::SuiteInvalid, problems.to_string(), remedy)
            .with_details(&json!({"problems": problems.to_json()}))
    }
}
