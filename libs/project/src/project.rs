//! The project that a client works in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::future::BoxFuture;
use rigd_api::ops::{LitmusRead, MatchProduct, Operation, ReadLitmus, Uploaded};
use rigd_base::Failure;
use rigd_client::{Bench, Connection, upload};

use crate::roots::Roots;
use crate::{Observer, files};

/// Reads the files of other test tools. That code builds on this crate, so it is handed in.
pub trait Peers: Send + Sync {
    /// Gives the rig file for the `text` of CruciHiL's rig at `path`.
    fn translate_rig(&self, text: &str, path: &Path) -> Result<String, Failure>;

    fn read_litmus(&self, project: &Project, request: ReadLitmus) -> Result<LitmusRead, Failure>;

    fn match_product<'a>(
        &self,
        bench: &'a Bench,
        project: &'a Project,
        request: &'a MatchProduct,
    ) -> BoxFuture<'a, Result<<MatchProduct as Operation>::Response, Failure>>;
}

/// Relative paths start at the working folder, which is the project's root.
#[derive(Clone)]
pub struct Project {
    /// These say which files may be named.
    pub roots: Roots,
    pub observer: Arc<dyn Observer>,
    pub peers: &'static dyn Peers,
}

impl Project {
    /// Gives the file to read or write for `typed`, if the roots allow it. It need not exist.
    pub fn resolve(&self, typed: &Path) -> Result<PathBuf, Failure> {
        self.roots.resolve(typed)
    }

    pub const fn is_confined(&self) -> bool {
        matches!(self.roots, Roots::Within(_))
    }

    /// Gives this project as an agent has it, who can name no file outside.
    pub fn confined(&self) -> Result<Self, Failure> {
        let mut confined = self.clone();
        if !self.is_confined() {
            confined.roots = Roots::of_project(Vec::new())?;
        }
        Ok(confined)
    }

    pub fn read_text(&self, typed: &Path) -> Result<String, Failure> {
        files::read_text(&self.resolve(typed)?)
    }

    pub async fn upload(
        &self,
        connection: &mut Connection,
        typed: &Path,
    ) -> Result<Uploaded, Failure> {
        upload::file_typed_as(connection, &self.resolve(typed)?, typed).await
    }
}
