//! The rules of `[trigger.NAME]`.

use rigd_base::limits;
use rigd_base::values::{Size, Span};

use super::{Finding, Table, unknown};
use crate::condition::Condition;
use crate::file::RigFile;
use crate::tables::TriggerConfig;

/// Conditions need the DBCs, so they are checked once all else is right.
pub(crate) fn check(rig: &RigFile, findings: &mut Vec<Finding>) {
    if rig.trigger.len() > limits::TRIGGERS {
        let problem = format!("a rig has at most {} triggers", limits::TRIGGERS);
        return Table { path: &[], findings }.report("trigger", problem);
    }
    for (name, trigger) in &rig.trigger {
        let mut table = Table { path: &["trigger", name], findings };
        if trigger.when.trim().is_empty() {
            table.report("when", "a trigger needs one, such as \"Message.Signal > 75\"");
        } else if let Err(failure) = Condition::parse(&trigger.when, rig) {
            table.report("when", format!("{failure} ({})", failure.likely_causes.join("; ")));
        }
        let window = Span::default()..=Span(limits::TRIGGER_WINDOW);
        table.within("pre", Some(trigger.pre), window.clone(), "");
        table.within("post", Some(trigger.post), window, "");
        table.within("holdoff", Some(trigger.holdoff), TriggerConfig::HOLDOFF, "");
        let sizes = Size::mebibytes(1)..=Size::mebibytes(1 << 24);
        table.within("max_size", Some(trigger.max_size), sizes, "");
        let known = rig.resources().map(|(name, _)| name);
        let is_known = |name| known.clone().any(|known| known == name);
        if let Some(name) = trigger.resources.iter().find(|&name| !is_known(name)) {
            table.report("resources", unknown("bus or port", name, known.clone()));
        }
    }
}
