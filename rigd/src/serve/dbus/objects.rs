//! The interfaces. A property is read from the running rig at each request. D-Bus has no null, so
//! what is not known is zero or empty.

use std::sync::Arc;

use rigd_api::ops::{BusLink, PortState, Problem};
use rigd_base::{ErrorType, Failure, Reply, limits};
use rigd_frames::Name;
use rigd_rigfile::Permission;
use rigd_timeline::Counts;
use serde::Serialize;
use tokio::sync::Semaphore;
use zbus::message::Header;
use zbus::object_server::SignalEmitter;
use zbus::{Connection, ObjectPath, Variant, fdo, interface};

use crate::gate::Caller;
use crate::gate::policy::check_policy;
use crate::hw::{Hardware, Port};
use crate::ops::{Dispatcher, RecentTraffic};

pub const ROOT: &str = "/org/rigd/Rig1";

/// The properties whose changes are signalled, always in the same order.
pub type Signalled = Vec<(&'static str, Variant<'static>)>;

pub trait Object: Sized {
    /// Every object of this kind that the rig has now, with its path.
    fn all(dispatcher: &Arc<Dispatcher>) -> Vec<(String, Self)>;

    fn signalled(&self) -> Signalled;
}

/// A path allows only letters, digits and `_`. Other bytes are escaped as systemd does.
fn path_of(kind: &str, name: &Name) -> String {
    let escape =
        |c: char| if c.is_ascii_alphanumeric() { c.into() } else { format!("_{:02x}", c as u32) };
    format!("{ROOT}/{kind}/{}", name.chars().map(escape).collect::<String>())
}

fn paths_of<T: Object>(dispatcher: &Arc<Dispatcher>) -> Vec<ObjectPath<'static>> {
    T::all(dispatcher).into_iter().filter_map(|(path, _)| path.try_into().ok()).collect()
}

/// The word that results use for a value of an enum.
pub fn word(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

fn sentence(problem: Option<Problem>) -> String {
    problem.map(|Problem { what, remedy }| format!("{what}; {remedy}")).unwrap_or_default()
}

pub struct RigObject {
    dispatcher: Arc<Dispatcher>,
    calls: Semaphore,
}

impl RigObject {
    pub fn new(dispatcher: &Arc<Dispatcher>) -> Self {
        Self { dispatcher: Arc::clone(dispatcher), calls: Semaphore::new(limits::CONNECTIONS) }
    }
}

impl Object for RigObject {
    fn all(dispatcher: &Arc<Dispatcher>) -> Vec<(String, Self)> {
        vec![(ROOT.to_owned(), Self::new(dispatcher))]
    }

    fn signalled(&self) -> Signalled {
        vec![
            ("Name", self.rig_name().into()),
            ("RecorderState", self.recorder_state().into()),
            ("Buses", self.buses().into()),
            ("Ports", self.ports().into()),
        ]
    }
}

#[interface(name = "org.rigd.Rig1", introspection_docs = false)]
impl RigObject {
    #[zbus(out_args("result"))]
    async fn call(
        &self,
        tool: &str,
        json: &str,
        #[zbus(header)] header: Header<'_>,
        #[zbus(connection)] connection: &Connection,
    ) -> fdo::Result<String> {
        let Ok(_place) = self.calls.try_acquire() else {
            let summary = format!("{} calls are running, which is the limit", limits::CONNECTIONS);
            let failure =
                Failure::new(ErrorType::TooManyClients, summary, "wait for their answers");
            return Ok(Reply::from(failure).to_string());
        };
        let bus = Some("org.freedesktop.DBus");
        let sender = header.sender().ok_or(zbus::Error::MissingField)?;
        let method = "GetConnectionUnixUser";
        let answer =
            connection.call_method(bus, "/org/freedesktop/DBus", bus, method, sender).await?;
        let caller = Caller::on_dbus(answer.body().deserialize()?);
        Ok(self.dispatcher.call_with_text(&caller, tool, json).await.to_string())
    }

    #[zbus(signal)]
    pub async fn gap(
        emitter: &SignalEmitter<'_>,
        resource: &str,
        cause: &str,
        from: f64,
        to: f64,
        lost: i64,
    ) -> zbus::Result<()>;

    #[zbus(signal)]
    pub async fn run_finished(
        emitter: &SignalEmitter<'_>,
        run_id: &str,
        project: &str,
        suite_name: &str,
        status: &str,
        passed: bool,
        reason: &str,
    ) -> zbus::Result<()>;

    #[zbus(property, name = "Name")]
    fn rig_name(&self) -> String {
        self.dispatcher.control.hw.setup().file.name.clone()
    }

    #[zbus(property(emits_changed_signal = "const"))]
    fn version(&self) -> &str {
        rigd_base::VERSION
    }

    #[zbus(property)]
    fn recorder_state(&self) -> String {
        word(self.dispatcher.control.hw.recorder_status().state)
    }

    #[zbus(property(emits_changed_signal = "false"))]
    fn recorder_bytes(&self) -> u64 {
        self.dispatcher.control.hw.recorder_status().bytes
    }

    #[zbus(property(emits_changed_signal = "false"))]
    fn cursor(&self) -> u64 {
        self.dispatcher.control.hw.timeline.end().0
    }

    #[zbus(property)]
    fn buses(&self) -> Vec<ObjectPath<'static>> {
        paths_of::<BusObject>(&self.dispatcher)
    }

    #[zbus(property)]
    fn ports(&self) -> Vec<ObjectPath<'static>> {
        paths_of::<PortObject>(&self.dispatcher)
    }
}

