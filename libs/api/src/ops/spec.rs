//! What is known of an operation before its arguments are.

use rigd_frames::Name;
use rigd_rigfile::{DEMO, Permission, ResourceKind, RigFile, Toolset};

type Text = &'static str;

/// The rig on which the examples of a target's tools work.
pub const VIRTUAL_MCU: &str = "rigs/virtual-mcu.toml";

/// What an operation may do. It decides how a call passes the gate, and what its handler is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It changes nothing.
    Reads,
    /// It only adds to a record, or writes a file of the user's. It is not audited, and no lease
    /// stands in its way.
    Records,
    /// It drives hardware. It needs a permission, is audited, and is refused under somebody else's
    /// lease.
    Drives,
    /// It only ends what was started. That needs no permission, and is otherwise as `Drives`.
    Halts,
    /// It changes the lease, forces the safe state, or decides what runs and what can fail a run.
    /// It is audited, and no lease stands in its way.
    Governs,
}

/// Which program carries an operation out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Daemon,
    /// The client does, because the operation works on the user's files or settings.
    Client,
}

/// The moment of a driving call from which the expectations after it are judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// The call only looks at the device or prepares a later one, and is no stimulus.
    Unmoved,
    AtStart,
    /// Time counts from the first frame, byte or change that the call put on the timeline.
    AtFirstEvent,
    /// The call returns as soon as its change is made, and a frame before that has the old content.
    AtReturn,
    /// The call takes long. What came during it counts, and deadlines run from its return.
    DeadlineFromReturn,
}

/// How a call refers to the user's files. The daemon never sees those, so the client moves them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalFile {
    /// `path` names a file to upload, in place of all other arguments.
    Upload,
    /// `path` names a file to upload, in place of `artifact`.
    Artifact,
    /// `path` names the file that gets the dumped memory.
    Dump,
    /// `path` names the file that gets the whole export.
    Export,
    /// `path` names the file that gets the whole report.
    Report,
    /// `suite_path` and `firmware` name files of the project.
    Suite,
    /// `product` names a specification of the project.
    Product,
}

/// What the mutation of a trial does to a call under its lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InTrial {
    /// Whatever the call reads or judges is mutated.
    Mutated,
    /// The call shows what really happened.
    Unchanged,
    /// The mutation may keep the call from taking effect.
    Withheld,
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub name: &'static str,
    /// The names that other products give the operation. A call may use them, and no list shows
    /// them.
    pub other_names: &'static [&'static str],
    pub description: &'static str,
    /// The arguments of a call that works on `example_rig`.
    pub example: &'static str,
    /// This is `demo`, or the path of a rig file in the repository.
    pub example_rig: &'static str,

    pub side: Side,
    pub access: Access,
    /// The permission that the rig file must grant.
    pub permission: Option<Permission>,
    /// Whether a call may finish when a lease begins or ends, or the safe state is forced.
    pub uninterruptible: bool,
    /// Whether a client passes its lease although the call only reads. The caller then learns if
    /// the lease has ended, and what it had set is lost.
    pub reads_under_lease: bool,
    pub local_file: Option<LocalFile>,
    /// Whether a lab answers it for all its benches, to a client that names none.
    pub of_lab: bool,

    /// The toolset that lists the operation. A toolset decides nothing else.
    pub toolset: Toolset,
    /// A further toolset that lists it, whatever resources the rig has.
    also_listed_in: Option<Toolset>,
    /// Whether any toolset lists it. An operation that is not listed can still be called by name.
    pub listed: bool,
    /// The kind of resource without which it is not listed.
    pub works_on: Option<ResourceKind>,
    /// The permission without which it is of no use, although it needs none.
    goes_with: Option<Permission>,
    needs_dbc: bool,
    needs_captures: bool,
    /// The arguments whose names do not tell how to use them. A list describes no others.
    pub explained: &'static [&'static str],

    pub anchor: Anchor,
    pub in_trial: InTrial,
    /// The argument that a step of a suite gives when it has only a text, as in `- uart_read:
    /// console`.
    pub shorthand: Option<&'static str>,
    /// The reason why a suite cannot have it as a step.
    no_step: Option<&'static str>,
    /// Whether a call is left out of the steps of a test that a client runs, such as one of pytest.
    pub is_upkeep: bool,
    is_off_the_rig: bool,
}

