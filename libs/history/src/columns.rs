//! How our types are kept in columns, and what can go wrong with that.

use rigd_base::json::word;
use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure};
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Database(#[from] rusqlite::Error),
    #[error(transparent)]
    Refused(#[from] Failure),
}

pub type DbResult<T> = Result<T, Error>;

pub fn not_found(summary: impl AsRef<str>, remedy: impl Into<String>) -> Error {
    Failure::new(ErrorType::NotFound, printable(summary.as_ref()), remedy).into()
}

/// A value as JSON text.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?.to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(column: ValueRef<'_>) -> FromSqlResult<Self> {
        // A type with flattened floats is read only from a `Value`.
        let parsed = serde_json::from_str(column.as_str()?).and_then(serde_json::from_value);
        parsed.map(Self).map_err(FromSqlError::other)
    }
}

/// A value whose JSON is a string, as that string.
pub struct Word<T>(pub T);

impl<T: Serialize> ToSql for Word<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        word(&self.0).to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Word<T> {
    fn column_result(column: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_value(column.as_str()?.into()).map(Self).map_err(FromSqlError::other)
    }
}

/// A count or position, as SQLite takes it.
pub fn signed(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// Rounds seconds or a ratio, to drop the digits that only arithmetic put there.
pub fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6
}

/// What a user or a device wrote, fit for one line of a summary.
pub fn brief(text: &str, characters: usize) -> String {
    shortened(&printable(&shortened(text, characters)), characters)
}
