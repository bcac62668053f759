//! The emergency stop, the watchdog and memory, while many clients ask for the costliest things and
//! the disk is frozen. It needs root, for a file system of its own on a loop device.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixDatagram;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use rigd_testkit::{Bench, Client, Daemon, binary, count};
use serde_json::{Value, json};

use crate::figure::{Figure, Target, Unit};
use crate::loop_disk::LoopDisk;

const CLIENTS: usize = 32;
/// So many of them never read an answer.
const STALLED: usize = 2;
const CALLS_AT_ONCE: usize = 8;
/// The load goes on for this long before the disk is frozen, and as long again after that.
const PHASE: Duration = Duration::from_secs(25);
const REST: Duration = Duration::from_secs(60);
const STOP_EVERY: Duration = Duration::from_millis(40);
/// An allocation past this fails, which ends the daemon. It counts the threads' whole stacks too.
const CAP: &str = "--data=536870912";
const COSTLY_PATTERN: &str = r"(?s)\d.{0,1000}\bready\b";

const RIG: &str = r#"
can.body = { driver = "virtual", fd = true, dbc = ["body.dbc"] }
uart.console = { driver = "virtual", loopback = true }
power.ecu.driver = "virtual"
permissions = { can_write = true, uart_write = true, channel_write = true }
"#;

/// Five signals in each frame make a result that is at both of its limits.
fn dbc() -> String {
    let signal = |index| format!(" SG_ S{index} : {}|12@1+ (0.1,0) [0|0] \"V\" B\n", 12 * index);
    format!("BO_ 1 M: 64 A\n{}", String::from_iter((0..5).map(signal)))
}

fn flood() -> Value {
    let data = "a5".repeat(64);
    json!({"bus": "body", "id": 1, "data": data, "fd": true, "count": 10_000, "timeout": "30s"})
}

fn sweep(points: usize, is_dry: bool) -> Value {
    let text = format!(
        "suite: {{name: s}}\ntests: [{{id: t, sweeps: [{{a: {{linspace: [0, 1, {points}]}}}}], \
         steps: [{{signal_set: {{signal: S0, value: $a}}}}, {{expect: {{message: M}}}}]}}]"
    );
    let files = json!([{"path": "s.yaml", "text": text}]);
    json!({"suite_path": "s.yaml", "files": files, "gate": "strict", "dry_run": is_dry})
}

fn costly_calls() -> Vec<(&'static str, Value)> {
    vec![
        ("can_read", json!({"bus": "body", "cursor": 0, "limit": 10_000})),
        ("timeline", json!({"cursor": 0, "limit": 10_000})),
        ("capture_export", json!({"cursor": 0, "limit": 10_000, "format": "jsonl"})),
        ("bus_audit", json!({"bus": "body", "cursor": 0})),
        ("signal_read", json!({"signal": "S0", "cursor": 0, "limit": 10_000})),
        ("expect", json!({"pattern": COSTLY_PATTERN, "cursor": 0, "within": "10s"})),
        ("uart_read", json!({"port": "console", "cursor": 0, "until": COSTLY_PATTERN})),
        ("search_console", json!({"pattern": COSTLY_PATTERN})),
        ("run_test_suite", sweep(15_000, false)),
        ("run_test_suite", sweep(100_000, true)),
        ("artifact_upload", json!({"name": "a.bin", "data": "AAAA".repeat(170_000)})),
        ("can_send", flood()),
        ("uart_write", json!({"port": "console", "hex": vec![0; 140_000]})),
    ]
}

/// Fills the timeline's memory several times, so that reads from its start go to the disk.
fn record_history(daemon: &Daemon) {
    let line = |number| format!("[{number:8}] adc: ch1={} temp=21.5 °C\r\n", number * 7 % 4096);
    for round in 0..30 {
        daemon.ok("can_send", flood());
        let text = String::from_iter((100 * round..100 * (round + 1)).map(line));
        daemon.ok("uart_write", json!({"port": "console", "text": text, "timeout": "30s"}));
        if round % 5 == 4 {
            daemon.wait_for_sync();
        }
    }
}

/// How many answers each tool has given, by whether they were a result.
type Answers = Mutex<BTreeMap<&'static str, [u64; 2]>>;

/// Keeps some calls under way until its connection is shut down. Parsing the answers would take
/// the cores from the daemon.
fn keep_calling(client: &Client, (tool, arguments): &(&'static str, Value), answers: &Answers) {
    let params = json!({"name": tool, "arguments": arguments});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let request = format!("{request}\n");
    let send = || std::io::Write::write_all(&mut client.stream(), request.as_bytes()).is_ok();
    let (mut reader, mut line) = (BufReader::with_capacity(1 << 20, client.stream()), Vec::new());
    let mut goes_on = (0..CALLS_AT_ONCE).all(|_| send());
    while goes_on && reader.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        let is_result = line.ends_with(b"\"isError\":false}}\n");
        answers.lock().entry(tool).or_default()[usize::from(is_result)] += 1;
        line.clear();
        goes_on = send();
    }
}

/// Returns the time of each stop in milliseconds, in order of size.
fn stop_repeatedly(client: &mut Client, span: Duration) -> Vec<f64> {
    let (began, mut times) = (Instant::now(), Vec::new());
    while began.elapsed() < span {
        let asked = Instant::now();
        client.ok("rig_stop", json!({}));
        times.push(asked.elapsed().as_secs_f64() * 1e3);
        client.ok("rig_resume", json!({}));
        thread::sleep(STOP_EVERY);
    }
    times.sort_by(f64::total_cmp);
    times
}

