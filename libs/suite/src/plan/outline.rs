//! The tests of a suite in their order, each point of a sweep among them.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use rigd_api::runs::About;

use super::{Suite, Test};

/// A swept test. Each point has been checked, and gets its steps again when they are needed.
pub struct Sweep {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) points: Box<[Point]>,
    pub(crate) template: Box<dyn MakePoint>,
}

pub(crate) struct Point {
    pub id: Box<str>,
    /// Which of the suite's tests of this sweep it is like.
    pub like: usize,
}

pub(crate) trait MakePoint: Send + Sync {
    /// Gives the steps of the point of this number, and the reason if it is blocked.
    fn make(&self, number: usize, is_blocked: bool) -> Test;
}

/// A test or a point, as far as it is known without making its steps.
#[derive(Clone, Copy)]
pub struct Outline<'a> {
    pub id: &'a str,
    /// The test itself, or a point that differs only in its name, the values in its steps, and the
    /// words for why it is blocked.
    pub like: &'a Test,
    /// Which point of its sweep it is.
    number: usize,
}

impl fmt::Debug for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} points of {}", self.points.len(), self.id)
    }
}

impl Suite {
    pub fn outlines(&self) -> impl Iterator<Item = Outline<'_>> + Send {
        let are_of_one_sweep = |one: &Test, next: &Test| match (&one.point_of, &next.point_of) {
            (Some(one), Some(next)) => Arc::ptr_eq(one, next),
            _ => false,
        };
        self.tests.chunk_by(are_of_one_sweep).flat_map(|tests| {
            let points = tests[0].point_of.as_ref().map(|sweep| &sweep.points);
            (0..points.map_or(1, |points| points.len())).map(move |number| match points {
                Some(points) => {
                    let Point { id, like } = &points[number];
                    Outline { id, like: &tests[*like], number }
                }
                None => Outline { id: &tests[0].id, like: &tests[0], number },
            })
        })
    }
}

impl<'a> Outline<'a> {
    pub fn is_called(self, id: &str) -> bool {
        self.id == id || self.like.declared_id() == id
    }

    pub fn about(self) -> About {
        let mut about = self.like.about.clone();
        if let Some(sweep) = &self.like.point_of {
            about.name = format!("{}{}", sweep.name, &self.id[sweep.id.len()..]);
        }
        about
    }

    /// For a point, the work of making it whole, which any thread can do.
    pub fn making(self) -> Option<Box<dyn FnOnce() -> Test + Send>> {
        let Self { id, like, number } = self;
        let sweep = Arc::clone(like.point_of.as_ref()?);
        let (id, about, retries) = (id.to_owned(), self.about(), like.retries);
        let (blocked, unjudged) = (like.blocked.clone(), like.unjudged.clone());
        let (skipped, depends_on) = (like.skipped.clone(), like.depends_on.clone());
        Some(Box::new(move || {
            // A skipped point may name what the rig lacks, so it has no steps.
            let made = match skipped {
                Some(_) => Test::default(),
                None => sweep.template.make(number, blocked.is_some()),
            };
            let (blocked, point_of) = (made.blocked.clone().or(blocked), Some(sweep));
            Test { id, point_of, about, unjudged, skipped, blocked, depends_on, retries, ..made }
        }))
    }

    pub fn whole(self) -> Cow<'a, Test> {
        self.making().map_or(Cow::Borrowed(self.like), |make| Cow::Owned(make()))
    }
}
