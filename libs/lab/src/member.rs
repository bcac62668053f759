//! Who is in a lab, and the subjects that carry their names.
//!
//! A subject is `lab.ROLE.RECEIVER.ROLE.SENDER.TOPIC`.

use std::fmt;

use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Bench,
    User,
    /// `riglab serve`, whose key may do everything.
    Serve,
}

impl Role {
    const ALL: [Self; 3] = [Self::Bench, Self::User, Self::Serve];

    const fn word(self) -> &'static str {
        match self {
            Self::Bench => "bench",
            Self::User => "user",
            Self::Serve => "serve",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.word())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Member {
    pub role: Role,
    pub name: Name,
}

impl Member {
    /// Whichever node leads. A bench knows the lab itself by this name, so no user may have it.
    pub fn leader() -> Self {
        Self { role: Role::Serve, name: "riglab".parse().expect("it is a valid name") }
    }

    pub const fn bench(name: Name) -> Self {
        Self { role: Role::Bench, name }
    }

    pub fn may_not(&self, action: &str) -> Failure {
        Failure::new(
            ErrorType::PermissionDenied,
            format!("{self} may not {action}"),
            "that takes another lab file, which whoever keeps the lab issues with `riglab add`",
        )
    }

    /// A dot would split the name into two tokens of a subject.
    fn address(&self) -> String {
        format!("{}.{}", self.role, self.name.replace('.', "="))
    }

    pub(crate) fn subject_to(&self, receiver: &Self, topic: &str) -> String {
        format!("lab.{}.{}.{topic}", receiver.address(), self.address())
    }

    /// Gives the pattern of the subjects on which anybody sends `topic` to this member.
    pub fn inbox(&self, topic: &str) -> String {
        format!("lab.{}.*.*.{topic}", self.address())
    }

    /// Gives the patterns of the subjects on which a bench or a user may publish.
    pub fn outboxes(&self) -> Vec<String> {
        let others = Role::ALL.into_iter().filter(|role| *role != self.role);
        let to_others = others.map(|role| format!("lab.{role}.*.{}.>", self.address()));
        // A bench asks under its own name whether another computer has joined with its key.
        to_others.chain([self.subject_to(self, ">")]).collect()
    }

    pub(crate) fn sender_of(subject: &str) -> Option<Self> {
        let mut tokens = subject.split('.').skip(3);
        let word = tokens.next()?;
        let role = Role::ALL.into_iter().find(|role| role.word() == word)?;
        Some(Self { role, name: tokens.next()?.replace('=', ".").parse().ok()? })
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.role {
            Role::Serve if *self == Self::leader() => f.write_str("the lab's leader"),
            Role::Serve => self.name.fmt(f),
            role => write!(f, "the {role} {}", self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_with_dots_is_one_token_and_is_read_back() {
        let user = Member { role: Role::User, name: "a.user.bob".parse().unwrap() };
        let subject = user.subject_to(&Member::bench("b.1".parse().unwrap()), "open");
        assert_eq!(subject, "lab.bench.b=1.user.a=user=bob.open");
        assert_eq!(Member::sender_of(&subject), Some(user));
    }
}
