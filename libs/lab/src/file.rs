//! The one file that a member needs: where the lab is, its certificate, and the member's key.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use nkeys::KeyPair;
use rigd_base::Failure;
use rigd_base::file::read_text;
use rigd_base::text::printable;
use rigd_frames::Name;
use serde::Deserialize;

use crate::{Member, Role};

const LARGEST_FILE: u64 = 64 << 10;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LabFile {
    #[serde(skip)]
    pub path: PathBuf,
    pub role: Role,
    pub name: Name,
    /// Each is `HOST:PORT`.
    pub servers: Vec<String>,
    /// The seed of an NKey.
    pub key: String,
    /// The servers' certificates are checked against this name, so that any address, forward or
    /// proxy can lead to them. Without it, they are checked against the host.
    pub tls_name: Option<String>,
    /// The authority that has signed the servers' certificates, as PEM.
    pub certificate: String,
}

impl LabFile {
    pub fn load(path: &Path) -> Result<Self, Failure> {
        let refuse = |cause: &dyn Display| {
            Failure::invalid_argument(
                printable(&format!("cannot use {} as a lab file: {cause}", path.display())),
                "give the file that `riglab add DIR bench|user NAME -o FILE` has written",
            )
        };
        let text = read_text(path, LARGEST_FILE).map_err(|cause| refuse(&cause))?;
        let file = Self::parse(&text).map_err(|cause| refuse(&cause))?;
        Ok(Self { path: std::path::absolute(path).map_err(|cause| refuse(&cause))?, ..file })
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        // The whole error would quote its line, which may hold the key.
        let file: Self = toml::from_str(text).map_err(|error| error.message().to_owned())?;
        KeyPair::from_seed(&file.key).map_err(|_| "its `key` is damaged")?;
        if file.servers.is_empty() {
            return Err("its `servers` are empty".into());
        }
        Ok(file)
    }

    pub fn member(&self) -> Member {
        Member { role: self.role, name: self.name.clone() }
    }

    pub fn require_role(&self, needed: Role) -> Result<(), Failure> {
        if self.role == needed {
            return Ok(());
        }
        Err(Failure::invalid_argument(
            format!("{} has the key of {}, not a {needed}'s", self.path.display(), self.member()),
            format!("`riglab add DIR {needed} NAME -o FILE` writes the file of a {needed}"),
        ))
    }

    pub fn to_toml(&self) -> String {
        let Self { role, name, servers, key, certificate, .. } = self;
        let tls_name = self.tls_name.iter().map(|name| format!("tls_name = {name:?}\n"));
        format!(
            "# Whoever has this file is {name} in the lab. Keep it secret.\n\
             role = \"{role}\"\nname = \"{name}\"\nservers = {servers:?}\nkey = \"{key}\"\n\
             {}certificate = '''\n{}\n'''\n",
            tls_name.collect::<String>(),
            certificate.trim()
        )
    }
}
