//! Reading the SocketCAN frames of a pcap or pcapng file.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::time::Duration;

use pcap_file::pcap::{self, PcapReadError};
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketOption;
use pcap_file::pcapng::blocks::interface_description::InterfaceDescriptionOption;
use pcap_file::pcapng::blocks::interface_statistics::InterfaceStatisticsOption;
use pcap_file::pcapng::{Block, PcapNgReadError, PcapNgReader};
use pcap_file::{DataLink, Endianness};
use rigd_frames::{CanFrame, WallTime};

use super::{INBOUND, NG_MAGIC, OUTBOUND};
use crate::counted::{Count, Counted};
use crate::problem::Unreadable;
use crate::record::MAX_CHANNELS;
use crate::{Channel, Direction, Error, Item, Record, Warning};

const MAX_BLOCK_BYTES: usize = 1 << 20;
/// More than this, left over at the end, is not one torn frame but the work of a damaged size.
const MAX_TORN_BYTES: u64 = 256;
/// Linux's protocol numbers for classic, FD and XL frames, and its type of a packet that was sent.
const CAN_PROTOCOLS: std::ops::RangeInclusive<u16> = 0x0c..=0x0e;
const FD_PROTOCOL: u16 = 0x0d;
const PACKET_OUTGOING: u8 = 4;
const FD_FLAG: u8 = 0x04;
const XL_FLAG: u8 = 0x80;

enum File<R: Read> {
    /// A classic pcap file, with the number of bytes that its whole records take.
    Classic(pcap::PcapReader<R>, u64),
    Ng(PcapNgReader<R>),
}

pub struct PcapReader<R: Read> {
    file: File<Counted<R>>,
    read: Count,
    packets: Packets,
    ended: bool,
}

/// Turns packets into items.
#[derive(Default)]
struct Packets {
    interfaces: Vec<(DataLink, Channel)>,
    big_endian: bool,
    count: u64,
    told_of_others: bool,
    items: VecDeque<Item>,
}

impl<R: Read> PcapReader<R> {
    pub fn new(input: R, head: &[u8]) -> Result<Self, Error> {
        let invalid = |cause: &dyn std::error::Error| {
            Error::Invalid(format!("its pcap header is cut short or damaged: {cause}"))
        };
        let (input, read) = Counted::new(input);
        let mut packets = Packets::default();
        let file = if head.starts_with(NG_MAGIC) {
            let reader = PcapNgReader::with_capacity(input, MAX_BLOCK_BYTES)
                .map_err(|cause| invalid(&cause))?;
            packets.big_endian = reader.section().endianness == Endianness::Big;
            File::Ng(reader)
        } else {
            let reader = pcap::PcapReader::with_capacity(input, MAX_BLOCK_BYTES)
                .map_err(|cause| invalid(&cause))?;
            packets.big_endian = reader.header().endianness == Endianness::Big;
            packets.interfaces.push((reader.header().datalink, Channel::Number(0)));
            File::Classic(reader, 24)
        };
        Ok(Self { file, read, packets, ended: false })
    }

    pub fn next_item(&mut self) -> Result<Option<Item>, Error> {
        while self.packets.items.is_empty() && !self.ended {
            if let Err(cause) = self.read_block() {
                self.ended = true;
                let parsed = match &self.file {
                    File::Classic(_, parsed) => *parsed,
                    File::Ng(reader) => reader.bytes_parsed(),
                };
                let left = self.read.get().saturating_sub(parsed);
                let damage = |cause: &str| {
                    Warning::loss(format!("at byte {parsed}: {cause}, so the rest cannot be read"))
                };
                return Ok(Some(Item::Warning(match cause.kind() {
                    io::ErrorKind::UnexpectedEof if left <= MAX_TORN_BYTES => Warning::torn(),
                    io::ErrorKind::UnexpectedEof => {
                        damage("a block is larger than the file, or than 1 MiB")
                    }
                    io::ErrorKind::InvalidData => damage(&cause.to_string()),
                    _ => return Err(cause.into()),
                })));
            }
        }
        Ok(self.packets.items.pop_front())
    }

    fn read_block(&mut self) -> io::Result<()> {
        match &mut self.file {
            File::Classic(reader, parsed) => match reader.next_packet() {
                None => self.ended = true,
                Some(Ok(packet)) => {
                    *parsed += 16 + u64::from(packet.len());
                    self.packets.add(0, packet.timestamp(), packet.data(), false);
                }
                Some(Err(PcapReadError::Io(cause))) => return Err(cause),
                Some(Err(cause)) => return Err(io::Error::new(io::ErrorKind::InvalidData, cause)),
            },
            File::Ng(reader) => match reader.next_block() {
                None => self.ended = true,
                Some(Ok((block, _))) => self.packets.add_block(&block)?,
                Some(Err(PcapNgReadError::Io(cause))) => return Err(cause),
                Some(Err(cause)) => return Err(io::Error::new(io::ErrorKind::InvalidData, cause)),
            },
        }
        Ok(())
    }
}

