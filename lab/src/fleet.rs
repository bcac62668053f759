//! The work of a leader.

use rigd_base::Failure;

use crate::leader::Leader;

pub async fn lead(_leader: Leader) -> Result<(), Failure> {
    std::future::pending().await
}
