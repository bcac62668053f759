use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::values::{Typed, TypedVisitor, ValueError, text_form, typed};

/// Runs are numbered from 1 on each rig. In JSON the number is a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunId(pub u32);

typed!(RunId, "integer", "the id of a run, such as \"12\"");

impl FromStr for RunId {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        text.trim().parse().map(Self).map_err(|_| Self::refuse(text))
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A run as a user names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunRef {
    #[default]
    Latest,
    Id(RunId),
}

typed!(RunRef, "integer", "the id of a run, such as \"12\", or \"latest\"");

impl From<RunId> for RunRef {
    fn from(id: RunId) -> Self {
        Self::Id(id)
    }
}

impl FromStr for RunRef {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        if text.trim().eq_ignore_ascii_case("latest") {
            return Ok(Self::Latest);
        }
        text.parse().map(Self::Id).map_err(|_| Self::refuse(text))
    }
}

impl fmt::Display for RunRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latest => f.write_str("latest"),
            Self::Id(id) => id.fmt(f),
        }
    }
}
