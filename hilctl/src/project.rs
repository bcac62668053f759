//! The project as a person on the command line has it.

use std::path::Path;
use std::sync::Arc;

use futures::future::BoxFuture;
use rigd_api::ops::{LitmusRead, MatchProduct, Operation, ReadLitmus};
use rigd_base::{ErrorType, Failure};
use rigd_client::Bench;
use rigd_project::roots::Roots;
use rigd_project::{Peers, Project};

use crate::commands::setup::import::crucihil;
use crate::litmus;
use crate::output::Terminal;

/// A person may name any file, and is told on the terminal how the work goes.
pub fn project() -> Project {
    let observer = Arc::new(Terminal { lists_results: true });
    Project { roots: Roots::Anywhere, observer, peers: &Translators }
}

struct Translators;

impl Peers for Translators {
    fn translate_rig(&self, text: &str, path: &Path) -> Result<String, Failure> {
        let draft = crucihil::convert(text, path, Some(path));
        let remedy = "`hilctl import` shows more";
        Ok(draft.map_err(|error| error.into_failure_as(ErrorType::InvalidArgument, remedy))?.text)
    }

    fn read_litmus(&self, project: &Project, request: ReadLitmus) -> Result<LitmusRead, Failure> {
        litmus::read(project, request)
    }

    fn match_product<'a>(
        &self,
        bench: &'a Bench,
        project: &'a Project,
        request: &'a MatchProduct,
    ) -> BoxFuture<'a, Result<<MatchProduct as Operation>::Response, Failure>> {
        Box::pin(litmus::matching::match_product(bench, project, request))
    }
}
