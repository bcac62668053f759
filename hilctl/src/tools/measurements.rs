//! `export_measurements`.

use rigd_api::ops::{ExportMeasurements, QueryMeasurements, TableWritten};
use rigd_base::Failure;
use rigd_base::text::{counted, printable};

use super::download::Download;
use crate::commands::export::write_measurements;
use crate::error::Error;
use crate::roots::Roots;
use crate::tables;
use crate::target::Target;

pub async fn export(
    target: &Target,
    roots: &Roots,
    request: ExportMeasurements,
) -> Result<TableWritten, Failure> {
    let download = Download::create(roots, &request.path)?;
    let format =
        request.format.map_or_else(|| tables::format_of(download.path(), "`format`"), Ok)?;
    let query = QueryMeasurements { run_id: request.run_id, ..request.runs().into() };
    let rows =
        write_measurements(&mut target.connect().await?, query, format, download.file()).await;
    let rows = rows.map_err(|error| match error {
        Error::Failure(failure) => *failure,
        other => Failure::invalid_argument(other.to_string(), "the disk may be full"),
    })?;
    let path = download.path().display().to_string();
    download.finish(&[])?;
    let summary = printable(&format!("wrote {} to {path}", counted(rows, "measurement")));
    Ok(TableWritten { summary, path, rows })
}
