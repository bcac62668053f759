//! What the crash of a target makes of a test, whichever framework runs it.

use rigd_api::runs::Status;

use crate::executor::Crashed;

/// A crash is the likeliest cause of whatever else went wrong, so it comes first among `errors`.
/// One that is there already is not added again.
pub fn fail_at_crashes(status: &mut Status, errors: &mut Vec<String>, crashes: &[Crashed]) {
    // An earlier test's crash says nothing of why this one could not start.
    let counts = |crash: &&Crashed| !(crash.is_inherited && *status == Status::Blocked);
    let crashes = Vec::from_iter(crashes.iter().filter(counts));
    if crashes.is_empty() || *status == Status::Skip {
        return;
    }
    *status =
        if crashes.iter().any(|crash| crash.never_ran) { Status::Error } else { Status::Fail };
    for crash in crashes.into_iter().rev() {
        errors.retain(|error| *error != crash.summary);
        errors.insert(0, crash.summary.clone());
    }
}
