//! The lens through which the calls of a trial's lease read the rig.

use rigd_api::ops::{InTrial, Request};
use rigd_bench::lens::Lens;
use rigd_rigfile::RigFile;

use crate::control::trial::Trial;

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
