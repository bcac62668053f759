//! What `rig_status` says of virtual ECUs.

use rigd_api::ops::{EcuStatus, Problem};
use rigd_base::text::counted;
use rigd_frames::Name;
use rigd_rigfile::RigFile;

use super::firmware::Firmware;
use super::socket::Socket;
use super::{Ecus, Shared};

impl Ecus {
    pub fn statuses(&self, file: &RigFile) -> Vec<EcuStatus> {
        let Shared { network, wiring } = &*self.present();
        let statuses = file.ecu.iter().filter_map(|(name, config)| {
            let bus = config.bus_in(file).cloned();
            let modelled = network.ecus().iter().find(|ecu| ecu.model().name == *name);
            let (state, problem) = match (modelled, wiring.firmware.get(name)) {
                (Some(ecu), _) => {
                    let sockets = || ecu.model().buses().filter_map(|bus| wiring.sockets.get(bus));
                    let silence = || {
                        if wiring.is_muted {
                            Some(muted(name, sockets().next()?))
                        } else {
                            sockets().find_map(|socket| unsent(name, socket))
                        }
                    };
                    (ecu.state(), ecu.problem().or_else(silence))
                }
                (None, Some(firmware)) => {
                    (firmware.state, firmware.problem.clone().or_else(|| unheard(name, firmware)))
                }
                (None, None) => return None,
            };
            let model = file.models.get(name);
            let outputs = model.into_iter().flat_map(|model| &model.outputs);
            Some(EcuStatus {
                name: name.clone(),
                state,
                bus,
                port: model
                    .and_then(|model| model.console.as_ref())
                    .map(|console| console.port.clone()),
                power: config.power.clone(),
                sends: outputs.map(|output| output.message.name.clone()).collect(),
                problem,
            })
        });
        statuses.collect()
    }
}

fn muted(ecu: &Name, socket: &Socket) -> Problem {
    Problem {
        what: format!("ECU {ecu} is silent on {} since the safe state", socket.interface()),
        remedy: "it sends again with the next lease or driving call, or `hilctl resume`".to_owned(),
    }
}

fn unsent(ecu: &Name, socket: &Socket) -> Option<Problem> {
    let (interface, frames) = (socket.interface(), counted(socket.unsent, "frame"));
    let what = match &socket.refusal {
        Some(refusal) => format!("ECU {ecu} cannot send on {interface}: {refusal}"),
        None if socket.unsent > 0 => format!("{frames} of virtual ECUs never got onto {interface}"),
        None => return None,
    };
    let remedy =
        "the interface must be up, carry FD for FD frames, and have a node that acknowledges";
    Some(Problem { what, remedy: remedy.to_owned() })
}

fn unheard(ecu: &Name, firmware: &Firmware) -> Option<Problem> {
    (firmware.missed > 0).then(|| Problem {
        what: format!(
            "ECU {ecu} fell behind, and did not hear {}",
            counted(firmware.missed, "frame")
        ),
        remedy: "have it answer `send` sooner, or put less on its bus".to_owned(),
    })
}
