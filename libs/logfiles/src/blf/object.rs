//! The objects that hold frames.

use rigd_frames::{CanFrame, CanId, FrameFormat, WallTime};

use super::{Fields, OBJECT_MAGIC};
use crate::asc::flag;
use crate::problem::Unreadable;
use crate::record::bare_error_frame;
use crate::{Channel, Direction, FdMark, Record, time};

const CAN_MESSAGE: u32 = 1;
const CAN_ERROR: u32 = 2;
const CAN_ERROR_EXT: u32 = 73;
const CAN_MESSAGE2: u32 = 86;
const OVERRUN_ERROR: u32 = 91;
const CAN_FD_MESSAGE: u32 = 100;
const CAN_FD_MESSAGE_64: u32 = 101;
const CAN_FD_ERROR_64: u32 = 104;
const CAN_XL_CHANNEL_FRAME: u32 = 139;

const HEADER_BYTES: usize = 32;
const TEN_MICROSECONDS: u32 = 1;
const NANOSECONDS: u32 = 2;
const EXTENDED: u32 = 1 << 31;
const SENT: u8 = 0x01;
const REMOTE: u8 = 0x80;
const FD: u8 = 0x01;
const BRS: u8 = 0x02;
const ESI: u8 = 0x04;

/// Returns `None` for an object that is no CAN frame.
pub fn read(object: &[u8], start: WallTime) -> Result<Option<Record>, Unreadable> {
    let header = Fields(object);
    let kind = header.u32(12);
    let fixed_bytes = match kind {
        CAN_ERROR => 2,
        CAN_MESSAGE | CAN_MESSAGE2 => 16,
        CAN_FD_MESSAGE => 20,
        CAN_ERROR_EXT => 24,
        CAN_FD_MESSAGE_64 | CAN_FD_ERROR_64 => 40,
        OVERRUN_ERROR => return Err("the logger overran here".into()),
        CAN_XL_CHANNEL_FRAME => return Err("CAN XL frames are not supported".into()),
        _ => return Ok(None),
    };
    let header_bytes = usize::from(header.u16(4));
    if !matches!(header.u16(6), 1 | 2) || header_bytes < HEADER_BYTES {
        return Err("a frame has a header of an unknown kind".into());
    }
    let body = object.get(header_bytes..).filter(|body| body.len() >= fixed_bytes);
    let body = Fields(body.ok_or("a frame's object is too short")?);
    let unit = if header.u32(16) == TEN_MICROSECONDS { 10_000 } else { 1 };
    let nanos = i64::try_from(header.u64(24)).ok().and_then(|ticks| ticks.checked_mul(unit));
    let time = time::after(start, nanos.ok_or("a frame's time is out of range")?);

    let channel = match kind {
        CAN_FD_MESSAGE_64 | CAN_FD_ERROR_64 => body.u8(0).into(),
        _ => body.u16(0),
    };
    let mut record =
        Record::new(time, Channel::from_vector(channel), bare_error_frame(), Direction::Rx);
    let id_at = |at| CanId::as_logged(body.u32(at), body.u32(at) & EXTENDED != 0);
    let (flags, dlc) = (body.u8(2), body.u8(3));
    let content = match kind {
        CAN_ERROR => return Ok(Some(record)),
        CAN_FD_ERROR_64 => return Ok(Some(Record { fd_mark: Some(FdMark::default()), ..record })),
        CAN_ERROR_EXT => {
            let data = &body.bytes::<8>(24)[..body.u8(10).min(8).into()];
            record.frame = CanFrame::new(id_at(16), FrameFormat::Error, data)?;
            return Ok(Some(record));
        }
        CAN_FD_MESSAGE_64 => {
            record.direction = Direction::sent(body.u8(34) != 0);
            let has = |flag| body.u32(12) & flag != 0;
            // More fields may follow the data, at an offset from the start of the object.
            let end = match usize::from(body.u8(35)) {
                0 => body.0.len(),
                offset => offset.saturating_sub(header_bytes).clamp(fixed_bytes, body.0.len()),
            };
            Content {
                dlc: body.u8(1),
                len: body.u8(2),
                remote: has(flag::REMOTE),
                fd: has(flag::FD).then_some(FdMark { brs: has(flag::BRS), esi: has(flag::ESI) }),
                data: &body.0[fixed_bytes..end],
            }
        }
        _ => {
            record.direction = Direction::sent(flags & SENT != 0);
            let remote = flags & REMOTE != 0;
            if kind == CAN_FD_MESSAGE {
                let has = |flag| body.u8(13) & flag != 0;
                let fd = has(FD).then_some(FdMark { brs: has(BRS), esi: has(ESI) });
                Content { dlc, len: body.u8(14), remote, fd, data: &body.0[fixed_bytes..] }
            } else {
                Content { dlc, len: dlc, remote, fd: None, data: &body.0[8..16] }
            }
        }
    };
    record.fd_mark = content.fd.filter(|_| content.remote);
    record.frame = content.frame(id_at(4))?;
    Ok(Some(record))
}