impl Spec {
    /// Declares an operation of the daemon's that only reads. The methods below add other facts.
    pub(super) const fn new(
        toolset: Toolset,
        name: Text,
        description: Text,
        example: Text,
    ) -> Self {
        Self {
            name,
            other_names: &[],
            description,
            example,
            example_rig: DEMO,
            side: Side::Daemon,
            access: Access::Reads,
            permission: None,
            uninterruptible: false,
            reads_under_lease: false,
            local_file: None,
            of_lab: false,
            toolset,
            also_listed_in: None,
            listed: true,
            works_on: None,
            goes_with: None,
            explained: &[],
            needs_dbc: false,
            needs_captures: false,
            anchor: Anchor::AtStart,
            in_trial: InTrial::Mutated,
            shorthand: None,
            no_step: None,
            is_upkeep: false,
            is_off_the_rig: false,
        }
    }

    /// Declares an operation of the toolset `bench`.
    pub(super) const fn bench(name: Text, description: Text, example: Text) -> Self {
        Self::new(Toolset::Bench, name, description, example)
    }

    /// Declares an operation of the toolset `bus`.
    pub(super) const fn bus(name: Text, description: Text, example: Text) -> Self {
        Self::new(Toolset::Bus, name, description, example)
    }

    /// Declares an operation of the toolset `measure`.
    pub(super) const fn measure(name: Text, description: Text, example: Text) -> Self {
        Self::new(Toolset::Measure, name, description, example)
    }

    /// Declares an operation of the toolset `debug`, all of which work on a target.
    pub(super) const fn debug(name: Text, description: Text, example: Text) -> Self {
        Self::new(Toolset::Debug, name, description, example)
            .on(ResourceKind::Target)
            .going_with(Permission::Debug)
            .shown_on(VIRTUAL_MCU)
            .shorthand("target")
    }

    /// Declares an operation of the toolset `runs`, none of which works on the rig.
    pub(super) const fn runs(name: Text, description: Text, example: Text) -> Self {
        Self::new(Toolset::Runs, name, description, example).on_history()
    }

    /// Declares an operation by which a client reports the tests that it runs.
    pub(super) const fn reporting(name: Text, description: Text, example: Text) -> Self {
        Self::runs(name, description, example).recording().unlisted().of_one_bench()
    }

    /// Declares an operation of the toolset `triage`, none of which works on the rig.
    pub(super) const fn triage(name: Text, description: Text, example: Text) -> Self {
        Self::new(Toolset::Triage, name, description, example).on_history()
    }

    /// Declares an operation of the toolset `authoring` that works on the user's files.
    pub(super) const fn authoring(name: Text, description: Text, example: Text) -> Self {
        Self::new(Toolset::Authoring, name, description, example).in_client()
    }

