//! The handler of each operation that the client carries out.

use rigd_api::ops::*;
use rigd_base::Reply;
use rigd_client::{environment, registry};

use super::downloads;
use crate::error::with_error_field;
use crate::prelude::*;
use crate::verify::{self, TrialRig};
use crate::{Project, analyze, author, coverage, generate, products, suites};

trait Handler: Operation {
    async fn handle(self, bench: &Bench, project: &Project) -> Result<Self::Response, Failure>;
}

/// Implements [`Handler`] for each operation, by an expression of these three names.
macro_rules! handlers {
    (|$request:ident, $bench:ident, $project:ident| $($operation:ident => $body:expr,)*) => {
        $(impl Handler for $operation {
            #[allow(unused_variables, reason = "not every handler needs all three")]
            async fn handle(self, $bench: &Bench, $project: &Project) -> Result<Self::Response, Failure> {
                let $request = self;
                $body
            }
        })*
    };
}

handlers! {
    |request, bench, project|
    ListRigs => environment::registry().list_rigs(bench).await,
    RegisterRig => registry::register_rig(request, bench).await,
    GetRigConfig => environment::registry().get_rig_config(&request, bench).await,
    GetLabStatus => bench.leader()?.call(&request).await,
    DrainBench => bench.leader()?.call(&request).await,
    PickBench => bench.leader()?.call(&request).await,
    ListTests => suites::tools::list_tests(project, &request),
    SaveSuite => suites::tools::save_suite(bench, project, &request).await,
    ListSpecifications => products::tools::list(project, &request),
    GetSpecification => products::tools::get(project, &request),
    SaveSpecification => products::tools::save(project, &request),
    MatchProduct => project.peers.match_product(bench, project, &request).await,
    ReadLitmus => project.peers.read_litmus(project, request),
    VerifySuite => {
        let rig = TrialRig::of_tool(bench, project, request.rig_toml_path.as_ref());
        let rig = rig.map_err(with_error_field)?;
        verify::tools::verify_on(&rig, project, &request).await.map_err(with_error_field)
    },
    GetStrengthReport => verify::tools::get_strength_report(project, &request),
    ExportMeasurements => downloads::measurements(&bench.of_runs(), project, &request).await,
    AuthorComponent => author::author_component(bench, project, &request).await,
    GenerateTestSuite => generate::generate_test_suite(bench, project, &request).await,
    DetectCoverageGaps => coverage::detect(bench, project, &request).await,
    AnalyzeComponent => analyze::analyze_component(Some(bench), project, &request).await,
}

/// The match comes from the table, so an operation without a handler does not compile.
macro_rules! dispatch {
    (live: $live:tt, bench: $bench:tt, client: [$($operation:ident),*]) => {
        pub async fn dispatch(
            bench: &Bench,
            project: &Project,
            request: ClientRequest,
        ) -> Result<Reply, Failure> {
            match request {
                $(ClientRequest::$operation(request) => {
                    Ok($operation::reply(&Box::pin(request.handle(bench, project)).await?))
                })*
            }
        }
    };
}

rigd_api::operation_table!(dispatch);
