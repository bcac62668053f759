//! `detect_coverage_gaps`.

use std::collections::BTreeSet;

use rigd_api::ops::{CaptureExport, CoverageGaps, DetectCoverageGaps, GetResults};
use rigd_api::runs::{Attempt, RunRef, Status};
use rigd_authoring::coverage::Exercised;
use rigd_base::contract::{Contract, Direction};
use rigd_frames::Origin;
use rigd_frames::j1939::Reassembler;
use rigd_signals::catalog::{Catalog, FoundSignal};

use crate::error::with_error_field;
use crate::generate::{facts_of_daemon, load_dbc};
use crate::prelude::*;

const MOST_SIGNALS: usize = 1000;
const MOST_CAPTURES: usize = 2000;

struct Entry<'a> {
    exercised: Exercised<'a>,
    found: Option<FoundSignal<'a>>,
    /// This is the DBC that it was found in, if the rig lacks it.
    dbc_path: Option<&'a str>,
}

fn catalog_of(project: &Project, path: &str) -> Result<(String, Catalog), Failure> {
    let mut catalog = Catalog::default();
    catalog.insert("dbc".parse().expect("it is a valid name"), load_dbc(project, Path::new(path))?);
    Ok((path.to_owned(), catalog))
}

pub async fn detect(
    bench: &Bench,
    project: &Project,
    request: &DetectCoverageGaps,
) -> Result<CoverageGaps, Failure> {
    find(bench, project, request).await.map_err(with_error_field)
}

async fn find(
    bench: &Bench,
    project: &Project,
    request: &DetectCoverageGaps,
) -> Result<CoverageGaps, Failure> {
    let path = project.resolve(Path::new(request.contract_path.trim()))?;
    let contract: Contract = files::read_json(&path, "contract", "analyze_component")?;
    let inputs = contract.inputs.iter().map(|input| (input, Direction::Input));
    let matches = Vec::from_iter(
        inputs.chain(contract.outputs.iter().map(|output| (output, Direction::Output))),
    );
    if !(1..=MOST_SIGNALS).contains(&matches.len()) {
        let summary =
            format!("the contract has {} signals, not 1 to {MOST_SIGNALS}", matches.len());
        return Err(Failure::invalid_argument(summary, "see its `inputs` and `outputs`"));
    }
    let mut dbcs = Vec::new();
    let mut warnings = Vec::new();
    for path in &request.dbc_paths {
        dbcs.push(catalog_of(project, path)?);
    }
    let named = BTreeSet::from_iter(matches.iter().filter_map(|(matched, _)| matched.dbc.as_ref()));
    for path in named.into_iter().filter(|_| request.dbc_paths.is_empty()) {
        // It may have been written on another computer, or name a DBC of the rig.
        dbcs.extend(catalog_of(project, path).ok());
    }
    let of_rig = facts_of_daemon(bench).await?.catalog;
    let mut entries: Vec<Entry<'_>> = Vec::new();
    for (matched, direction) in matches {
        let on_rig =
            of_rig.databases().find_map(|(bus, _)| of_rig.signal(Some(bus), &matched.signal).ok());
        let in_file = dbcs.iter().find_map(|(path, catalog)| {
            Some((&**path, catalog.signal(None, &matched.signal).ok()?))
        });
        let found = in_file.map(|(_, found)| found).or(on_rig);
        let name = found
            .map_or_else(|| printable(&shortened(&matched.signal, 256)), |found| found.to_string());
        if entries.iter().any(|entry| entry.exercised.name == name) {
            continue;
        } else if found.is_none() {
            warnings.push(format!("no DBC has {name}, so its range and labels are not known"));
        }
        entries.push(Entry {
            exercised: Exercised::new(name, direction, found.map(|found| found.signal)),
            found: on_rig.or(found),
            dbc_path: in_file.filter(|_| on_rig.is_none()).map(|(path, _)| path),
        });
    }

    let mut connection = bench.of_runs().connect().await?;
    let mut asked = GetResults { run_id: request.run_id, details: true, ..GetResults::default() };
    let mut captures = 0;
    let mut unread = 0;
    let last = loop {
        let mut page = connection.call(&asked).await?;
        for result in page.results.drain(..).filter_map(|row| row.details) {
            // A test that was blocked or skipped has not come to its steps.
            let has_run =
                |attempt: &&Attempt| !matches!(attempt.status, Status::Blocked | Status::Skip);
            for attempt in result.attempts.iter().filter(has_run) {
                let wanted = take_traces(&mut entries, &result.test_id, attempt);
                if wanted.is_empty() {
                    continue;
                }
                captures += 1;
                let is_read = captures <= MOST_CAPTURES
                    && take_capture(bench, &mut entries, &wanted, &result.test_id, attempt)
                        .await
                        .is_ok();
                unread += usize::from(!is_read);
            }
        }
        if !page.truncated {
            break page;
        }
        (asked.run_id, asked.cursor) = (RunRef::Id(page.run_id), Some(page.cursor));
    };
    if unread > 0 {
        let tests = counted(unread, "test");
        warnings.push(format!("of {tests}, only the traces were read, and not the capture"));
    }
    if !last.run_status.is_over() {
        warnings.push("the run has not ended, so more may be covered yet".to_owned());
    }

    let mut found = CoverageGaps {
        summary: String::new(),
        component: contract.component.clone(),
        run_id: last.run_id,
        contract_signals: entries.len(),
        traced_tests: Vec::new(),
        signals: entries
            .iter()
            .map(|entry| (entry.exercised.name.clone(), entry.exercised.coverage()))
            .collect(),
        gaps: Vec::new(),
        proposed_tests: Vec::new(),
        warnings,
    };
    let traced =
        BTreeSet::from_iter(found.signals.values().flat_map(|coverage| coverage.tested_by.clone()));
    found.traced_tests.extend(traced);
    for entry in &entries {
        for (gap, mut test) in entry.exercised.gaps() {
            test.generate_test_suite_args.dbc_path = entry.dbc_path.map(str::to_owned);
            found.gaps.push(gap);
            found.proposed_tests.push(test);
        }
    }
    found.summary = printable(&format!(
        "run {} leaves {} in the {} of {}",
        found.run_id,
        counted(found.gaps.len(), "gap"),
        counted(entries.len(), "signal"),
        shortened(&contract.component, 100),
    ));
    Ok(found)
}

