//! What the gate and the front ends know of an operation, apart from its arguments.

pub use rigd_rigfile::Toolset; // SHIM
use rigd_rigfile::{DEMO, Permission, ResourceKind};

use super::ArtifactId;

/// Which program carries an operation out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Daemon,
    /// `hilctl`, because the operation works on the user's files or settings.
    Client,
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub name: &'static str,
    pub description: &'static str,
    /// The arguments of a call that works on `example_rig`.
    pub example: &'static str,
    /// `demo`, or the path of a rig file in the repository.
    pub example_rig: &'static str,
    pub toolset: Toolset,
    pub side: Side,
    /// What the rig file must allow. An operation with a permission drives hardware and is audited.
    pub permission: Option<Permission>,
    /// The kind of resource without which the tool is not listed.
    pub works_on: Option<ResourceKind>,
    /// Whether it is listed only if some bus has a DBC.
    pub needs_dbc: bool,
    /// Whether it changes the lease, forces the safe state, or decides what runs and what gates. It
    /// is audited, and no lease stands in its way.
    pub governs: bool,
    /// Whether it only adds to a record, or writes a file of the user's. It is not audited, and no
    /// lease stands in its way.
    pub records: bool,
    /// Whether it only ends what was started. That needs no permission, but it does need the lease.
    pub halts: bool,
    /// Whether it is let finish when a lease begins or ends, or the safe state is forced.
    pub uninterruptible: bool,
    pub listed: bool,
}

impl Spec {
    /// An operation of the daemon's `bench` toolset.
    pub(super) const fn bench(
        name: &'static str,
        description: &'static str,
        example: &'static str,
    ) -> Self {
        Self {
            name,
            description,
            example,
            toolset: Toolset::Bench,
            side: Side::Daemon,
            permission: None,
            works_on: None,
            needs_dbc: false,
            example_rig: DEMO,
            governs: false,
            records: false,
            halts: false,
            uninterruptible: false,
            listed: true,
        }
    }

    /// An operation of the daemon's `runs` toolset.
    pub(super) const fn runs(
        name: &'static str,
        description: &'static str,
        example: &'static str,
    ) -> Self {
        Self { toolset: Toolset::Runs, ..Self::bench(name, description, example) }
    }

    /// An operation of the daemon's `measure` toolset.
    pub(super) const fn measuring(
        name: &'static str,
        description: &'static str,
        example: &'static str,
    ) -> Self {
        Self { toolset: Toolset::Measure, ..Self::bench(name, description, example) }
    }

    /// An operation of hilctl's `authoring` toolset.
    pub(super) const fn authoring(
        name: &'static str,
        description: &'static str,
        example: &'static str,
    ) -> Self {
        Self {
            toolset: Toolset::Authoring,
            side: Side::Client,
            ..Self::bench(name, description, example)
        }
    }

    pub(super) const fn recording(self) -> Self {
        Self { records: true, ..self }
    }

    pub(super) const fn on(self, kind: ResourceKind) -> Self {
        Self { works_on: Some(kind), ..self }
    }

    pub(super) const fn with_dbc(self) -> Self {
        Self { needs_dbc: true, ..self }
    }

    pub(super) const fn needing(self, permission: Permission) -> Self {
        Self { permission: Some(permission), ..self }
    }

    pub(super) const fn shown_on(self, example_rig: &'static str) -> Self {
        Self { example_rig, ..self }
    }

    pub(super) const fn halting(self) -> Self {
        Self { halts: true, ..self }
    }

    pub(super) const fn governing(self) -> Self {
        Self { governs: true, ..self }
    }

    pub const fn uninterruptible(self) -> Self {
        Self { uninterruptible: true, ..self }
    }

    pub(super) const fn unlisted(self) -> Self {
        Self { listed: false, ..self }
    }

    /// The example as hilctl takes it, with a file in place of an artifact that no rig has.
    pub fn example_with_path(&self) -> String {
        let placeholder = format!(r#""artifact": "{}""#, ArtifactId([0; 32]));
        let file = match self.toolset {
            Toolset::Bus => "rigs/sample.log",
            _ => "rigs/virtual-mcu/app.elf",
        };
        self.example.replace(&placeholder, &format!(r#""path": "{file}""#))
    }

    /// Whether it is refused under somebody else's lease.
    pub const fn drives(&self) -> bool {
        (self.permission.is_some() || self.halts) && !self.governs
    }

    pub const fn only_reads(&self) -> bool {
        !self.drives() && !self.governs && !self.records
    }
}
