//! `j1939_send`, `j1939_request`, `j1939_read` and `j1939_claim`.

mod verdict;

use std::ops::ControlFlow;
use std::time::Duration;

use async_trait::async_trait;
use rigd_api::ops::{
    J1939Claim, J1939Claimed, J1939Message, J1939Messages, J1939Read, J1939Request, J1939Send,
    J1939Sent,
};
use rigd_api::stream::Start;
use rigd_api::view::{GapView, caveats};
use rigd_base::text::counted;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure, limits};
use rigd_diag::j1939::{self, Address, Inquiry, Message, Node, NotSent, Pgn, Reply, Sender};
use rigd_frames::j1939::{Break, FRAME_LEN, GLOBAL, Header, Reassembler, is_transport};
use rigd_frames::stored::Schema;
use rigd_frames::{Name, Origin, Selection, Seq};
use rigd_rigfile::RigFile;

use crate::bench::{Bench, JobInfo, Turn};
use crate::conversation::Venue;
use crate::handler::Handler;
use crate::scan::{self, Page, Scan, Stop};

/// A DM1 comes every second, and a broadcast of a few codes takes a part of another.
const DEFAULT_WAIT: Span = Span(Duration::from_secs(3));
/// The control byte of a plain negative acknowledgement.
const LACKS_PGN: u8 = 1;

fn node_called(address: u8) -> String {
    if address == GLOBAL { "all nodes".to_owned() } else { format!("node {}", Address(address)) }
}

/// The packets of two transfers between the same addresses could not be told apart.
async fn take_turn(bench: &dyn Bench, bus: &Name) -> Result<Turn, Failure> {
    bench.take_ecu_turn(bus, limits::WAIT).await.ok_or_else(|| {
        let summary = format!("nothing was sent: {bus} had other J1939 transfers all the time");
        Failure::new(ErrorType::SendQueueFull, summary, "they take turns; call again")
    })
}

/// A failure that goes by frames which did not come proves nothing if frames were lost.
fn unless_blind(failure: Failure, gaps: &[GapView]) -> Failure {
    if gaps.is_empty() {
        return failure;
    }
    let summary = failure.summary + &caveats(gaps, false);
    Failure::new(ErrorType::Inconclusive, summary, "see `gaps` and rig_status, then call again")
}

fn broken(pgn: Pgn, source: u8, cause: Break) -> Failure {
    let error_type = match cause {
        Break::Stalled { .. } => ErrorType::Timeout,
        _ => ErrorType::J1939Aborted,
    };
    let summary = format!("{pgn} from {} did not arrive whole: {cause}", node_called(source));
    Failure::new(
        error_type,
        summary,
        "the node was reset or is busy, or two nodes share its address",
    )
}

#[async_trait]
impl Handler for J1939Send {
    fn check_offline(&self, rig: &RigFile, _: &Name) -> Result<(), Failure> {
        self.message_in(rig).map(drop)
    }

    async fn run(&self, bench: &dyn Bench) -> Result<J1939Sent, Failure> {
        let (bus, message) = (&self.bus, self.message_in(bench.rig())?);
        let Header { pgn, source, destination, .. } = message.header;
        let (data, len) = (hex::encode(&message.data), message.data.len());
        let partner = node_called(destination);
        let what = format!("{} ({}) from {}", Pgn(pgn), counted(len, "byte"), Address(source));
        let _turn = if len > FRAME_LEN { Some(take_turn(bench, bus).await?) } else { None };
        let mut sender = Sender::new(message, bench.now());
        let gaps = Venue::new(bench, bus, &partner).hold(&mut sender).await?.gaps;
        if let Some(Err(error)) = sender.outcome() {
            let summary = format!("{partner} did not take {what}: {error}");
            return Err(match error {
                NotSent::Unanswered { .. } | NotSent::KeptWaiting => {
                    let cause = "no node has this address, or it is off or busy";
                    unless_blind(Failure::new(ErrorType::Timeout, summary, cause), &gaps)
                }
                _ => Failure::new(
                    ErrorType::J1939Aborted,
                    summary,
                    "the node is busy, or does not take this PGN or this length",
                ),
            });
        }
        let summary = format!("sent {what} to {partner} on {bus}");
        Ok(J1939Sent { summary, data, cursor: bench.cursor() })
    }
}

