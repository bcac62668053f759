//! What nearly every declaration needs.

pub use rigd_base::values::Span;
pub use rigd_base::{Failure, limits};
pub use rigd_frames::{Name, Seq};
pub use rigd_rigfile::{Permission, ResourceKind, RigFile, Toolset};
pub use schemars::JsonSchema;
pub use serde::{Deserialize, Serialize};

pub use super::checks::*;
pub use super::{Anchor, ArtifactId, InTrial, LocalFile, Operation, Problem, Spec};
pub use crate::moment::{Bounds, Moment};
pub use crate::requirement::Requirement;
pub use crate::view::GapView;

/// Implements [`Operation::resource`] by the argument that names the resource, optional or not.
macro_rules! acts_on {
    ($argument:ident) => {
        fn resource(&self) -> Option<&Name> {
            Option::from(&self.$argument)
        }
    };
}
pub(super) use acts_on;
