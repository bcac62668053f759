//! `driver = "uds"`: a target that is flashed and reset through an ECU's diagnostics.

use rigd_api::ops::{Firmware, ResetMode};
use rigd_base::progress::Reporter;
use rigd_bench::Bench;
use rigd_bench::handlers::uds::flashing::Flasher;
use rigd_diag::uds::sequence::{self, FlashStep};
use rigd_firmware::Image;
use rigd_probe::Flashing;

use super::boot::{Console, Mark};
use crate::hw::artifacts::Artifact;
use crate::hw::targets::{Facts, half_flashed};
use crate::ops::prelude::*;

fn ecu_of(facts: &Facts) -> &Name {
    facts.config.ecu.as_ref().expect("the rig file's check requires it")
}

fn unsupported(facts: &Facts, what: &str) -> Failure {
    let summary = format!("{} is reached with UDS, which has no {what}", facts.name);
    Failure::new(ErrorType::NotSupported, summary, "that needs a target with a debug probe")
}

/// What the ECU has refused or left unanswered is a failure of the flash or the reset.
fn retyped(failure: Failure, error_type: ErrorType) -> Failure {
    let is_the_ecus = rigd_judge::blame::blames_device(failure.error_type);
    if is_the_ecus || failure.error_type == ErrorType::DoipFailed {
        return Failure { error_type, ..failure };
    }
    failure
}

async fn restart(flasher: &Flasher<'_>, console: &Console<'_>) -> Result<Mark, Failure> {
    let mark = console.mark().await?;
    flasher.reset().await.map(|()| mark).map_err(|failure| retyped(failure, ErrorType::ResetFailed))
}

pub async fn reset(
    bench: &dyn Bench,
    facts: &Facts,
    mode: ResetMode,
    console: &Console<'_>,
) -> Result<Mark, Failure> {
    if mode != ResetMode::Run {
        return Err(unsupported(facts, "reset that halts"));
    }
    restart(&Flasher::of(bench, ecu_of(facts), facts.config.timeout()).await?, console).await
}

/// `image` has passed the layout's check.
pub struct Flash<'a> {
    pub artifact: Artifact,
    pub image: &'a Image,
    pub how: Flashing,
    pub reset: bool,
}

impl Flash<'_> {
    /// Also returns whether the ECU has compared what it holds with the image.
    pub async fn run(
        self,
        bench: &dyn Bench,
        facts: &Arc<Facts>,
        console: &Console<'_>,
        progress: &Reporter,
    ) -> Result<(Firmware, Mark, bool), Failure> {
        if self.how.mass_erase {
            return Err(unsupported(facts, "mass erase"));
        }
        let ecu = ecu_of(facts);
        let standard = || sequence::standard(bench.rig().key_programs.contains_key(ecu));
        let steps = facts.config.sequence.clone().unwrap_or_else(standard);
        let pieces =
            Vec::from_iter(self.image.segments.iter().map(|it| (it.address, &it.data[..])));
        let mut actions = Vec::new();
        for step in &steps {
            actions.extend(step.actions(&pieces).map_err(|problem| {
                let remedy = format!("mend `sequence` under [target.{}]", facts.name);
                Failure::new(
                    ErrorType::FlashFailed,
                    format!("nothing was flashed, as {problem}"),
                    remedy,
                )
            })?);
        }

        let flasher = Flasher::of(bench, ecu, facts.config.timeout()).await?;
        let known = Arc::clone(facts);
        off_thread(move || known.carried.forget()).await?;
        let flashed = flasher.flash(&actions, progress).await;
        flashed.map_err(|failure| half_flashed(retyped(failure, ErrorType::FlashFailed)))?;
        let (known, artifact) = (Arc::clone(facts), self.artifact);
        let firmware =
            off_thread(move || Ok::<_, Failure>(known.carried.remember(artifact))).await?;
        let mark =
            if self.reset { restart(&flasher, console).await? } else { console.mark().await? };
        Ok((firmware, mark, steps.iter().any(FlashStep::verifies)))
    }
}
