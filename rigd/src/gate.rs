//! The one gate that every call passes: policy, lease, audit, and then its handler.
//!
//! The gate knows no single operation. It reads what a declaration says, and is handed the handler.

mod audit;
mod permit;
pub mod policy;

use std::sync::Arc;

use futures::future::BoxFuture;
use rigd_api::ops::{Access, InTrial, LeaseToken, Request};
use rigd_api::requirement::Requirement;
use rigd_base::{Failure, Reply};
use rigd_bench::lens::Lens;
use rigd_bench::step;
use rigd_frames::Name;
use rigd_judge::anchors::Anchors;
use rigd_judge::start::StartPoint;
use rigd_rigfile::{ResourceKind, RigFile};

pub use self::audit::Audit;
pub use self::permit::Permit;
pub use crate::control::caller::{Caller, Principal};
use crate::control::trial::Trial;
use crate::control::{Control, safe_state};
use crate::hw::Setup;

/// A handler at work. It is boxed, so that the gate's own future is compiled once for all of them.
pub type Handling<'a> = BoxFuture<'a, Result<Reply, Failure>>;

/// Starts a handler with what the gate grants it.
type Granted<'a, Grant> = Box<dyn FnOnce(Grant) -> Handling<'a> + Send + 'a>;

/// What carries a call out, by what the gate gives it.
pub enum Handler<'a> {
    /// It reads or records, and is given nothing.
    Answer(Handling<'a>),
    /// It drives or halts, and is given a permit once the call is allowed and audited.
    Drive(Granted<'a, Permit<'a>>),
    /// It governs, and makes its own entries in the audit trail, since only it can tell whether the
    /// call is refused.
    Govern(Granted<'a, Audit<'a>>),
}

/// The gate as one call meets it.
pub struct Gate<'a> {
    control: &'a Arc<Control>,
    setup: &'a Setup,
    caller: &'a Caller,
    token: Option<&'a LeaseToken>,
    request: &'a Request,
    /// The resource that the call acts on, even if it does not name it.
    resource: Name,
    needs: Vec<Requirement>,
    /// The lens through which the call reads, if its lease is a trial.
    pub lens: Option<Lens>,
    /// The caller's place on the timeline.
    pub anchors: Arc<Anchors>,
}

impl<'a> Gate<'a> {
    /// Fails if the call does not make clear which resource it means.
    pub fn new(
        control: &'a Arc<Control>,
        setup: &'a Setup,
        caller: &'a Caller,
        token: Option<&'a LeaseToken>,
        request: &'a Request,
    ) -> Result<Self, Failure> {
        let resource = request.resource_in(&setup.file)?;
        let needs = rigd_api::policy::needed_by(&setup.file, request, &resource);
        let lens = lens_for(control.trials.of(token), request, &setup.file);
        let anchors = control.places.of(&control.leases, caller, token, request.spec());
        Ok(Self { anchors, control, setup, caller, token, request, resource, needs, lens })
    }

    /// Dropping the future cancels the call.
    pub async fn pass(&'a self, handler: Handler<'a>) -> Result<Reply, Failure> {
        match handler {
            Handler::Answer(handling) => {
                // A holder that has stopped the rig to begin afresh goes on by opening a run.
                if self.request.spec().access == Access::Records && self.token.is_some() {
                    let _ = self.go_on();
                }
                handling.await
            }
            Handler::Drive(drive) => self.drive(drive).await,
            Handler::Govern(govern) => govern(self.check_policy().await?).await,
        }
    }

    fn go_on(&self) -> Result<(), Failure> {
        self.control.leases.check(self.token)?;
        safe_state::go_on(self.control, self.caller, self.token)
    }

    /// Audits a refusal by the rig file. A call that it allows gets the audit for its later
    /// entries.
    async fn check_policy(&self) -> Result<Audit<'_>, Failure> {
        let audit = Audit::new(self);
        match policy::check_needs(self.setup, self.caller, &self.needs) {
            Ok(()) => Ok(audit),
            Err(refusal) => Err(audit.refuse(refusal).await),
        }
    }

    async fn drive(&'a self, handler: Granted<'a, Permit<'a>>) -> Result<Reply, Failure> {
        let Self { control, caller, token, request, .. } = *self;
        let mut audit = self.check_policy().await?;
        let admitting = async {
            let interruption = control.leases.admit(token).await?;
            if request.spec().access == Access::Drives {
                self.go_on()?;
            }
            Ok::<_, Failure>(interruption)
        };
        let interruption = match admitting.await {
            Ok(interruption) => interruption,
            Err(refusal) => return Err(audit.refuse(refusal).await),
        };
        let clock = &control.hw.timeline.clock;
        let began = clock.now();
        let cursor = audit.allow().await;
        let resource = &self.resource;
        let permit = Permit {
            control,
            resource,
            cursor,
            interruption: interruption.clone(),
            caller,
            permission: request.spec().permission,
            needs: &self.needs,
            token,
        };
        let driving = async {
            permit.demand(&self.needs)?;
            handler(permit).await
        };
        let outcome = tokio::select! {
            biased;
            failure = interruption.happened(), if !request.spec().uninterruptible => Err(failure),
            outcome = driving => outcome,
        };
        let began = StartPoint::at(cursor, began);
        step::note_stimulus(&self.anchors, request, &outcome, began, clock.now());
        audit.finish(outcome).await
    }
}

/// The lens that `request` is to read through, if its lease is a trial.
/// A mutation of what `file` lacks changes nothing.
fn lens_for(trial: Option<Trial>, request: &Request, file: &RigFile) -> Option<Lens> {
    let Trial { mutation, began, .. } = trial?;
    let mutation = mutation?;
    let spec = request.spec();
    let is_affected = match spec.in_trial {
        InTrial::Unchanged => false,
        InTrial::Withheld => true,
        // A call that sends waits for its own frames, so it must see those as they are.
        InTrial::Mutated => {
            let hears = request.judges() || spec.works_on == Some(ResourceKind::Ecu);
            !spec.drives() || (hears && !mutation.params.own)
        }
    };
    let lens = is_affected.then(|| Lens::new(&mutation, file))?;
    lens.ok().map(|lens| lens.beginning_at(began))
}
