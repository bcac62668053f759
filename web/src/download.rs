//! Giving the browser the file that a tool writes, such as an export or a report.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use rigd_api::ops::{LocalFile, Tool};
use rigd_base::{Failure, Reply};
use rigd_project::Project;
use rigd_project::roots::Roots;

use crate::call::Call;
use crate::site::{Choice, Site, Subject};

const PIECE_BYTES: u64 = 256 << 10;

pub async fn serve(
    State(site): State<Arc<Site>>,
    Query(choice): Query<Choice>,
    Json(call): Json<Call>,
) -> Response {
    match written(&site, choice, call).await {
        Ok(file) => {
            let body = Body::from_stream(futures::stream::iter(pieces_of(file)));
            ([(header::CONTENT_TYPE, "application/octet-stream")], body).into_response()
        }
        Err(failure) => (StatusCode::BAD_REQUEST, Json(Reply::from(failure))).into_response(),
    }
}

/// The file is whole before any of it is sent, so a failure cannot leave the user with a part.
async fn written(site: &Site, choice: Choice, mut call: Call) -> Result<File, Failure> {
    let tool = &call.tool;
    if !matches!(Tool::named(tool)?.spec.local_file, Some(LocalFile::Export | LocalFile::Report)) {
        return Err(Failure::invalid_argument(format!("{tool} gives no file"), "call it instead"));
    }
    let no_room = |cause: io::Error| {
        Failure::invalid_argument(format!("cannot use $TMPDIR: {cause}"), "make room there")
    };
    let folder = tempfile::tempdir().map_err(no_room)?;
    let path = folder.path().join("download");
    call.arguments.insert("path".into(), path.to_string_lossy().into());
    let project = Project { roots: Roots::Anywhere, ..site.project.clone() };
    match site.subject(choice)? {
        Subject::Log(log) => log.export(project, call.arguments.into()).await?,
        Subject::Bench(bench) | Subject::Lab(bench) => {
            call.on(&bench, &project).await?;
        }
    }
    File::open(path).map_err(no_room)
}

fn pieces_of(file: File) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    std::iter::from_fn(move || {
        let mut piece = Vec::new();
        let read = (&file).take(PIECE_BYTES).read_to_end(&mut piece);
        read.map(|count| (count > 0).then_some(piece)).transpose()
    })
}