/// Returns the entries that its capture may tell more of, and for each whether it has a trace.
fn take_traces(entries: &mut [Entry<'_>], test: &str, attempt: &Attempt) -> Vec<(usize, bool)> {
    let mut wanted = Vec::new();
    for (index, Entry { exercised, found, .. }) in entries.iter_mut().enumerate() {
        let traces = attempt.evidence.traces.iter();
        let traces = Vec::from_iter(traces.filter(|trace| trace.signal == exercised.name));
        let values = traces.iter().flat_map(|trace| &trace.samples).filter_map(|point| point.value);
        values.for_each(|value| exercised.observe(test, value));
        // Thinning keeps the extremes, but may drop a state between them. And a Python test leaves
        // no trace of an input that it sets.
        let is_thinned =
            traces.iter().any(|trace| trace.total_samples > trace.samples.len() as u64);
        let is_wanted = match traces.is_empty() {
            true => exercised.direction == Direction::Input,
            false => is_thinned && exercised.has_unseen_labels(),
        };
        if is_wanted && found.is_some() {
            wanted.push((index, !traces.is_empty()));
        }
    }
    wanted
}

async fn take_capture(
    bench: &Bench,
    entries: &mut [Entry<'_>],
    wanted: &[(usize, bool)],
    test: &str,
    attempt: &Attempt,
) -> Result<(), Failure> {
    let absent = || Failure::new(ErrorType::NotFound, "the test has no capture", "it was not kept");
    let capture = Some(attempt.evidence.capture.as_ref().ok_or_else(absent)?.id.clone());
    let (bench, export) =
        bench.with_capture(&CaptureExport { capture, ..CaptureExport::default() });
    let mut stream = bench.connect().await?.export(&export).await?;
    let mut transfers = Reassembler::default();
    while let Some(events) = stream.next().await? {
        for event in &events {
            let whole = transfers.see(event).and_then(Result::ok);
            let Some(pdu) = whole.or(event.pdu()) else { continue };
            for &(index, is_traced) in wanted {
                let Entry { exercised, found: Some(found), dbc_path } = &mut entries[index] else {
                    continue;
                };
                let is_on_its_bus = dbc_path.is_some() || event.resource == *found.owner.bus;
                let Some(value) = found.value_in(pdu).filter(|_| is_on_its_bus) else { continue };
                // An input that only rides along in its message, at its start value, is not tested.
                if is_traced || (pdu.origin == Origin::Rig && value != found.signal.start_value()) {
                    exercised.observe(test, value.as_f64());
                }
            }
        }
    }
    stream.result.ok_or_else(absent)?.parse::<Value>().map(drop)
}
