//! `job_stop`.

use async_trait::async_trait;
use rigd_api::ops::{JobStop, JobsStopped};
use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure};
use rigd_bus::restbus::virtual_sender;
use rigd_frames::Name;
use rigd_rigfile::RigFile;

use crate::bench::{Bench, DeviceFaults};
use crate::handler::Handler;

#[async_trait]
impl Handler for JobStop {
    fn check_offline(&self, rig: &RigFile, _: &Name) -> Result<(), Failure> {
        if let Some(message) = &self.message {
            rig.catalog.message(self.bus.as_ref(), message)?;
        }
        Ok(())
    }

    async fn run(&self, bench: &dyn Bench) -> Result<JobsStopped, Failure> {
        if let Some(message) = &self.message {
            return stop_message(bench, self.bus.as_ref(), message).await;
        }
        let is_chosen = |id| self.job.is_none_or(|job| job == id);
        let mut stopped = bench.stop_jobs(&|job| is_chosen(job.id)).await;
        for job in bench.device_faults().into_iter().filter(|job| is_chosen(job.id)) {
            let (fault, channel) = (job.name.parse().ok(), job.channel.as_ref());
            let chosen = DeviceFaults {
                device: &job.resource,
                fault: fault.as_ref(),
                channel,
                job: self.job,
            };
            stopped.extend(bench.clear_device_faults(chosen).await?);
        }
        let summary = match (self.job, stopped.len()) {
            (Some(job), 0) => {
                return Err(Failure::new(
                    ErrorType::UnknownResource,
                    format!("job {} is not running", job.0),
                    "it has ended by itself or with a lease, as `timeline` shows; rig_status lists the jobs",
                ));
            }
            (None, 0) => "no job was running".to_owned(),
            (_, count) => format!("stopped {}", counted(count, "job")),
        };
        Ok(JobsStopped { summary, stopped, cursor: bench.cursor() })
    }
}

/// A teardown cannot know how far its setup got, so a message that is not being sent is no failure.
async fn stop_message(
    bench: &dyn Bench,
    bus: Option<&Name>,
    typed: &str,
) -> Result<JobsStopped, Failure> {
    if let Some(bus) = bus {
        bench.bus(bus)?;
    }
    let found = bench.rig().catalog.message(bus, typed)?;
    let name = &found.message.name;
    if let Some(ecu) = virtual_sender(bench.rig(), found.bus, found.message) {
        return Err(Failure::new(
            ErrorType::NotSupported,
            format!("{name} is sent by the virtual ECU {ecu}, and is no job"),
            "the fault `dropout` silences it for a time",
        ));
    }
    let running = bench.cyclic_messages(found.bus);
    let its_job = running.iter().find(|message| message.id == found.message.id);
    let mut stopped = Vec::new();
    let summary = match its_job.map(|message| message.job) {
        None => format!("the rig was not sending {name}"),
        Some(job) if running.iter().filter(|message| message.job == job).count() == 1 => {
            stopped = bench.stop_jobs(&|other| other.id == job).await;
            format!("stopped {name}, and with it job {}", job.0)
        }
        Some(job) => {
            bench.stop_message(found.bus, found.message.id).await;
            format!("stopped {name}; job {} goes on with its other messages", job.0)
        }
    };
    Ok(JobsStopped { summary, stopped, cursor: bench.cursor() })
}
