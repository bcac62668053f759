//! Questions to a long recording, beside DuckDB with the same events in a Parquet file.

use std::env;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use rigd_frames::{Body, Event};
use rigd_testkit::{Daemon, count, items, workspace};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::figure::{Figure, Target, Unit};
use crate::long_history::{RARE_ID, RARE_TEXT, daemon_with};
use crate::one_core::on_one_core;

const SIZES: [usize; 2] = [4_000_000, 40_000_000];
const DAY: usize = 400_000_000;
const ROUNDS: usize = 5;
const POINTS: usize = 2000;

struct Question {
    what: &'static str,
    tool: &'static str,
    arguments: Value,
    /// How many things the tool has found.
    found: fn(&Value) -> u64,
    /// The first column of its rows must add up to as many.
    sql: String,
    /// How many times as fast as DuckDB the answer must come, at the larger size.
    target: f64,
}

/// `value` is the signal in SQL, and `seconds` the length of the recording.
fn plot(what: &'static str, signal: &str, id: u32, value: &str, seconds: usize) -> Question {
    let stretch = seconds * 1_000_000 / (POINTS / 2);
    Question {
        what,
        tool: "signal_read",
        arguments: json!({"signal": signal, "cursor": 0, "limit": POINTS}),
        found: |reply| count(&reply["count"]),
        sql: format!(
            "SELECT count(*), min(v), arg_min(time, v), max(v), arg_max(time, v) \
             FROM (SELECT time, {value} AS v FROM events WHERE resource = 'can0' AND id = {id}) \
             GROUP BY time // {stretch}"
        ),
        target: 4.0,
    }
}

fn plots(frames: usize) -> [Question; 2] {
    let seconds = frames * 86_400 / DAY;
    [
        plot(
            "A plot of 1 frame in 36",
            "SPEED",
            0xd1,
            "(data & 65535) * 0.0155168902::DOUBLE",
            seconds,
        ),
        plot("A plot of 1 frame in 18", "RPM", 0x140, "(data >> 16) & 16383", seconds),
    ]
}

/// Each of `terms` is an id and a test of its frames in SQL. All must hold for 200 ms. The SQL too
/// keeps only the changes of each term, and it looks neither for gaps nor for a signal that stops.
fn find(what: &'static str, condition: &str, terms: &[(u32, &str)]) -> Question {
    let changes = terms.iter().enumerate().map(|(term, (id, test))| {
        format!(
            "SELECT time, {term} AS term, holds FROM (SELECT time, {test} AS holds FROM events \
             WHERE resource = 'can0' AND id = {id}) \
             QUALIFY holds <> lag(holds, 1, false) OVER (ORDER BY time)"
        )
    });
    let (changes, all) = (Vec::from_iter(changes).join(" UNION ALL "), terms.len());
    Question {
        what,
        tool: "find",
        arguments: json!({"condition": format!("{condition} for 200ms"), "limit": 10_000}),
        found: |reply| count(&reply["count"]),
        sql: format!(
            "SELECT 1, time, lead(time) OVER (ORDER BY time) AS ended FROM ({changes}) \
             QUALIFY sum(if(holds, 1, -1)) OVER (ORDER BY time) = {all} AND coalesce(ended, \
             (SELECT max(time) FROM events)) - time >= 200000"
        ),
        target: 2.0,
    }
}

fn questions(frames: usize) -> Vec<Question> {
    let mut questions = Vec::from(plots(frames));
    let revving = (0x140, "((data >> 16) & 16383) > 4000");
    let fast = (0xd1, "(data & 65535) * 0.0155168902::DOUBLE > 20");
    questions.extend([
        find("find with one signal", "RPM > 4000", &[revving]),
        find("find with two messages", "RPM > 4000 and SPEED > 20", &[revving, fast]),
    ]);
    questions.extend([
        Question {
            what: "A rare id",
            tool: "can_read",
            arguments: json!({"bus": "can0", "cursor": 0, "ids": [RARE_ID]}),
            found: |reply| items(&reply["frames"]).len() as u64,
            sql: format!(
                "SELECT 1, time, data FROM events WHERE resource = 'can0' AND id = {RARE_ID}"
            ),
            target: 10.0,
        },
        Question {
            what: "A console pattern",
            tool: "search_console",
            arguments: json!({"pattern": format!("{RARE_TEXT} at 0x[0-9A-F]+")}),
            found: |reply| count(&reply["count"]),
            sql: format!(
                "SELECT 1, time, text FROM events \
                 WHERE resource = 'console' AND regexp_matches(text, '{RARE_TEXT} at 0x[0-9A-F]+')"
            ),
            target: 10.0,
        },
        Question {
            what: "The audit trail",
            tool: "timeline",
            arguments: json!({"cursor": 0, "kinds": ["action"]}),
            found: |reply| items(&reply["events"]).len() as u64,
            sql: "SELECT 1, time, resource, tool FROM events WHERE tool IS NOT NULL".to_owned(),
            target: 10.0,
        },
    ]);
    questions
}

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for frames in SIZES {
        figures.extend(on_one_core(move || beside_duckdb(frames))?);
    }
    Ok(figures)
}

