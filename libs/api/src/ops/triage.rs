//! The toolset `triage`: managing tests over many runs.

mod analysis;
mod baseline;
mod events;
mod projects;
mod quarantine;
mod schedules;
mod search;

use super::prelude::*;

pub use self::analysis::*;
pub use self::baseline::*;
pub use self::events::*;
pub use self::projects::*;
pub use self::quarantine::*;
pub use self::schedules::*;
pub use self::search::*;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Deleted {
    pub summary: String,
}
