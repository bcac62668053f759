//! The public keys of a lab's benches and users.
//!
//! A key is never forgotten and never valid again once it is revoked. So nodes can merge their lists
//! in any order, with no leader and no majority, and still come to the same one.

use std::collections::{BTreeMap, BTreeSet};

use rigd_base::Failure;
use rigd_base::suggest::did_you_mean;
use rigd_frames::Name;
use rigd_lab::{Member, Role};
use serde::{Deserialize, Serialize};

/// The whole list goes from node to node in one message of at most 1 MiB.
const MOST_KEYS: usize = 5000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Members(BTreeMap<String, Key>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    #[serde(flatten)]
    pub member: Member,
    pub is_admin: bool,
    pub is_revoked: bool,
}

impl Members {
    /// Gives each valid key with its public half.
    pub fn valid(&self) -> impl Iterator<Item = (&String, &Key)> {
        self.0.iter().filter(|(_, key)| !key.is_revoked)
    }

    pub fn key_of(&self, member: &Member) -> Option<&Key> {
        self.valid().map(|(_, key)| key).find(|key| key.member == *member)
    }

    pub fn names(&self, role: Role) -> BTreeSet<Name> {
        let members = self.valid().map(|(_, key)| &key.member);
        members.filter(|member| member.role == role).map(|member| member.name.clone()).collect()
    }

    /// Gives those who had a key and have none now. A node may not know of a new key yet, so a
    /// name that it lacks is not among them.
    pub fn revoked(&self, role: Role) -> BTreeSet<Name> {
        let members = self.0.values().map(|key| &key.member).filter(|member| member.role == role);
        &BTreeSet::from_iter(members.map(|member| member.name.clone())) - &self.names(role)
    }

    pub fn add(&mut self, public_key: String, key: Key) -> Result<(), Failure> {
        let member = &key.member;
        let (problem, remedy) = if member.name == Member::leader().name {
            (format!("{} is the lab's own name", member.name), "choose another")
        } else if self.key_of(member).is_some() {
            (
                format!("{member} has a key already"),
                "choose another name, or revoke that key with `riglab remove` first",
            )
        } else if key.is_admin && member.role != Role::User {
            (format!("{member} cannot be an admin"), "--admin is for users")
        } else if self.0.len() >= MOST_KEYS {
            (format!("the lab has issued its limit of {MOST_KEYS} keys"), "make a new lab")
        } else {
            self.0.insert(public_key, key);
            return Ok(());
        };
        Err(Failure::invalid_argument(problem, remedy))
    }

    pub fn revoke(&mut self, member: &Member) -> Result<(), Failure> {
        if self.key_of(member).is_none() {
            let names = self.names(member.role);
            let guess = did_you_mean(&member.name, names.iter().map(|name| &**name));
            return Err(Failure::invalid_argument(
                format!("{member} has no key{guess}"),
                "`riglab list DIR` shows who has one",
            ));
        }
        // Nodes that were cut off from each other may each have issued one.
        for key in self.0.values_mut().filter(|key| key.member == *member) {
            key.is_revoked = true;
        }
        Ok(())
    }

    pub fn merge(&mut self, other: Self) {
        for (public_key, theirs) in other.0 {
            let is_revoked = theirs.is_revoked;
            self.0.entry(public_key).or_insert(theirs).is_revoked |= is_revoked;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_with_an_old_list_cannot_bring_a_revoked_key_back() {
        let member = Member::bench("b1".parse().unwrap());
        let key = Key { member: member.clone(), is_admin: false, is_revoked: false };
        let mut old = Members::default();
        old.add("FIRST".into(), key.clone()).unwrap();
        let mut new = old.clone();
        new.revoke(&member).unwrap();
        new.add("SECOND".into(), key).unwrap();
        for (mut ours, theirs) in [(old.clone(), new.clone()), (new, old)] {
            ours.merge(theirs);
            assert_eq!(ours.valid().map(|(public, _)| public).collect::<Vec<_>>(), ["SECOND"]);
        }
    }
}
