//! A report in each of its formats.

use rigd_api::ops::ReportFormat;
use rigd_api::runs::{Run, TestResult};
use serde::Serialize;

use crate::report::{CaptureLinks, Report};
use crate::requirements::{Requirement, requirements};
use crate::{ctrf, html, junit};

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    run: &'a Run,
    /// What this report lacks.
    left_out: Option<String>,
    requirements: Vec<Requirement<'a>>,
    /// Where each capture is, from the report's folder.
    captures: &'a CaptureLinks,
    results: &'a [TestResult],
}

impl Report {
    pub fn render(&self, format: ReportFormat) -> String {
        self.render_beside(format, &CaptureLinks::new())
    }

    /// A document that leads to these `captures`.
    pub fn render_beside(&self, format: ReportFormat, captures: &CaptureLinks) -> String {
        match format {
            ReportFormat::Junit => junit::render(self),
            ReportFormat::Ctrf => pretty(&ctrf::document(self)),
            ReportFormat::Html => html::render(self, captures),
            ReportFormat::Json => pretty(&Json {
                run: &self.run,
                left_out: self.left_out(),
                requirements: requirements(self),
                captures,
                results: self.results(),
            }),
        }
    }

    /// A whole document that leaves out what it must to stay within `bytes`, and says so.
    pub fn render_within(&mut self, format: ReportFormat, bytes: usize) -> String {
        loop {
            let text = self.render(format);
            if text.len() <= bytes || !self.results.shrink() {
                return text;
            }
        }
    }
}

fn pretty(document: &impl Serialize) -> String {
    serde_json::to_string_pretty(document).expect("reports have only string keys") + "\n"
}
