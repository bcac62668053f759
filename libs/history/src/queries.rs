//! The few ways in which a statement is run. Each is prepared once for its connection.

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Row};

use crate::columns::DbResult;

/// Returns how many rows the statement changed.
pub fn change(db: &Connection, sql: &str, params: impl Params) -> DbResult<usize> {
    Ok(db.prepare_cached(sql)?.execute(params)?)
}

/// The first column of the first row, if there is one.
pub fn value<T: FromSql>(db: &Connection, sql: &str, params: impl Params) -> DbResult<Option<T>> {
    Ok(db.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()?)
}

/// The first column of the row that the statement always gives, such as a count or a new id.
pub fn one<T: FromSql>(db: &Connection, sql: &str, params: impl Params) -> DbResult<T> {
    Ok(db.prepare_cached(sql)?.query_row(params, |row| row.get(0))?)
}

/// The first column of each row.
pub fn column<T: FromSql>(db: &Connection, sql: &str, params: impl Params) -> DbResult<Vec<T>> {
    Ok(db.prepare_cached(sql)?.query_map(params, |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// Each row as a tuple.
pub fn tuples<T>(db: &Connection, sql: &str, params: impl Params) -> DbResult<Vec<T>>
where
    T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
{
    let mut query = db.prepare_cached(sql)?;
    Ok(query.query_map(params, |row| T::try_from(row))?.collect::<Result<_, _>>()?)
}