#[async_trait]
impl Handler for J1939Request {
    fn check_offline(&self, rig: &RigFile, _: &Name) -> Result<(), Failure> {
        self.header_in(rig).map(drop)
    }

    async fn run(&self, bench: &dyn Bench) -> Result<J1939Messages, Failure> {
        let (bus, asked) = (&self.bus, self.header_in(bench.rig())?);
        let (pgn, partner) = (Pgn(asked.pgn), node_called(asked.destination));
        let timeout = self.timeout.unwrap_or(Span(j1939::TIMEOUT));
        let _turn = take_turn(bench, bus).await?;
        let is_held = bench.j1939_nodes(bus).iter().any(|&(address, _)| address == asked.source);
        let mut inquiry = Inquiry::new(asked, timeout.0, is_held);
        let held = Venue::new(bench, bus, &partner).hold(&mut inquiry).await?;

        let (mut messages, mut failure) = (Vec::new(), None);
        for (source, reply) in inquiry.replies {
            let mut add = |message: &Message, time| {
                let timestamp = bench.wall_offset().to_wall(time).as_secs_f64();
                messages.push(J1939Message::new(message, timestamp, bench.rig(), bus));
            };
            match reply {
                Reply::Message(message, time) => add(&message, time),
                Reply::Done(time) => {
                    let header = Header { source, ..asked.reversed() };
                    add(&Message { header, data: Vec::new() }, time);
                }
                // A node that lacks the PGN should keep silent when all are asked, and not all do.
                // One that is busy or locked has it, so nothing can be expected of all without it.
                Reply::Refused(control)
                    if asked.destination == GLOBAL
                        && (control == LACKS_PGN || self.expect.is_none()) => {}
                Reply::Refused(control) => {
                    failure = Some(refused(&node_called(source), pgn, control));
                }
                Reply::Broken(cause) => {
                    failure = Some(unless_blind(broken(pgn, source, cause), &held.gaps));
                }
            }
        }
        if messages.is_empty() && failure.is_none() {
            let summary = format!("no answer came from {partner} for {pgn} within {timeout}");
            let cause = "no node has this address or this PGN, or it is off";
            failure =
                Some(unless_blind(Failure::new(ErrorType::Timeout, summary, cause), &held.gaps));
        }
        // An answer that has come whole is known, but one of another node may have been lost.
        let is_complete = held.gaps.is_empty() || asked.destination != GLOBAL;
        let answers = result(pgn, messages, held.gaps, false, held.cursor);
        verdict::conclude(answers, failure, self.expect.as_ref(), is_complete)
    }
}

fn refused(node: &str, pgn: Pgn, control: u8) -> Failure {
    let (how, cause) = match control {
        2 => ("access denied", "the node wants security access first"),
        3 => ("cannot respond", "the node is busy; ask again"),
        _ => ("negative acknowledgement", "the node does not have this PGN"),
    };
    Failure::new(ErrorType::NegativeResponse, format!("{node} refused {pgn}: {how}"), cause)
}

fn result(
    pgn: Pgn,
    messages: Vec<J1939Message>,
    gaps: Vec<GapView>,
    truncated: bool,
    cursor: Seq,
) -> J1939Messages {
    let found = match &messages[..] {
        [only] => format!("{pgn} from {} {}", node_called(only.source), verdict::content(only)),
        all => format!("{} of {pgn}", counted(all.len(), "message")),
    };
    J1939Messages { summary: found + &caveats(&gaps, truncated), messages, gaps, truncated, cursor }
}

#[async_trait]
impl Handler for J1939Read {
    fn check_offline(&self, rig: &RigFile, _: &Name) -> Result<(), Failure> {
        self.wanted_in(rig).map(drop)
    }

