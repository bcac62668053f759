//! The handler of each operation that the client carries out.

use rigd_api::ops::*;
use rigd_base::{Failure, Reply};
use rigd_client::{Bench, environment};

use super::downloads;
use crate::project::Project;
use crate::{analyze, author, coverage, generate, products, suites, verify};

trait Handler: Operation {
    async fn handle(self, bench: &Bench, project: &Project) -> Result<Self::Response, Failure>;
}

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

impl Handler for ListRigs {
    async fn handle(self, bench: &Bench, _: &Project) -> Result<Self::Response, Failure> {
        let registry = environment::registry();
        Ok(registry.list_rigs(&registry.load()?, bench.endpoint().as_ref()).await)
    }
}

impl Handler for GetRigConfig {
    async fn handle(self, bench: &Bench, _: &Project) -> Result<Self::Response, Failure> {
        environment::registry().get_rig_config(&self, bench).await
    }
}

impl Handler for ListTests {
    async fn handle(self, _: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        suites::tools::list_tests(project, &self)
    }
}

impl Handler for SaveSuite {
    async fn handle(self, bench: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        suites::tools::save_suite(bench, project, &self).await
    }
}

impl Handler for ListSpecifications {
    async fn handle(self, _: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        products::tools::list(project, &self)
    }
}

impl Handler for GetSpecification {
    async fn handle(self, _: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        products::tools::get(project, &self)
    }
}

impl Handler for SaveSpecification {
    async fn handle(self, _: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        products::tools::save(project, &self)
    }
}

impl Handler for MatchProduct {
    async fn handle(self, bench: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        project.peers.match_product(bench, project, &self).await
    }
}

impl Handler for ReadLitmus {
    async fn handle(self, _: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        project.peers.read_litmus(project, self)
    }
}

impl Handler for ExportMeasurements {
    async fn handle(self, bench: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        downloads::measurements(bench, project, &self).await
    }
}

impl Handler for AnalyzeComponent {
    async fn handle(self, bench: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        analyze::analyze_component(Some(bench), project, &self).await
    }
}

impl Handler for VerifySuite {
    async fn handle(self, bench: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        verify::tools::verify_suite(bench, project, &self).await
    }
}

impl Handler for GetStrengthReport {
    async fn handle(self, _: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        verify::tools::get_strength_report(project, &self)
    }
}

impl Handler for GenerateTestSuite {
    async fn handle(self, bench: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        generate::generate_test_suite(bench, project, &self).await
    }
}

impl Handler for AuthorComponent {
    async fn handle(self, bench: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        author::author_component(bench, project, &self).await
    }
}

impl Handler for DetectCoverageGaps {
    async fn handle(self, bench: &Bench, project: &Project) -> Result<Self::Response, Failure> {
        coverage::detect(bench, project, &self).await
    }
}
