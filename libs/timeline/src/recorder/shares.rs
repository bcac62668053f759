//! Whose events take up the recording, and who has to give way when it is full.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use rigd_frames::stored::Packer;
use rigd_frames::{Event, Name};
use rigd_logfiles::recording::Recording;

use crate::archive::sound_chunk;
use crate::thinning::{is_marker, owner};

/// A segment is judged by about this many of its chunks. What they miss is too small to matter.
const SAMPLES: u64 = 8;

/// Bytes on disk for each resource. `None` has those of the events that always stay.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Shares(BTreeMap<Option<Name>, u64>);

impl Shares {
    /// Estimates the shares of a segment that has `bytes`.
    pub fn of(recording: &Recording, bytes: u64) -> io::Result<Self> {
        let (mut shares, mut unsampled) = (Self::default(), 0);
        for chunk in 0..recording.chunks() {
            unsampled += recording.bytes_of(chunk);
            if (unsampled >= bytes / SAMPLES || chunk + 1 == recording.chunks())
                && let Some(events) = sound_chunk(recording, chunk)?
            {
                shares.add(&Self::packed(&events)?.scaled_to(std::mem::take(&mut unsampled)));
            }
        }
        Ok(shares.scaled_to(bytes))
    }

    /// Frames compress ten times better than noise, so only compressed sizes can be compared.
    fn packed(events: &[Event]) -> io::Result<Self> {
        let (mut traffic, mut rest) = (Packer::default(), Packer::default());
        for event in events {
            let can_go = owner(event).is_some() && !is_marker(event);
            if can_go { traffic.push(event) } else { rest.push(event) }
        }
        let mut shares = Self::default();
        for (is_traffic, mut packer) in [(true, traffic), (false, rest)] {
            for packet in packer.take() {
                let bytes = zstd::bulk::compress(&packet.payload, 1)?.len() as u64;
                *shares.0.entry(is_traffic.then_some(packet.resource)).or_default() += bytes;
            }
        }
        Ok(shares)
    }

    fn scaled_to(mut self, bytes: u64) -> Self {
        let total = u128::from(self.total().max(1));
        for share in self.0.values_mut() {
            *share = (u128::from(*share) * u128::from(bytes) / total) as u64;
        }
        self
    }

    pub fn add(&mut self, other: &Self) {
        for (owner, bytes) in &other.0 {
            *self.0.entry(owner.clone()).or_default() += bytes;
        }
    }

    fn total(&self) -> u64 {
        self.0.values().sum()
    }

    /// Three quarters of the total are dealt out evenly, and what one does not need goes to the
    /// others. This returns those who hold more than they are dealt, or `None` if the events that
    /// always stay are among them.
    pub fn over_their_share(&self) -> Option<BTreeSet<Name>> {
        let mut by_size = Vec::from_iter(self.0.iter().map(|(owner, &bytes)| (bytes, owner)));
        by_size.sort();
        let (mut left, mut rest) = (self.total() / 4 * 3, &by_size[..]);
        while let [(bytes, _), larger @ ..] = rest
            && *bytes <= left / rest.len() as u64
        {
            (left, rest) = (left - bytes, larger);
        }
        rest.iter().map(|&(_, owner)| owner.clone()).collect()
    }

    /// Whether taking `resources` out frees enough to be worth writing the rest again. Those who are
    /// over their share hold a quarter of the total, so at least one segment passes for them.
    pub fn is_much_of(&self, resources: &BTreeSet<Name>) -> bool {
        let held = resources.iter().filter_map(|name| self.0.get(&Some(name.clone())));
        held.sum::<u64>() > self.total() / 5
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_those_above_an_even_share_give_way() {
        let over = |audit: u64, sizes: &[u64]| {
            let names = ["a", "b", "c"].map(|name| name.parse().ok());
            let mut shares = Shares(names.into_iter().zip(sizes.iter().copied()).collect());
            shares.0.insert(None, audit);
            shares.over_their_share().map(|names| names.iter().map(|name| &**name).collect())
        };
        assert_eq!(over(10, &[990]), Some("a".to_owned()));
        assert_eq!(over(10, &[300, 680, 10]), Some("b".to_owned()));
        assert_eq!(over(10, &[580, 400, 10]), Some("ab".to_owned()));
        assert_eq!(over(900, &[50, 50]), None);
    }
}
