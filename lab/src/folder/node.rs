//! A node's own folder, and the configuration of its NATS server.

use std::fs;
use std::path::{Path, PathBuf};

use rigd_base::Failure;
use rigd_frames::Name;
use rigd_lab::{LabFile, Member, Role};

use super::address::Address;
use super::members::Members;
use super::secrets::{cannot, public_key, write_secret};

pub struct Node {
    pub name: Name,
    pub address: Address,
    /// The server runs here, so the paths in its configuration hold wherever the lab is copied.
    pub folder: PathBuf,
}

impl Node {
    pub const CONFIGURATION: &str = "nats.conf";

    pub(super) fn new(lab: &Path, number: usize, address: Address) -> Self {
        let name = format!("node-{number}");
        Self { folder: lab.join(&name), name: name.parse().expect("it is a valid name"), address }
    }

    pub fn member(&self) -> Member {
        Member { role: Role::Serve, name: self.name.clone() }
    }

    pub(super) fn write_configuration(&self, all: &[Self]) -> Result<(), Failure> {
        let Self { name, address, folder } = self;
        let tls = r#"cert_file: "../node.pem", key_file: "../node.key", timeout: 10"#;
        let mut text = format!(
            r#"# `riglab init` wrote this file, and riglab does not change it again.
server_name: "{name}"
listen: "{address}"
tls {{ {tls} }}
authorization {{ timeout: 10 }}
# A member whose link has died is dropped after 15 s.
ping_interval: "5s"
ping_max: 2
# By default, a write that has been acknowledged may be lost for two minutes.
jetstream {{ store_dir: ".", sync_interval: always }}
accounts {{
  include "account.conf"
}}
"#
        );
        if all.len() > 1 {
            let others = all.iter().filter(|node| node.name != *name);
            let routes = others.map(|node| format!("nats-route://{}", node.address.for_routes()));
            let (listen, routes) = (address.for_routes(), routes.collect::<Vec<_>>());
            text += &format!(
                r#"cluster {{
  name: "riglab"
  listen: "{listen}"
  routes: {routes:?}
  # Both ends of a route must show the nodes' certificate.
  tls {{ {tls}, ca_file: "../ca.pem" }}
  authorization {{ timeout: 10 }}
}}
"#
            );
        }
        fs::create_dir(folder).map_err(cannot("make", folder))?;
        write_secret(&folder.join(Self::CONFIGURATION), &text)
    }

    /// Writes which keys the server accepts, and the subjects of each. `probe` may do nothing.
    pub fn write_account(
        &self,
        serve: &LabFile,
        members: &Members,
        probe: Option<&str>,
    ) -> Result<(), Failure> {
        let restricted =
            |key: &str, rights: &str| format!("{{nkey: {key:?}, permissions: {{{rights}}}}}");
        let mut users = vec![format!("{{nkey: {:?}}}", public_key(serve))];
        users.extend(members.valid().map(|(public_key, key)| {
            let (publish, subscribe) = (key.member.outboxes(), key.member.inbox(">"));
            restricted(public_key, &format!("publish: {publish:?}, subscribe: [{subscribe:?}]"))
        }));
        let nothing = r#"publish: {deny: [">"]}, subscribe: {deny: [">"]}"#;
        users.extend(probe.map(|key| restricted(key, nothing)));
        let text = format!(
            "# `riglab serve` rewrites this file when the members change.\n\
             RIGLAB {{\n  jetstream: enabled\n  users: [\n    {}\n  ]\n}}\n",
            users.join("\n    ")
        );
        write_secret(&self.folder.join("account.conf"), &text)
    }
}
