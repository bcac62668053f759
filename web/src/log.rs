//! A log file in place of a bench. It answers the tools that a past alone can answer.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use futures::FutureExt;
use rigd_api::moment::Bounds;
use rigd_api::ops::{CaptureExport, Find, GetOverview, Json, ListSignals, LocateSpan, Request};
use rigd_base::{ErrorType, Failure, Reply};
use rigd_bench::past::{self, Log, Past};
use rigd_frames::{Event, Selection};
use rigd_project::destination::Destination;
use rigd_project::{Project, captures};
use rigd_suite::evidence::overview;
use serde_json::{Value, json};
use tokio::sync::Mutex;

const BATCH: usize = 4096;

#[derive(Clone)]
pub struct LogFile {
    name: String,
    log: Arc<dyn Deref<Target = Log> + Send + Sync>,
    /// A read cannot be cancelled once it has begun. Reads take turns, so that those which a zoom
    /// has made needless end while they wait.
    turn: Arc<Mutex<()>>,
}

impl LogFile {
    pub fn new(path: &Path, log: impl Deref<Target = Log> + Send + Sync + 'static) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { name, log: Arc::new(log), turn: Arc::default() }
    }

    pub(crate) fn log(&self) -> &Log {
        &self.log
    }

    /// Gives the events between two times, reading the file as it goes.
    pub(crate) fn events(
        &self,
        bounds: Bounds,
    ) -> Result<impl Iterator<Item = Result<Event, Failure>>, Failure> {
        let stretch = at_once(self.log().locate(bounds, None, &[]))?;
        self.log().events(Selection::all(), stretch)
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Result<Reply, Failure> {
        let request = Request::parse(tool, arguments)?;
        let rig = &self.log().rig;
        match request {
            // Of a status, a log has only the names.
            Request::RigStatus(_) => {
                let buses = Vec::from_iter(rig.can.keys().map(|name| json!({"name": name})));
                let ports = Vec::from_iter(rig.uart.keys().map(|name| json!({"name": name})));
                let status = json!({"name": self.name, "buses": buses, "ports": ports, "channels": [], "targets": []});
                Ok(Reply::success(&status))
            }
            Request::ListSignals(_) if rig.catalog.require_dbc(None).is_err() => {
                let remedy = "start `hilctl ui` with `--dbc FILE`";
                Err(Failure::invalid_argument("signals need a DBC, and none was given", remedy))
            }
            Request::ListSignals(list) => Ok(ListSignals::reply(&list.page_of(&rig.catalog)?)),
            Request::LocateSpan(LocateSpan { from, to }) => {
                let bounds = Bounds { from, to };
                self.reading(move |file| {
                    Ok(LocateSpan::reply(&at_once(file.log().locate_span(bounds))?))
                })
                .await
            }
            Request::Find(find) => {
                self.reading(move |file| {
                    Ok(Find::reply(&at_once(past::find(&find, &file.log().source()))?))
                })
                .await
            }
            Request::GetOverview(span) => {
                self.reading(move |file| {
                    Ok(GetOverview::reply(&at_once(overview(&span, &file.log().source()))?))
                })
                .await
            }
            _ => Err(Failure::new(
                ErrorType::NotSupported,
                format!("{tool} needs a bench, and this page shows a log"),
                "start hilctl ui without --log",
            )),
        }
    }

    /// Carries out a `capture_export` that has a `path`.
    pub(crate) async fn export(&self, project: Project, arguments: Value) -> Result<(), Failure> {
        let CaptureExport { from, to, format, path, .. } = Json::parse(arguments)?;
        self.reading(move |file| {
            let (destination, _) = Destination::create_new(&project, &path.unwrap_or_default())?;
            let mut events = file.events(Bounds { from, to })?.peekable();
            let batches = std::iter::from_fn(|| {
                events.peek().is_some().then(|| events.by_ref().take(BATCH).collect())
            });
            let written =
                captures::write(&project, format.unwrap_or_default(), batches, destination);
            let finished =
                written.and_then(|(destination, _, header)| destination.finish(header.as_deref()));
            finished.map_err(|error| {
                error.into_failure_as(ErrorType::InvalidArgument, "choose mcap or jsonl")
            })
        })
        .await
    }

    async fn reading<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Self) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let (turn, file) = (self.turn.clone().lock_owned().await, self.clone());
        let read = tokio::task::spawn_blocking(move || (read(&file), turn).0);
        read.await.expect("reading a log does not panic")
    }
}

/// A log's futures block on the file, and never wait.
fn at_once<T>(work: impl Future<Output = T>) -> T {
    work.now_or_never().expect("a log has nothing to wait for")
}