pub struct BusObject {
    hw: Arc<Hardware>,
    name: Name,
}

impl BusObject {
    fn link(&self) -> BusLink {
        self.hw.setup().buses.get(&self.name).map(|bus| bus.driver.link()).unwrap_or_default()
    }

    fn counts(&self) -> Counts {
        self.hw.setup().buses.get(&self.name).map(|bus| bus.tally.get()).unwrap_or_default()
    }
}

impl Object for BusObject {
    fn all(dispatcher: &Arc<Dispatcher>) -> Vec<(String, Self)> {
        let hw = &dispatcher.control.hw;
        let object =
            |name: &Name| (path_of("bus", name), Self { hw: Arc::clone(hw), name: name.clone() });
        hw.setup().buses.keys().map(object).collect()
    }

    fn signalled(&self) -> Signalled {
        vec![
            ("State", self.state().into()),
            ("Interface", self.interface().into()),
            ("Receive", self.receive().into()),
            ("Bitrate", self.bitrate().into()),
            ("DataBitrate", self.data_bitrate().into()),
            ("Fd", self.fd().into()),
            ("ListenOnly", self.listen_only().into()),
            ("Writable", self.writable().into()),
            ("Problem", self.problem().into()),
            ("Gaps", self.gaps().into()),
            ("Lost", self.lost().into()),
        ]
    }
}

#[interface(name = "org.rigd.Rig1.Bus", introspection_docs = false)]
impl BusObject {
    #[zbus(property(emits_changed_signal = "const"), name = "Name")]
    fn bus_name(&self) -> &str {
        &self.name
    }

    #[zbus(property)]
    fn state(&self) -> String {
        word(self.link().state)
    }

    #[zbus(property)]
    fn interface(&self) -> String {
        self.link().interface.unwrap_or_default()
    }

    #[zbus(property)]
    fn receive(&self) -> String {
        word(self.link().receive)
    }

    #[zbus(property)]
    fn bitrate(&self) -> u32 {
        self.link().bitrate.unwrap_or(0)
    }

    #[zbus(property)]
    fn data_bitrate(&self) -> u32 {
        self.link().data_bitrate.unwrap_or(0)
    }

    #[zbus(property)]
    fn fd(&self) -> bool {
        self.link().fd
    }

