//! From a call, as a front end or a run makes it, to its handler and through the gate.

use std::sync::Arc;

use futures::future::BoxFuture;
use rigd_api::ops::{self, Access, LeaseToken, Operation, Request, Spec, TOOLS, Tool};
use rigd_base::json::Weight;
use rigd_base::text::{printable, shortened};
use rigd_base::work::{self, panics};
use rigd_base::{Failure, Reply, limits, memory};
use rigd_bench::{AnyHandler, step};
use rigd_rigfile::Toolset;
use serde_json::Value;

use super::handler::{Answer, Call, Drive, Govern};
use super::live_bench::LiveBench;
use crate::control::Control;
use crate::gate::{Caller, Gate, Handler, policy};
use crate::history::History;
use crate::runs::{Dispatch, Runs};

/// Boxes a handler. The operation's declared access chooses the `impl` below, and so the trait that
/// the operation must implement: only one that drives can be given a permit.
struct Boxed<const ACCESS: u8>;

/// The access whose `impl` of [`Boxed`] serves `access`.
const fn boxed_as(access: Access) -> u8 {
    match access {
        Access::Reads | Access::Records => Access::Reads as u8,
        Access::Drives | Access::Halts => Access::Drives as u8,
        Access::Governs => Access::Governs as u8,
    }
}

impl Boxed<{ Access::Reads as u8 }> {
    fn handler<'a, T: Answer>(operation: &'a T, call: &'a Call<'a>) -> Handler<'a> {
        Handler::Answer(Box::pin(async {
            let response = operation.answer(call).await?;
            if T::SPEC.only_reads() {
                // As JSON it takes several times as much.
                work::give_way().await?;
            }
            Ok(T::reply(&response))
        }))
    }
}

impl Boxed<{ Access::Drives as u8 }> {
    fn handler<'a, T: Drive>(operation: &'a T, call: &'a Call<'a>) -> Handler<'a> {
        Handler::Drive(Box::new(move |permit| {
            Box::pin(async move { Ok(T::reply(&operation.drive(call, &permit).await?)) })
        }))
    }
}

impl Boxed<{ Access::Governs as u8 }> {
    fn handler<'a, T: Govern>(operation: &'a T, call: &'a Call<'a>) -> Handler<'a> {
        Handler::Govern(Box::new(move |audit| {
            Box::pin(async move { Ok(T::reply(&operation.govern(call, audit).await?)) })
        }))
    }
}

/// Boxes a handler that the live bench shares with the simulated one.
fn on_bench<'a>(handler: &'a dyn AnyHandler, spec: &Spec, call: &'a Call<'a>) -> Handler<'a> {
    if !spec.drives() {
        return Handler::Answer(Box::pin(async { handler.call(&LiveBench::reading(call)).await }));
    }
    Handler::Drive(Box::new(move |permit| {
        Box::pin(async move { handler.call(&LiveBench::driving(call, &permit)).await })
    }))
}

macro_rules! handlers {
    (live: [$($live:ident),*], bench: [$($bench:ident),*], client: $client:tt) => {
        fn handler_of<'a>(request: &'a Request, call: &'a Call<'a>) -> Handler<'a> {
            match request {
                $(Request::$live(operation) => {
                    Boxed::<{ boxed_as(ops::$live::SPEC.access) }>::handler(operation, call)
                })*
                $(Request::$bench(operation) => on_bench(operation, request.spec(), call),)*
            }
        }
    };
}

rigd_api::operation_table!(handlers);

/// Where a call is carried out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lane {
    /// On the main thread, ahead of all others.
    Control,
    /// On the main thread, like the safe state. So nothing comes between a handler's asking its
    /// permit and its write.
    Driving,
    /// On the pool, where it may compute for as long as it needs.
    Pool,
}

impl Lane {
    const fn of(spec: &Spec) -> Self {
        if spec.takes_control() {
            Self::Control
        } else if spec.drives() {
            Self::Driving
        } else {
            Self::Pool
        }
    }
}

/// Carries calls out on the parts of the daemon.
pub struct Dispatcher {
    pub control: Arc<Control>,
    pub history: History,
    pub runs: Arc<Runs>,
}

