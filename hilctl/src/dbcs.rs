//! The DBCs that a command works with: the user's files, or those of the rig.

use std::path::PathBuf;
use std::sync::Arc;

use rigd_base::text::counted;
use rigd_client::Bench;
use rigd_frames::Name;
use rigd_project::{Error, Result};
use rigd_signals::Database;
use rigd_signals::catalog::Catalog;

use crate::output;

/// A DBC can have a warning for each of thousands of lines.
const MOST_WARNINGS: usize = 10;

pub fn load(paths: &[PathBuf]) -> Result<Database> {
    let (database, warnings) = Database::load(paths)
        .map_err(|error| Error::input(error.to_string(), "give --dbc the path of a DBC file"))?;
    warnings.iter().take(MOST_WARNINGS).for_each(|warning| output::warn(&warning.to_string()));
    if let Some(rest) = warnings.len().checked_sub(MOST_WARNINGS).filter(|&rest| rest > 0) {
        output::warn(&format!("and {} about the DBC", counted(rest, "more warning")));
    }
    Ok(database)
}

/// Gives a catalog for finding names in files that belong to no bus.
pub fn catalog_of(paths: &[PathBuf]) -> Result<Catalog> {
    let mut catalog = Catalog::default();
    catalog.insert("dbc".parse().expect("it is a valid name"), load(paths)?);
    Ok(catalog)
}

/// Gives the files at `paths` for every one of `buses`, or with no paths what the rig has for each.
pub async fn of_buses(bench: &Bench, buses: &[Name], paths: &[PathBuf]) -> Result<Catalog> {
    if paths.is_empty() {
        return Ok(bench.connect().await?.catalog(buses).await?);
    }
    let database = Arc::new(load(paths)?);
    let mut catalog = Catalog::default();
    buses.iter().for_each(|bus| catalog.insert(bus.clone(), database.clone()));
    Ok(catalog)
}
