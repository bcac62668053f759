//! A serial device: opened once, held exclusively, and reopened by its name after it has vanished.

mod sight;

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use parking_lot::Mutex;
use rigd_api::ops::{PortSight, PortState, Problem, Shortfall};
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Body, GapCause, MonoTime, Origin};
use rigd_rigfile::{FlowControl, Parity, UartConfig};
use rigd_timeline::gaps::Outage;
use rigd_timeline::{Arrival, Arrivals, Poll, Source, rings};
use rt_core::uart::{self, Chunk};
use rt_core::{Clock, Receiver};
use serialport::{ClearBuffer, DataBits, SerialPort, SerialPortBuilder, StopBits, TTYPort};

use self::sight::Sight;
use super::kernel::{SERIAL_OVER_USB, with_missing_driver};
use super::reopener::Reopener;
use super::{DriverContext, UartPort, tuning};
use crate::hw::problem::{log_change, problem};

const LOOK_EVERY: Duration = Duration::from_millis(50);
/// While the device is absent, the reason for that is looked for this often.
const EXPLAIN_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Shared {
    writer: Option<File>,
    /// What was written and is not on the timeline yet.
    written: Vec<Arrival>,
    problem: Option<Problem>,
    shortfalls: Vec<Shortfall>,
    sight: Sight,
}

struct Port {
    shared: Arc<Mutex<Shared>>,
    clock: Clock,
}

impl UartPort for Port {
    fn state(&self) -> (PortState, Option<Problem>) {
        let shared = self.shared.lock();
        let state = if shared.writer.is_some() { PortState::Open } else { PortState::Unavailable };
        (state, shared.problem.clone())
    }

    fn sight(&self) -> (Option<String>, PortSight) {
        let sight = &self.shared.lock().sight;
        (sight.driver.clone(), sight.sees)
    }

    fn shortfalls(&self) -> Vec<Shortfall> {
        self.shared.lock().shortfalls.clone()
    }

    fn try_write(&self, bytes: &[u8]) -> Result<usize, Failure> {
        let unavailable =
            |Problem { what, remedy }| Failure::new(ErrorType::PortUnavailable, what, remedy);
        let gone = |why| problem(format!("the serial device is gone ({why})"), "plug it back in");
        // The lock is held over the write, so that the answer cannot reach the timeline first.
        let shared = &mut *self.shared.lock();
        let Some(writer) = &mut shared.writer else {
            return Err(unavailable(
                shared.problem.clone().unwrap_or_else(|| gone("closed".into())),
            ));
        };
        let time = self.clock.now();
        match writer.write(bytes) {
            Ok(0) => Ok(0),
            Ok(count) => {
                let body = Body::Uart { bytes: bytes[..count].to_vec(), origin: Origin::Rig };
                shared.written.push(Arrival { time, body });
                Ok(count)
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                Ok(0)
            }
            Err(error) => Err(unavailable(gone(error.to_string()))),
        }
    }
}

struct Opened {
    port: TTYPort,
    receiver: Receiver<Chunk>,
    writer: File,
    sight: Sight,
    /// Something that is wrong although the port works.
    problem: Option<Problem>,
}

struct SerialSource {
    config: UartConfig,
    context: DriverContext,
    shared: Arc<Mutex<Shared>>,
    open: Option<(TTYPort, Receiver<Chunk>)>,
    reopener: Reopener<Opened>,
    outage: Outage,
    /// Up to when the port is known to have worked.
    complete: MonoTime,
    looked: MonoTime,
    explained: MonoTime,
}

pub fn open(config: &UartConfig, context: DriverContext) -> (Box<dyn UartPort>, Box<dyn Source>) {
    let shared = Arc::new(Mutex::default());
    let port = Port { shared: Arc::clone(&shared), clock: context.clock.clone() };
    let now = context.clock.now();
    let opened = open_device(config, &context);
    let mut source = SerialSource {
        config: config.clone(),
        context,
        shared,
        open: None,
        reopener: Reopener::new(),
        outage: Outage::default(),
        complete: now,
        looked: now,
        explained: now,
    };
    source.adopt(opened);
    (Box::new(port), Box::new(source))
}

fn device_of(config: &UartConfig) -> &Path {
    config.device.as_deref().expect("a serial port without a device is a mistake in the rig file")
}

/// A port that is opened with these settings is held by this process alone.
pub fn port_settings(config: &UartConfig) -> SerialPortBuilder {
    serialport::new(device_of(config).to_string_lossy(), config.baud)
        .data_bits(DataBits::try_from(config.data_bits).unwrap_or(DataBits::Eight))
        .stop_bits(StopBits::try_from(config.stop_bits).unwrap_or(StopBits::One))
        .parity(match config.parity {
            Parity::None => serialport::Parity::None,
            Parity::Even => serialport::Parity::Even,
            Parity::Odd => serialport::Parity::Odd,
        })
        .flow_control(match config.flow_control {
            FlowControl::None => serialport::FlowControl::None,
            FlowControl::Hardware => serialport::FlowControl::Hardware,
            FlowControl::Software => serialport::FlowControl::Software,
        })
        .preserve_dtr_on_open()
}

