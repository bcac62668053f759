//! `probe_target`, `reset_target`, `artifact_upload` and `flash_firmware`.

mod boot;
mod by_uds;

use std::ops::Range;
use std::time::Instant;

use rigd_api::ops::{
    ArtifactUpload, FlashFirmware, Flashed, ProbeTarget, Probed, ResetMode, ResetTarget,
    TargetReset, TargetStatus,
};
use rigd_base::progress::{Progress, Reporter};
use rigd_base::target::CoreState;
use rigd_base::values::AddressRange;
use rigd_probe::Flashing;
use rigd_rigfile::{ResourceKind, TargetDriver};

use self::boot::{Console, OwedStart};
use super::prelude::*;
use crate::hw::targets::{Board, Facts, Target};

fn seconds_since(start: Instant) -> f64 {
    rigd_base::values::rounded_seconds(start.elapsed())
}

/// The target that a call names, or else the rig's only one.
pub(super) fn target_named<'a>(
    setup: &'a Setup,
    name: Option<&Name>,
) -> Result<&'a Target, Failure> {
    Ok(setup.target(&setup.file.named_or_only(name, ResourceKind::Target)?)?)
}

fn backend(facts: &Facts) -> String {
    let own = if facts.config.driver == TargetDriver::Uds { "uds" } else { "probe-rs" };
    facts.config.commands.flash.as_ref().map_or(own, |flasher| &flasher.name).to_owned()
}

fn chip_name(facts: &Facts) -> Option<String> {
    let known = facts.layout.as_ref().ok().and_then(|layout| layout.chip.as_ref());
    known.map(|chip| chip.name().to_owned()).or_else(|| facts.config.chip.clone())
}

pub fn statuses(setup: &Setup) -> Vec<TargetStatus> {
    let permissions = [
        Permission::Reset,
        Permission::Flash,
        Permission::MassErase,
        Permission::Debug,
        Permission::DebugRaw,
    ];
    let status = |facts: &Facts| TargetStatus {
        name: facts.name.clone(),
        driver: facts.config.driver,
        chip: chip_name(facts),
        allowed: (permissions.iter())
            .filter(|&&permission| setup.file.allows(permission, &facts.name))
            .map(ToString::to_string)
            .collect(),
        console: setup.file.console_of(&facts.name).cloned(),
        firmware: facts.carried.firmware(),
        problem: facts.problem(),
    };
    setup.targets.values().map(|target| status(&target.facts)).collect()
}

answers! { |request, call|
    ArtifactUpload => call.hw.artifacts.upload(&call.setup.file.artifacts, request),
}

impl Answer for ProbeTarget {
    async fn answer(&self, call: &Call<'_>) -> Result<Probed, Failure> {
        let target = target_named(call.setup, self.target.as_ref())?;
        let (facts, began) = (&target.facts, Instant::now());
        let layout = facts.layout.as_ref().map_err(Clone::clone)?;
        let turn = target.turn.lock().await;
        let (probe, core) = target.run(Board::inspect).await?;
        drop(turn);
        let shown = |ranges: &[Range<u64>]| {
            ranges.iter().map(|range| AddressRange(range.clone()).to_string()).collect()
        };
        let (backend, firmware) = (backend(facts), facts.carried.firmware());
        let summary = format!(
            "{} answers through {}{}; {}",
            facts.name,
            probe.as_ref().map_or(&backend, |probe| &probe.name),
            match core {
                CoreState::Running => " and is running",
                CoreState::Halted => " and is halted",
                CoreState::LockedUp if firmware.is_some() => " and is locked up by a fault",
                CoreState::LockedUp => " and is locked up, as a blank chip is",
                CoreState::Unknown => "",
            },
            firmware.as_ref().map_or("its firmware is unknown".to_owned(), |firmware| {
                format!("it carries {}", firmware.name)
            }),
        );
        Ok(Probed {
            summary,
            target: facts.name.clone(),
            backend,
            probe,
            chip: chip_name(facts),
            core,
            flash: shown(&layout.flash),
            protected: shown(&layout.protected),
            firmware,
            elapsed: seconds_since(began),
        })
    }
}

