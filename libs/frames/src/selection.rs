//! Which events a reader wants. A recording asks this of whole columns, and unpacks no others.

use std::fmt;
use std::sync::Arc;

use crate::stored::Schema;
use crate::{Body, CanFrame, CanId, Event, Name};

type HeaderTest = Arc<dyn Fn(&CanFrame) -> bool + Send + Sync>;

/// The gaps of the selected resources, and those of the whole rig, are always selected.
#[derive(Clone)]
pub struct Selection(Vec<Term>);

#[derive(Clone)]
struct Term {
    /// An empty list stands for every resource.
    resources: Vec<Name>,
    kinds: Vec<Schema>,
    headers: Vec<HeaderTest>,
}

impl Term {
    #[inline]
    fn has(&self, resource: &Name, kind: Schema) -> bool {
        self.kinds.contains(&kind)
            && (self.resources.is_empty() || self.resources.contains(resource) || resource.is_rig())
    }
}

impl Selection {
    pub fn all() -> Self {
        Self::of(&[])
    }

    /// Selects the events of these resources and of the whole rig. An empty list selects all.
    pub fn of(resources: &[Name]) -> Self {
        let (resources, kinds) = (resources.to_vec(), Schema::ALL.to_vec());
        Self(vec![Term { resources, kinds, headers: Vec::new() }])
    }

    /// Leaves out the events of other kinds.
    #[must_use]
    pub fn kinds(mut self, kinds: &[Schema]) -> Self {
        for term in &mut self.0 {
            term.kinds.retain(|kind| *kind == Schema::Gap || kinds.contains(kind));
        }
        self
    }

    /// Leaves out the frames that fail `test`. It must not look at their data, since one frame
    /// stands for all that have its id, format and length.
    #[must_use]
    pub fn headers(mut self, test: impl Fn(&CanFrame) -> bool + Send + Sync + 'static) -> Self {
        let test: HeaderTest = Arc::new(test);
        self.0.iter_mut().for_each(|term| term.headers.push(Arc::clone(&test)));
        self
    }

    /// Leaves out the frames whose id fails `test`.
    #[must_use]
    pub fn ids(self, test: impl Fn(CanId) -> bool + Send + Sync + 'static) -> Self {
        self.headers(move |frame| test(frame.id()))
    }

    #[must_use]
    pub fn or(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn is_all(&self) -> bool {
        self.0.iter().any(|term| {
            term.resources.is_empty() && term.headers.is_empty() && term.kinds == Schema::ALL
        })
    }

    pub fn selects(&self, event: &Event) -> bool {
        match &event.body {
            Body::Can { frame, .. } => self.selects_frame(&event.resource, frame),
            body => self.selects_any(&event.resource, Schema::of(body)),
        }
    }

    pub fn selects_frame(&self, bus: &Name, frame: &CanFrame) -> bool {
        let passes = |term: &Term| term.headers.iter().all(|test| test(frame));
        self.0.iter().any(|term| term.has(bus, Schema::Can) && passes(term))
    }

    /// Whether any event of this resource and kind can be selected.
    pub fn selects_any(&self, resource: &Name, kind: Schema) -> bool {
        self.0.iter().any(|term| term.has(resource, kind))
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|term| (&term.resources, &term.kinds))).finish()
    }
}
