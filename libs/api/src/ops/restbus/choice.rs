//! Which bus and which messages a call means.

use std::collections::BTreeSet;

use rigd_base::suggest;
use rigd_base::text::{printable, shortened};
use rigd_signals::Message;

use super::SimStart;
use crate::ops::prelude::*;

/// A slip in a name of `all_but` would have the rig send the messages of the device under test.
fn check_node(rig: &RigFile, bus: Option<&Name>, node: &str) -> Result<(), Failure> {
    let messages = rig.catalog.messages(bus).map(|found| found.message);
    if messages.clone().any(|message| message.is_sent_by(node)) {
        return Ok(());
    }
    let senders = BTreeSet::from_iter(messages.flat_map(Message::senders));
    let guess = suggest::did_you_mean(node, senders.iter().copied());
    let known = match Vec::from_iter(senders).join(", ") {
        none if none.is_empty() => "the DBCs name no senders: give a `message`".to_owned(),
        all => format!("the nodes that send are: {}", shortened(&all, 1000)),
    };
    let summary = format!("no message is sent by a node `{}`{guess}", shortened(node, 128));
    Err(Failure::invalid_argument(printable(&summary), printable(&known)))
}

impl SimStart {
    /// The bus of a call that names none.
    pub fn bus_in(&self, rig: &RigFile) -> Result<Name, Failure> {
        if let Some(message) = &self.message {
            return Ok(rig.catalog.message(None, message)?.bus.clone());
        }
        rig.catalog.require_dbc(None)?;
        let nodes = self.node.iter().chain(self.all_but.iter().flatten());
        nodes.clone().try_for_each(|node| check_node(rig, None, node))?;
        let buses = rig.catalog.databases().map(|(bus, _)| bus);
        let has_them =
            |bus: &&Name| nodes.clone().all(|node| check_node(rig, Some(bus), node).is_ok());
        match Vec::from_iter(buses.filter(has_them)).as_slice() {
            &[only] => Ok(only.clone()),
            _ => Err(Failure::invalid_argument(
                "more than one bus could be meant, so `bus` must say which",
                "call sim_start once for each bus",
            )),
        }
    }

    /// The messages on `bus` that `node` or `all_but` chooses.
    pub fn messages_of_nodes<'a>(
        &self,
        rig: &'a RigFile,
        bus: &'a Name,
    ) -> Result<Vec<&'a Message>, Failure> {
        rig.catalog.require_dbc(Some(bus))?;
        let nodes = self.node.iter().chain(self.all_but.iter().flatten());
        nodes.clone().try_for_each(|node| check_node(rig, Some(bus), node))?;
        let is_chosen = |message: &&Message| {
            nodes.clone().any(|node| message.is_sent_by(node)) == self.node.is_some()
        };
        Ok(rig.catalog.messages(Some(bus)).map(|found| found.message).filter(is_chosen).collect())
    }
}