/// Returns the longest time without food, in milliseconds.
fn watch(watchdog: &UnixDatagram, is_over: &AtomicBool) -> f64 {
    let (mut fed, mut longest, mut message) = (Instant::now(), Duration::ZERO, [0; 256]);
    while !is_over.load(Relaxed) {
        let length = watchdog.recv(&mut message).unwrap_or(0);
        longest = longest.max(fed.elapsed());
        if message[..length].starts_with(b"WATCHDOG=1") {
            fed = Instant::now();
        }
    }
    longest.as_secs_f64() * 1e3
}

/// Returns the times of the stops on the frozen disk.
fn overload(daemon: &Daemon, disk: &LoopDisk, answers: &Answers) -> anyhow::Result<Vec<f64>> {
    let (calls, mut stopper) = (costly_calls(), daemon.client());
    let mut clients = Vec::from_iter((0..CLIENTS).map(|_| daemon.client()));
    for client in &mut clients[..STALLED] {
        for _ in 0..32 {
            client.begin_call(calls[0].0, calls[0].1.clone());
        }
    }
    for client in &clients {
        client.stream().set_read_timeout(Some(4 * PHASE))?;
    }
    thread::scope(|scope| {
        for (client, call) in clients[STALLED..].iter().zip(calls.iter().cycle()) {
            scope.spawn(move || keep_calling(client, call, answers));
        }
        // Reads of the recording fail on a frozen disk, so their results are largest before that.
        thread::sleep(PHASE);
        let is_frozen = disk.fsfreeze("--freeze");
        let times = scope.spawn(|| stop_repeatedly(&mut stopper, PHASE)).join();
        for client in &clients {
            let _ = client.stream().shutdown(std::net::Shutdown::Both);
        }
        ensure!(is_frozen, "the disk cannot be frozen");
        times.ok().context("a stop failed")
    })
}

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let bench = Bench::new(RIG);
    fs::write(bench.path("body.dbc"), dbc())?;
    let watchdog = UnixDatagram::bind(bench.path("notify"))?;
    watchdog.set_read_timeout(Some(Duration::from_millis(100)))?;
    let notify = format!("NOTIFY_SOCKET={}", bench.path("notify").display());
    let launcher = ["prlimit", CAP, "env", &notify, "WATCHDOG_USEC=10000000"].map(OsString::from);
    let disk = LoopDisk::under(&bench)?;
    let daemon = bench.launched_by(launcher.into_iter().chain([binary("rigd").into()])).start();
    // A daemon that waits for a frozen disk cannot be killed, so the disk must be dropped first.
    let disk = disk;
    let (is_over, answers) = (AtomicBool::new(false), Answers::default());
    let mebibytes = |bytes: u64| bytes as f64 / f64::from(1 << 20);

    let scenario = || {
        record_history(&daemon);
        let calm = stop_repeatedly(&mut daemon.client(), Duration::from_secs(5));
        let before = mebibytes(daemon.process.resident_bytes());
        let loaded = overload(&daemon, &disk, &answers)?;
        ensure!(disk.fsfreeze("--unfreeze"), "the disk cannot be thawed");
        thread::sleep(REST);
        Ok((calm, loaded, before))
    };
    let (outcome, unfed) = thread::scope(|scope| {
        let watching = scope.spawn(|| watch(&watchdog, &is_over));
        let outcome = scope.spawn(scenario).join();
        is_over.store(true, Relaxed);
        (outcome.ok(), watching.join().ok())
    });
    let (outcome, unfed) = outcome.zip(unfed).context("a call failed")?;
    let (calm, loaded, before) = outcome?;
    let after = mebibytes(daemon.process.resident_bytes());
    let peak = mebibytes(daemon.process.peak_resident_bytes());

    let answers = answers.into_inner();
    let calls = costly_calls();
    let is_answered = calls.iter().all(|(tool, _)| answers.contains_key(tool));
    ensure!(is_answered, "a tool never answered; each one's failures and results: {answers:?}");
    // The budget refuses most large reads under this load, and must be free for them again.
    daemon.ok(calls[0].0, calls[0].1.clone());
    ensure!(count(&daemon.status()["buses"][0]["frames"]) > 300_000, "nothing was sent");
    let tally = answers.iter().map(|(tool, [failed, ok])| format!("{tool} {ok}/{}", ok + failed));
    let percentile = |times: &[f64], percent: usize| times[(times.len() - 1) * percent / 100];
    let (median, slowest) = (percentile(&loaded, 50), percentile(&loaded, 100));
    let what = format!("`rig_stop` at the 99th percentile, beside {CLIENTS} costly clients");
    let memory = |what, value| Figure::new(what, Unit::Mebibytes, value, ("before", before));
    Ok(vec![
        Figure::new(
            what,
            Unit::Milliseconds,
            percentile(&loaded, 99),
            ("alone", percentile(&calm, 99)),
        )
        .note(format!("of {}: median {median:.1} ms, slowest {slowest:.1} ms", loaded.len()))
        .target(Target::AtMost(100.0)),
        Figure::new("the watchdog's longest wait", Unit::Milliseconds, unfed, ("its limit", 1e4))
            .target(Target::TimesFewer(2.0)),
        memory("peak resident memory", peak)
            .note(format!("results among the answers: {}", Vec::from_iter(tally).join(", ")))
            .target(Target::AtMost(192.0)),
        memory("resident memory a minute after the clients left", after)
            .target(Target::AtMost(before + 16.0)),
    ])
}
