//! `get_core_dump`.

use rigd_api::ops::{Base64, CoreDump, GetCoreDump};
use rigd_base::text::shortened;
use rigd_rigfile::RigFile;
use tokio::sync::Semaphore;

use crate::hw::targets::shows_all_memory;
use crate::ops::prelude::*;

static READS: Semaphore = Semaphore::const_new(1);

/// A dump may be of any target that the `rig` dumps, so the `caller` must be let into them all.
fn may_read_dumps(rig: &RigFile, caller: &RigFile) -> bool {
    let mut dumped = rig.target.keys().filter(|name| shows_all_memory(rig, name)).peekable();
    dumped.peek().is_some() && dumped.all(|name| shows_all_memory(caller, name))
}

impl Answer for GetCoreDump {
    async fn answer(&self, call: &Call<'_>) -> Result<CoreDump, Failure> {
        if !may_read_dumps(&call.hw.setup().file, &call.setup.file) {
            return Err(Failure::new(
                ErrorType::PermissionDenied,
                "a core dump has all of the RAM, which the rig file does not let you read",
                "that needs `debug_raw`, or `debug` on a target with no `allowed_symbols`",
            ));
        }
        let (id, captures) = (self.capture.clone(), Arc::clone(&call.runs.captures));
        let read = move || {
            let shown = printable(&shortened(&id, 64));
            let bytes = captures.core_dump(&id).map_err(|cause| {
                Failure::invalid_argument(
                    format!("the capture {shown} has no core dump: {cause}"),
                    "that test did not fail, no target answered then, or later captures have taken its room",
                )
            })?;
            let summary = format!("the core dump of {shown} has {}", counted(bytes.len(), "byte"));
            Ok(CoreDump { summary, data: Base64(bytes) })
        };
        call.hw.timeline.disk.run(&READS, read).await
    }
}