impl Drive for ResetTarget {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<TargetReset, Failure> {
        let ResetTarget { mode, until, wait, port, .. } = self;
        let (name, mode) = (permit.resource, mode.unwrap_or_default());
        let target = call.setup.target(name)?;
        let console = Console::of(call, name, port.as_ref(), until.as_deref(), *wait).await?;
        let turn = target.turn.lock().await;
        permit.still_holds()?;
        let began = Instant::now();
        let mark = if target.facts.config.driver == TargetDriver::Uds {
            by_uds::reset(&LiveBench::driving(call, permit), &target.facts, mode, &console).await?
        } else {
            let start = OwedStart::new(target, mode == ResetMode::Run);
            target.run(move |board| board.hold_in_reset(mode == ResetMode::Halt)).await?;
            start.after_quiet(&console).await?
        };
        drop(turn);
        let state = if mode == ResetMode::Run { "" } else { " and halted" };
        let mut result = TargetReset {
            summary: format!("{name} was reset{state}"),
            target: name.clone(),
            backend: backend(&target.facts),
            mode,
            elapsed: seconds_since(began),
            boot: None,
            cursor: mark.cursor,
        };
        let booted = console.wait(mark, &mut result.summary, &mut result.boot).await;
        booted.map_err(|failure| failure.with_details(&result)).map(|()| result)
    }
}

impl Drive for FlashFirmware {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<Flashed, Failure> {
        let FlashFirmware { artifact, address, until, wait, port, .. } = self;
        let control = permit.control;
        let name = permit.resource;
        let progress = Reporter::current();
        let target = call.setup.target(name)?;
        let (facts, reset) = (&target.facts, self.reset.unwrap_or(true));
        let how = Flashing {
            verify: self.verify.unwrap_or(true),
            mass_erase: self.mass_erase.unwrap_or(false),
        };
        check_erasing(control, facts, how)?;
        if facts.config.driver == TargetDriver::Command {
            let needed = [("mass_erase", how.mass_erase), ("reset", reset)];
            let mut needed = needed.into_iter().filter(|&(_, is_needed)| is_needed);
            needed.try_for_each(|(key, _)| facts.program(key).map(drop))?;
        }
        let console = Console::of(call, name, port.as_ref(), until.as_deref(), *wait).await?;
        let artifact = control.hw.artifacts.get(*artifact).await?;
        let image = artifact.image(address.map(|address| address.0)).await?;
        let (known, file) = (Arc::clone(facts), artifact.clone());
        let place = move || known.layout.as_ref().map_err(Clone::clone)?.place(image, &file);
        let image = off_thread(place).await?;

        let turn = target.turn.lock().await;
        permit.still_holds()?;
        check_erasing(control, facts, how)?;
        let began = Instant::now();
        let bytes = image.size();
        progress.report(Progress { stage: "connecting".to_owned(), done: 0, total: None });
        let (firmware, mark, verified) = if facts.config.driver == TargetDriver::Uds {
            let bench = LiveBench::driving(call, permit);
            let flash = by_uds::Flash { artifact, image: &image, how, reset };
            flash.run(&bench, facts, &console, &progress).await?
        } else {
            let start = OwedStart::new(target, reset);
            let firmware =
                target.run(move |board| board.flash(artifact, &image, how, &progress)).await?;
            let verified = how.verify && facts.config.driver.has_probe();
            (firmware, start.after_quiet(&console).await?, verified)
        };
        drop(turn);
        let mut result = Flashed {
            summary: format!(
                "flashed {} to {name} ({}{}){}",
                firmware.name,
                counted(bytes, "byte"),
                if verified { ", verified" } else { "" },
                if reset { "" } else { " and did not start it" },
            ),
            target: name.clone(),
            backend: backend(facts),
            firmware,
            bytes,
            verified,
            reset,
            elapsed: seconds_since(began),
            boot: None,
            cursor: mark.cursor,
        };
        let booted = tokio::select! {
            biased;
            booted = console.wait(mark, &mut result.summary, &mut result.boot) => booted,
            failure = permit.interruption.happened() => Err(failure),
        };
        booted.map_err(|failure| failure.with_details(&result)).map(|()| result)
    }
}

fn check_erasing(control: &Control, facts: &Facts, how: Flashing) -> Result<(), Failure> {
    let name: &Name = &facts.name;
    if how.mass_erase && !facts.config.protected.is_empty() {
        return Err(Failure::new(
            ErrorType::ProtectedRange,
            format!("a mass erase would destroy the ranges of {name} that the rig file protects"),
            format!("the bench's owner can remove `protected` under [target.{name}]"),
        ));
    }
    if !how.mass_erase && control.hw.setup().file.allows(Permission::MassErase, name) {
        return Err(Failure::new(
            ErrorType::PermissionDenied,
            format!("ordinary flashing is refused while the rig file allows mass_erase on {name}"),
            "that permission is for a recovery, and this keeps it from staying on: the bench's \
             owner can remove `mass_erase` under [permissions]",
        ));
    }
    Ok(())
}
