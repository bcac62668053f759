//! What a handler is. An operation implements the one trait here that fits its declared access.

use std::sync::Arc;

use rigd_api::ops::{Json, LeaseToken, Operation};
use rigd_base::Failure;
use rigd_bench::lens::Lens;
use rigd_judge::anchors::Anchors;

use crate::control::Control;
use crate::gate::{Audit, Caller, Permit};
use crate::history::History;
use crate::hw::{Hardware, Setup};
use crate::runs::{Dispatch, Runs};

/// Who makes a call, and the parts of the daemon that its handler may work on.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub caller: &'a Caller,
    pub token: Option<&'a LeaseToken>,
    /// The rig file and its devices as the call found them. A reload does not change these.
    pub setup: &'a Setup,
    /// The lens through which the call reads, if its lease is a trial.
    pub lens: Option<&'a Lens>,
    /// The caller's place on the timeline.
    pub anchors: &'a Arc<Anchors>,
    pub hw: &'a Hardware,
    pub control: &'a Arc<Control>,
    pub history: &'a History,
    pub runs: &'a Arc<Runs>,
    /// The way back to the gate, for the steps of a run that the call starts.
    pub dispatcher: &'a Arc<dyn Dispatch>,
}

/// What a call of the operation `T` comes to.
pub type Outcome<T> = Result<<T as Operation>::Response, Failure>;

/// The handler of an operation that reads or records.
#[diagnostic::on_unimplemented(message = "the operation `{Self}` needs an `impl Answer`")]
pub trait Answer: Json {
    fn answer(&self, call: &Call<'_>) -> impl Future<Output = Outcome<Self>> + Send;
}

/// The handler of an operation that drives or halts. It runs only once the gate has checked the
/// policy and the lease, and has audited the call.
#[diagnostic::on_unimplemented(message = "the operation `{Self}` needs an `impl Drive`")]
pub trait Drive: Json {
    fn drive(
        &self,
        call: &Call<'_>,
        permit: &Permit<'_>,
    ) -> impl Future<Output = Outcome<Self>> + Send;
}

/// The handler of an operation that governs. It tells `audit` whether the call is allowed.
#[diagnostic::on_unimplemented(message = "the operation `{Self}` needs an `impl Govern`")]
pub trait Govern: Json {
    fn govern(
        &self,
        call: &Call<'_>,
        audit: Audit<'_>,
    ) -> impl Future<Output = Outcome<Self>> + Send;
}
