//! The audit trail's entries for a call: who drove what, and who was refused.

use rigd_api::ops::{Access, Request};
use rigd_api::secrets;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Name, Outcome, Seq};
use rigd_rigfile::RigFile;
use rigd_timeline::Notes;

use super::{Caller, Gate};
use crate::hw::actions::{self, failed};

/// The entries of one call. If it is dropped between its two ends, the call was cancelled.
pub struct Audit<'a> {
    notes: &'a Notes,
    file: &'a RigFile,
    caller: &'a Caller,
    request: &'a Request,
    resource: &'a Name,
    unfinished: bool,
}

impl<'a> Audit<'a> {
    pub(super) fn new(gate: &'a Gate<'_>) -> Self {
        let Gate { control, setup, caller, request, resource, .. } = gate;
        let (notes, file) = (&control.hw.timeline.notes, &setup.file);
        Self { notes, file, caller, request, resource, unfinished: false }
    }

    pub async fn refuse(&self, refusal: Failure) -> Failure {
        let error_type = refusal.error_type.name().into();
        let summary = refusal.summary.clone();
        self.record(Outcome::Refused { error_type, summary }).await;
        refusal
    }

    /// The entry is made at once. The future gives its position.
    pub fn allow(&mut self) -> impl Future<Output = Seq> + use<> {
        self.unfinished = true;
        self.record(Outcome::Allowed)
    }

    pub async fn finish<T>(mut self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        self.unfinished = false;
        if let Err(failure) = &outcome {
            self.record(failed(failure)).await;
        }
        outcome
    }

    /// Allows the call, does `work`, and records its failure if it has one.
    pub async fn around<T>(
        mut self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        self.allow().await;
        self.finish(work.await).await
    }

    fn record(&self, outcome: Outcome) -> impl Future<Output = Seq> + use<> {
        let mut arguments = self.request.to_arguments();
        self.request.conceal(self.file, &mut arguments);
        if self.request.spec().access == Access::Governs {
            secrets::conceal_steps(&mut arguments);
        }
        let tool = self.request.spec().name;
        actions::record(self.notes, self.resource, tool, self.caller.as_str(), arguments, outcome)
    }
}

impl Drop for Audit<'_> {
    fn drop(&mut self) {
        if self.unfinished {
            let error_type = ErrorType::Cancelled.name().into();
            let summary = "the call was cancelled while it was driving".into();
            drop(self.record(Outcome::Failed { error_type, summary }));
        }
    }
}
