//! The findings as the tool's result.

use std::collections::{BTreeMap, BTreeSet};

use rigd_base::contract::{
    ComponentAnalysis, ConfidenceSummary, Direction, Hop, HopKind, REVIEW_BELOW, SignalMatch,
    Unmatched,
};
use rigd_base::text::{counted, printable, shortened};

use crate::access::{Kind, Trail};
use crate::corpus::Corpus;
use crate::resolve::{Findings, Found, Miss};
use crate::sources::Sources;
use crate::{Request, limits};

const MEDIUM: f64 = 0.6;

pub fn of(
    request: &Request<'_>,
    sources: &Sources<'_>,
    corpus: &Corpus<'_>,
    findings: &Findings<'_>,
    undefined: &BTreeSet<String>,
) -> ComponentAnalysis {
    let mut best = BTreeMap::new();
    for found in &findings.found {
        let kept = best.entry((found.direction(), found.signal)).or_insert(found);
        if found.confidence() > kept.confidence() {
            *kept = found;
        }
    }
    let matches = |direction| -> Vec<SignalMatch> {
        let all = best.values().filter(|found| found.direction() == direction);
        all.map(|found| signal_match(request.component, sources, corpus, found)).collect()
    };
    let (inputs, outputs) = (matches(Direction::Input), matches(Direction::Output));
    let on_paths = findings.found.iter().flat_map(|found| &found.path);
    let identifiers = BTreeSet::from_iter(on_paths.map(|(access, _)| &*access.identifier));
    let mut seen = BTreeSet::new();
    let unmatched: Vec<Unmatched> = (findings.unmatched.iter())
        .filter(|miss| miss.access.packed.is_some() || !identifiers.contains(&*miss.identifier))
        .filter(|miss| seen.insert(&miss.identifier))
        .map(|miss| unmatched(sources, corpus, miss))
        .collect();
    let count = |range: std::ops::Range<f64>| {
        inputs.iter().chain(&outputs).filter(|matched| range.contains(&matched.confidence)).count()
    };
    let confidence_summary = ConfidenceSummary {
        high: count(REVIEW_BELOW..f64::INFINITY),
        medium: count(MEDIUM..REVIEW_BELOW),
        low: count(0.0..MEDIUM),
    };
    let mut analysis = ComponentAnalysis {
        component: request.component.to_owned(),
        source_path: request.source.display().to_string(),
        files_analyzed: sources.files.len(),
        identifiers_extracted: identifiers.len() + unmatched.len(),
        signal_corpus_size: corpus.size(),
        unmatched_identifiers: unmatched.iter().map(|miss| miss.identifier.clone()).collect(),
        review_required_count: confidence_summary.medium + confidence_summary.low,
        partial: !sources.problems.is_empty(),
        parse_errors: sources.problems.iter().take(limits::PROBLEMS).cloned().collect(),
        inputs,
        outputs,
        unmatched,
        confidence_summary,
        ..ComponentAnalysis::default()
    };
    if !undefined.is_empty() {
        let names = shortened(&Vec::from_iter(undefined.iter().cloned()).join(", "), 400);
        analysis.warnings.push(format!(
            "code was left out because these macros are not defined: {names}; \
             give those of your build as `defines` (-D)"
        ));
    }
    if best.is_empty() {
        let hint = "no signal was found: check that the DBC is this firmware's, and give the \
                    folders of its wrappers as `dependencies`";
        analysis.warnings.push(hint.to_owned());
    }
    analysis.summary = summary(&analysis, sources.problems.len());
    analysis
}

fn summary(analysis: &ComponentAnalysis, problems: usize) -> String {
    let (inputs, outputs) =
        (counted(analysis.inputs.len(), "input"), counted(analysis.outputs.len(), "output"));
    let mut text = format!("{} has {inputs} and {outputs}", analysis.component);
    if analysis.review_required_count > 0 {
        text += &format!(", {} to review", analysis.review_required_count);
    }
    if !analysis.unmatched.is_empty() {
        text += &format!("; {} matched no signal", counted(analysis.unmatched.len(), "name"));
    }
    if let Some(first) = analysis.parse_errors.first() {
        let places = counted(problems, "place");
        text += &format!(
            "; the result is partial: {places} could not be parsed or read, first {}:{}",
            first.file, first.line
        );
    }
    printable(&text)
}

/// The step that uses the macros in whose bodies the one `at` is.
fn outside_macros(steps: &[&Trail], at: usize) -> usize {
    at - steps[..at].iter().rev().take_while(|step| step.is_macro).count()
}

fn rounded(share: f64) -> f64 {
    (share * 100.0).round() / 100.0
}

fn signal_match(
    component: &str,
    sources: &Sources<'_>,
    corpus: &Corpus<'_>,
    found: &Found<'_>,
) -> SignalMatch {
    let mut via = Vec::<Hop>::new();
    for (access, share) in &found.path {
        let steps = access.trail.steps();
        // Calls from one of the component's functions to another are not on the way to the signal.
        let is_own = |at: &usize| sources.file(steps[*at].site.file).own;
        let first = match access.own {
            true => (0..steps.len()).take_while(is_own).last().unwrap_or(0),
            false => steps.len() - 1,
        };
        let first = (0..first)
            .find(|&at| crate::conventions::names_an_access(&steps[at].call))
            .unwrap_or(first);
        let first = access.handling_step().map_or(first, |step| step.min(first));
        let first = if access.own { outside_macros(&steps, first) } else { first };
        for Trail { call, site, .. } in &steps[first..] {
            let file = sources.file(site.file);
            via.push(Hop {
                component: if file.own { component.to_owned() } else { file.stem() },
                call: call.to_string(),
                file: sources.name(site.file),
                line: site.line,
                kind: if via.is_empty() { HopKind::Origin } else { HopKind::Bridge },
                confidence: 1.0,
            });
        }
        via.last_mut().into_iter().for_each(|hop| hop.confidence = *share);
    }
    via.last_mut().into_iter().for_each(|hop| hop.kind = HopKind::Terminal);
    let (entry, confidence) = (corpus.entry(found.signal), rounded(found.confidence()));
    SignalMatch {
        signal: entry.name.clone(),
        dbc: Some(entry.dbc.path.clone()),
        interface: entry.dbc.interface.clone(),
        matched_identifier: found.path.last().map(|(access, _)| access.identifier.to_string()),
        confidence,
        ai_confidence: Some(rounded(found.likeness)),
        review_required: confidence < REVIEW_BELOW,
        file: via.first().map(|hop| hop.file.clone()),
        line: via.first().map(|hop| hop.line),
        via,
    }
}

fn unmatched(sources: &Sources<'_>, corpus: &Corpus<'_>, miss: &Miss<'_>) -> Unmatched {
    let Miss { access, identifier, reason, candidates } = miss;
    let steps = access.trail.steps();
    let last = access.handling_step().unwrap_or(usize::MAX).min(steps.len() - 1);
    let own = steps[..=last].iter().rposition(|step| sources.file(step.site.file).own);
    let site = own.map_or(access.trail.site, |at| steps[outside_macros(&steps, at)].site);
    Unmatched {
        identifier: identifier.clone(),
        direction: (access.kind != Kind::Mention).then_some(access.direction),
        file: sources.name(site.file),
        line: site.line,
        reason: (*reason).to_owned(),
        candidates: candidates.iter().map(|&id| corpus.entry(id).name.clone()).collect(),
    }
}
