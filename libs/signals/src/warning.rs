//! What was skipped or doubtful in a database file.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::limits;

/// Something in a file that was skipped, or read in a way that its author may not have meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub path: PathBuf,
    /// The line, counted from 1.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: line {}: {}", self.path.display(), self.line, self.message)
    }
}

/// The warnings about one file.
pub(crate) struct Warnings<'a> {
    path: &'a Path,
    kept: Vec<Warning>,
    /// The line of the first that was not kept, and how many were not.
    dropped: Option<(usize, usize)>,
}

impl<'a> Warnings<'a> {
    pub const fn about(path: &'a Path) -> Self {
        Self { path, kept: Vec::new(), dropped: None }
    }

    pub fn add(&mut self, line: usize, message: String) {
        if self.kept.len() < limits::WARNINGS {
            self.kept.push(Warning { path: self.path.to_owned(), line, message });
        } else {
            self.dropped.get_or_insert((line, 0)).1 += 1;
        }
    }

    pub fn finish(mut self) -> Vec<Warning> {
        self.kept.sort_by_key(|warning| warning.line);
        if let Some((line, count)) = self.dropped {
            let message =
                format!("{count} more warnings are not shown, the first of them about this line");
            self.kept.push(Warning { path: self.path.to_owned(), line, message });
        }
        self.kept
    }
}
