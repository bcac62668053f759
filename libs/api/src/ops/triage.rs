//! The toolset `triage`: managing tests over many runs.

mod analysis;
mod events;
mod projects;
mod quarantine;
mod schedules;
mod search;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::analysis::*;
pub use self::events::*;
pub use self::projects::*;
pub use self::quarantine::*;
pub use self::schedules::*;
pub use self::search::*;
use super::history::check_names;
use super::{Spec, Toolset};

/// CertiQA's names for tools of ours. A rig has no tenants, and its blocks have no brand.
pub(super) const OTHER_NAMES: &[(&str, &str)] = &[
    ("poll_tenant_events", "poll_events"),
    ("claim_tenant_event", "claim_event"),
    ("resolve_tenant_event", "resolve_event"),
    ("list_certiblocks", "list_blocks"),
    ("get_certiblock", "get_block"),
    ("create_certiblock", "create_block"),
];

const fn spec(name: &'static str, description: &'static str, example: &'static str) -> Spec {
    Spec { toolset: Toolset::Triage, ..Spec::bench(name, description, example) }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Deleted {
    pub summary: String,
}
