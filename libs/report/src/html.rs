//! A run as one HTML page.

mod sweep;
mod trace;

use std::ops::Range;

use maud::{Markup, html};
use rigd_api::ops::Judgement;
use rigd_api::runs::{Attempt, Phase, StepResult, TestResult};
use rigd_base::json;
use rigd_base::text::shortened;

use crate::page::page;
use crate::report::{CaptureLinks, Report};
use crate::requirements::requirements;
use crate::words::{self, legible, legible_lines};

const STYLE: &str = include_str!("html/style.css");
/// So many failures are listed at the top and unfolded. A browser is slow with thousands.
const UNFOLDED: usize = 20;
/// The width of a figure, and the pixels between its axes.
const WIDTH: f64 = 960.0;
const COLUMNS: Range<f64> = 76.0..WIDTH - 24.0;

pub fn render(report: &Report, links: &CaptureLinks) -> String {
    let run = &report.run;
    let (word, class) = match (report.passed(), run.status.is_over()) {
        (true, _) => ("Passed", "pass"),
        (false, true) if words::has_no_verdict(run) => ("No verdict", "blocked"),
        (false, true) => ("Failed", "fail"),
        (false, false) => ("Unfinished", "fail"),
    };
    let title = legible(&format!("{}, run {}", shortened(&run.origin.suite_name, 120), run.run_id));
    let suites = report.by_suite();
    let in_order = suites.iter().flat_map(|(_, results)| results).zip(1_usize..);
    let failures = in_order.filter(|(result, _)| result.status.is_bad());
    let failures = Vec::from_iter(failures.take(UNFOLDED));
    let mut numbers = 1_usize..;
    let body = html! {
        h1 { (title) }
        (overview(report, word, class))
        @if !failures.is_empty() {
            ul.failures {
                @for (result, number) in &failures {
                    li {
                        a href={ "#test-" (number) } { (legible(&words::test_name(result))) }
                        " " (legible(&shortened(result.reason.as_deref().unwrap_or(""), 200)))
                    }
                }
            }
        }
        (requirement_table(report, links))
        (sweep::section(&report.results.series))
        @for (name, results) in &suites {
            h2 { (legible(name)) }
            @for (result, number) in results.iter().zip(&mut numbers) {
                (test(result, number, failures.iter().any(|&(_, listed)| listed == number), links))
            }
        }
    };
    page(&format!("{word}: {title}"), STYLE, &body)
}

fn caption(name: &str, unit: &str) -> String {
    if unit.is_empty() { legible(name) } else { legible(&format!("{name} [{unit}]")) }
}

fn overview(report: &Report, word: &str, class: &str) -> Markup {
    let run = &report.run;
    html! {
        @if let Some(notice) = words::virtual_notice(run) { p.notice { (legible(&notice)) } }
        div class={ "verdict " (class) } {
            strong { (word) } " " (legible(&words::verdict(run)))
            div.totals { (words::totals(&run.totals)) }
        }
        @if let Some(what) = report.left_out() {
            p.notice { "Left out of this page: " (what) "." }
        }
        dl.facts {
            div { dt { "started" } dd { (words::date(run.started_at.unwrap_or(run.queued_at))) } }
            @if let Some(seconds) = run.duration_s {
                div { dt { "duration" } dd { (words::duration(seconds)) } }
            }
            @for (name, value) in report.facts().into_iter().filter(|(name, _)| !name.starts_with("virtual")) {
                div.wide[value.len() >= 40] {
                    dt { (name.trim_end_matches("_id").replace('_', " ")) } dd { (legible(&value)) }
                }
            }
        }
    }
}

