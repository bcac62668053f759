//! Issuing keys, and telling the nodes of a change.

use std::path::Path;
use std::time::Duration;

use futures::future::join_all;
use rigd_base::Failure;
use rigd_frames::Name;
use rigd_lab::topics::Topic;
use rigd_lab::{Lab, LabFile, Member};

use crate::folder::{Folder, Key, Members, Node, new_key, public_key, write_secret};

/// A node whose server has just started listens within this time.
const STARTING: Duration = Duration::from_secs(1);

/// A node merges a list that it is sent, and answers with its own once that is in effect.
impl Topic for Members {
    const NAME: &str = "members";
    type Answer = Self;
}

/// Adds a member, and gives the text of its file.
pub fn issue(
    folder: &Folder,
    members: &mut Members,
    member: Member,
    is_admin: bool,
) -> Result<String, Failure> {
    let (key, public_key) = new_key();
    let file = LabFile { role: member.role, name: member.name.clone(), key, ..folder.file.clone() };
    members.add(public_key, Key { member, is_admin, is_revoked: false })?;
    Ok(file.to_toml())
}

/// Nobody is added unless the file can be written.
pub fn issue_to_file(
    folder: &Folder,
    member: Member,
    is_admin: bool,
    output: &Path,
) -> Result<(), Failure> {
    folder.change_members(|members| {
        let text = issue(folder, members, member, is_admin)?;
        if output.is_file()
            && let Ok(old) = LabFile::load(output)
            && let old_key = public_key(&old)
            && (old.key == folder.file.key || members.valid().any(|(key, _)| *key == old_key))
        {
            return Err(Failure::invalid_argument(
                format!("{} holds the key of {}, which is in use", output.display(), old.member()),
                "name another file",
            ));
        }
        write_secret(output, &text)
    })
}

/// Sends the members to every node, and gives the nodes that have not put them into effect.
pub async fn announce(folder: &Folder, lab: &Lab) -> Result<Vec<Name>, Failure> {
    let members = &folder.members()?;
    let confirm = async |node: &Node| {
        let answer = lab.ask(&node.member(), members, STARTING).await;
        (!matches!(answer, Ok(Some(_)))).then(|| node.name.clone())
    };
    let mut confirmations = Vec::new();
    for node in &folder.nodes {
        confirmations.push(confirm(node));
    }
    Ok(join_all(confirmations).await.into_iter().flatten().collect())
}
