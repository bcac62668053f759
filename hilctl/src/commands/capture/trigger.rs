//! `hilctl capture --trigger`. The daemon judges the condition, since it has the DBCs.

use rigd_api::rig::TriggerConfig;
use rigd_api::stream::{Fired, Follow, Watch};
use rigd_api::view::GapView;
use rigd_base::text::counted;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Event, WallTime};

use crate::output;

/// A bus that is overloaded for a night has more gaps than anyone reads.
const MOST_GAPS: usize = 1000;
const SHOWN_GAPS: usize = 5;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Trigger")]
pub struct TriggerArgs {
    /// Wait for 'Message.Signal > 75', 'PORT ~ PATTERN' or 'error_frame', and capture the time
    /// around it; --duration is then how long to wait
    #[arg(long = "trigger", value_name = "CONDITION")]
    condition: Option<String>,

    /// How much to capture from before the trigger [default: 5s]
    #[arg(long, value_name = "TIME", requires = "condition")]
    pre: Option<Span>,

    /// How long to go on after the trigger [default: 2s]
    #[arg(long, value_name = "TIME", requires = "condition")]
    post: Option<Span>,
}

impl TriggerArgs {
    pub fn trigger(&self) -> Option<Trigger> {
        Some(Trigger {
            condition: self.condition.clone()?,
            pre: self.pre.unwrap_or(TriggerConfig::DEFAULT_PRE),
            post: self.post.unwrap_or(TriggerConfig::DEFAULT_POST),
            gaps: Vec::new(),
        })
    }
}

/// One that has not fired yet.
pub struct Trigger {
    condition: String,
    pre: Span,
    post: Span,
    /// Those in which the condition could have been missed.
    gaps: Vec<Event>,
}

impl Trigger {
    pub fn watch(&self, follow: Follow) -> Watch {
        Watch { follow, condition: self.condition.clone(), pre: self.pre.0, post: self.post.0 }
    }

    pub fn tell_armed(&self) {
        output::note(&format!("Waiting for {}", self.condition.trim()));
    }

    pub fn tell_fired(&self, fired: &Fired) {
        let time = WallTime::from_micros(fired.wall_micros);
        output::note(&format!("Triggered at {time}, cursor {}: {}", fired.seq, fired.on));
    }

    /// A stream that is taken up again repeats some.
    pub fn add_gaps(&mut self, gaps: Vec<Event>) {
        for gap in gaps {
            if self.gaps.len() < MOST_GAPS && self.gaps.iter().all(|known| known.seq != gap.seq) {
                self.gaps.push(gap);
            }
        }
    }

    pub fn never_fired(&self) -> Failure {
        let (condition, gaps) = (self.condition.trim(), GapView::all_in(&self.gaps));
        let summary = format!("the trigger did not fire: `{condition}` was not seen");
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