impl Dispatcher {
    /// Returns the tools of `toolsets`, or else of the rig file's, that are of use to `caller`. The
    /// client's tools are among them.
    pub fn listed_tools(&self, caller: &Caller, toolsets: &[Toolset]) -> Vec<&'static Tool> {
        let file = &caller.view_of(self.control.hw.setup()).file;
        let toolsets = if toolsets.is_empty() { &file.mcp.toolsets } else { toolsets };
        let has_captures = !self.control.triggers.store().is_empty();
        TOOLS.iter().filter(|tool| tool.spec.is_listed(toolsets, file, has_captures)).collect()
    }

    /// Carries out a client's call. Dropping the future cancels it.
    pub async fn call(self: &Arc<Self>, caller: &Caller, tool: &str, arguments: Value) -> Reply {
        let lane = Tool::named(tool).map_or(Lane::Pool, |tool| Lane::of(&tool.spec));
        let is_heavy = Weight::of_parsed(&arguments).is_heavy();
        let (parser, name) = (Arc::clone(self), tool.to_owned());
        let parse = move || parser.parse(&name, arguments);
        let (dispatcher, own_caller) = (Arc::clone(self), caller.clone());
        let carry_out = move |(token, request): (Option<LeaseToken>, Request)| async move {
            Ok::<_, Failure>(dispatcher.carry_out(&own_caller, request, token).await)
        };
        let placed = async {
            if lane == Lane::Pool {
                return work::elsewhere(async move { carry_out(parse()?).await }).await;
            }
            // Large arguments would hold up a stop, even those of a call that is refused.
            let parsed = if is_heavy { work::elsewhere(async { parse() }).await } else { parse() };
            let calling = carry_out(parsed?);
            if lane == Lane::Control { calling.await } else { work::in_turn(calling).await }
        };
        let outcome = panics::contain_future(placed).await.flatten();
        outcome.unwrap_or_else(|failure| self.fail(caller, tool, failure))
    }

    async fn carry_out(
        self: &Arc<Self>,
        caller: &Caller,
        request: Request,
        token: Option<LeaseToken>,
    ) -> Reply {
        let clock = &self.control.hw.timeline.clock;
        let began = clock.now();
        let reply = self.reply_to(caller, &request, token.as_ref()).await;
        if let Some(token) = &token {
            self.runs.note_call(token, &request, &reply, began..clock.now());
        }
        reply
    }

    /// Does as [`Self::call`], with the arguments as JSON text. No text stands for no arguments.
    pub async fn call_with_text(
        self: &Arc<Self>,
        caller: &Caller,
        tool: &str,
        text: &str,
    ) -> Reply {
        match parse_text(text).await {
            Ok(arguments) => self.call(caller, tool, arguments).await,
            Err(failure) => self.fail(caller, tool, failure),
        }
    }

    /// Tells whether the rig file and a stop allow a call. Nothing is done, and nothing is recorded.
    pub async fn allows(
        &self,
        caller: &Caller,
        tool: &str,
        arguments: &str,
    ) -> Result<(), Failure> {
        let request = Request::parse(tool, parse_text(arguments).await?)?;
        policy::allows(&self.control.hw.setup(), caller, &request)?;
        if ops::is_held_by_stop(request.spec()) {
            self.control.stop_latch.check(caller, None)?;
        }
        Ok(())
    }

    fn parse(
        &self,
        tool: &str,
        mut arguments: Value,
    ) -> Result<(Option<LeaseToken>, Request), Failure> {
        let token = LeaseToken::take_from(&mut arguments);
        // A mistake in the call, such as a `reason` that an agent adds, must not leave the rig on.
        if tool == ops::RigStop::SPEC.name {
            return Ok((token.unwrap_or_default(), Request::RigStop(ops::RigStop {})));
        }
        let token = token?;
        self.control.leases.conceal_in(&mut arguments);
        Ok((token, Request::parse(tool, arguments)?))
    }

    /// Makes `failure` the one that `last_error` shows, and returns it as a reply.
    pub fn fail(&self, caller: &Caller, tool: &str, failure: Failure) -> Reply {
        let call = (printable(&shortened(tool, 64)), caller.to_string());
        self.control.last_error.set(&failure, Some(call), self.control.hw.timeline.end());
        failure.into()
    }

    async fn reply_to(
        self: &Arc<Self>,
        caller: &Caller,
        request: &Request,
        token: Option<&LeaseToken>,
    ) -> Reply {
        let outcome = self.pass_gate(caller, request, token).await;
        outcome.unwrap_or_else(|failure| self.fail(caller, request.spec().name, failure))
    }

    async fn pass_gate(
        self: &Arc<Self>,
        caller: &Caller,
        request: &Request,
        token: Option<&LeaseToken>,
    ) -> Result<Reply, Failure> {
        let Self { control, history, runs } = &**self;
        let hw = &control.hw;
        let setup = &caller.view_of(runs.setup_for(token).unwrap_or_else(|| hw.setup()));
        let gate = Gate::new(control, setup, caller, token, request)?;
        let (lens, anchors) = (gate.lens.as_ref(), &gate.anchors);
        let dispatcher = &(Arc::clone(self) as Arc<dyn Dispatch>);
        let call =
            Call { caller, token, setup, lens, anchors, hw, control, history, runs, dispatcher };
        let passing = Box::pin(gate.pass(handler_of(request, &call)));
        step::run(&LiveBench::reading(&call), request, passing).await
    }
}

impl Dispatch for Dispatcher {
    fn dispatch<'a>(
        self: Arc<Self>,
        caller: &'a Caller,
        request: &'a Request,
        token: Option<&'a LeaseToken>,
    ) -> BoxFuture<'a, Reply> {
        if Lane::of(request.spec()) != Lane::Pool {
            return Box::pin(async move { self.reply_to(caller, request, token).await });
        }
        let (caller, request, token) = (caller.clone(), request.clone(), token.cloned());
        Box::pin(work::elsewhere(
            async move { self.reply_to(&caller, &request, token.as_ref()).await },
        ))
    }
}

/// Parses arguments that have come as JSON text. No text stands for no arguments.
async fn parse_text(arguments: &str) -> Result<Value, Failure> {
    let refuse = |problem: String| {
        let remedy = r#"give an object such as {"bus": "can0"}"#;
        Failure::invalid_argument(format!("the arguments {problem}"), remedy)
    };
    let text = arguments.trim();
    if text.is_empty() {
        return Ok(Value::Null);
    } else if text.len() > limits::REQUEST_BYTES {
        return Err(refuse(format!("are longer than {} bytes", limits::REQUEST_BYTES)));
    }
    let weight = Weight::of(text.as_bytes())?;
    if !weight.is_light() {
        memory::check()?;
    }
    let parsed = if weight.is_heavy() {
        let text = text.to_owned();
        work::with_room(move || serde_json::from_str(&text)).await?
    } else {
        serde_json::from_str(text)
    };
    parsed.map_err(|error| refuse(format!("are not JSON: {error}")))
}
