//! A gateway with every name resolved. `docs/guides/gateway.md` has the rules.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rigd_base::values::IdFilter;
use rigd_frames::{CanFrame, CanId, FrameFormat, Name};
use rigd_signals::Database;

use crate::rewrite::Rewrite;

#[derive(Clone, Debug, PartialEq)]
pub struct Routing {
    pub name: Name,
    /// A *side* is an index of this.
    pub buses: [Name; 2],
    pub databases: [Option<Arc<Database>>; 2],
    pub carries_fd: [bool; 2],
    /// Whether both buses are SocketCAN interfaces.
    pub is_real: bool,
    pub one_way: bool,
    pub pass: Option<Ids>,
    pub drop: Ids,
    pub delay: Duration,
    pub delays: BTreeMap<CanId, Duration>,
    pub rewrites: BTreeMap<CanId, Rewrite>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ids {
    pub messages: BTreeSet<CanId>,
    pub filters: Vec<IdFilter>,
}

impl Ids {
    fn contains(&self, id: CanId, listed: [CanId; 2]) -> bool {
        let selects = |frame: CanFrame| IdFilter::any_selects(&self.filters, &frame);
        listed.iter().any(|id| self.messages.contains(id))
            || !self.filters.is_empty()
                && CanFrame::new(id, FrameFormat::Classic, &[]).is_ok_and(selects)
    }
}

impl Routing {
    pub fn side_of(&self, bus: &Name) -> Option<usize> {
        self.buses.iter().position(|own| own == bus)
    }

    /// Whether frames of this side go to the other.
    pub const fn listens_on(&self, side: usize) -> bool {
        side == 0 || !self.one_way
    }

    /// The ids by which each side's DBC, and so the rules for messages, know frames with `id`.
    pub fn listed_ids(&self, id: CanId) -> [CanId; 2] {
        self.databases.each_ref().map(|side| side.as_ref().map_or(id, |it| it.listed_id(id)))
    }

    pub fn passes(&self, id: CanId) -> bool {
        let contains = |ids: &Ids| ids.contains(id, self.listed_ids(id));
        self.pass.as_ref().is_none_or(contains) && !contains(&self.drop)
    }

    /// The buses on which it sends.
    pub fn destinations(&self) -> &[Name] {
        &self.buses[usize::from(self.one_way)..]
    }
}
