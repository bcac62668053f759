//! Writing frames as pcapng.

use std::borrow::Cow;
use std::io;
use std::time::Duration;

use pcap_file::DataLink;
use pcap_file::pcapng::PcapNgWriter;
use pcap_file::pcapng::blocks::enhanced_packet::{EnhancedPacketBlock, EnhancedPacketOption};
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption,
};
use rigd_frames::{CanFrame, Name};

use super::{INBOUND, OUTBOUND};
use crate::{Direction, Record};

pub struct PcapWriter {
    writer: PcapNgWriter<Vec<u8>>,
    interfaces: Vec<Name>,
}

impl PcapWriter {
    pub fn new(out: &mut Vec<u8>) -> io::Result<Self> {
        let mut writer = PcapNgWriter::new(Vec::new()).map_err(io::Error::other)?;
        out.append(writer.get_mut());
        Ok(Self { writer, interfaces: Vec::new() })
    }

    pub fn write(
        &mut self,
        out: &mut Vec<u8>,
        record: &Record,
        bus: &Name,
        frame: &CanFrame,
    ) -> io::Result<()> {
        let micros = u64::try_from(record.time.as_micros())
            .map_err(|_| io::Error::other("pcapng cannot hold a time before 1970"))?;
        let known = self.interfaces.iter().position(|name| name == bus);
        let interface = known.unwrap_or(self.interfaces.len());
        if known.is_none() {
            self.interfaces.push(bus.clone());
            let mut block =
                InterfaceDescriptionBlock::new(DataLink::CAN_SOCKETCAN, CanFrame::FD_MTU as u32);
            block.options.push(InterfaceDescriptionOption::IfName(Cow::Borrowed(bus)));
            self.writer.write_pcapng_block(block).map_err(io::Error::other)?;
        }
        let mut packet = [0; CanFrame::FD_MTU];
        let len = frame.to_socketcan(&mut packet).len();
        // This link type has the id big-endian on every host.
        if cfg!(target_endian = "little") {
            packet[..4].reverse();
        }
        let flags = if record.direction == Direction::Tx { OUTBOUND } else { INBOUND };
        let block = EnhancedPacketBlock {
            interface_id: interface as u32,
            timestamp: Duration::from_micros(micros),
            original_len: len as u32,
            data: Cow::Borrowed(&packet[..len]),
            options: vec![EnhancedPacketOption::Flags(flags)],
        };
        self.writer.write_pcapng_block(block).map_err(io::Error::other)?;
        out.append(self.writer.get_mut());
        Ok(())
    }
}
