use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use rigd_base::text::shortened;
use rigd_base::{Failure, limits};
use rigd_rigfile::ResourceKind;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Operation, Spec, check_at_most};

/// The SHA-256 of a file, in hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ArtifactId(pub [u8; 32]);

impl FromStr for ArtifactId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut digest = [0; 32];
        hex::decode_to_slice(text.trim(), &mut digest).map(|()| Self(digest)).map_err(|_| {
            format!(
                "{:?} is not a SHA-256 of 64 hex digits, as artifact_upload returns it \
                 (through hilctl, give a file as `path`)",
                shortened(text, 80)
            )
        })
    }
}

impl fmt::Display for ArtifactId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

/// Bytes as base64. Line breaks and missing padding are taken as they come.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Base64(pub Vec<u8>);

impl FromStr for Base64 {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits: String = text.split_ascii_whitespace().collect();
        let bytes = STANDARD_NO_PAD.decode(digits.trim_end_matches('='));
        bytes.map(Self).map_err(|cause| format!("it is not base64: {cause}"))
    }
}

impl fmt::Display for Base64 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&STANDARD.encode(&self.0))
    }
}

macro_rules! as_string {
    ($($type:ident),*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }

        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string"})
            }
        }
    )*};
}

as_string!(ArtifactId, Base64);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArtifactUpload {
    /// The file's name, such as "app.elf". That of a raw binary must end in ".bin".
    pub name: String,
    /// The file or a piece of it, as base64: at most 512 KiB before encoding. With none, the result
    /// tells how much of `sha256` the rig has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Base64>,
    /// Where this piece begins in the file: the last result's `received`. Default 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    /// The length of the whole file. Every piece needs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// The SHA-256 of the whole file, in hex. Every piece needs it.
    #[serde(skip_serializing_if = "Option::is_none")]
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
    /// `elf`, `hex`, `bin`, a log's format such as `blf`, or `text`; null until it is complete.
    pub format: Option<String>,
    /// What an ELF was built for, such as `arm` or `riscv`.
    pub architecture: Option<String>,
    /// How many bytes it puts in the chip; null for a log, and until it is complete.
    pub load_size: Option<u64>,
    /// Where it puts them: the first 64 pieces. A raw binary does not tell.
    pub segments: Vec<LoadedSegment>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LoadedSegment {
    /// In hex, such as "0x08000000".
    pub address: String,
    /// In bytes.
    pub size: u64,
}

impl Operation for ArtifactUpload {
    const SPEC: Spec = Spec::bench(
        "artifact_upload",
        "Give the rig a firmware file (ELF, Intel HEX or raw binary), a CAN log, or a suite's .yaml \
         or .dbc. It is kept under its SHA-256, which other tools take as `artifact`. Nothing is flashed.",
        r#"{"name": "word.hex", "data": "OjA0MDAwMDAwREVBREJFRUZDNAo6MDAwMDAwMDFGRgo="}"#,
    )
    .on(ResourceKind::Target);
    type Response = Uploaded;

    fn check(&self) -> Result<(), Failure> {
        let length = self.data.as_ref().map_or(0, |data| data.0.len());
        check_at_most("the length of `name`", self.name.len(), limits::FILE_NAME_BYTES)?;
        check_at_most("the number of bytes in `data`", length, limits::UPLOAD_PIECE_BYTES)?;
        let end = self.offset.unwrap_or(0).saturating_add(length as u64);
        let whole = self.data.is_some()
            && self.offset.unwrap_or(0) == 0
            && self.size.is_none_or(|size| size == end);
        let problem = match self.size {
            Some(size) if end > size => format!("this piece ends at {end}, and `size` is {size}"),
            _ if whole || (self.size.is_some() && self.sha256.is_some()) => return Ok(()),
            _ => "this is not a whole file, so it needs `size` and `sha256`".to_owned(),
        };
        Err(Failure::invalid_argument(
            format!("artifact_upload: {problem}"),
            "give a small file whole as `data`; give each piece of a larger one with `offset`, \
             and the `size` and `sha256` of the whole; through hilctl, give `path`",
        ))
    }
}
