//! The blocks in the files that the history keeps for a project.

use rigd_api::ops::{BlockList, BlockShown, CreateBlock, GetBlock, KeptBlock, ListBlocks};
use rigd_api::runs::DEFAULT_PROJECT;
use rigd_base::text::{counted, printable};
use rigd_base::{ErrorType, Failure, limits, suggest};
use rigd_suite::manifest::{Files, Manifest};
use serde_json::json;

use crate::database::History;
use crate::page::Page;
use crate::tables::files::Sources;

impl History {
    pub fn list_blocks(&self, request: &ListBlocks) -> Result<BlockList, Failure> {
        let (start, mut page) = (request.cursor.unwrap_or(0), Page::of(limits::LISTED));
        all(self, request.project.as_deref())?.into_iter().skip(start).all(|block| {
            let BlockShown { name, path, params, steps, .. } = block;
            page.take(KeptBlock { name, path, params, step_count: steps.len() })
        });
        let cursor = page.truncated.then(|| start + page.items.len());
        Ok(BlockList { summary: page.summary("block"), blocks: page.items, cursor })
    }

    pub fn block(&self, request: &GetBlock) -> Result<BlockShown, Failure> {
        let mut blocks = all(self, request.project.as_deref())?;
        blocks.retain(|block| {
            request.path.as_ref().is_none_or(|path| Files::name_of(path) == block.path)
        });
        let guess = suggest::did_you_mean(&request.name, blocks.iter().map(|block| &*block.name));
        blocks.retain(|block| block.name == request.name);
        match &blocks[..] {
            [only] => Ok(only.clone()),
            [] => Err(Failure::new(
                ErrorType::NotFound,
                printable(&format!("the project has no block `{}` there{guess}", request.name)),
                "list_blocks shows them",
            )),
            several => {
                let paths = Vec::from_iter(several.iter().take(20).map(|block| &*block.path));
                let summary = printable(&format!("several files have a block `{}`", request.name));
                Err(Failure::invalid_argument(
                    summary,
                    format!("give `path`: {}", paths.join(", ")),
                ))
            }
        }
    }

    pub fn create_block(&self, request: &CreateBlock) -> Result<BlockShown, Failure> {
        let CreateBlock { project, name, params, steps } = request;
        if steps.is_empty() {
            return Err(Failure::invalid_argument("`steps` is empty", "give at least one"));
        }
        let path = format!("blocks/{name}.yaml");
        // JSON is YAML.
        let content = json!({"blocks": {name: {"params": params, "steps": steps}}}).to_string();
        let manifest = parse(&path, content.as_bytes());
        let block = shown(&manifest).next();
        manifest.problems.or(())?;
        let block = block
            .ok_or_else(|| Failure::invalid_argument("no block can have this name", "rename it"))?;
        let sources = Sources { files: [(path, content.into())].into(), ..Sources::default() };
        self.pin(project.as_deref().unwrap_or(DEFAULT_PROJECT), &sources)?;
        Ok(block)
    }
}

fn all(history: &History, project: Option<&str>) -> Result<Vec<BlockShown>, Failure> {
    let project = project.unwrap_or(DEFAULT_PROJECT);
    history.check_project(project)?;
    let mut blocks = Vec::new();
    for (path, hash) in history.project_files(project)? {
        let content = history.file(hash)?.unwrap_or_default();
        if Manifest::are_blocks(String::from_utf8_lossy(&content).trim_start_matches('\u{feff}')) {
            blocks.extend(shown(&parse(&path, &content)));
        }
    }
    Ok(blocks)
}

/// Parses a file without those that it includes, so that each block is listed once, with its own
/// file.
fn parse(path: &str, content: &[u8]) -> Manifest {
    Manifest::parse_either(path, &Files::from_iter([(path, content)]))
}

fn shown(manifest: &Manifest) -> impl Iterator<Item = BlockShown> {
    manifest.blocks.iter().map(|(name, block)| {
        let ((params, steps), path) = (block.as_written(), manifest.path.clone());
        let summary = printable(&format!("{name} of {path} has {}", counted(steps.len(), "step")));
        BlockShown { summary, name: name.clone(), path, params, steps }
    })
}
