//! The interfaces. A property is read from the running rig at each request. D-Bus has no null, so
//! what is not known is zero or empty.

use std::sync::Arc;

use rigd_api::ops::{BusLink, PortState, Problem};
use rigd_api::ops::{Operation, RigStop};
use rigd_base::text::printable;
use rigd_base::work::{self, Share};
use rigd_base::{ErrorType, Failure, Reply, limits};
use rigd_frames::Name;
use rigd_rigfile::Permission;
use rigd_timeline::Counts;
use serde::Serialize;
use tokio::sync::Semaphore;
use zbus::message::Header;
use zbus::object_server::{Interface, SignalEmitter};
use zbus::{Connection, ObjectPath, Variant, fdo, interface};

use crate::gate::Caller;
use crate::gate::policy::check_policy;
use crate::hw::{Hardware, Port};
use crate::ops::{Dispatcher, RecentTraffic};

pub const ROOT: &str = "/org/rigd/Rig1";

/// The properties whose changes are signalled, always in the same order.
pub type Signalled = Vec<(&'static str, Variant<'static>)>;

pub trait Object: Interface + Signalling + Sized {
    /// Every object of this kind that the rig has now, with its path.
    fn all(dispatcher: &Arc<Dispatcher>) -> Vec<(String, Self)>;
}

pub trait Signalling {
    fn signalled(&self) -> Signalled;
}

/// Declares an object's interface from its properties, each an expression of `$this`. A change of
/// one under `signalled` is announced, and those under `read` change too often for that.
macro_rules! interface_of {
    (
        $this:ident: $object:ident as $interface:tt
        signalled { $($name:tt $getter:ident: $type:ty = $value:expr;)* }
        read { $($reader:ident: $read_type:ty = $read_value:expr;)* }
        $($other_members:tt)*
    ) => {
        impl Signalling for $object {
            fn signalled(&self) -> Signalled {
                vec![$(($name, self.$getter().into())),*]
            }
        }

        #[interface(name = $interface, introspection_docs = false)]
        impl $object {
            $(#[zbus(property, name = $name)]
            fn $getter(&self) -> $type {
                let $this = self;
                $value
            })*

            $(#[zbus(property(emits_changed_signal = "false"))]
            async fn $reader(&self) -> $read_type {
                let $this = self;
                $read_value
            })*

            $($other_members)*
        }
    };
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
    /// All callers on the bus have one share between them.
    share: Share,
}

impl RigObject {
    pub fn new(dispatcher: &Arc<Dispatcher>) -> Self {
        Self {
            dispatcher: Arc::clone(dispatcher),
            calls: Semaphore::new(limits::CONNECTIONS),
            share: Share::default(),
        }
    }
}

impl Object for RigObject {
    fn all(dispatcher: &Arc<Dispatcher>) -> Vec<(String, Self)> {
        vec![(ROOT.to_owned(), Self::new(dispatcher))]
    }
}

