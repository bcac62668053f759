//! The stream that carries a whole export, for a client that writes it to a file.

use rigd_api::ops::{CaptureExport, Operation, Request};
use rigd_api::stream::{Answer, HEARTBEAT, Sender, TimelineId};
use rigd_base::{Failure, Reply};
use rigd_frames::stored::Packer;
use tokio::io::AsyncWrite;
use tokio::time::Instant;

use super::stream::{Broken, resources_of};
use crate::ops::Export;
use crate::rig::Rig;

/// Returns the last answer.
pub async fn serve(
    rig: &Rig,
    arguments: &str,
    sender: &mut Sender<impl AsyncWrite + Unpin>,
) -> Result<Answer, Broken> {
    let arguments = serde_json::from_str(arguments).map_err(|error| {
        Failure::invalid_argument(format!("the arguments are not JSON: {error}"), "give an object")
    })?;
    let Request::CaptureExport(request) = Request::parse(CaptureExport::SPEC.name, arguments)?
    else {
        unreachable!("the name chooses the variant");
    };
    let mut export = Export::begin(rig, &rig.hw.setup(), &request, None).await?;
    // A kept capture can hold resources that the rig no longer has.
    let resources = resources_of(&rig.hw.setup(), &request.resources).unwrap_or_default();
    let (cursor, timeline) = (export.cursor(), TimelineId(rig.hw.timeline.id));
    sender.send(&Answer::Following { resources, cursor, timeline }).await?;
    let (mut packer, mut heartbeat) = (Packer::default(), Instant::now() + HEARTBEAT);
    while let Some(events) = export.next().await? {
        if !events.is_empty() || Instant::now() >= heartbeat {
            events.iter().for_each(|event| packer.push(event));
            sender
                .send(&Answer::Events { packets: packer.take(), cursor: export.cursor() })
                .await?;
            heartbeat = Instant::now() + HEARTBEAT;
        }
    }
    Ok(Answer::Exported(Reply::success(&export.finish()).to_string()))
}
