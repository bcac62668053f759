//! The tools that give a file: the daemon has its content, and this side writes it.

use rigd_api::ops::{
    CaptureExport, ExportMeasurements, Exported, GetRunReport, QueryMeasurements, ReportFormat,
    RunReport, TableWritten,
};

use crate::destination::Destination;
use crate::prelude::*;
use crate::{captures, reports, tables};

fn not_written(error: Error) -> Failure {
    let remedy = "the disk is full, or another program has taken the name";
    error.into_failure_as(ErrorType::InvalidArgument, remedy)
}

pub async fn capture(
    bench: &Bench,
    project: &Project,
    request: CaptureExport,
) -> Result<Exported, Failure> {
    let typed = request.path.as_deref().unwrap_or_default();
    let (destination, path) = Destination::create_new(project, typed)?;
    let format = request.format.map_or_else(|| captures::format_of(&path), Ok)?;
    let path = Some(path.display().to_string());
    let request = CaptureExport { format: Some(format), path, ..request };
    captures::export(bench, project, &request, destination).await.map_err(|error| match error {
        Error::Failure(failure) => *failure,
        local => not_written(local).or_cause("mcap and jsonl can hold anything"),
    })
}

pub async fn report(
    bench: &Bench,
    project: &Project,
    request: GetRunReport,
) -> Result<RunReport, Failure> {
    let typed = request.path.as_deref().unwrap_or_default();
    let (mut destination, path) = Destination::create_new(project, typed)?;
    let format = request.format.or(ReportFormat::of_name(&path)).ok_or_else(|| {
        Failure::invalid_argument(
            "the name in `path` does not say which format to write",
            "end it in .xml, .html, .json or ctrf.json, or give `format`",
        )
    })?;
    let report = reports::fetch(&mut bench.connect().await?, request.run_id).await?;
    let content = report.render(format);
    destination.write(content.as_bytes()).map_err(not_written)?;
    destination.finish(None).map_err(not_written)?;
    let path = Some(path.display().to_string());
    Ok(RunReport::new(&report.run, format, content, path, report.left_out()))
}

pub async fn measurements(
    bench: &Bench,
    project: &Project,
    request: &ExportMeasurements,
) -> Result<TableWritten, Failure> {
    let (destination, path) = Destination::create_new(project, &request.path)?;
    let format = request.format.map_or_else(|| tables::format_of(&path), Ok)?;
    let query = QueryMeasurements { run_id: request.run_id, ..request.runs().into() };
    let mut connection = bench.connect().await?;
    let rows = tables::write_measurements(&mut connection, query, format, destination).await;
    let rows = rows.map_err(not_written)?;
    let path = path.display().to_string();
    let summary = printable(&format!("wrote {} to {path}", counted(rows, "measurement")));
    Ok(TableWritten { summary, path, rows })
}
