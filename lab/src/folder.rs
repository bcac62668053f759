//! A lab's folder, of which each node has a copy.

mod address;
mod certificates;
mod members;
mod node;
mod secrets;

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rigd_base::Failure;
use rigd_base::file::read_text;
use rigd_lab::{LabFile, Member};

pub use self::address::Address;
use self::certificates::{Certificates, TLS_NAME};
pub use self::members::{Key, Members};
pub use self::node::Node;
pub use self::secrets::{cannot, new_key, public_key, write_secret};

const LAB_FILE: &str = "serve.lab";
const NODES: &str = "nodes";
const MEMBERS: &str = "members.json";
const LARGEST_FILE: u64 = 4 << 20;

pub struct Folder {
    path: PathBuf,
    /// This is the file of `riglab serve`. Those of the members differ only in name and key.
    pub file: LabFile,
    pub nodes: Vec<Node>,
}

impl Folder {
    pub fn init(path: &Path, listen: Vec<Address>) -> Result<Self, Failure> {
        let addresses = Address::of_nodes(listen)?;
        if fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Failure::invalid_argument(
                format!("{} is not empty", path.display()),
                "name a new folder: a second init would lock out every member of a lab",
            ));
        }
        fs::create_dir_all(path)
            .and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o700)))
            .map_err(cannot("make", path))?;
        let certificates =
            Certificates::generate(&addresses).map_err(cannot("make keys in", path))?;
        let Member { role, name } = Member::leader();
        let file = LabFile {
            path: PathBuf::new(),
            role,
            name,
            servers: addresses.iter().map(Address::for_members).collect(),
            key: new_key().0,
            tls_name: Some(TLS_NAME.into()),
            certificate: certificates.authority,
        };
        let nodes: String = addresses.iter().map(|address| format!("{address}\n")).collect();
        for (name, text) in [
            ("ca.pem", file.certificate.as_str()),
            ("node.pem", &certificates.node),
            ("node.key", &certificates.node_key),
            (NODES, &nodes),
            (MEMBERS, "{}"),
            (LAB_FILE, &file.to_toml()),
        ] {
            write_secret(&path.join(name), text)?;
        }
        let folder = Self::open(path)?;
        for node in &folder.nodes {
            node.write_configuration(&folder.nodes)?;
            node.write_account(&folder.file, &Members::default(), None)?;
        }
        Ok(folder)
    }

    pub fn open(path: &Path) -> Result<Self, Failure> {
        let path = std::path::absolute(path).map_err(cannot("find", path))?;
        let refuse = |cause: String| {
            Failure::invalid_argument(
                format!("cannot use {} as a lab's folder: {cause}", path.display()),
                "name the folder that `riglab init` has made, as the account that owns it",
            )
        };
        let listed = read_text(&path.join(NODES), LARGEST_FILE)
            .map_err(|cause| refuse(format!("its file `{NODES}`: {cause}")))?;
        let addresses = listed.split_whitespace().map(str::parse);
        let addresses = Address::of_nodes(addresses.collect::<Result<_, _>>().map_err(refuse)?)?;
        let nodes = (1..).zip(addresses).map(|(number, at)| Node::new(&path, number, at)).collect();
        Ok(Self { file: LabFile::load(&path.join(LAB_FILE))?, nodes, path })
    }

    /// Gives the file with which this computer connects straight to one of `nodes`.
    pub fn file_through(&self, nodes: &[Node]) -> LabFile {
        let servers = nodes.iter().map(|node| node.address.for_nodes()).collect();
        LabFile { servers, ..self.file.clone() }
    }

    pub fn members(&self) -> Result<Members, Failure> {
        let path = self.path.join(MEMBERS);
        let text = read_text(&path, LARGEST_FILE).map_err(cannot("read", &path))?;
        serde_json::from_str(&text).map_err(cannot("read", &path))
    }

    /// Nothing is stored if `change` fails. Other programs that change the members wait their turn.
    pub fn change_members<T>(
        &self,
        change: impl FnOnce(&mut Members) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let lock = File::open(&self.path).map_err(cannot("open", &self.path))?;
        lock.lock().map_err(cannot("lock", &self.path))?;
        let before = self.members()?;
        let mut members = before.clone();
        let outcome = change(&mut members)?;
        if members != before {
            let text = serde_json::to_string_pretty(&members).expect("the keys are strings");
            write_secret(&self.path.join(MEMBERS), &text)?;
        }
        Ok(outcome)
    }
}
