//! An audit's summary, and whether it may be called clean.

use std::time::Duration;

use rigd_api::ops::{Audited, FindingKind};
use rigd_base::text::{counted, printable, shortened};
use rigd_base::{ErrorType, Failure};

use crate::time_text::shown;

/// `unjudged` says which frames were not looked at in full, if any. `left_out` is the number of
/// the rig's own frames that were not audited.
pub fn judge(
    mut audited: Audited,
    of: &str,
    unjudged: Option<String>,
    left_out: u64,
) -> Result<Audited, Failure> {
    let duration = shown(Duration::try_from_secs_f64(audited.duration).unwrap_or_default());
    let mut scope =
        format!("{} of {} in {duration}", counted(audited.frames, "frame"), printable(of));
    if left_out > 0 {
        scope += &format!(", leaving out {} that the rig itself sent", counted(left_out, "frame"));
    }
    if audited.gaps > 0 {
        scope += &format!("; frames may be missing in {}", counted(audited.gaps, "place"));
    }
    scope.extend(unjudged.iter().map(|unjudged| format!("; {unjudged}")));
    let silent = printable(&shortened(&audited.silent_nodes.join(", "), 200));
    if !silent.is_empty() && audited.messages > 0 {
        scope += &format!("; nothing came from {silent}");
    }
    let failure = if !audited.findings.is_empty() {
        let kinds = FindingKind::ALL.into_iter().filter_map(|kind| {
            let count = audited.findings.iter().filter(|finding| finding.kind == kind).count();
            (count > 0).then(|| format!("{count} {}", kind.name()))
        });
        let (found, kinds) = (counted(audited.findings.len(), "finding"), Vec::from_iter(kinds));
        Failure::new(
            ErrorType::AuditFindings,
            format!("{found} ({}) in {scope}", kinds.join(", ")),
            match audited.messages {
                0 => "the DBC describes none of these frames; is it for this bus?",
                _ => "the traffic differs from the DBC, or the DBC is incomplete or out of date",
            },
        )
    } else if audited.messages == 0 {
        Failure::new(
            ErrorType::NothingMeasured,
            format!("nothing was judged: no message of the DBC is among {scope}"),
            "the device is off, or the span, the id filter or the DBC is the wrong one",
        )
    } else if audited.gaps > 0 || unjudged.is_some() {
        Failure::new(
            ErrorType::Inconclusive,
            format!("no findings, but not everything could be judged: {scope}"),
            "a fault may hide in what was not seen; audit a span or a log that is whole",
        )
    } else {
        let checked = match audited.protected {
            0 => "none with a declared counter or checksum".to_owned(),
            count => format!("{count} with a counter or checksum"),
        };
        let messages = counted(audited.messages, "message");
        audited.summary = format!("clean: {messages}, {checked}; {scope}");
        return Ok(audited);
    };
    Err(failure.with_details(&audited))
}