fn open_device(config: &UartConfig, context: &DriverContext) -> Result<Opened, Problem> {
    let device = device_of(config);
    let open = || {
        let mut port = port_settings(config).open_native()?;
        let dtr = config.dtr.map_or(Ok(()), |level| port.write_data_terminal_ready(level));
        let rts = config.rts.map_or(Ok(()), |level| port.write_request_to_send(level));
        let no_lines = dtr.and(rts).err().map(|error| {
            problem(
                format!("cannot set DTR or RTS on {} ({error})", device.display()),
                "it has no such lines; remove `dtr` and `rts` from the rig file",
            )
        });
        let reader = uart::duplicate(&port)?;
        fcntl(&reader, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        let writer = File::from(reader.try_clone()?);
        let sight = Sight::of(&writer, config)?;
        let slow = sight.latency_timer.then(|| uart::set_low_latency(&writer).err()).flatten();
        let slow = slow.map(|errno| {
            problem(
                format!("{} holds bytes back for up to 16 ms ({})", device.display(), errno.desc()),
                "write 1 to its `latency_timer` under /sys/bus/usb-serial/devices",
            )
        });
        let options = uart::Options {
            scheduling: context.scheduling,
            uncounted_character: sight.uncounted_character(config),
            switching: context.switching.clone(),
        };
        let receiver = uart::receive(&context.name, reader, options, &context.clock)?;
        io::Result::Ok(Opened { port, receiver, writer, sight, problem: no_lines.or(slow) })
    };
    open().map_err(|error| {
        if !device.exists() {
            return absent(device);
        }
        let remedy = if error.kind() == ErrorKind::PermissionDenied {
            "add rigd's user to the device's group, usually dialout"
        } else {
            "if it is a serial port, close the program that holds it (`sudo fuser -v` names it)"
        };
        problem(format!("cannot open {}: {error}", device.display()), remedy)
    })
}

fn absent(device: &Path) -> Problem {
    let absence = problem(
        format!("there is no device {}", device.display()),
        "plug it in; `ls /dev/serial/by-id` lists names that stay the same",
    );
    with_missing_driver(absence, SERIAL_OVER_USB)
}

impl SerialSource {
    fn adopt(&mut self, outcome: Result<Opened, Problem>) {
        let mut shared = self.shared.lock();
        let problem = match outcome {
            Ok(Opened { port, receiver, writer, sight, problem }) => {
                shared.shortfalls = tuning::shortfalls(receiver.refusals(), &self.context, 0);
                (shared.writer, shared.sight) = (Some(writer), sight);
                self.open = Some((port, receiver));
                problem
            }
            Err(problem) => Some(problem),
        };
        log_change(&self.context.name, shared.problem.as_ref(), problem.as_ref());
        shared.problem = problem;
    }

    /// A handle that is kept on an unplugged adapter makes it come back under another name.
    fn close(&mut self, arrivals: &mut Arrivals) {
        self.shared.lock().writer = None;
        let Some((mut port, receiver)) = self.open.take() else { return };
        rings::finish_uart(receiver, arrivals);
        // Neither can work on a device that is gone, and neither is needed then.
        if self.config.flow_control != FlowControl::None {
            // Closing waits half a minute for output that flow control holds back.
            let _ = port.clear(ClearBuffer::Output);
        }
        let _ = port.set_exclusive(false);
    }

    /// Puts each write after all that was received no later.
    fn take_written(&self, arrivals: &mut Arrivals) {
        for written in self.shared.lock().written.drain(..) {
            let later = arrivals.iter().rev().take_while(|other| other.time > written.time).count();
            arrivals.insert(arrivals.len() - later, written);
        }
    }
}

impl Source for SerialSource {
    fn poll(&mut self, Poll { now, urgent }: Poll, arrivals: &mut Arrivals) -> MonoTime {
        if let Some(outcome) = self.reopener.outcome() {
            self.adopt(outcome);
        }
        if let Some((_, receiver)) = &mut self.open {
            if urgent {
                receiver.hurry();
            }
            self.complete = rings::drain_uart(receiver, arrivals).min(now);
            if receiver.failure().is_some() {
                self.close(arrivals);
                self.adopt(Err(absent(device_of(&self.config))));
            }
        } else if now.since(self.looked) >= LOOK_EVERY && self.reopener.is_due(now) {
            self.looked = now;
            if device_of(&self.config).exists() {
                let (config, context) = (self.config.clone(), self.context.clone());
                self.reopener.begin(now, move || open_device(&config, &context));
            } else if now.since(self.explained) >= EXPLAIN_EVERY {
                self.explained = now;
                self.adopt(Err(absent(device_of(&self.config))));
            }
        }
        self.take_written(arrivals);
        let cause = self.open.is_none().then_some(GapCause::Unplugged);
        self.outage.set(cause, self.complete, now, arrivals);
        if self.open.is_some() { self.complete } else { now }
    }

    fn finish(mut self: Box<Self>, now: MonoTime, arrivals: &mut Arrivals) {
        self.close(arrivals);
        self.take_written(arrivals);
        self.outage.set(None, now, now, arrivals);
    }
}
