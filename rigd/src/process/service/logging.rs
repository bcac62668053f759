//! The log. A thread of its own writes it, because a journal or a file on a stalled disk blocks its
//! writer, and so does a pipe that nobody reads.

use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use log::kv::{self, Key, Value, VisitSource};
use log::{Level, LevelFilter, Log, Metadata, Record};
use systemd_journal_logger::{JournalLog, connected_to_journal};

/// Past this many waiting lines, further ones are only counted.
const WAITING_LINES: usize = 4096;
/// How long the end of rigd waits for the last lines.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// Logs to the journal, with fields, if that is where stderr leads; else to stderr.
pub fn start_logging(quiet: bool) {
    let named = std::env::var("RIGD_LOG").ok().and_then(|level| level.parse().ok());
    let level = named.unwrap_or(if quiet { LevelFilter::Error } else { LevelFilter::Info });
    let output: Box<dyn Log> = match connected_to_journal().then(JournalLog::new) {
        Some(Ok(journal)) => Box::new(journal.with_syslog_identifier("rigd".to_owned())),
        _ => Box::new(
            env_logger::Builder::new()
                .filter_level(level.min(LevelFilter::Warn))
                .filter_module("rigd", level)
                .format_target(false)
                .format_key_values(env_logger::fmt::hidden_kv_format)
                .build(),
        ),
    };
    let (orders, received) = crossbeam_channel::unbounded();
    let queue: &Queue = Box::leak(Box::new(Queue { output, orders, left_out: AtomicU64::new(0) }));
    let writing = thread::Builder::new().name("log".into());
    writing.spawn(move || queue.write_forever(&received)).expect("no thread can be started");
    log::set_logger(queue).expect("logging is started once");
    log::set_max_level(level);
}

struct Queue {
    output: Box<dyn Log>,
    orders: Sender<Order>,
    left_out: AtomicU64,
}

enum Order {
    Write(Line),
    /// The sender is dropped once all that came before has been written.
    Flush(Sender<()>),
}

struct Line {
    level: Level,
    target: String,
    message: String,
    fields: Vec<(String, String)>,
}

impl VisitSource<'_> for Line {
    fn visit_pair(&mut self, key: Key<'_>, value: Value<'_>) -> Result<(), kv::Error> {
        self.fields.push((key.to_string(), value.to_string()));
        Ok(())
    }
}

impl Log for Queue {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        self.output.enabled(metadata)
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        if self.orders.len() >= WAITING_LINES {
            self.left_out.fetch_add(1, Ordering::Relaxed);
            return;
        }
        let mut line = Line {
            level: record.level(),
            target: record.target().to_owned(),
            message: record.args().to_string(),
            fields: Vec::new(),
        };
        let _ = record.key_values().visit(&mut line);
        let _ = self.orders.send(Order::Write(line));
    }

    fn flush(&self) {
        let (done, flushed) = crossbeam_channel::bounded(0);
        let _ = self.orders.send(Order::Flush(done));
        let _ = flushed.recv_timeout(FLUSH_TIMEOUT);
    }
}

impl Queue {
    fn write_forever(&self, orders: &Receiver<Order>) {
        for order in orders {
            match order {
                Order::Write(line) => self.write(&line),
                Order::Flush(done) => drop(done),
            }
            if orders.is_empty()
                && let count @ 1.. = self.left_out.swap(0, Ordering::Relaxed)
            {
                log::error!("{count} lines are missing from this log, whose reader took too long");
            }
        }
    }

    fn write(&self, Line { level, target, message, fields }: &Line) {
        let fields = Vec::from_iter(fields.iter().map(|(key, value)| (&**key, &**value)));
        self.output.log(
            &Record::builder()
                .level(*level)
                .target(target)
                .key_values(&&fields[..])
                .args(format_args!("{message}"))
                .build(),
        );
    }
}
