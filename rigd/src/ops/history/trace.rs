//! `get_signal_trace`. It takes the traces that are kept with results, or else decodes their
//! captures.

use rigd_api::ops::{GetSignalTrace, SignalTrace, TestTrace};
use rigd_api::runs::{Attempt, Run, Trace, thinned};
use rigd_base::suggest;
use rigd_frames::{MonoTime, WallTime};
use rigd_history::History;
use rigd_logfiles::recording::Recording;
use rigd_rigfile::RigFile;
use rigd_signals::DbcFile;
use rigd_suite::evidence::Collector;

use crate::ops::prelude::*;
use crate::runs::Captures;

const DEFAULT_SAMPLES: usize = 100;
const MOST_TESTS: usize = 5;
/// How many results one call looks at for traces, and of how many it decodes the captures.
const MOST_LOOKED_AT: usize = 2000;
const MOST_DECODED: usize = 20;

impl Answer for GetSignalTrace {
    async fn answer(&self, call: &Call<'_>) -> Result<SignalTrace, Failure> {
        let (request, captures) = (self.clone(), Arc::clone(&call.runs.captures));
        call.history.with(move |history| find(history, &captures, &request)).await
    }
}

fn find(
    history: &History,
    captures: &Captures,
    request: &GetSignalTrace,
) -> Result<SignalTrace, Failure> {
    let run = history.run(request.run_id)?;
    let typed = request.signal_name.trim();
    let (mut signal_name, mut guess) = (typed.to_owned(), String::new());
    let kept = |attempt: &Attempt| {
        attempt.evidence.traces.iter().find(|trace| trace.signal == typed).cloned()
    };
    let (mut tests, mut notes) = gather(history, &run, request, MOST_LOOKED_AT, kept)?;
    if tests.is_empty() {
        match Decoder::of(history, &run, typed)? {
            Ok(decoder) => {
                let mut unread = 0;
                (tests, notes) = gather(history, &run, request, MOST_DECODED, |attempt| {
                    let kept =
                        attempt.evidence.traces.iter().find(|trace| trace.signal == decoder.signal);
                    let trace = kept.cloned().or_else(|| decoder.decode(captures, attempt));
                    unread += usize::from(trace.is_none());
                    trace.filter(|trace| trace.total_samples > 0)
                })?;
                if unread > 0 {
                    let tests = counted(unread, "test");
                    notes.push(format!("of {tests}, the capture is damaged or no longer kept"));
                }
                notes.extend(decoder.doubt);
                signal_name = decoder.signal;
            }
            Err(nearest) => guess = format!(": its DBCs have no such signal{nearest}"),
        }
    }
    let run_id = run.run_id;
    let found = tests.iter().any(|test| test.total_samples > 0);
    let mut summary = if found {
        format!("{signal_name} in {} of run {run_id}", counted(tests.len(), "test"))
    } else {
        format!("run {run_id} has no sample of {signal_name}{guess}")
    };
    if tests.iter().any(|test| !test.gaps.is_empty()) {
        summary += "; data may be missing: see `gaps`";
    }
    let note = (!notes.is_empty()).then(|| notes.join("; "));
    summary.extend(note.iter().flat_map(|note| ["; ", note]));
    Ok(SignalTrace { summary: printable(&summary), run_id, signal_name, found, tests, note })
}

/// Looks at the `most` latest results. Returns the first few for which `trace_of` gives a trace,
/// and notes on what was left out.
fn gather(
    history: &History,
    run: &Run,
    request: &GetSignalTrace,
    most: usize,
    mut trace_of: impl FnMut(&Attempt) -> Option<Trace>,
) -> Result<(Vec<TestTrace>, Vec<String>), Failure> {
    let mut tests = Vec::new();
    let mut notes = Vec::new();
    let mut looked_at = 0;
    history.each_attempted(run.run_id, request.test_id.as_deref(), |mut result| {
        if tests.len() == MOST_TESTS || looked_at == most {
            notes.push("earlier results were not looked at; `test_id` names a test".to_owned());
            return ControlFlow::Break(());
        }
        looked_at += 1;
        if let Some(attempt) = result.attempts.pop()
            && let Some(trace) = trace_of(&attempt)
        {
            let samples = thinned(&trace.samples, request.limit.unwrap_or(DEFAULT_SAMPLES));
            let test = TestTrace {
                test_id: result.test_id,
                suite_name: result.suite_name,
                iteration: result.iteration,
                status: result.status,
                unit: trace.unit,
                total_samples: trace.total_samples,
                truncated: trace.total_samples > samples.len() as u64,
                samples,
                gaps: attempt.evidence.gaps,
            };
            tests.insert(0, test);
        }
        ControlFlow::Continue(())
    })?;
    Ok((tests, notes))
}

struct Decoder {
    /// A rig that has nothing but the DBC with the signal.
    rig: Arc<RigFile>,
    /// The signal's name as the DBC spells it.
    signal: String,
    doubt: Option<String>,
}

impl Decoder {
    /// Makes a decoder from the last of the run's DBCs that has the signal. If none has it, the
    /// inner error is a guess at what was meant.
    fn of(history: &History, run: &Run, typed: &str) -> Result<Result<Self, String>, Failure> {
        let (mut found, mut names) = (None::<Self>, Vec::new());
        for dbc in &run.origin.dbcs {
            let Some(bytes) = history.file(dbc.sha256)? else { continue };
            let mut rig = RigFile::default();
            let file = DbcFile { path: (&dbc.file).into(), bytes: bytes.into() };
            let is_j1939 = run
                .origin
                .dbcs
                .iter()
                .any(|other| other.bus == dbc.bus && other.file == DbcFile::J1939);
            let files = std::iter::once(file).chain(is_j1939.then(DbcFile::j1939));
            if rig.catalog.load(&dbc.bus, files.collect()).is_err() {
                continue;
            }
            let signals = rig.catalog.messages(None).flat_map(|message| message.signals());
            names.extend(signals.map(|signal| signal.to_string()));
            if let Ok(signal) =
                rig.catalog.received_signal(None, typed).map(|signal| signal.to_string())
            {
                let doubt = found
                    .map(|_| format!("several DBCs have it; {} on {} was used", dbc.file, dbc.bus));
                found = Some(Self { rig: Arc::new(rig), signal, doubt });
            }
        }
        Ok(found.ok_or_else(|| suggest::did_you_mean(typed, names.iter().map(String::as_str))))
    }

    /// Returns `None` if the capture cannot be read to its end.
    fn decode(&self, captures: &Captures, attempt: &Attempt) -> Option<Trace> {
        let path = captures.find(&attempt.evidence.capture.as_ref()?.id)?;
        let recording = Recording::open(&path).ok().filter(Recording::is_complete)?;
        let began = WallTime::from_micros((attempt.began * 1e6).round() as i64);
        let start = |began| {
            Collector::new(Arc::clone(&self.rig), began, std::slice::from_ref(&self.signal))
        };
        let mut collector = None;
        for chunk in 0..recording.chunks() {
            for event in recording.read(chunk).ok()? {
                collector
                    .get_or_insert_with(|| start(event.wall_offset.to_mono(began)))
                    .observe(&event);
            }
        }
        collector.unwrap_or_else(|| start(MonoTime::default())).finish().traces.pop()
    }
}
