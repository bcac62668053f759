//! A WHERE clause that is put together from a request's optional arguments.

use std::fmt;

use rigd_api::runs::RunId;
use rusqlite::{ToSql, params_from_iter};

/// A WHERE clause of only the conditions that were given, so that SQLite can pick an index.
#[derive(Default)]
pub struct Filter<'a> {
    conditions: Vec<&'static str>,
    values: Vec<Box<dyn ToSql + 'a>>,
}

impl<'a> Filter<'a> {
    pub fn of_run(run: RunId) -> Self {
        Self::default().and("run = ?", Some(run.0))
    }

    /// `condition` has one `?`.
    pub fn and(mut self, condition: &'static str, value: Option<impl ToSql + 'a>) -> Self {
        if let Some(value) = value {
            self.conditions.push(condition);
            self.values.push(Box::new(value));
        }
        self
    }

    pub fn values(&self) -> impl rusqlite::Params {
        params_from_iter(self.values.iter().map(|value| &**value as &dyn ToSql))
    }
}

impl fmt::Display for Filter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&[&["TRUE"], &self.conditions[..]].concat().join(" AND "))
    }
}
