//! The page's files, which are built into the program as they are.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files! {
    "index.html" "refused.html" "icon.svg" "style.css" "views.css"
    "main.js" "refused.js" "address.js" "dom.js" "format.js" "header.js" "list.js" "picker.js"
    "server.js" "status.js" "widgets.js"
    "bench.js" "lab.js"
    "drive.js" "drive/bus.js" "drive/channels.js" "drive/console.js" "drive/faults.js"
    "drive/firmware.js" "drive/panel.js"
    "runs.js" "runs/backtrace.js" "runs/compare.js" "runs/failure.js" "runs/run.js"
    "timeline.js" "timeline/controls.js" "timeline/events.js" "timeline/find.js"
    "timeline/lanes.js" "timeline/pointer.js" "timeline/sources.js" "timeline/span.js"
    "timeline/view.js"
    "trace.js" "trace/bits.js" "trace/rows.js"
};

pub async fn index() -> Response {
    file("index.html")
}

pub async fn named(Path((_secret, name)): Path<(String, String)>) -> Response {
    file(&name)
}

pub async fn not_found() -> Response {
    StatusCode::NOT_FOUND.into_response()
}

/// Answers a request that lacks the secret. The refusal has a script and a style, which tell
/// nothing of any bench.
pub fn for_strangers(path: &str) -> Response {
    match path {
        "/refused.js" | "/style.css" => file(&path[1..]),
        _ => (StatusCode::FORBIDDEN, file("refused.html")).into_response(),
    }
}

fn file(name: &str) -> Response {
    let Some((_, text)) = FILES.iter().find(|(known, _)| *known == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, kind)], *text).into_response()
}