    pub(super) const fn also_called(self, other_names: &'static [&'static str]) -> Self {
        Self { other_names, ..self }
    }

    pub(super) const fn shown_on(self, example_rig: &'static str) -> Self {
        Self { example_rig, ..self }
    }

    pub(super) const fn in_client(self) -> Self {
        Self { side: Side::Client, ..self.off_the_rig() }
    }

    pub(super) const fn recording(self) -> Self {
        Self { access: Access::Records, ..self }
    }

    pub(super) const fn driving(self, permission: Permission) -> Self {
        Self { access: Access::Drives, permission: Some(permission), ..self }
    }

    pub(super) const fn halting(self) -> Self {
        Self { access: Access::Halts, ..self }
    }

    pub(super) const fn governing(self) -> Self {
        Self { access: Access::Governs, ..self }
    }

    pub(super) const fn governing_with(self, permission: Permission) -> Self {
        Self { permission: Some(permission), ..self.governing() }
    }

    pub(super) const fn uninterruptible(self) -> Self {
        Self { uninterruptible: true, ..self }
    }

    pub(super) const fn under_lease(self) -> Self {
        Self { reads_under_lease: true, ..self }
    }

    pub(super) const fn with_local_file(self, role: LocalFile) -> Self {
        Self { local_file: Some(role), ..self }
    }

    pub(super) const fn also_listed_in(self, toolset: Toolset) -> Self {
        Self { also_listed_in: Some(toolset), ..self }
    }

    pub(super) const fn unlisted(self) -> Self {
        Self { listed: false, ..self }
    }

    pub(super) const fn on(self, kind: ResourceKind) -> Self {
        Self { works_on: Some(kind), ..self }
    }

    pub(super) const fn going_with(self, permission: Permission) -> Self {
        Self { goes_with: Some(permission), ..self }
    }

    pub(super) const fn explaining(self, explained: &'static [&'static str]) -> Self {
        Self { explained, ..self }
    }

    /// It is listed only if some bus has a DBC.
    pub(super) const fn with_dbc(self) -> Self {
        Self { needs_dbc: true, ..self }
    }

    /// It is listed only if the rig has triggers, or captures that triggers have kept.
    pub(super) const fn with_captures(self) -> Self {
        Self { needs_captures: true, ..self }
    }

    pub(super) const fn anchored(self, anchor: Anchor) -> Self {
        Self { anchor, ..self }
    }

    pub(super) const fn in_trial(self, in_trial: InTrial) -> Self {
        Self { in_trial, ..self }
    }

    pub(super) const fn shorthand(self, argument: &'static str) -> Self {
        Self { shorthand: Some(argument), ..self }
    }

    pub(super) const fn no_step(self, reason: &'static str) -> Self {
        Self { no_step: Some(reason), ..self }
    }

    /// A client calls it in order to run a test at all, or to wait, which says nothing of that
    /// test.
    pub(super) const fn upkeep(self) -> Self {
        Self { is_upkeep: true, ..self }
    }

    /// It works on runs, their history or the user's files, and so is no step of any test.
    pub(super) const fn off_the_rig(self) -> Self {
        Self { is_off_the_rig: true, ..self.no_step("it does not work on the rig").upkeep() }
    }

    /// It works on runs or their history, which a lab keeps for all its benches.
    pub(super) const fn on_history(self) -> Self {
        Self { of_lab: true, ..self.off_the_rig() }
    }

    /// It needs what only a bench has, although the rest of its toolset does not.
    pub(super) const fn of_one_bench(self) -> Self {
        Self { of_lab: false, ..self }
    }

    /// Whether a call is refused under somebody else's lease.
    pub const fn drives(&self) -> bool {
        matches!(self.access, Access::Drives | Access::Halts)
    }

    pub const fn only_reads(&self) -> bool {
        matches!(self.access, Access::Reads)
    }

    /// Whether a call stops something, or decides who may drive.
    pub const fn takes_control(&self) -> bool {
        matches!(self.access, Access::Halts | Access::Governs) && !self.is_off_the_rig
    }

    /// The reason why a suite cannot have this operation as a step, or `None` if it can.
    pub fn why_no_step(&self) -> Option<&'static str> {
        let governs = "the run holds the lease, and returns the rig to its safe state";
        self.no_step.or((self.access == Access::Governs).then_some(governs))
    }

    /// Whether a client that asks for `toolsets` is shown this operation on `rig`.
    pub fn is_listed(&self, toolsets: &[Toolset], rig: &RigFile, has_captures: bool) -> bool {
        let mut permissions = self.permission.into_iter().chain(self.goes_with);
        if !permissions.all(|permission| rig.allows(permission, &Name::rig())) {
            return false;
        } else if self.also_listed_in.is_some_and(|toolset| toolsets.contains(&toolset)) {
            return true;
        }
        let has_resource = self.works_on.is_none_or(|kind| rig.names_of(kind).next().is_some());
        let lacks_dbc = self.needs_dbc && rig.catalog.is_empty();
        let lacks_captures = self.needs_captures && rig.trigger.is_empty() && !has_captures;
        let is_useful = has_resource && !lacks_dbc && !lacks_captures;
        self.listed && toolsets.contains(&self.toolset) && is_useful
    }

    /// The next step for a caller whose arguments are refused.
    pub fn remedy(&self) -> String {
        format!("a call that works looks like {}", self.example)
    }

    /// The example as hilctl takes it, with a file in place of an artifact that no rig has.
    pub fn example_with_path(&self) -> String {
        let placeholder = format!(r#""artifact": "{}""#, "0".repeat(64));
        let file = match self.works_on {
            Some(ResourceKind::Can) => "rigs/sample.log",
            _ => "rigs/virtual-mcu/app.elf",
        };
        self.example.replace(&placeholder, &format!(r#""path": "{file}""#))
    }
}
