//! Starting the rig, putting another rig file in force, and stopping.

use std::sync::Arc;

use rigd_base::{Failure, limits};
use rigd_bus::restbus::virtual_sender;
use rigd_frames::{MonoTime, Name};
use rigd_rigfile::{Permission, RigFile};
use rigd_sim::ecu::Design;

use super::audit::{AuditTrail, ErrorSlot};
use super::caller::warn_of_unknown_accounts;
use super::exercised::Driven;
use super::jobs::{Job, Jobs};
use super::processes::Processes;
use super::restbus::Restbus;
use super::stop::{StopFile, StopLatch};
use super::trigger::Triggers;
use super::{Control, safe_state};
use crate::hw::channels::{Device, Rest};
use crate::hw::{Hardware, Setup, StateFolder};

const RELOADED: &str = "the rig file was reloaded";
/// This completes "the lease …".
const OUTPUT_CHANGED: &str = "ended because a reload of the rig file changed an output";

impl Control {
    /// When this returns, capture is running, and the safe state has been applied.
    pub async fn start(
        file: RigFile,
        state: StateFolder,
        stop_files: Vec<StopFile>,
    ) -> anyhow::Result<Self> {
        warn_of_unknown_accounts(&file);
        let triggers_folder = state.join("triggers");
        let last_error = ErrorSlot::default();
        let slot = last_error.clone();
        let hw = Hardware::start(&file, state, move |failure, end| slot.set(failure, None, end))?;
        let hw = Arc::new(hw);
        let audit = AuditTrail { notes: hw.timeline.notes.clone(), last_error: last_error.clone() };
        let jobs = Jobs::new(audit);
        let control = Self {
            leases: Default::default(),
            stop_latch: StopLatch::kept_in(stop_files),
            exercised: Default::default(),
            restbus: Restbus::new(Arc::clone(&hw), jobs.clone()),
            processes: Processes::new(Arc::clone(&hw), jobs.clone()),
            triggers: Triggers::open(triggers_folder, Arc::clone(&hw), last_error.clone()),
            trials: Default::default(),
            ecu_turns: Default::default(),
            places: Default::default(),
            hw,
            jobs,
            last_error,
        };

        let (hw, timeline) = (&control.hw, &control.hw.timeline);
        hw.ecus.set_muted(control.stop_latch.status().is_some());
        // The gap must be the first event, and yet last until every device is open.
        let opened = hw.open(Setup { file, ..Setup::default() }).await;
        if let Some(since) = timeline.down_since {
            timeline.note_downtime(Name::rig(), since).await;
        }
        control.triggers.configure(&opened.setup.file);
        hw.put_in_force(opened, timeline.down_since.unwrap_or(timeline.started)).await;
        let setup = hw.setup();
        let _ = control.bring_to_rest(setup.devices().collect(), Rest::Safe, "rigd started").await;
        control.triggers.start();
        let _ = control.autostart(&setup);
        Ok(control)
    }

    /// Puts another rig file in force. Whatever has the same settings as before is not touched.
    /// `on_change` is called once the new file is in force. Changes must not overlap.
    pub async fn change_to(&self, file: RigFile, on_change: impl FnOnce()) {
        warn_of_unknown_accounts(&file);
        let old = self.hw.setup();
        let halted = self.halted_autostarts(&old);
        let kept = old.kept_under(file);
        let changed = old.devices_missing_from(&kept);
        if !changed.is_empty() {
            // The holder must not go on as if what it has set were still there.
            self.leases.end(OUTPUT_CHANGED);
            safe_state::rest_targets(&old).await;
        }
        let _ = self.bring_to_rest(changed, Rest::Closed, RELOADED).await;
        for (name, target) in &old.targets {
            if !kept.targets.contains_key(name) {
                target.close().await;
            }
        }
        self.stop_outdated_jobs(&old.file, &kept).await;
        self.hw.close_all_but(&kept).await;

        let opened = self.hw.open(kept.clone()).await;
        self.triggers.configure(&opened.setup.file);
        self.hw.put_in_force(opened, MonoTime::MAX).await;
        on_change();
        let new = self.hw.setup();
        let added = self.bring_to_rest(new.devices_missing_from(&kept), Rest::Safe, RELOADED);
        let _ = tokio::join!(added, self.undo_forbidden(&new));
        let _ = self.autostart_all_but(&new, &halted);
    }

