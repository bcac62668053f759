//! The rules of `[can.BUS.protect.MESSAGE]`, which need the DBCs.

use std::collections::BTreeSet;

use rigd_base::suggest;
use rigd_frames::Name;
use rigd_signals::protect::{ProtectConfig, Protection};
use rigd_signals::{Message, names};

use super::{Finding, Table};
use crate::file::RigFile;

pub(super) fn no_such_message(bus: &Name, key: &str, messages: &[Message]) -> String {
    if messages.is_empty() {
        return format!("{bus} has no `dbc` that could describe this message");
    }
    let guess = suggest::did_you_mean(key, messages.iter().map(|message| &*message.name));
    format!("the DBCs of {bus} have no such message{guess}")
}

pub(crate) fn findings(rig: &RigFile) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (bus, config) in rig.can.iter().filter(|(_, config)| !config.protect.is_empty()) {
        let messages = rig.catalog.of(bus).map_or(&[][..], |database| database.messages());
        let (mut used, mut wrong) = (BTreeSet::new(), BTreeSet::new());
        for message in messages {
            let declared = ProtectConfig::declared(&config.protect, message);
            let Some((table, protect)) = declared else { continue };
            if protect.computes() == config.protect[table].computes() {
                used.insert(table);
            }
            // One slip in a pattern's table would be told for each of its messages.
            if let Err((key, problem)) = Protection::new(&protect, message)
                && wrong.insert((table, problem.clone()))
            {
                Table { path: &["can", bus, "protect", table], findings: &mut findings }
                    .report(key, problem);
            }
        }
        let unused = config.protect.keys().filter(|key| !used.contains(key.as_str()));
        for key in unused.take(super::MOST_FINDINGS) {
            let matches = |message: &Message| names::matches(key, &message.name);
            let problem = match names::is_pattern(key) && messages.iter().any(matches) {
                true => "no message that is left to it has its signals; name them with `checksum` \
                         and `counter`"
                    .to_owned(),
                false => no_such_message(bus, key, messages),
            };
            Table { path: &["can", bus, "protect"], findings: &mut findings }.report(key, problem);
        }
    }
    findings
}
