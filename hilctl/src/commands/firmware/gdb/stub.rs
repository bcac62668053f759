//! One conversation with gdb: its packets, and the stops that it waits for.

mod target;

use std::convert::Infallible;

use gdbstub::common::Signal;
use gdbstub::stub::state_machine::GdbStubStateMachine as Machine;
use gdbstub::stub::{GdbStub, GdbStubError};
use rigd_api::ops::{GDB_ACCESS_BYTES, GdbAction, GdbStop};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::watch;

use self::target::Debuggee;
use super::chip::Chip;
use crate::prelude::*;

/// gdbstub writes a byte at a time, so its answers are gathered here.
struct Outbox(Vec<u8>);

impl gdbstub::conn::Connection for Outbox {
    type Error = Infallible;

    fn write(&mut self, byte: u8) -> Result<(), Infallible> {
        self.0.push(byte);
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

enum Event {
    Byte(u8),
    Stop(GdbStop),
    /// gdb has gone, or is to be sent away.
    End,
}

struct Peer {
    socket: TcpStream,
    unread: std::vec::IntoIter<u8>,
    has_spoken: bool,
    left: watch::Receiver<()>,
}

impl Peer {
    /// Sends what is in the outbox. If gdb `awaits_stop`, a stop of the core is an event too.
    async fn next(
        &mut self,
        Outbox(answers): &mut Outbox,
        chip: &Chip,
        awaits_stop: bool,
    ) -> Result<Event, Failure> {
        if self.socket.write_all(&std::mem::take(answers)).await.is_err() {
            return Ok(Event::End);
        }
        if let Some(stop) = chip.stop.clone().filter(|_| awaits_stop) {
            return Ok(Event::Stop(stop));
        }
        loop {
            if let Some(byte) = self.unread.next() {
                return Ok(Event::Byte(byte));
            }
            let mut bytes = Vec::with_capacity(GDB_ACCESS_BYTES);
            let read = tokio::select! {
                read = self.socket.read_buf(&mut bytes) => read,
                stop = chip.next_stop(), if awaits_stop => return stop.map(Event::Stop),
                _ = self.left.changed() => return Ok(Event::End),
            };
            if !matches!(read, Ok(1..)) {
                return Ok(Event::End);
            }
            if !std::mem::replace(&mut self.has_spoken, true) {
                // gdb repeats its first packet while the bench is slow, and takes one answer.
                bytes.drain(..repeats_in(&bytes));
            }
            hide_checksum_query(&mut bytes);
            self.unread = bytes.into_iter();
        }
    }
}

/// How many bytes come before the last copy of the first packet.
fn repeats_in(bytes: &[u8]) -> usize {
    const FIRST: &[u8] = b"$qSupported";
    bytes.windows(FIRST.len()).rposition(|window| window == FIRST).unwrap_or(0)
}

/// gdbstub takes `qCRC` for a malformed `qC`, and gives up. It declines this anagram, which has the
/// same checksum, and `compare-sections` then reads the memory instead.
fn hide_checksum_query(bytes: &mut [u8]) {
    if let Some(at) = bytes.windows(5).position(|window| window == b"$qCRC") {
        bytes[at..at + 5].copy_from_slice(b"$qRCC");
    }
}

fn broken(error: GdbStubError<Failure, Infallible>) -> Error {
    let summary = printable(&format!("gdb is not understood: {error}"));
    error.into_target_error().map_or(Error::Local(summary), Error::from)
}

/// Returns once gdb has gone, or the sender of `left` has.
pub fn serve(chip: &mut Chip, socket: TcpStream, left: watch::Receiver<()>) -> Result<()> {
    let runtime = chip.runtime.clone();
    let mut peer = Peer { socket, unread: Vec::new().into_iter(), has_spoken: false, left };
    let target = &mut Debuggee::new(chip);
    let stub = GdbStub::builder(Outbox(Vec::new())).packet_buffer_size(GDB_ACCESS_BYTES).build();
    let mut machine = stub.expect("it has a buffer").run_state_machine(target).map_err(broken)?;
    loop {
        let next = match machine {
            Machine::Idle(mut gdb) => {
                match runtime.block_on(peer.next(gdb.borrow_conn(), target.chip, false))? {
                    Event::Byte(byte) => gdb.incoming_data(target, byte),
                    Event::Stop(_) | Event::End => return Ok(()),
                }
            }
            Machine::Running(mut gdb) => {
                match runtime.block_on(peer.next(gdb.borrow_conn(), target.chip, true))? {
                    Event::Byte(byte) => gdb.incoming_data(target, byte),
                    Event::Stop(stop) => {
                        let reason = target.report(stop, Signal::SIGTRAP);
                        gdb.report_stop(target, reason)
                    }
                    Event::End => return Ok(()),
                }
            }
            Machine::CtrlCInterrupt(gdb) => {
                let was_running = target.chip.stop.is_none();
                let stop = target.chip.request(GdbAction::Halt)?.stop;
                let reason =
                    stop.filter(|_| was_running).map(|stop| target.report(stop, Signal::SIGINT));
                // Between two steps of a `next`, the interrupt is for the coming one.
                target.is_interrupted = !was_running;
                gdb.interrupt_handled(target, reason)
            }
            Machine::Disconnected(mut gdb) => {
                let _ = runtime.block_on(peer.socket.write_all(&gdb.borrow_conn().0));
                return Ok(());
            }
        };
        machine = next.map_err(broken)?;
    }
}