impl Packets {
    fn add_block(&mut self, block: &Block) -> io::Result<()> {
        match block {
            Block::SectionHeader(section) => {
                self.interfaces.clear();
                self.big_endian = section.endianness == Endianness::Big;
            }
            Block::InterfaceDescription(_) if self.interfaces.len() == MAX_CHANNELS => {
                let cause = format!("there are more than {MAX_CHANNELS} interfaces");
                return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
            }
            Block::InterfaceDescription(interface) => {
                let name = interface.options.iter().find_map(|option| match option {
                    InterfaceDescriptionOption::IfName(name) => {
                        Some(Channel::named(name.trim_end_matches('\0').as_bytes()))
                    }
                    _ => None,
                });
                let number = Channel::Number(self.interfaces.len() as u16);
                self.interfaces.push((interface.linktype, name.unwrap_or(number)));
            }
            Block::EnhancedPacket(packet) => {
                let mut sent = false;
                for option in &packet.options {
                    match option {
                        EnhancedPacketOption::Flags(flags) => {
                            sent = flags & (INBOUND | OUTBOUND) == OUTBOUND
                        }
                        EnhancedPacketOption::DropCount(count) => self.add_drops(*count),
                        _ => {}
                    }
                }
                self.add(packet.interface_id as usize, packet.timestamp, &packet.data, sent);
            }
            Block::Packet(packet) => {
                self.add(packet.interface_id.into(), packet.timestamp, &packet.data, false)
            }
            Block::SimplePacket(packet) => self.add(0, Duration::ZERO, &packet.data, false),
            Block::InterfaceStatistics(statistics) => {
                for option in &statistics.options {
                    if let InterfaceStatisticsOption::IsbIfDrop(count)
                    | InterfaceStatisticsOption::IsbOsDrop(count) = option
                    {
                        self.add_drops(*count);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_drops(&mut self, count: u64) {
        if count > 0 {
            let text = format!("by packet {}, the capture had dropped {count}", self.count);
            self.items.push_back(Item::Warning(Warning::loss(text)));
        }
    }

    fn add(&mut self, interface: usize, time: Duration, packet: &[u8], sent: bool) {
        self.count += 1;
        let warning = match self.record(interface, time, packet, sent) {
            Ok(Some(record)) => return self.items.push_back(Item::Frame(record)),
            Ok(None) if std::mem::replace(&mut self.told_of_others, true) => return,
            Ok(None) => Warning::note("packets that are not CAN frames are left out"),
            Err(Unreadable(cause)) => Warning::loss(format!("packet {}: {cause}", self.count)),
        };
        self.items.push_back(Item::Warning(warning));
    }

    fn record(
        &self,
        interface: usize,
        time: Duration,
        packet: &[u8],
        sent: bool,
    ) -> Result<Option<Record>, Unreadable> {
        let (link, channel) =
            self.interfaces.get(interface).ok_or("its interface is not described")?;
        let cooked = |header_bytes, protocol_at: usize, type_at: usize| {
            let (header, frame) = packet.split_at_checked(header_bytes).ok_or("it is cut short")?;
            let protocol = u16::from_be_bytes([header[protocol_at], header[protocol_at + 1]]);
            Ok::<_, Unreadable>((frame, Some(protocol), sent || header[type_at] == PACKET_OUTGOING))
        };
        let (bytes, protocol, sent) = match link {
            DataLink::CAN_SOCKETCAN => (packet, None, sent),
            DataLink::LINUX_SLL => cooked(16, 14, 1)?,
            DataLink::LINUX_SLL2 => cooked(20, 0, 10)?,
            _ => return Ok(None),
        };
        if protocol.is_some_and(|protocol| !CAN_PROTOCOLS.contains(&protocol)) {
            return Ok(None);
        }
        // A cooked capture has the id in the order of the host that wrote the file.
        let big_endian = protocol.is_none() || self.big_endian;
        let frame = parse_frame(bytes, big_endian, protocol == Some(FD_PROTOCOL))?;
        let micros = (time.as_nanos() + 500) / 1000;
        let time =
            WallTime::from_micros(micros.try_into().map_err(|_| "its time is out of range")?);
        Ok(Some(Record::new(time, channel.clone(), frame, Direction::sent(sent))))
    }
}

/// Some tools leave out the unused data bytes, and older ones the flag that says FD.
fn parse_frame(bytes: &[u8], big_endian: bool, fd: bool) -> Result<CanFrame, Unreadable> {
    let &[a, b, c, d, len, flags, reserved, len8_dlc] =
        bytes.first_chunk().ok_or("it is cut short")?;
    if len & XL_FLAG != 0 {
        return Err("CAN XL frames are not supported".into());
    }
    // Old kernels left these bytes of a classic frame uninitialised.
    let flagged = flags & FD_FLAG != 0 && flags < 2 * FD_FLAG && reserved == 0 && len8_dlc == 0;
    let fd = fd || flagged || bytes.len() == CanFrame::FD_MTU;
    let mtu = if fd { CanFrame::FD_MTU } else { CanFrame::CLASSIC_MTU };
    let mut whole = [0; CanFrame::FD_MTU];
    let present = bytes.len().min(mtu);
    whole[..present].copy_from_slice(&bytes[..present]);
    let id = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes }([a, b, c, d]);
    whole[..4].copy_from_slice(&id.to_ne_bytes());
    CanFrame::from_socketcan(&whole[..mtu])
        .filter(|frame| 8 + frame.data().len() <= present && 8 + usize::from(len) <= mtu)
        .ok_or_else(|| format!("it does not hold the {len} bytes of its length").into())
}