    /// Undoes what was driven with a permission that its caller does not have in `setup`.
    async fn undo_forbidden(&self, setup: &Setup) {
        let forbidden = self.exercised.take_forbidden_by(&setup.file);
        let jobs = self.jobs.stop_unasked(|_, job| {
            forbidden
                .contains(&Driven { resource: job.resource.clone(), permission: job.permission })
        });
        let is_driven = |(name, device): &(&Name, &Arc<Device>)| {
            forbidden.iter().any(|Driven { resource, permission }| {
                let channel = setup.file.channels.get(resource);
                let is_its_own = channel.map_or(resource, |channel| &channel.device) == *name;
                let has_fault = || !device.state().faults.is_empty();
                is_its_own
                    && (*permission == Permission::ChannelWrite
                        || (*permission == Permission::FaultInject && has_fault()))
            })
        };
        let devices =
            Vec::from_iter(setup.devices.iter().filter(is_driven).map(|(_, device)| &**device));
        if !devices.is_empty() {
            self.leases.end(OUTPUT_CHANGED);
        }
        let outputs = self.bring_to_rest(devices, Rest::Safe, "a reload took a permission away");
        let targets = async {
            for Driven { resource, .. } in &forbidden {
                if let Some(target) = setup.targets.get(resource) {
                    let _ = tokio::time::timeout(limits::FLASH_GRACE, target.rest()).await;
                }
            }
        };
        let _ = tokio::join!(jobs, outputs, targets);
    }

    /// `kept` has the new rig file, and those of the open devices that stay open under it.
    async fn stop_outdated_jobs(&self, old: &RigFile, kept: &Setup) {
        let new = &kept.file;
        // The faults on the messages of an ECU or a gateway go with it.
        let disturbs_changed_ecu = |job: &Job| {
            let Some(fault) = &job.fault else { return false };
            let found = old.catalog.message(Some(&job.resource), &fault.message).ok();
            let ecu = found.and_then(|found| virtual_sender(old, found.bus, found.message));
            let is_crossing = found.is_some_and(|found| {
                let passing = |rig| RigFile::gateways_passing(rig, found.bus, found.message.id);
                passing(old).ne(passing(new))
            });
            is_crossing || ecu.is_some_and(|ecu| !Design::is_same(ecu, old, new))
        };
        self.jobs.stop_unasked(|_, job| disturbs_changed_ecu(job)).await;

        let stays = |name: &Name| {
            let was_recorded = old.resources().any(|(recorded, _)| recorded == name);
            let is_same = kept.records(name) && new.process.get(name) == old.process.get(name);
            is_same || !was_recorded
        };
        let is_outdated = |id, job: &Job| {
            !stays(&job.resource)
                || !new.allows(job.permission, &job.resource)
                || self.restbus.is_outdated(id, new)
        };
        self.jobs.stop_unasked(is_outdated).await;
    }

    /// Applies the safe state for good, and then ends capture, the recording and the triggers.
    /// Fails if an output may not be safe.
    pub async fn stop(&self) -> Result<(), Failure> {
        safe_state::shut_down(self).await;
        let setup = self.hw.setup();
        let outcome =
            self.bring_to_rest(setup.devices().collect(), Rest::Closed, "rigd is stopping").await;
        self.stop_latch.files.flush().await;
        self.hw.stop().await;
        self.triggers.finish().await;
        outcome
    }

    /// A failure is recorded, and stands in the status of its device.
    async fn bring_to_rest(
        &self,
        devices: Vec<&Device>,
        rest: Rest,
        reason: &str,
    ) -> Result<(), Failure> {
        if devices.is_empty() {
            return Ok(());
        }
        let resting = async { safe_state::rest_devices(devices, rest).await };
        safe_state::recorded(self, reason, resting).await
    }
}
