//! The place where a run leaves a Python test for the client, and the client leaves its report.

use parking_lot::Mutex;
use rigd_api::ops::{EndTest, HandedTest};
use tokio::sync::{oneshot, watch};

#[derive(Default)]
pub struct Handover {
    /// Whether the client has asked for a test yet.
    pub has_asked: watch::Sender<bool>,
    /// The next test, until the client takes it.
    pub offered: watch::Sender<Option<HandedTest>>,
    /// The id of the test that the client has, and where its report goes.
    pub awaited: Mutex<Option<(String, oneshot::Sender<EndTest>)>>,
}
