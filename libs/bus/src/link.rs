//! Whether a bus can be sent on.

use rigd_api::ops::{BusLink, BusState};
use rigd_base::{ErrorType, Failure};

/// Fails with what is wrong with the bus itself.
pub fn usable(link: BusLink) -> Result<BusLink, Failure> {
    let Some(problem) = link.problem else { return Ok(link) };
    let error_type = match link.state {
        BusState::BusOff => ErrorType::BusOff,
        _ => ErrorType::BusUnavailable,
    };
    Err(Failure::new(error_type, problem.what, problem.remedy))
}
