//! The rules of `[can.BUS.protect.MESSAGE]`, which need the DBCs.

use rigd_base::suggest;
use rigd_signals::protect::Protection;

use super::{Finding, Table};
use crate::file::RigFile;

pub(crate) fn findings(rig: &RigFile) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (bus, config) in &rig.can {
        let messages = rig.catalog.of(bus).map_or(&[][..], |database| database.messages());
        for (name, protect) in config.protect.iter() {
            let mut named = messages.iter().filter(|message| message.name == *name).peekable();
            if named.peek().is_none() && findings.len() < super::MOST_FINDINGS {
                let guess =
                    suggest::did_you_mean(name, messages.iter().map(|message| &*message.name));
                let problem = match messages {
                    [] => format!("{bus} has no `dbc` that could describe this message"),
                    _ => format!("the DBCs of {bus} have no such message{guess}"),
                };
                Table { path: &["can", bus, "protect"], findings: &mut findings }
                    .report(name, problem);
            }
            if let Some((key, problem)) =
                named.find_map(|message| Protection::new(protect, message).err())
            {
                Table { path: &["can", bus, "protect", name], findings: &mut findings }
                    .report(key, problem);
            }
        }
    }
    findings
}