    async fn run(&self, bench: &dyn Bench) -> Result<J1939Messages, Failure> {
        let (pgn, source) = self.wanted_in(bench.rig())?;
        let start = scan::start_of(self.since, self.cursor, true, Duration::ZERO);
        let wait = self.wait.or((start == Start::Now).then_some(DEFAULT_WAIT));
        let buses = std::slice::from_ref(&self.bus);
        let selection = Selection::of(buses).kinds(&[Schema::Can]).ids(move |id| {
            is_transport(id) || Header::of(id).is_some_and(|header| header.pgn == pgn.0)
        });
        let mut scan = Scan::begin(bench, buses, start, wait).await?.only(selection);
        let is_wanted = |header: &Header| {
            header.pgn == pgn.0 && source.is_none_or(|source| source == header.source)
        };
        let (mut page, mut transfers) = (Page::new(self.limit), Reassembler::default());
        let (mut messages, mut first_broken) = (Vec::new(), None);
        let stop = scan.collect(&mut messages, |messages, event| {
            if page.is_full(messages.len()) {
                return ControlFlow::Break(event.seq);
            }
            match transfers.see(event).or(event.pdu().map(Ok)) {
                Some(Ok(pdu)) if self.own || pdu.origin != Origin::Rig => {
                    if let Some(header) = Header::of(pdu.id).filter(is_wanted) {
                        let message = Message { header, data: pdu.data.to_vec() };
                        let timestamp = event.wall_time().as_secs_f64();
                        let view = J1939Message::new(&message, timestamp, bench.rig(), &self.bus);
                        page.count(|| &view);
                        messages.push(view);
                    }
                }
                Some(Err(ended)) if is_wanted(&ended.header) => {
                    _ = first_broken.get_or_insert(ended)
                }
                _ => {}
            }
            ControlFlow::Continue(())
        });
        let truncated = stop.await? == Stop::Early;
        let mut stalled = std::iter::from_fn(|| transfers.expire(scan.complete_until()));
        let first_broken = first_broken.or_else(|| stalled.find(|ended| is_wanted(&ended.header)));

        let gaps = scan.gaps();
        let mut failure = first_broken.map(|ended| broken(pgn, ended.header.source, ended.cause));
        let mut read = result(pgn, messages, gaps, truncated, scan.cursor);
        if self.expect.is_none() && !read.messages.is_empty() {
            read.summary.extend(failure.take().map(|failure| format!("; {}", failure.summary)));
        } else if self.expect.is_some() && read.messages.is_empty() && failure.is_none() {
            let summary = format!("no {pgn} came from {}", node_called(source.unwrap_or(GLOBAL)));
            let cause = "the node is off or sends it only on request, or it needs a longer `wait`";
            failure = Some(Failure::new(ErrorType::Timeout, summary, cause));
        }
        let failure = failure.map(|failure| unless_blind(failure, &read.gaps));
        let is_complete = read.gaps.is_empty() && !truncated;
        verdict::conclude(read, failure, self.expect.as_ref(), is_complete)
    }
}

#[async_trait]
impl Handler for J1939Claim {
    fn check_offline(&self, rig: &RigFile, _: &Name) -> Result<(), Failure> {
        self.offers_in(rig).map(drop)
    }

    async fn run(&self, bench: &dyn Bench) -> Result<J1939Claimed, Failure> {
        let (bus, address) = (&self.bus, self.address());
        let mut node = Node::new(address, self.name(), self.offers_in(bench.rig())?);
        let _turn = take_turn(bench, bus).await?;
        let nodes = bench.j1939_nodes(bus);
        bench.stop_jobs(&|job: JobInfo| nodes.contains(&(address, job.id))).await;
        let cursor = run_node(bench, bus, &mut node, Start::Now).await?;
        node.keep(bench.now());
        let job = bench.keep_node(bus, node, cursor)?;
        let summary = format!("claimed {} on {bus}; job {} is its node", Address(address), job.0);
        Ok(J1939Claimed { summary, job, cursor: bench.cursor() })
    }
}

/// Returns once the claim has stood, or fails once it is lost. A node that is kept can only fail.
pub async fn run_node(
    bench: &dyn Bench,
    bus: &Name,
    node: &mut Node,
    start: Start,
) -> Result<Seq, Failure> {
    let held = Venue { start, ..Venue::new(bench, bus, "all nodes") }.hold(node).await?;
    let address = Address(node.address());
    if let Some(rival) = node.lost_to {
        return Err(Failure::new(
            ErrorType::AddressTaken,
            format!("{address} on {bus} belongs to the node with the name {rival}"),
            "claim another `address`, or give a lower `name`",
        ));
    } else if !held.gaps.is_empty() {
        let summary = format!("another node may have claimed {address} on {bus}");
        return Err(unless_blind(Failure::new(ErrorType::Timeout, summary, ""), &held.gaps));
    }
    Ok(held.cursor)
}
