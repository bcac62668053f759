//! The operations: for each its arguments, its result, and a declaration with all its facts.
//!
//! [`operation_table!`](crate::operation_table) lists them. `docs/developing/operations.md` shows
//! how to add one.

mod analysis;
mod arguments;
mod artifacts;
mod authoring;
mod bus;
mod can;
mod captures;
mod channels;
mod checks;
mod debug;
mod describe;
mod expect;
pub mod faults;
mod find;
mod generation;
mod history;
mod instruments;
mod j1939;
mod jobs;
mod lab;
mod lease;
mod matching;
mod measure;
mod measurements;
mod metrics;
mod overview;
mod prelude;
mod problem;
mod processes;
mod report;
mod reporting;
mod restbus;
mod rigs;
mod runs;
mod sight;
mod signals;
mod spec;
mod specifications;
mod stats;
mod status;
mod steps;
mod suites;
mod table;
mod target;
mod target_tests;
mod timeline;
mod triage;
mod uart;
mod uds;
mod verifying;

use rigd_base::Failure;
use rigd_frames::Name;
use rigd_rigfile::{Permission, RigFile};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::requirement::Requirement;

pub use self::analysis::*;
pub use self::arguments::{parse_arguments, schema};
pub use self::artifacts::*;
pub use self::authoring::*;
pub use self::bus::*;
pub use self::can::*;
pub use self::captures::*;
pub use self::channels::*;
pub use self::debug::*;
pub use self::describe::*;
pub use self::expect::*;
pub use self::faults::{
    ChannelFault, FaultClear, FaultInject, FaultInjected, FaultValue, FaultsCleared, MessageFault,
};
pub use self::find::*;
pub use self::generation::*;
pub use self::history::*;
pub use self::instruments::*;
pub use self::j1939::*;
pub use self::jobs::*;
pub use self::lab::*;
pub use self::lease::*;
pub use self::matching::*;
pub use self::measure::*;
pub use self::measurements::*;
pub use self::metrics::*;
pub use self::overview::*;
pub use self::problem::Problem;
pub use self::processes::*;
pub use self::report::*;
pub use self::reporting::*;
pub use self::restbus::*;
pub use self::rigs::*;
pub use self::runs::*;
pub use self::sight::*;
pub use self::signals::*;
pub use self::spec::{Access, Anchor, InTrial, LocalFile, Side, Spec, VIRTUAL_MCU};
pub use self::specifications::*;
pub use self::stats::*;
pub use self::status::*;
pub use self::steps::*;
pub use self::suites::*;
pub use self::table::{ClientRequest, Json, Request, TOOLS, Tool};
pub use self::target::*;
pub use self::target_tests::*;
pub use self::timeline::*;
pub use self::triage::*;
pub use self::uart::*;
pub use self::uds::*;
pub use self::verifying::*;
pub use crate::artifact::{ArtifactId, Base64};
pub use crate::judgement::{CycleTimes, ExpectKind, Judgement, Verdict};

/// An operation's declaration. The type itself holds the arguments of a call.
pub trait Operation: Serialize + DeserializeOwned + JsonSchema + Send + Sync {
    const SPEC: Spec;
    type Response: Serialize + DeserializeOwned + JsonSchema + Send;

    /// Checks what the types cannot: limits, and arguments that depend on each other.
    fn check(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// Refuses what the daemon would refuse on `rig`, so that a suite's check can tell beforehand.
    /// The arguments that name resources, and the permissions, are checked without this.
    fn check_against(&self, _rig: &RigFile) -> Result<(), Failure> {
        Ok(())
    }

    /// The resource that the arguments name for a call that needs a permission.
    fn resource(&self) -> Option<&Name> {
        None
    }

    /// The resource that the call acts on, which its permission must cover. By default that is the
    /// one that it names, or else the rig's only one of its kind.
    fn resource_in(&self, rig: &RigFile) -> Result<Name, Failure> {
        match Self::SPEC.permission {
            Some(permission) => rig.named_or_only(self.resource(), permission.covers()),
            None => Ok(Name::rig()),
        }
    }

    /// The permissions that these arguments need on that resource, beyond the operation's own.
    fn further_permissions(&self) -> Vec<Permission> {
        Vec::new()
    }

    /// What the call needs on `rig` because of what it would cause there, as a raw frame that is a
    /// diagnostic request does. `resource` is the one that it acts on.
    fn implied_needs(&self, _rig: &RigFile, _resource: &Name) -> Vec<Requirement> {
        Vec::new()
    }

    /// Takes what must stay secret out of the call's `arguments`, for the audit trail.
    fn conceal(&self, _rig: &RigFile, _arguments: &mut serde_json::Value) {}

    /// Whether the call fails if the device misbehaves, which makes it an assertion of a test.
    fn judges(&self) -> bool {
        false
    }
}