fn beside_duckdb(frames: usize) -> anyhow::Result<Vec<Figure>> {
    let folder = tempfile::tempdir()?;
    let parquet = folder.path().join("events.parquet");
    let mut loading = duckdb(&parquet)?.stdin(Stdio::piped()).spawn()?;
    let mut csv = BufWriter::new(loading.stdin.take().context("it has no input")?);
    let daemon = daemon_with(frames, |event| write_row(&mut csv, event))?;
    drop(csv.into_inner()?);
    ensure!(loading.wait()?.success(), "DuckDB did not write its file");
    let figure = |question: Question| -> anyhow::Result<Figure> {
        let (millis, found) = ask(&daemon, &question)?;
        let output = duckdb(&parquet)?.arg(&question.sql).stderr(Stdio::inherit()).output()?;
        let peer: PeerAnswer = serde_json::from_slice(&output.stdout).context("DuckDB's answer")?;
        let Question { what, target, .. } = question;
        ensure!(found == peer.count, "{what}: rigd found {found}, and DuckDB {}", peer.count);
        let peer = (&*format!("DuckDB {}", peer.version), peer.seconds * 1e3);
        Ok(Figure::new(format!("{what}, {frames} frames"), Unit::Milliseconds, millis, peer)
            .target((frames == SIZES[1]).then_some(Target::TimesFewer(target))))
    };
    questions(frames).into_iter().map(figure).collect()
}

/// A day would take DuckDB long to load, so the peer is the same plot of a tenth of it.
pub fn day() -> anyhow::Result<Vec<Figure>> {
    on_one_core(|| {
        let (tenth, day) = (daemon_with(DAY / 10, |_| Ok(()))?, daemon_with(DAY, |_| Ok(()))?);
        let mut figures = Vec::new();
        for question in plots(DAY) {
            let ((short, some), (long, all)) = (ask(&tenth, &question)?, ask(&day, &question)?);
            ensure!(
                (9 * some..11 * some).contains(&all),
                "{all} values in a day, {some} in a tenth"
            );
            let what = format!("{}, {DAY} frames", question.what);
            let figure = Figure::new(what, Unit::Milliseconds, long, ("a tenth of them", short));
            figures.push(figure.target(Target::AtMost(2000.0)));
        }
        let peer = ("a tenth of them", plot_with_hilctl(&tenth)?);
        let what = format!("`hilctl plot` of 1 frame in 36, {DAY} frames");
        let figure = Figure::new(what, Unit::Milliseconds, plot_with_hilctl(&day)?, peer);
        figures.push(figure.target(Target::AtMost(2000.0)));
        let [tenth, day] = [tenth, day]
            .map(|daemon| daemon.process.peak_resident_bytes() as f64 / f64::from(1 << 20));
        let peak =
            Figure::new("Peak resident memory", Unit::Mebibytes, day, ("with a tenth", tenth));
        figures.push(peak.target(Target::AtMost(64.0)));
        Ok(figures)
    })
}

/// Returns the milliseconds from starting the program until its file is written.
fn plot_with_hilctl(daemon: &Daemon) -> anyhow::Result<f64> {
    let (file, began) = (daemon.bench.path("day.svg"), Instant::now());
    let output =
        daemon.hilctl().args(["plot", "SPEED", "--since", "25h", "-o"]).arg(&file).output()?;
    let millis = began.elapsed().as_secs_f64() * 1e3;
    // The start of the daemon is a gap, so the status says nothing.
    ensure!(file.exists(), "hilctl plot failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(millis)
}

/// Returns the best time in milliseconds, and how many things were found.
fn ask(daemon: &Daemon, question: &Question) -> anyhow::Result<(f64, u64)> {
    let (mut client, mut best, mut found) = (daemon.client(), f64::MAX, 0);
    for _ in 0..ROUNDS {
        let began = Instant::now();
        let reply = client.ok(question.tool, question.arguments.clone());
        best = best.min(began.elapsed().as_secs_f64() * 1e3);
        found = (question.found)(&reply);
        ensure!(
            found > 0 && reply["truncated"] == false,
            "{}: {}",
            question.what,
            reply["summary"]
        );
    }
    Ok((best, found))
}

#[derive(Deserialize)]
struct PeerAnswer {
    seconds: f64,
    count: u64,
    version: String,
}

fn duckdb(parquet: &Path) -> anyhow::Result<Command> {
    let python =
        env::var_os("RIGD_DUCKDB").context("set RIGD_DUCKDB to a Python that has duckdb")?;
    let mut command = Command::new(python);
    command.arg(workspace().join("benches/peers/duckdb_query.py")).arg(parquet);
    Ok(command)
}

fn write_row(csv: &mut impl Write, event: &Event) -> anyhow::Result<()> {
    let (time, resource) = (event.time.as_micros(), &event.resource);
    match &event.body {
        Body::Can { frame, .. } => {
            let (id, data) = (frame.id().number(), frame.words().next().unwrap_or(0));
            writeln!(csv, "{time},{resource},{id},{data},,")?;
        }
        Body::Uart { bytes, .. } => {
            writeln!(csv, "{time},{resource},,,{},", str::from_utf8(bytes)?.trim_end())?;
        }
        Body::Action(action) => writeln!(csv, "{time},{resource},,,,{}", action.tool)?,
        other => anyhow::bail!("no row stands for {other:?}"),
    }
    Ok(())
}
