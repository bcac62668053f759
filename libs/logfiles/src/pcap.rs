//! Wireshark's formats, pcapng and classic pcap, with Linux's frames as packets.

mod read;
mod write;

pub use read::PcapReader;
pub use write::PcapWriter;

pub const NG_MAGIC: &[u8] = &[0x0a, 0x0d, 0x0d, 0x0a];
/// The direction, in the flags of a packet.
const INBOUND: u32 = 1;
const OUTBOUND: u32 = 2;

pub fn has_magic(head: &[u8]) -> bool {
    let classic = |magic| matches!(magic, 0xa1b2_c3d4_u32 | 0xa1b2_3c4d);
    head.starts_with(NG_MAGIC)
        || head.first_chunk().is_some_and(|&magic| {
            classic(u32::from_be_bytes(magic)) || classic(u32::from_le_bytes(magic))
        })
}
