//! The rules for helper processes.

use rigd_base::pattern;

use super::{Finding, Table, unknown};
use crate::file::RigFile;
use crate::tables::UartDriver;

pub fn check(rig: &RigFile, findings: &mut Vec<Finding>) {
    for (name, process) in &rig.process {
        Table { path: &["process"], findings }.forbid(
            rig.uart[name].driver != UartDriver::Process,
            name,
            "its output is a port of this name, which another port has; choose another",
        );
        let mut table = Table { path: &["process", name], findings };
        table.timeout(process.timeout);
        if let Some(earlier) = process.after.iter().find(|&name| !rig.process.contains_key(name)) {
            table.report("after", unknown("process", earlier, rig.process.keys()));
        }
        table.forbid(rig.start_order(name).is_none(), "after", "the order goes round in a circle");
        let is_odd = |key: &String| key.is_empty() || key.contains(['=', '\0']);
        table.forbid(process.env.keys().any(is_odd), "env", "a name is empty or has a `=`");
        if let Some(Err(failure)) =
            process.ready.as_ref().map(|ready| pattern::compile("it", ready))
        {
            table.report("ready", failure.summary);
        }
    }
    for (name, _) in rig.uart.iter().filter(|(_, port)| port.driver == UartDriver::Process) {
        Table { path: &["uart", name], findings }.forbid(
            !rig.process.contains_key(name),
            "driver",
            "a [process.NAME] brings its own port; declare that instead",
        );
    }
}
