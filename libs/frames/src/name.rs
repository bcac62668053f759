//! The name of a resource.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The name of a bus, port or other resource. It is safe to print and to use as one word of a log line.
// Every event holds one, so it is a thin pointer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(Arc<String>);

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a valid name: use 1 to {max} letters, digits, '_', '-' or '.'",
    max = Name::MAX_LEN
)]
pub struct NameError(String);

impl Name {
    pub const MAX_LEN: usize = 32;
    const RIG: &str = "rig";

    /// The name under which events that concern every resource are recorded.
    pub fn rig() -> Self {
        Self(Arc::new(Self::RIG.to_owned()))
    }

    pub fn is_rig(&self) -> bool {
        &**self == Self::RIG
    }
}

impl TryFrom<String> for Name {
    type Error = NameError;

    fn try_from(text: String) -> Result<Self, NameError> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
        if (1..=Self::MAX_LEN).contains(&text.len()) && text.bytes().all(allowed) {
            Ok(Self(Arc::new(text)))
        } else {
            Err(NameError(text.chars().take(2 * Self::MAX_LEN).collect()))
        }
    }
}

impl FromStr for Name {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        text.to_owned().try_into()
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

crate::json_schema_for!(Name, inline: true, {"type": "string"});
