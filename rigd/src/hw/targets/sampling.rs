//! When the board samples its variables, and what keeps it from that.

use rigd_base::Failure;
use rigd_base::target::CoreState;
use rigd_frames::{ChannelValue, Name};
use rigd_probe::not_answering;

use super::board::Board;
use super::sampled::no_sample;

impl Board {
    /// Whether the link is kept between two jobs, even with no debug session.
    pub(super) fn reads_memory(&self) -> bool {
        self.rtt.is_wanted() || self.sampler.is_wanted()
    }

    pub(super) fn sample_if_due(&mut self) {
        let due = self.sampler.take_due();
        if due.is_empty() || self.parked {
            return;
        }
        let prepared = self.check_running().and_then(|()| self.prepare_sampling());
        for name in due {
            if let Err(failure) = prepared.clone().and_then(|()| self.sample(&name)) {
                self.facts.sampled[&name].fail(failure);
            }
        }
    }

    pub fn sample_now(&mut self, channel: &Name) -> Result<ChannelValue, Failure> {
        self.sampler.make_due(channel);
        self.sample_if_due();
        self.facts.sampled[channel].latest()
    }

    /// A halted core's variables stand still, and would pass any test that they stay as they are.
    fn check_running(&mut self) -> Result<(), Failure> {
        // With no session, to read the state would hide a reset from the next look.
        let is_debugged = self.is_debugged();
        let state = self.link.as_mut().filter(|_| is_debugged).map(|link| link.core_state());
        match state.transpose().map_err(|failure| self.diagnose(failure))? {
            None | Some(CoreState::Running) => Ok(()),
            Some(_) => Err(no_sample("the core is halted", "let it run, or use debug_read_symbol")),
        }
    }

    /// Before a core is started, this keeps the time that it takes out of the firmware's run.
    pub(super) fn prepare_sampling(&mut self) -> Result<(), Failure> {
        self.sampler.elf()?;
        let Some(link) = &mut self.link else {
            self.sampler.distrust();
            let problem = self.facts.problem();
            return Err(problem.map_or_else(
                || no_sample("the probe is not connected to the chip", "rigd keeps trying"),
                |problem| no_sample(problem.what, &problem.remedy),
            ));
        };
        link.with_memory(|memory| self.sampler.prepare(memory)).map_err(|error| {
            self.sampler.distrust();
            self.diagnose(not_answering(error))
        })?
    }

    fn sample(&mut self, channel: &Name) -> Result<(), Failure> {
        let Some(link) = &mut self.link else { return self.prepare_sampling() };
        let sampled = link.with_memory(|memory| self.sampler.sample(memory, channel));
        sampled.map_err(|error| self.diagnose(not_answering(error)))
    }
}
