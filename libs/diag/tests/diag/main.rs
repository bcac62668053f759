//! ISO-TP and UDS against the bytes of the standards, and against each other.

mod client;
mod isotp;
mod j1939;
mod programming;
mod properties;
mod server;

use std::time::Duration;

use rigd_base::values::Hex;
use rigd_diag::UdsConfig;
use rigd_frames::{CanFrame, CanId, FrameFormat, MonoTime};

fn config(more: &str) -> UdsConfig {
    toml::from_str(&format!("request_id = 0x7E0\nresponse_id = 0x7E8\n{more}")).unwrap()
}

fn bytes(text: &str) -> Vec<u8> {
    text.parse::<Hex>().unwrap().0
}

fn ms(count: u64) -> MonoTime {
    MonoTime::default() + Duration::from_millis(count)
}

fn frame(id: u32, data: &[u8]) -> CanFrame {
    let id = CanId::new(id, false).unwrap();
    CanFrame::new(id, FrameFormat::Classic, data)
        .unwrap_or_else(|_| CanFrame::unpadded_fd(id, false, false, data).unwrap())
}

fn from_ecu(text: &str) -> CanFrame {
    frame(0x7e8, &bytes(text))
}

/// The data of each frame, in hex.
fn drain(poll: impl FnMut() -> Option<CanFrame>) -> Vec<String> {
    std::iter::from_fn(poll).map(|frame| Hex(frame.data().to_vec()).to_string()).collect()
}
