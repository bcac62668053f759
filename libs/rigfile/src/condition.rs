//! What `find` looks for and a trigger waits for. `docs/reference/conditions.md` has the language.

mod bits;
mod comparison;
mod sampled;
mod syntax;
mod term;
#[cfg(test)]
mod tests;
mod words;

use std::time::Duration;

use rigd_base::Failure;
use rigd_frames::stored::Schema;
use rigd_frames::{Name, Selection};

pub use self::bits::Bits;
pub use self::comparison::{Comparison, references};
pub use self::sampled::Sampled;
pub use self::syntax::Logic;
pub use self::term::{Term, TermKind};
use crate::file::RigFile;

/// A condition whose names were found in a rig file.
#[derive(Clone, Debug)]
pub struct Condition {
    pub terms: Vec<Term>,
    /// How the terms are joined. It refers to them by their index.
    pub logic: Logic,
}

impl Condition {
    pub fn parse(text: &str, rig: &RigFile) -> Result<Self, Failure> {
        let mut terms = Vec::new();
        let logic = syntax::parse(text, &mut |typed| {
            let first = terms.len();
            terms.extend(Term::parse(typed, rig)?);
            let each = (first..terms.len())
                .map(|index| Logic::Term { index, is_instant: terms[index].is_instant() });
            Ok(Logic::any(each.collect()))
        })?;
        Ok(Self { terms, logic })
    }

    /// The buses, ports and channels that it looks at.
    pub fn resources(&self) -> Vec<Name> {
        let mut names = Vec::from_iter(self.terms.iter().map(|term| term.resource.clone()));
        names.sort();
        names.dedup();
        names
    }

    /// The events that bear on it.
    pub fn selection(&self) -> Selection {
        let clock_steps = Selection::of(&self.resources()).kinds(&[Schema::Clock]);
        self.terms.iter().map(Term::selection).fold(clock_steps, Selection::or)
    }

    /// Takes off a `for` that applies to the whole, and gives its duration.
    pub fn without_duration(self) -> (Self, Duration) {
        match self.logic {
            Logic::For(logic, duration) => (Self { terms: self.terms, logic: *logic }, duration),
            _ => (self, Duration::ZERO),
        }
    }
}
