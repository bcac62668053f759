//! Which of the accesses with no match are listed, and why they have none.

use super::{Resolver, is_model_port};
use crate::access::{Access, AccessId, Kind};
use crate::conventions::{self, frames, generators};
use crate::corpus::{Answer, SignalId};

pub struct Miss<'a> {
    pub access: &'a Access,
    pub identifier: String,
    pub reason: &'static str,
    pub candidates: Vec<SignalId>,
}

impl<'a> Resolver<'a, '_> {
    /// `has_unknown_id` tells whether an id in its body is listed in its stead.
    pub(super) fn miss(&mut self, id: AccessId, has_unknown_id: bool) -> Option<Miss<'a>> {
        let (accesses, ancestors) = (self.accesses, self.ancestors(id));
        let access = &accesses[id];
        let is_inside = |kind| ancestors.iter().any(|&ancestor| accesses[ancestor].kind == kind);
        let is_worth_listing = match access.kind {
            Kind::Id | Kind::Port | Kind::Mention => true,
            Kind::Accessor => !has_unknown_id && !frames::is_plumbing(&access.name),
            Kind::Key | Kind::Codec => {
                !matches!(self.answer(access, false), Answer::None(near) if near.is_empty())
            }
            Kind::Variable { is_shared } => {
                let is_driver = frames::is_plumbing(&access.name)
                    || generators::model_ports(&access.name).is_some()
                    || conventions::is_elsewhere(&access.identifier);
                ancestors.is_empty() && is_shared && !self.is_two_way(access) && !is_driver
                    || access.struct_direction == Some(access.direction)
                    || self.is_in_port(access)
                    || is_model_port(access)
            }
            _ => false,
        };
        if !is_worth_listing
            || is_inside(Kind::Port)
            || is_inside(Kind::Id) && access.kind != Kind::Id
        {
            return None;
        }
        let identifier = access.identifier.to_string();
        if access.name.is_empty() {
            let reason = "the signal's id is a number, or is computed";
            return Some(Miss { access, identifier, reason, candidates: Vec::new() });
        }
        let (reason, candidates) = match self.answer(access, false) {
            Answer::Tie(tied) => ("several signals fit it equally", tied),
            Answer::None(near) if near.is_empty() => ("no signal has a name like it", near),
            Answer::None(near) => ("no signal fits it well enough", near),
            Answer::Match(signal, _) if access.kind == Kind::Mention => {
                ("nothing shows whether it is read or written", vec![signal])
            }
            Answer::Match(signal, _) => ("nothing shows that it is on the bus", vec![signal]),
        };
        Some(Miss { access, identifier, reason, candidates })
    }
}
