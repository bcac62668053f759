//! The stream that carries a whole export, for a client that writes it to a file.

use rigd_api::ops::{CaptureExport, Json};
use rigd_api::stream::{Answer, HEARTBEAT};
use rigd_base::Failure;
use rigd_frames::stored::Packer;
use tokio::io::AsyncWrite;
use tokio::time::Instant;

use super::wire::Sender;
use super::{Broken, following, resources_of};
use crate::ops::{Dispatcher, Export};

/// Returns the last answer.
pub(super) async fn serve(
    Dispatcher { control, runs, .. }: &Dispatcher,
    arguments: &str,
    sender: &mut Sender<impl AsyncWrite + Unpin>,
) -> Result<Answer, Broken> {
    let arguments = serde_json::from_str(arguments).map_err(|error| {
        Failure::invalid_argument(format!("the arguments are not JSON: {error}"), "give an object")
    })?;
    let request = CaptureExport::parse(arguments)?;
    let setup = control.hw.setup();
    let mut export = Export::begin(control, &runs.captures, &setup, &request, None).await?;
    // A kept capture can hold resources that the rig no longer has.
    let resources = resources_of(&setup, &request.resources).unwrap_or_default();
    sender.send(&following(&control.hw, resources, export.cursor())).await?;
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
    Ok(Answer::Exported(CaptureExport::reply(&export.finish()).to_string()))
}
