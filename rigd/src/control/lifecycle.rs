//! Starting the rig, putting another rig file in force, and stopping.

use std::sync::Arc;

use rigd_bus::restbus::virtual_sender;
use rigd_frames::{MonoTime, Name};
use rigd_rigfile::RigFile;
use rigd_sim::ecu::Design;

use super::audit::{AuditTrail, ErrorSlot};
use super::jobs::{Job, Jobs};
use super::processes::Processes;
use super::restbus::Restbus;
use super::trigger::Triggers;
use super::{Control, safe_state};
use crate::hw::channels::{Device, Rest};
use crate::hw::{Hardware, Setup, StateFolder};

const RELOADED: &str = "the rig file was reloaded";

impl Control {
    /// When this returns, capture is running, and the safe state has been applied.
    pub async fn start(file: RigFile, state: StateFolder) -> anyhow::Result<Self> {
        let triggers_folder = state.join("triggers");
        let last_error = ErrorSlot::default();
        let slot = last_error.clone();
        let hw = Hardware::start(&file, state, move |failure, end| slot.set(failure, None, end))?;
        let hw = Arc::new(hw);
        let audit = AuditTrail { notes: hw.timeline.notes.clone(), last_error: last_error.clone() };
        let jobs = Jobs::new(audit);
        let control = Self {
            leases: Default::default(),
            restbus: Restbus::new(Arc::clone(&hw), jobs.clone()),
            processes: Processes::new(Arc::clone(&hw), jobs.clone()),
            triggers: Triggers::open(triggers_folder, Arc::clone(&hw), last_error.clone()),
            trials: Default::default(),
            ecu_turns: Default::default(),
            anchors: Default::default(),
            hw,
            jobs,
            last_error,
        };

        let (hw, timeline) = (&control.hw, &control.hw.timeline);
        // The gap must be the first event, and yet last until every device is open.
        let opened = hw.open(Setup { file, ..Setup::default() }).await;
        if let Some(since) = timeline.down_since {
            timeline.note_downtime(Name::rig(), since).await;
        }
        control.triggers.configure(&opened.setup.file);
        hw.put_in_force(opened, timeline.down_since.unwrap_or(timeline.started)).await;
        control.bring_to_rest(hw.setup().devices().collect(), Rest::Safe, "rigd started").await;
        control.triggers.start();
        Ok(control)
    }

    /// Puts another rig file in force. Whatever has the same settings as before is not touched.
    /// `on_change` is called once the new file is in force. Changes must not overlap.
    pub async fn change_to(&self, file: RigFile, on_change: impl FnOnce()) {
        let old = self.hw.setup();
        let kept = old.kept_under(file);
        let changed = old.devices_missing_from(&kept);
        if !changed.is_empty() {
            // The holder must not go on as if what it has set were still there.
            self.leases.end("ended because a reload of the rig file changed an output");
            safe_state::rest_targets(&old).await;
        }
        self.bring_to_rest(changed, Rest::Closed, RELOADED).await;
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
        self.bring_to_rest(self.hw.setup().devices_missing_from(&kept), Rest::Safe, RELOADED).await;
    }

    /// `kept` has the new rig file, and those of the open devices that stay open under it.
    async fn stop_outdated_jobs(&self, old: &RigFile, kept: &Setup) {
        let new = &kept.file;
        // The faults on an ECU's messages go with the ECU.
        let disturbs_changed_ecu = |job: &Job| {
            let Some(fault) = &job.fault else { return false };
            let found = old.catalog.message(Some(&job.resource), &fault.message).ok();
            let ecu = found.and_then(|found| virtual_sender(old, found.bus, found.message));
            ecu.is_some_and(|ecu| !Design::is_same(ecu, old, new))
        };
        self.jobs.stop_where(|_, job| disturbs_changed_ecu(job)).await;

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
        self.jobs.stop_where(is_outdated).await;
    }

    /// Applies the safe state for good, and then ends capture, the recording and the triggers.
    pub async fn stop(&self) {
        safe_state::shut_down(self).await;
        let setup = self.hw.setup();
        self.bring_to_rest(setup.devices().collect(), Rest::Closed, "rigd is stopping").await;
        self.hw.stop().await;
        self.triggers.finish().await;
    }

    /// A failure is recorded, and stands in the status of its device.
    async fn bring_to_rest(&self, devices: Vec<&Device>, rest: Rest, reason: &str) {
        if !devices.is_empty() {
            let resting = async { safe_state::rest_devices(devices, rest).await };
            let _ = safe_state::recorded(self, reason, resting).await;
        }
    }
}
