//! The rig of a daemon that has no rig file: every CAN interface that is up, read-only.

use std::time::Duration;

use rigd_base::limits;
use rigd_frames::Name;
use rigd_rigfile::RigFile;

use crate::hw::Hardware;
use crate::hw::drivers::{LinkMonitor, can_interfaces};

const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Adds the interfaces that are up and that `file` does not have. One that goes away stays, as a gap.
fn with_interfaces(mut file: RigFile) -> RigFile {
    for (interface, _) in can_interfaces().into_iter().filter(|&(_, up)| up) {
        match interface.parse::<Name>() {
            Ok(name) if !name.is_rig() && file.can.len() < limits::RESOURCES => {
                file.can.entry(name).or_default();
            }
            Ok(name) if file.can.contains_key(&name) => {}
            _ => log::warn!(
                "{interface:?} is not recorded: its name is not valid, or there are too many"
            ),
        }
    }
    file
}

pub fn default_rig() -> RigFile {
    let host = nix::unistd::gethostname().ok().and_then(|name| name.into_string().ok());
    with_interfaces(RigFile {
        name: host.unwrap_or_else(|| "bench".to_owned()),
        ..RigFile::default()
    })
}

#[derive(Default)]
pub struct Interfaces(Option<LinkMonitor>);

impl Interfaces {
    /// Waits until an interface is up that the rig does not have. It is safe to cancel.
    pub async fn grown_from(&mut self, hw: &Hardware) -> RigFile {
        let monitor = self.0.get_or_insert_with(LinkMonitor::open);
        loop {
            let setup = hw.setup();
            let file = with_interfaces(setup.file.clone());
            if file != setup.file {
                return file;
            }
            while !monitor.news(None).any {
                tokio::time::sleep(LOOK_EVERY).await;
            }
        }
    }
}