interface_of! {
    rig: RigObject as "org.rigd.Rig1"
    signalled {
        "Name" rig_name: String = rig.dispatcher.control.hw.setup().file.name.clone();
        "RecorderState" recorder_state: String =
            word(rig.dispatcher.control.hw.recorder_status().state);
        "Buses" buses: Vec<ObjectPath<'static>> = paths_of::<BusObject>(&rig.dispatcher);
        "Ports" ports: Vec<ObjectPath<'static>> = paths_of::<PortObject>(&rig.dispatcher);
    }
    read {
        recorder_bytes: u64 = rig.dispatcher.control.hw.recorder_status().bytes;
        cursor: u64 = rig.dispatcher.control.hw.timeline.end().0;
    }

    #[zbus(out_args("result"))]
    async fn call(
        &self,
        tool: &str,
        json: &str,
        #[zbus(header)] header: Header<'_>,
        #[zbus(connection)] connection: &Connection,
    ) -> fdo::Result<String> {
        let place = self.calls.try_acquire();
        if place.is_err() && tool != RigStop::SPEC.name {
            let summary = format!("{} calls are running, which is the limit", limits::CONNECTIONS);
            let failure =
                Failure::new(ErrorType::TooManyClients, summary, "wait for their answers");
            return Ok(Reply::from(failure).to_string());
        }
        let bus = Some("org.freedesktop.DBus");
        let sender = header.sender().ok_or(zbus::Error::MissingField)?;
        let path = "/org/freedesktop/DBus";
        let user = connection.call_method(bus, path, bus, "GetConnectionUnixUser", sender).await?;
        let method = "GetConnectionUnixProcessID";
        let process = connection.call_method(bus, path, bus, method, sender).await.ok();
        let pid = process.and_then(|answer| answer.body().deserialize::<u32>().ok());
        let caller = Caller::on_dbus(user.body().deserialize()?, pid.map(u32::cast_signed));
        let caller = match self.dispatcher.control.processes.starters.identify(&caller) {
            Ok(caller) => caller,
            Err(_) if tool == RigStop::SPEC.name => caller,
            Err(refusal) => return Ok(Reply::from(refusal).to_string()),
        };
        let calling = async {
            let reply = self.dispatcher.call_with_text(&caller, tool, json).await;
            work::aside(move || reply.to_string()).await
        };
        Ok(self.share.account().scope(calling).await)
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

    #[zbus(property(emits_changed_signal = "const"))]
    fn version(&self) -> &str {
        rigd_base::VERSION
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
}

interface_of! {
    bus: BusObject as "org.rigd.Rig1.Bus"
    signalled {
        "State" state: String = word(bus.link().state);
        "Interface" interface: String = bus.link().interface.unwrap_or_default();
        "Receive" receive: String = word(bus.link().receive);
        "Bitrate" bitrate: u32 = bus.link().bitrate.unwrap_or(0);
        "DataBitrate" data_bitrate: u32 = bus.link().data_bitrate.unwrap_or(0);
        "Fd" fd: bool = bus.link().fd;
        "ListenOnly" listen_only: bool = bus.link().listen_only;
        "Writable" writable: bool =
            check_policy(&bus.hw.setup(), Permission::CanWrite, &bus.name).is_ok();
        "Problem" problem: String = sentence(bus.link().problem);
        "Gaps" gaps: u64 = bus.counts().gaps;
        "Lost" lost: u64 = bus.counts().lost;
    }
    read {
        frames: u64 = bus.counts().items + bus.link().merged_error_frames;
        error_frames: u64 = bus.counts().error_frames + bus.link().merged_error_frames;
        frame_rate: f64 = RecentTraffic::measure(&bus.hw.timeline).await.rate(&bus.name);
        bus_load_percent: f64 = {
            let traffic = RecentTraffic::measure(&bus.hw.timeline).await;
            traffic.load_percent(&bus.name, &bus.link()).unwrap_or(0.0)
        };
    }

    #[zbus(property(emits_changed_signal = "const"), name = "Name")]
    fn bus_name(&self) -> &str {
        &self.name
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
}

interface_of! {
    object: PortObject as "org.rigd.Rig1.Port"
    signalled {
        "State" state: String =
            word(object.read(|port| Some(port.driver.state().0)).unwrap_or(PortState::Unavailable));
        // A D-Bus string cannot hold a NUL, and a path in TOML can.
        "Device" device: String = {
            let device = object.read(|port| port.config.device.clone().unwrap_or_default());
            printable(&device.to_string_lossy())
        };
        "Baud" baud: u32 = object.read(|port| port.config.baud);
        "Writable" writable: bool =
            check_policy(&object.hw.setup(), Permission::UartWrite, &object.name).is_ok();
        "Problem" problem: String = printable(&sentence(object.read(|port| port.driver.state().1)));
        "Gaps" gaps: u64 = object.read(|port| port.tally.get().gaps);
        "Lost" lost: u64 = object.read(|port| port.tally.get().lost);
    }
    read {
        bytes: u64 = object.read(|port| port.tally.get().items);
    }

    #[zbus(property(emits_changed_signal = "const"), name = "Name")]
    fn port_name(&self) -> &str {
        &self.name
    }
}
