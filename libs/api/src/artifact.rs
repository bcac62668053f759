//! How a file crosses the socket: its id, and its bytes.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use rigd_base::text::shortened;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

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

        rigd_frames::json_schema_for!($type, inline: false, {"type": "string"});
    )*};
}

as_string!(ArtifactId, Base64);