struct Content<'a> {
    dlc: u8,
    len: u8,
    remote: bool,
    fd: Option<FdMark>,
    data: &'a [u8],
}

impl Content<'_> {
    fn frame(&self, id: CanId) -> Result<CanFrame, Unreadable> {
        // Some loggers store fewer bytes than the length says, and Vector's tools read zeros there.
        let mut padded = [0; CanFrame::MAX_LEN];
        let stored = self.data.len().min(padded.len());
        padded[..stored].copy_from_slice(&self.data[..stored]);
        let (dlc, len) = (self.dlc.min(15), usize::from(self.len).min(padded.len()));
        if self.remote {
            return Ok(CanFrame::with_dlc(id, FrameFormat::Remote, dlc, &[])?);
        }
        Ok(match self.fd {
            Some(FdMark { brs, esi }) => CanFrame::unpadded_fd(id, brs, esi, &padded[..len])?,
            None if len >= 8 => {
                CanFrame::with_dlc(id, FrameFormat::Classic, dlc.max(8), &padded[..8])?
            }
            None => CanFrame::new(id, FrameFormat::Classic, &padded[..len])?,
        })
    }
}

pub fn write(out: &mut Vec<u8>, record: &Record, nanos: u64, channel: u16) {
    let frame = &record.frame;
    let id =
        (frame.id().number() | if frame.id().is_extended() { EXTENDED } else { 0 }).to_le_bytes();
    let flags = (u8::from(record.direction == Direction::Tx) * SENT)
        | (u8::from(frame.format() == FrameFormat::Remote) * REMOTE);
    let mut body = [0; 88];
    let mut put = |at: usize, bytes: &[u8]| body[at..at + bytes.len()].copy_from_slice(bytes);
    put(0, &channel.to_le_bytes());
    let (kind, data_at, size) = if frame.format() == FrameFormat::Error {
        put(10, &[frame.dlc()]);
        put(16, &id);
        (CAN_ERROR_EXT, 24, 32)
    } else {
        put(2, &[flags, frame.dlc()]);
        put(4, &id);
        match record.fd() {
            None => (CAN_MESSAGE, 8, 16),
            Some(fd) => {
                let fd_flags = FD | (u8::from(fd.brs) * BRS) | (u8::from(fd.esi) * ESI);
                put(13, &[fd_flags, frame.data().len() as u8]);
                (CAN_FD_MESSAGE, 20, 88)
            }
        }
    };
    put(data_at, frame.data());
    write_base(out, HEADER_BYTES, HEADER_BYTES + size, kind);
    out.extend(NANOSECONDS.to_le_bytes());
    out.extend([0; 4]);
    out.extend(nanos.to_le_bytes());
    out.extend_from_slice(&body[..size]);
}

pub fn write_base(out: &mut Vec<u8>, header_bytes: usize, object_bytes: usize, kind: u32) {
    out.extend_from_slice(OBJECT_MAGIC);
    out.extend((header_bytes as u16).to_le_bytes());
    out.extend(1_u16.to_le_bytes());
    out.extend((object_bytes as u32).to_le_bytes());
    out.extend(kind.to_le_bytes());
}
