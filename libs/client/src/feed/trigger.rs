//! A feed that waits for a condition. The daemon judges the condition, since it has the DBCs.

use std::time::Duration;

use rigd_api::stream::{Fired, Follow, Watch};
use rigd_api::view::GapView;
use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Event;

/// A bus that is overloaded for a night has more gaps than anyone reads.
const MOST_GAPS: usize = 1000;
const SHOWN_GAPS: usize = 5;

/// A trigger that has not fired yet.
pub struct Trigger {
    pub condition: String,
    pub pre: Duration,
    pub post: Duration,
    pub on_fired: Box<dyn Fn(&Fired) + Send + Sync>,
    /// The condition could have been missed in these.
    gaps: Vec<Event>,
}

impl Trigger {
    /// The feed gives the events from `pre` before the firing to `post` after it.
    pub fn new(
        condition: String,
        pre: Duration,
        post: Duration,
        on_fired: impl Fn(&Fired) + Send + Sync + 'static,
    ) -> Self {
        Self { condition, pre, post, on_fired: Box::new(on_fired), gaps: Vec::new() }
    }

    pub(super) fn watch(&self, follow: Follow) -> Watch {
        Watch { follow, condition: self.condition.clone(), pre: self.pre, post: self.post }
    }

    /// A stream that is taken up again repeats some gaps.
    pub fn add_gaps(&mut self, gaps: Vec<Event>) {
        for gap in gaps {
            if self.gaps.len() < MOST_GAPS && self.gaps.iter().all(|known| known.seq != gap.seq) {
                self.gaps.push(gap);
            }
        }
    }

    pub fn never_fired(&self) -> Failure {
        let gaps = GapView::all_in(&self.gaps);
        let summary = format!("the trigger did not fire: `{}` was not seen", self.condition.trim());
        if gaps.is_empty() {
            let cause = "no gap could have hidden it; `hilctl status` shows where there is traffic";
            return Failure::new(ErrorType::Timeout, summary, cause);
        }
        let summary =
            format!("{summary}, but could have been missed in {}", counted(gaps.len(), "gap"));
        let likely_causes = gaps.iter().take(SHOWN_GAPS).map(ToString::to_string).collect();
        Failure { likely_causes, ..Failure::new(ErrorType::Timeout, summary, "") }
    }
}
