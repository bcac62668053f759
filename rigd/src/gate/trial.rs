//! The lens through which the calls of a trial's lease read the rig.

use std::time::Duration;

use rigd_api::ops::{InTrial, Request};
use rigd_bench::lens::Lens;
use rigd_frames::Event;
use rigd_rigfile::RigFile;

use crate::control::trial::Trial;

tokio::task_local! {
    static LENS: Option<Lens>;
}

/// What `request` is to read through. A mutation of what `file` lacks changes nothing.
pub fn lens_for(trial: Option<Trial>, request: &Request, file: &RigFile) -> Option<Lens> {
    let Trial { mutation, began, .. } = trial?;
    let (mutation, spec) = (mutation?, request.spec());
    let is_affected = match spec.in_trial {
        InTrial::Unchanged => false,
        InTrial::Withheld => true,
        // A call that sends waits for its own frames, so it must see those as they are.
        InTrial::Mutated => !spec.drives() || (request.judges() && !mutation.params.own),
    };
    let lens = is_affected.then(|| Lens::new(&mutation, file))?;
    lens.ok().map(|lens| lens.beginning_at(began))
}

/// Makes `lens` what [`lens`] gives during `work`.
pub async fn through<T>(lens: Option<Lens>, work: impl Future<Output = T>) -> T {
    LENS.scope(lens, work).await
}

/// The lens of the call that is being carried out.
pub fn lens() -> Option<Lens> {
    LENS.try_with(Clone::clone).ok().flatten()
}

/// As [`lens`], in the form that a reader of the timeline takes.
pub fn reader_lens() -> Option<Box<dyn rigd_timeline::Lens>> {
    Some(Box::new(ReaderLens(lens()?)))
}

struct ReaderLens(Lens);

impl rigd_timeline::Lens for ReaderLens {
    fn look_back(&self) -> Duration {
        self.0.look_back()
    }

    fn see(&mut self, event: &mut Event) -> bool {
        self.0.see(event)
    }
}
