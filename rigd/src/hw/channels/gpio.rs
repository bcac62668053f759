//! A line of a GPIO chip, through the kernel's character device.

use std::fmt::Display;

use async_trait::async_trait;
use gpiocdev::line::{self, Drive, EdgeDetection, EdgeEvent, EdgeKind, Value};
use gpiocdev::{Chip, Request};
use rigd_base::text::printable;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{ChannelValue, Name};
use rigd_rigfile::{Bias, Channel, Direction, GpioLine, SwitchConfig};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{Driver, News, ON, Reading};

/// The most that the kernel keeps.
const QUEUED_EDGES: u32 = 1024;

pub struct Line {
    name: Name,
    config: SwitchConfig,
    /// The line keeps its value only while this is held.
    request: Option<AsyncFd<Request>>,
    last_edge: u32,
}

fn level(on: bool) -> Value {
    if on { Value::Active } else { Value::Inactive }
}

/// gpiocdev 0.8's `read_edge_event` takes up to eight edges from the kernel, and returns the first.
fn next_edge(request: &Request) -> gpiocdev::Result<EdgeEvent> {
    let mut event = vec![0; request.edge_event_u64_size()];
    let length = request.read_edge_events_into_slice(&mut event)?;
    request.edge_event_from_slice(&event[..length])
}

impl Line {
    pub fn new(name: &Name, config: &SwitchConfig) -> Self {
        Self { name: name.clone(), config: config.clone(), request: None, last_edge: 0 }
    }

    fn request(&self) -> Result<Request, String> {
        let SwitchConfig { chip, line, direction, active_low, open_drain, bias, safe, .. } =
            &self.config;
        let text = |error: gpiocdev::Error| error.to_string();
        let mut builder = Request::builder();
        builder.with_consumer(format!("rigd {}", self.name));
        match (chip, line) {
            (Some(chip), Some(GpioLine::Offset(offset))) => {
                builder.on_chip(chip).with_line(*offset)
            }
            (Some(chip), Some(GpioLine::Named(name))) => {
                let found = Chip::from_path(chip).map_err(text)?.find_line_info(name);
                builder.on_chip(chip).with_line(found.ok_or("no line has this name")?.offset)
            }
            (_, line) => {
                let name = line.as_ref().map(ToString::to_string).unwrap_or_default();
                let found = gpiocdev::find_named_line(&name);
                builder.with_found_line(&found.ok_or("no chip that rigd may open has this line")?)
            }
        };
        if *active_low {
            builder.as_active_low();
        }
        match direction {
            // It goes straight to its safe value, with no glitch.
            Direction::Output => builder.as_output(level(*safe)),
            Direction::Input => builder.as_input(),
        };
        if *open_drain {
            builder.with_drive(Drive::OpenDrain);
        }
        builder.with_bias(bias.map(|bias| match bias {
            Bias::PullUp => line::Bias::PullUp,
            Bias::PullDown => line::Bias::PullDown,
            Bias::Disabled => line::Bias::Disabled,
        }));
        if *direction == Direction::Input {
            let mut with_edges = builder.clone();
            with_edges
                .with_edge_detection(EdgeDetection::BothEdges)
                .with_kernel_event_buffer_size(QUEUED_EDGES);
            if let Ok(request) = with_edges.request() {
                return Ok(request);
            }
            let request = builder.request().map_err(text)?;
            log::warn!("{}: its chip reports no edges, so only reads show a change", self.name);
            return Ok(request);
        }
        builder.request().map_err(text)
    }

    fn lose(&mut self, error: impl Display) -> Failure {
        self.request = None;
        let line = self.config.line.as_ref().map(ToString::to_string).unwrap_or_default();
        let chip = self.config.chip.as_ref().map(|chip| format!(" of {}", chip.display()));
        let summary =
            format!("{} cannot use line {line}{}: {error}", self.name, chip.unwrap_or_default());
        Failure::new(
            ErrorType::GpioUnavailable,
            printable(&summary),
            "the chip or line does not exist, or another program holds it: see `gpioinfo`",
        )
        .or_cause("rigd's user may not open the chip: see `ls -l /dev/gpiochip*`")
    }

    fn with<T>(
        &mut self,
        work: impl FnOnce(&Request) -> gpiocdev::Result<T>,
    ) -> Result<T, Failure> {
        match self.request.as_ref().map(|request| work(request.get_ref())) {
            Some(outcome) => outcome.map_err(|error| self.lose(error)),
            None => Err(self.lose("it is not open")),
        }
    }
}

#[async_trait]
impl Driver for Line {
    async fn open(&mut self) -> Result<(), Failure> {
        if self.request.is_none() {
            let request = self.request().map_err(|error| self.lose(error))?;
            #[expect(deprecated, reason = "its successor is unsafe; a request owns its descriptor")]
            let request = AsyncFd::with_interest(request, Interest::READABLE);
            (self.request, self.last_edge) = (Some(request.map_err(|error| self.lose(error))?), 0);
        }
        Ok(())
    }

    fn is_open(&self) -> bool {
        self.request.is_some()
    }

    async fn set(&mut self, _: &Channel, (value, _): Reading) -> Result<ChannelValue, Failure> {
        self.with(|request| request.set_lone_value(level(value == ON)))?;
        Ok(value)
    }

    async fn read(&mut self, _: &Channel) -> Result<Option<ChannelValue>, Failure> {
        Ok(Some(ChannelValue::Switch(self.with(Request::lone_value)? == Value::Active)))
    }

    async fn news(&mut self) -> News {
        let Some(request) = &self.request else { return std::future::pending().await };
        let edge = loop {
            // A line that chatters must leave the other tasks their turns.
            tokio::task::consume_budget().await;
            let mut ready = match request.readable().await {
                Ok(ready) => ready,
                Err(error) => break Err(error.into()),
            };
            match request.get_ref().has_edge_event() {
                Ok(false) if !ready.ready().is_read_closed() => ready.clear_ready(),
                Ok(_) => break next_edge(request.get_ref()),
                Err(error) => break Err(error),
            }
        };
        match edge {
            Ok(edge) => {
                let before = std::mem::replace(&mut self.last_edge, edge.line_seqno);
                let missed = edge.line_seqno.wrapping_sub(before).saturating_sub(1).into();
                News::Changed { value: ChannelValue::Switch(edge.kind == EdgeKind::Rising), missed }
            }
            Err(error) => News::Lost(self.lose(error)),
        }
    }
}
