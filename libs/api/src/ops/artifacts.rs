//! Giving the rig a file.

use super::Base64;
use super::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArtifactUpload {
    /// The file's name, such as "app.elf". The name of a raw binary must end in ".bin".
    pub name: String,
    /// The file or a piece of it, as base64, of at most 512 KiB before encoding. Without it, the
    /// result tells how much of `sha256` the rig has.
    pub data: Option<Base64>,
    /// Where this piece begins in the file, which is the last result's `received`. The default is
    /// 0.
    pub offset: Option<u64>,
    /// The length of the whole file. Every piece needs it.
    pub size: Option<u64>,
    /// The SHA-256 of the whole file, in hex. Every piece needs it.
    pub sha256: Option<ArtifactId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Uploaded {
    pub summary: String,
    /// The file's SHA-256, by which other tools take it once it is `complete`.
    pub artifact: ArtifactId,
    /// Whether the whole file is there, and has passed its checks.
    pub complete: bool,
    /// How many bytes of the file the rig has.
    pub received: u64,
    /// The file's name.
    pub name: String,
    /// The file's format: `elf`, `hex`, `bin`, a log's format such as `blf`, or `text`. It is null
    /// until the file is complete.
    pub format: Option<String>,
    /// What an ELF was built for, such as `arm` or `riscv`.
    pub architecture: Option<String>,
    /// How many bytes the file puts in the chip. It is null for a log, and until the file is
    /// complete.
    pub load_size: Option<u64>,
    /// The first 64 pieces of memory that the file fills. A raw binary does not tell.
    pub segments: Vec<LoadedSegment>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LoadedSegment {
    /// The address in hex, such as "0x08000000".
    pub address: String,
    /// The size in bytes.
    pub size: u64,
}

impl Operation for ArtifactUpload {
    const SPEC: Spec = Spec::bench(
        "artifact_upload",
        "Give the rig a firmware file (ELF, Intel HEX or raw binary), a CAN log, or a suite's \
         .yaml or .dbc. It is kept under its SHA-256, which other tools take as `artifact`. \
         Nothing is flashed.",
        r#"{"name": "word.hex", "data": "OjA0MDAwMDAwREVBREJFRUZDNAo6MDAwMDAwMDFGRgo="}"#,
    )
    .on(ResourceKind::Target)
    // The toolset `bus` takes logs, also on a rig that has nothing to flash.
    .also_listed_in(Toolset::Bus)
    .with_local_file(LocalFile::Upload)
    .no_step("give the file as `path` to the step that uses it")
    .upkeep();
    type Response = Uploaded;

    fn check(&self) -> Result<(), Failure> {
        let length = self.data.as_ref().map_or(0, |data| data.0.len());
        check_at_most("the length of `name`", self.name.len(), limits::FILE_NAME_BYTES)?;
        check_at_most("the number of bytes in `data`", length, limits::UPLOAD_PIECE_BYTES)?;
        let end = self.offset.unwrap_or(0).saturating_add(length as u64);
        let whole = self.data.is_some()
            && self.offset.unwrap_or(0) == 0
            && self.size.is_none_or(|size| size == end);
        let problem = if let Some(size) = self.size.filter(|&size| end > size) {
            format!("this piece ends at {end}, and `size` is {size}")
        } else if whole || (self.size.is_some() && self.sha256.is_some()) {
            return Ok(());
        } else {
            "this is not a whole file, so it needs `size` and `sha256`".to_owned()
        };
        Err(Failure::invalid_argument(
            format!("artifact_upload: {problem}"),
            "give a small file whole as `data`; give each piece of a larger one with `offset`, \
             and the `size` and `sha256` of the whole; through hilctl, give `path`",
        ))
    }
}
