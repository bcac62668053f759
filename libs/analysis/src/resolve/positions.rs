//! The signals that lie where the code packs or unpacks bytes by hand.

use std::collections::HashSet;

use super::{Findings, Found, Miss, UNSURE};
use crate::access::{Access, Kind, Packed};
use crate::corpus::{Corpus, SignalId};

const MOST_CANDIDATES: usize = 8;

/// The signals at the position of `access`. All need review, since only names say that a number is
/// a frame's id and an array its payload.
pub fn found<'a>(access: &'a Access, corpus: &Corpus<'_>) -> Vec<Found<'a>> {
    let Some(packed @ &Packed { byte: Some(byte), .. }) = access.packed.as_ref() else {
        return Vec::new();
    };
    let mut all = Vec::new();
    for frame in packed.frames.iter() {
        let [layout] = corpus.layouts.of(frame)[..] else { continue };
        let is_alone = layout.at(byte, packed.possible).count() == 1;
        let bits = if is_alone { packed.possible } else { packed.sure };
        let plain =
            layout.at(byte, bits).filter(|(_, signal)| is_alone || signal.selector.is_none());
        for (signal, _) in plain {
            all.push(Found {
                signal,
                likeness: 1.0,
                path: vec![(access, UNSURE)],
                is_field: false,
            });
        }
    }
    all
}

/// Lists the frames and bytes of the component that the matches do not account for.
pub fn list_the_rest<'a>(accesses: &'a [Access], corpus: &Corpus<'_>, findings: &mut Findings<'a>) {
    let matched: HashSet<_> =
        findings.found.iter().map(|found| (found.signal, found.direction())).collect();
    let own = |kind| accesses.iter().filter(move |access| access.own && access.kind == kind);
    let in_frames = || own(Kind::Bytes).chain(own(Kind::Frame));
    let with_id = in_frames().filter(|access| !access.frames().is_empty());
    // A function that serves any frame is also walked on its own, with no id.
    let with_id: HashSet<_> = with_id.map(|access| access.trail.site).collect();
    let mut listed = HashSet::new();
    for access in in_frames() {
        let Some(packed) = &access.packed else { continue };
        let mut list = |identifier: String, reason, mut candidates: Vec<SignalId>| {
            candidates.truncate(MOST_CANDIDATES);
            findings.unmatched.push(Miss { access, identifier, reason, candidates });
        };
        if packed.frames.is_empty()
            && access.kind == Kind::Bytes
            && !with_id.contains(&access.trail.site)
        {
            let buffer = access.identifier.split('[').next().unwrap_or_default();
            list(buffer.to_owned(), "the id of its frame is not known", Vec::new());
        }
        for frame in packed.frames.iter() {
            let layout = match corpus.layouts.of(frame)[..] {
                [only] => only,
                ref others => {
                    let reason = match others {
                        [] => "no message has this id",
                        _ => "several messages have this id",
                    };
                    list(frame.to_string(), reason, Vec::new());
                    continue;
                }
            };
            let is_open = |id: &SignalId| !matched.contains(&(*id, access.direction));
            let key = (&layout.signals, access.direction);
            if access.kind == Kind::Frame {
                if layout.signals.iter().all(is_open) && listed.insert(key) {
                    let reason = "which signals of this message are used is not known";
                    list(frame.to_string(), reason, layout.signals.clone());
                }
                continue;
            }
            let (candidates, reason): (Vec<_>, _) = match packed.byte {
                Some(byte) => {
                    let there = layout.at(byte, packed.possible).map(|placed| placed.0);
                    (there.collect(), "these signals may be in the same bits")
                }
                None => (layout.signals.clone(), "its place in the frame is computed"),
            };
            let identifier = format!("{} of {frame}", access.identifier);
            let open = Vec::from_iter(candidates.iter().copied().filter(is_open));
            if candidates.is_empty() {
                list(identifier, "the message has no signal there", open);
            } else if !open.is_empty() {
                list(identifier, reason, open);
                listed.insert(key);
            }
        }
    }
}