    #[zbus(property)]
    fn listen_only(&self) -> bool {
        self.link().listen_only
    }

    #[zbus(property)]
    fn writable(&self) -> bool {
        check_policy(&self.hw.setup(), Permission::CanWrite, &self.name).is_ok()
    }

    #[zbus(property)]
    fn problem(&self) -> String {
        sentence(self.link().problem)
    }

    #[zbus(property)]
    fn gaps(&self) -> u64 {
        self.counts().gaps
    }

    #[zbus(property)]
    fn lost(&self) -> u64 {
        self.counts().lost
    }

    #[zbus(property(emits_changed_signal = "false"))]
    fn frames(&self) -> u64 {
        self.counts().items
    }

    #[zbus(property(emits_changed_signal = "false"))]
    fn error_frames(&self) -> u64 {
        self.counts().error_frames
    }

    #[zbus(property(emits_changed_signal = "false"))]
    async fn frame_rate(&self) -> f64 {
        RecentTraffic::measure(&self.hw.timeline).await.rate(&self.name)
    }

    #[zbus(property(emits_changed_signal = "false"))]
    async fn bus_load_percent(&self) -> f64 {
        let traffic = RecentTraffic::measure(&self.hw.timeline).await;
        traffic.load_percent(&self.name, &self.link()).unwrap_or(0.0)
    }
}

pub struct PortObject {
    hw: Arc<Hardware>,
    name: Name,
}

impl PortObject {
    fn read<T: Default>(&self, read: impl FnOnce(&Port) -> T) -> T {
        self.hw.setup().ports.get(&self.name).map(|port| read(port)).unwrap_or_default()
    }
}

impl Object for PortObject {
    fn all(dispatcher: &Arc<Dispatcher>) -> Vec<(String, Self)> {
        let hw = &dispatcher.control.hw;
        let object =
            |name: &Name| (path_of("port", name), Self { hw: Arc::clone(hw), name: name.clone() });
        hw.setup().ports.keys().map(object).collect()
    }

    fn signalled(&self) -> Signalled {
        vec![
            ("State", self.state().into()),
            ("Device", self.device().into()),
            ("Baud", self.baud().into()),
            ("Writable", self.writable().into()),
            ("Problem", self.problem().into()),
            ("Gaps", self.gaps().into()),
            ("Lost", self.lost().into()),
        ]
    }
}

#[interface(name = "org.rigd.Rig1.Port", introspection_docs = false)]
impl PortObject {
    #[zbus(property(emits_changed_signal = "const"), name = "Name")]
    fn port_name(&self) -> &str {
        &self.name
    }

    #[zbus(property)]
    fn state(&self) -> String {
        word(self.read(|port| Some(port.driver.state().0)).unwrap_or(PortState::Unavailable))
    }

    #[zbus(property)]
    fn device(&self) -> String {
        // A D-Bus string cannot hold a NUL, and a path in TOML can.
        let device = self.read(|port| port.config.device.clone().unwrap_or_default());
        rigd_base::text::printable(&device.to_string_lossy())
    }

    #[zbus(property)]
    fn baud(&self) -> u32 {
        self.read(|port| port.config.baud)
    }

    #[zbus(property)]
    fn writable(&self) -> bool {
        check_policy(&self.hw.setup(), Permission::UartWrite, &self.name).is_ok()
    }

    #[zbus(property)]
    fn problem(&self) -> String {
        rigd_base::text::printable(&sentence(self.read(|port| port.driver.state().1)))
    }

    #[zbus(property)]
    fn gaps(&self) -> u64 {
        self.read(|port| port.tally.get().gaps)
    }

    #[zbus(property)]
    fn lost(&self) -> u64 {
        self.read(|port| port.tally.get().lost)
    }

    #[zbus(property(emits_changed_signal = "false"))]
    fn bytes(&self) -> u64 {
        self.read(|port| port.tally.get().items)
    }
}