fn requirement_table(report: &Report, links: &CaptureLinks) -> Markup {
    let requirements = requirements(report);
    html! {
        @if !requirements.is_empty() {
            h2 { "Requirements" }
            table.requirements {
                tr { th { "Requirement" } th { "Verdict" } th { "Test" } th { "Status" } th { "Capture" } }
                @for requirement in &requirements {
                    @let (verdict, rows) = (json::word(&requirement.verdict), requirement.tests.len());
                    @for (row, test) in requirement.tests.iter().enumerate() {
                        tr {
                            @if row == 0 {
                                td rowspan=(rows) { (legible(requirement.id)) }
                                td rowspan=(rows) { span class={ "status " (verdict) } { (verdict) } }
                            }
                            td { a href={ "#test-" (test.number) } { (legible(&words::test_name(test.result))) } }
                            td {
                                span class={ "status " (test.result.status) } { (test.result.status) }
                                @for mark in words::marks(test.result) { span.mark { (mark) } }
                            }
                            td { @if let Some(id) = test.capture { (capture_link(id, links)) } }
                        }
                    }
                }
            }
        }
    }
}

fn capture_link(id: &str, links: &CaptureLinks) -> Markup {
    html! {
        @match links.get(id) {
            Some(address) => a href=(address) { code { (legible(id)) } },
            None => code { (legible(id)) },
        }
    }
}

fn test(result: &TestResult, number: usize, unfolded: bool, links: &CaptureLinks) -> Markup {
    let about = &result.about;
    let labels = about.place.iter().chain(&about.tags).chain(&about.requirements);
    html! {
        details id={ "test-" (number) } open[unfolded] {
            summary {
                span class={ "status " (result.status) } { (result.status) }
                span.name { (legible(&words::test_name(result))) }
                @if about.name != result.test_id { span.muted { (legible(&about.name)) } }
                @if let Some(bench) = &result.bench { span.muted { "on " (bench) } }
                @for mark in words::marks(result) { span.mark { (mark) } }
                span.time { (words::duration(result.duration)) }
            }
            div.body {
                p.muted { @for label in labels.chain(&about.ticket) { code { (legible(label)) } " " } }
                @if let Some(description) = &about.description {
                    p.lines { (legible_lines(description)) }
                }
                @if let (Some(reason), []) = (&result.reason, &result.attempts[..]) {
                    p.lines { (legible_lines(reason)) }
                }
                @for (attempt, number) in result.attempts.iter().zip(1..) {
                    @if result.attempts.len() > 1 { h3 { "Attempt " (number) ": " (attempt.status) } }
                    (attempt_details(attempt, links))
                }
            }
        }
    }
}

fn attempt_details(attempt: &Attempt, links: &CaptureLinks) -> Markup {
    let (evidence, output) = (&attempt.evidence, words::output(attempt));
    html! {
        @for error in &attempt.errors { p.lines.problem { (legible_lines(error)) } }
        @for gap in &evidence.gaps { p.notice { (legible(&gap.to_string())) } }
        @for trace in &evidence.traces { (trace::figure(trace, attempt)) }
        @if !attempt.steps.is_empty() {
            table {
                tr { th { "Time" } th { "Step" } th { "Outcome" } }
                @for step in &attempt.steps { (step_row(step)) }
            }
        }
        @for fault in &evidence.faults {
            p { "Fault from " (words::duration(fault.t)) ": " (legible(&fault.what)) }
        }
        @if !output.is_empty() { pre { (output.join("\n")) } }
        @if let Some(capture) = &evidence.capture {
            p.muted { "Its slice of the timeline is the capture " (capture_link(&capture.id, links)) }
        }
    }
}

fn step_row(step: &StepResult) -> Markup {
    html! {
        tr.problem[!step.ok] {
            td.time { (format!("{:.3} s", step.t)) }
            td {
                strong { (legible(&step.tool)) }
                @if step.phase != Phase::Steps { " " span.muted { (json::word(&step.phase)) } }
                " " code { (legible(&shortened(&step.arguments.to_string(), 400))) }
                @if let Some(place) = &step.place { div.muted { (legible(place)) } }
            }
            td {
                @match step.judgement.as_deref().filter(|_| !step.ok) {
                    Some(Judgement { expected, seen, .. }) => {
                        div { strong { "Expected " } (legible(expected)) }
                        div { strong { "Seen " } (legible(seen)) }
                    }
                    None => (legible(&step.summary)),
                }
                @if let Some(result) = &step.result { pre { (legible_lines(&format!("{result:#}"))) } }
            }
        }
    }
}
