//! DoIP: the rig's connections as a tester, and the gateways at which its virtual ECUs listen.

mod gateway;
mod tester;
mod wire;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use rigd_api::ops::EcuStatus;
use rigd_base::{ErrorType, Failure};
use rigd_diag::UdsConfig;
use rigd_frames::Name;
use rigd_rigfile::RigFile;
use rigd_timeline::Notes;
use tokio::task::JoinSet;

pub use self::tester::Link;
use self::tester::Tester;
use self::wire::Site;
use super::ecus::Ecus;

#[derive(Default)]
pub struct Doip(Mutex<State>);

#[derive(Default)]
struct State {
    /// Each DoIP ECU as the rig file has it, and whether it is virtual.
    declared: BTreeMap<Name, (UdsConfig, bool)>,
    /// ECUs behind one gateway share a tester, since that takes an address on only one connection.
    testers: BTreeMap<Name, Result<Arc<Tester>, Failure>>,
    gateways: JoinSet<()>,
}

impl Doip {
    /// Connections go on unless `file` changes a DoIP ECU.
    pub async fn configure(&self, file: &RigFile, ecus: &Ecus, notes: &Notes) {
        let over_ip = file.uds.iter().filter(|(_, config)| config.doip.is_some());
        let is_virtual = |name| file.ecu.get(name).is_some_and(|ecu| ecu.uds.is_some());
        let declared = BTreeMap::from_iter(
            over_ip.map(|(name, config)| (name.clone(), (config.clone(), is_virtual(name)))),
        );
        let is_in_force =
            |state: &State| state.declared == declared && state.testers.values().all(Result::is_ok);
        if is_in_force(&self.0.lock()) {
            return;
        }
        self.stop().await;
        let mut sites = BTreeMap::<(SocketAddr, bool), Site>::new();
        for (name, (config, is_virtual)) in &declared {
            let doip = config.doip.as_ref().expect("only those were chosen");
            let site =
                sites.entry((doip.endpoint(), *is_virtual)).or_insert_with(|| Site::new(notes));
            site.ecus.push((name.clone(), doip.clone()));
        }
        let mut state = State::default();
        for ((endpoint, is_virtual), site) in sites {
            let (site, mut reached) = (Arc::new(site), Ok(endpoint));
            if is_virtual {
                let vin = gateway::vin_of(&declared[&site.ecus[0].0].0);
                let listening =
                    gateway::listen(endpoint, &site, vin, ecus, &mut state.gateways).await;
                reached = listening.map_err(|cause| cannot_listen(endpoint, &cause));
            }
            let mut shared = BTreeMap::new();
            for (name, config) in &site.ecus {
                let tester = reached.clone().map(|endpoint| {
                    let new = || Arc::new(Tester::new(endpoint, config, &site));
                    Arc::clone(shared.entry(config.tester_address()).or_insert_with(new))
                });
                state.testers.insert(name.clone(), tester);
            }
        }
        *self.0.lock() = State { declared, ..state };
    }

    /// Returns once the ports are free.
    pub async fn stop(&self) {
        let mut state = std::mem::take(&mut *self.0.lock());
        state.gateways.shutdown().await;
    }

    pub async fn link(&self, ecu: &Name) -> Result<Link, Failure> {
        let tester = self.0.lock().testers.get(ecu).cloned();
        let gone = || {
            let summary = format!("{ecu} was closed while the call waited");
            Failure::new(ErrorType::DoipFailed, summary, "the rig file was reloaded; call again")
        };
        Link::through(tester.ok_or_else(gone)??).await
    }

    /// Adds to each virtual ECU's status why it cannot be reached, if that is so.
    pub fn with_problems(&self, mut statuses: Vec<EcuStatus>) -> Vec<EcuStatus> {
        for status in &mut statuses {
            if let Some(Err(failure)) = self.0.lock().testers.get(&status.name) {
                status.problem = Some(failure.into());
            }
        }
        statuses
    }
}

fn cannot_listen(endpoint: SocketAddr, cause: &std::io::Error) -> Failure {
    let summary = format!("the virtual DoIP gateway cannot listen on {endpoint}: {cause}");
    log::error!("{summary}");
    let remedy = "give its ECUs another `port` or `host` in the rig file, and reload that";
    Failure::new(ErrorType::DoipFailed, summary, remedy)
}
