//! Putting another rig file in force while rigd runs.

use std::sync::Arc;

use rigd_api::rig::RigFile;
use rigd_frames::{Body, Gap, GapCause, MonoTime, Name};
use rigd_sim::ecu::Design;
use rigd_sim::restbus::virtual_sender;

use super::{Rig, Setup};
use crate::control::jobs::Job;
use crate::control::safe_state;
use crate::hw::channels::{Device, DeviceConfig, Rest};

const RELOADED: &str = "the rig file was reloaded";

impl Rig {
    /// Puts another rig file in force. Whatever has the same settings as before is not touched.
    pub async fn change_to(&self, file: RigFile) {
        let mut roster = self.roster.lock().await;
        self.runs.note_reload();
        let old = self.setup();
        let (buses, ports) = (old.buses.clone(), old.ports.clone());
        let mut kept = Setup { buses, ports, devices: old.devices.clone(), ..Setup::default() };
        let configs = DeviceConfig::all_in(&file);
        let changed = |name: &Name, old: &mut Arc<Device>| configs.get(name) != Some(&old.config);
        let gone: Vec<_> = kept.devices.extract_if(.., changed).map(|(_, device)| device).collect();
        if !gone.is_empty() {
            // Its holder must not go on as if what it has set were still there.
            self.leases.end("ended because a reload of the rig file changed an output");
            safe_state::rest_targets(&old).await;
        }
        self.bring_to_rest(gone.iter().map(|it| &**it), Rest::Closed, RELOADED).await;
        for (name, target) in &old.targets {
            if target.fits(&file) {
                kept.targets.insert(name.clone(), Arc::clone(target));
            } else {
                target.close().await;
                kept.ports.retain(|_, port| port.config.target.as_ref() != Some(name));
            }
        }
        let threads = |file: &RigFile| (file.realtime.cpus.clone(), file.realtime.priority);
        let same_threads = threads(&file) == threads(&old.file);
        kept.buses.retain(|name, bus| {
            let config = file.can.get(name);
            same_threads && config.is_some_and(|config| config.same_device_settings(&bus.config))
        });
        kept.ports.retain(|name, port| same_threads && file.uart.get(name) == Some(&port.config));
        let stays = |name: &Name| {
            let is_kept = kept.buses.contains_key(name) || kept.ports.contains_key(name);
            let is_kept = is_kept && file.process.get(name) == old.file.process.get(name);
            is_kept || !old.file.resources().any(|(old, _)| old == name)
        };
        // The faults on an ECU's messages go with the ECU.
        let is_disturbed_ecu = |job: &Job| {
            let message = job.fault.as_ref().map(|fault| &fault.message);
            let found =
                message.and_then(|it| old.file.catalog.message(Some(&job.resource), it).ok());
            let ecu = found.and_then(|it| virtual_sender(&old.file, it.bus, it.message));
            ecu.is_some_and(|ecu| !Design::is_same(ecu, &old.file, &file))
        };
        self.jobs.stop_where(|_, job| is_disturbed_ecu(job)).await;
        let allowed = |job: &Job| file.allows(job.permission, &job.resource);
        let outdated = |id| self.restbus.is_outdated(id, &file);
        self.jobs
            .stop_where(|id, job| !stays(&job.resource) || !allowed(job) || outdated(id))
            .await;
        for (name, _) in old.file.resources() {
            if !kept.buses.contains_key(name) && !kept.ports.contains_key(name) {
                let from = self.timeline.clock.now();
                roster.close(name, from);
                let gap = Gap { cause: GapCause::DaemonDown, from, to: None, lost: None };
                self.timeline.note(name.clone(), Body::Gap(gap)).await;
                self.timeline.detach(name.clone()).await;
            }
        }
        let (setup, sources) = self.open(file, &kept).await;
        self.put_in_force(setup, sources, &mut roster, MonoTime::MAX).await;
        // A suite may have begun meanwhile.
        self.runs.note_reload();
        let setup = self.setup();
        let new = setup.devices.iter().filter(|(name, _)| !kept.devices.contains_key(*name));
        self.bring_to_rest(new.map(|(_, device)| &**device), Rest::Safe, RELOADED).await;
    }
}
