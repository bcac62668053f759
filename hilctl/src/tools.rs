//! Calling a tool on the side that carries it out.

mod download;
mod export;
pub mod gaps;
pub mod generate;
mod measurements;
mod report;
mod run_suite;
pub mod specifications;
mod suites;

use rigd_api::ops::{ClientRequest as Request, Measure, Operation, RunTestSuite, Side, Tool};
use rigd_base::{Failure, Reply};
use serde_json::Value;

use crate::benches::{Benches, probe};
use crate::local_paths;
use crate::roots::Roots;
use crate::target::Target;

pub async fn call(
    target: &Target,
    roots: &Roots,
    tool: &str,
    mut arguments: Value,
) -> Result<Reply, Failure> {
    if let Some(request) = export::with_path(tool, &arguments) {
        return Ok(Reply::success(&export::to_file(target, roots, request).await?));
    }
    if let Some(request) = report::with_path(tool, &arguments) {
        return Ok(Reply::success(&report::to_file(target, roots, request).await?));
    }
    if tool == Measure::SPEC.name {
        crate::products::fill_in(roots, &mut arguments)?;
    }
    if tool == RunTestSuite::SPEC.name {
        return run_suite::call(&mut target.connect().await?, roots, arguments).await;
    }
    // A tool that we do not know may be a later daemon's.
    if !Tool::named(tool).is_ok_and(|tool| tool.spec.side == Side::Client) {
        return local_paths::call(&mut target.connect().await?, roots, tool, arguments).await;
    }
    Ok(match Request::parse(tool, arguments)? {
        Request::ListRigs(_) => {
            Reply::success(&probe::list_rigs(&Benches::load()?, target.place().as_ref()).await)
        }
        Request::MatchProduct(request) => {
            Reply::success(&crate::litmus::matching::match_product(target, roots, &request).await?)
        }
        Request::ReadLitmus(request) => Reply::success(&crate::litmus::read(roots, request)?),
        Request::GetRigConfig(request) => {
            Reply::success(&probe::get_rig_config(request, target).await?)
        }
        Request::ExportMeasurements(request) => {
            Reply::success(&measurements::export(target, roots, request).await?)
        }
        Request::AnalyzeComponent(it) => {
            Reply::success(&crate::analyze::analyze_component(Some(target), roots, &it).await?)
        }
        Request::VerifySuite(request) => {
            Reply::success(&crate::verify::tools::verify_suite(target, roots, &request).await?)
        }
        Request::GetStrengthReport(request) => {
            Reply::success(&crate::verify::tools::get_strength_report(roots, &request)?)
        }
        Request::ListTests(request) => Reply::success(&suites::list_tests(roots, &request)?),
        Request::AuthorComponent(request) => {
            Reply::success(&crate::author::author_component(target, roots, &request).await?)
        }
        Request::GenerateTestSuite(request) => {
            Reply::success(&generate::generate_test_suite(target, roots, &request).await?)
        }
        Request::DetectCoverageGaps(it) => Reply::success(&gaps::detect(target, roots, &it).await?),
        Request::ListSpecifications(it) => Reply::success(&specifications::list(roots, &it)?),
        Request::GetSpecification(it) => Reply::success(&specifications::get(roots, &it)?),
        Request::SaveSpecification(it) => Reply::success(&specifications::save(roots, &it)?),
        Request::SaveSuite(request) => {
            Reply::success(&suites::save_suite(target, roots, &request).await?)
        }
    })
}
