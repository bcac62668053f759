//! What a project asks of this crate, which builds on it.

use std::path::Path;

use futures::future::BoxFuture;
use rigd_api::ops::{LitmusRead, MatchProduct, Operation, ReadLitmus};
use rigd_base::Failure;
use rigd_client::Bench;
use rigd_project::{Peers, Project};

use crate::import::crucihil;
use crate::litmus;

pub struct Translators;

impl Peers for Translators {
    fn translate_rig(&self, text: &str, path: &Path) -> Result<String, Failure> {
        Ok(crucihil::convert(text, path, Some(path))?.text)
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
