//! A CAN frame, and its layout in Linux's `can_frame` and `canfd_frame`.

use std::fmt;

const EXTENDED_FLAG: u32 = 0x8000_0000;
const REMOTE_FLAG: u32 = 0x4000_0000;
const ERROR_FLAG: u32 = 0x2000_0000;
const BRS_FLAG: u8 = 0x01;
const ESI_FLAG: u8 = 0x02;
const FD_FLAG: u8 = 0x04;
const HEADER_LEN: usize = 8;

/// The data length of an FD frame, by DLC.
const FD_LENGTHS: [u8; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 20, 24, 32, 48, 64];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("id {0:#x} does not fit in 11 bits (at most 0x7ff); make it an extended id")]
    StandardId(u32),
    #[error("id {0:#x} does not fit in 29 bits (at most 0x1fffffff)")]
    ExtendedId(u32),
    #[error("a classic frame holds at most 8 bytes, not {0}; make it an FD frame")]
    ClassicLength(usize),
    #[error("an FD frame holds 0 to 8, 12, 16, 20, 24, 32, 48 or 64 bytes, not {0}; pad the data")]
    FdLength(usize),
    #[error("DLC {dlc} does not go with {len} bytes of data")]
    Dlc { dlc: u8, len: usize },
}

/// An identifier with its width: standard 0x123 and extended 0x123 are different messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CanId(u32);

impl CanId {
    pub const MAX_STANDARD: u32 = 0x7ff;
    pub const MAX_EXTENDED: u32 = 0x1fff_ffff;

    #[inline]
    pub fn new(number: u32, extended: bool) -> Result<Self, FrameError> {
        if number > Self::MAX_EXTENDED {
            Err(FrameError::ExtendedId(number))
        } else if !extended && number > Self::MAX_STANDARD {
            Err(FrameError::StandardId(number))
        } else {
            Ok(Self::as_logged(number, extended))
        }
    }

    /// An id as another tool logged it, which may be a standard one above 0x7FF. Bits past the
    /// 29th are dropped.
    pub const fn as_logged(number: u32, extended: bool) -> Self {
        Self(number & Self::MAX_EXTENDED | if extended { EXTENDED_FLAG } else { 0 })
    }

    pub const fn number(self) -> u32 {
        self.0 & Self::MAX_EXTENDED
    }

    pub const fn is_extended(self) -> bool {
        self.0 & EXTENDED_FLAG != 0
    }

    /// Whether it was logged as a standard id, and does not fit one.
    #[inline]
    pub const fn is_too_wide(self) -> bool {
        !self.is_extended() && self.number() > Self::MAX_STANDARD
    }

    /// How many hex digits it is written with: three for a standard id and eight for an extended
    /// one, as can-utils writes them, and more than three for a logged standard id that needs them.
    #[inline]
    pub const fn hex_digits(self) -> usize {
        if self.is_extended() { 8 } else { (self.0 | 0x100).ilog2() as usize / 4 + 1 }
    }
}

impl fmt::Display for CanId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:0width$X}", self.number(), width = self.hex_digits())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FrameFormat {
    Classic,
    Remote,
    /// The controller's report of a bus error. The id's number holds the error class.
    Error,
    Fd {
        brs: bool,
        esi: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CanFrame {
    id: CanId,
    format: FrameFormat,
    dlc: u8,
    len: u8,
    /// The bytes past `len` are zero, so that equal frames compare equal.
    data: [u8; Self::MAX_LEN],
}

impl CanFrame {
    pub const MAX_LEN: usize = 64;
    /// The sizes of `struct can_frame` and `struct canfd_frame`.
    pub const CLASSIC_MTU: usize = 16;
    pub const FD_MTU: usize = 72;

    /// A frame whose DLC follows from its data. A remote frame has no data: see [`Self::with_dlc`].
    #[inline]
    pub fn new(id: CanId, format: FrameFormat, data: &[u8]) -> Result<Self, FrameError> {
        let len = data.len();
        let dlc = match format {
            FrameFormat::Fd { .. } => FD_LENGTHS
                .iter()
                .position(|&legal| usize::from(legal) == len)
                .ok_or(FrameError::FdLength(len))?,
            _ => Some(len).filter(|&len| len <= 8).ok_or(FrameError::ClassicLength(len))?,
        };
        Self::with_dlc(id, format, dlc as u8, data)
    }

    /// A frame with the DLC that was on the wire: the length that a remote frame asks for, or
    /// 9 to 15 on a classic frame of eight bytes.
    #[inline]
    pub fn with_dlc(
        id: CanId,
        format: FrameFormat,
        dlc: u8,
        data: &[u8],
    ) -> Result<Self, FrameError> {
        let len = data.len();
        let fits = dlc <= 15
            && match format {
                FrameFormat::Remote => len == 0,
                // Linux lets a virtual bus carry FD frames of any length.
                FrameFormat::Fd { .. } => len <= Self::MAX_LEN && dlc == fd_dlc(len),
                FrameFormat::Classic | FrameFormat::Error => len == usize::from(dlc.min(8)),
            };
        if fits {
            Ok(Self::assemble(id, format, dlc, data))
        } else {
            Err(FrameError::Dlc { dlc, len })
        }
    }

    /// The data length of an FD frame with this DLC.
    pub fn fd_len(dlc: u8) -> Option<usize> {
        FD_LENGTHS.get(usize::from(dlc)).map(|&len| len.into())
    }

    /// An FD frame of any length up to 64, as Linux lets a virtual bus carry and so logs hold.
    #[inline]
    pub fn unpadded_fd(id: CanId, brs: bool, esi: bool, data: &[u8]) -> Result<Self, FrameError> {
        if data.len() > Self::MAX_LEN {
            return Err(FrameError::FdLength(data.len()));
        }
        Ok(Self::assemble(id, FrameFormat::Fd { brs, esi }, fd_dlc(data.len()), data))
    }

    #[inline]
    fn assemble(id: CanId, format: FrameFormat, dlc: u8, bytes: &[u8]) -> Self {
        let mut data = [0; Self::MAX_LEN];
        data[..bytes.len()].copy_from_slice(bytes);
        Self { id, format, dlc, len: bytes.len() as u8, data }
    }

    pub const fn id(&self) -> CanId {
        self.id
    }

    #[must_use]
    pub const fn with_id(self, id: CanId) -> Self {
        Self { id, ..self }
    }

    pub const fn format(&self) -> FrameFormat {
        self.format
    }

    pub const fn dlc(&self) -> u8 {
        self.dlc
    }

    #[inline]
    pub fn data(&self) -> &[u8] {
        &self.data[..usize::from(self.len)]
    }

    /// The data as eight little-endian words, with zeros after its end.
    #[inline]
    pub fn words(&self) -> impl Iterator<Item = u64> {
        self.data.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes))
    }

    /// The frame with other data of the same length, which it takes from the start of `words`.
    #[inline]
    #[must_use]
    pub fn with_words(mut self, words: &[u64]) -> Self {
        let mut left = u32::from(self.len);
        for (bytes, word) in self.data.as_chunks_mut().0.iter_mut().zip(words) {
            if left == 0 {
                break;
            }
            *bytes = (word & u64::MAX >> (64 - 8 * left.min(8))).to_le_bytes();
            left = left.saturating_sub(8);
        }
        self
    }

    pub const fn is_fd(&self) -> bool {
        matches!(self.format, FrameFormat::Fd { .. })
    }

    /// Reads a `can_frame` or a `canfd_frame`. Any other size gives `None`.
    #[inline(always)]
    pub fn from_socketcan(bytes: &[u8]) -> Option<Self> {
        let (&[a, b, c, d, len, flags, _, len8_dlc], payload) = bytes.split_first_chunk()?;
        let word = u32::from_ne_bytes([a, b, c, d]);
        let id = CanId(match word & (EXTENDED_FLAG | ERROR_FLAG) {
            0 => word & CanId::MAX_STANDARD,
            _ => word & (EXTENDED_FLAG | CanId::MAX_EXTENDED),
        });
        let data = &payload[..payload.len().min(len.into())];
        match bytes.len() {
            Self::FD_MTU => {
                let format =
                    FrameFormat::Fd { brs: flags & BRS_FLAG != 0, esi: flags & ESI_FLAG != 0 };
                Some(Self::assemble(id, format, fd_dlc(data.len()), data))
            }
            Self::CLASSIC_MTU => {
                let long_dlc = len == 8 && (9..=15).contains(&len8_dlc);
                let dlc = if long_dlc { len8_dlc } else { data.len() as u8 };
                let (format, len) = if word & ERROR_FLAG != 0 {
                    (FrameFormat::Error, data.len())
                } else if word & REMOTE_FLAG != 0 {
                    (FrameFormat::Remote, 0)
                } else {
                    (FrameFormat::Classic, data.len())
                };
                // Taking a whole word is much cheaper than copying a number of bytes.
                let empty = Self { id, format, dlc, len: len as u8, data: [0; Self::MAX_LEN] };
                Some(empty.with_words(&[u64::from_le_bytes(*payload.first_chunk()?)]))
            }
            _ => None,
        }
    }

    /// Lays the frame out for a raw CAN socket, and returns the part of `buffer` that it fills.
    pub fn to_socketcan<'a>(&self, buffer: &'a mut [u8; Self::FD_MTU]) -> &'a [u8] {
        let (flag, fd_flags) = match self.format {
            FrameFormat::Classic => (0, 0),
            FrameFormat::Remote => (REMOTE_FLAG, 0),
            FrameFormat::Error => (ERROR_FLAG, 0),
            FrameFormat::Fd { brs, esi } => {
                (0, FD_FLAG | (u8::from(brs) * BRS_FLAG) | (u8::from(esi) * ESI_FLAG))
            }
        };
        let (len, len8_dlc, mtu) = if self.is_fd() {
            (self.len, 0, Self::FD_MTU)
        } else {
            (self.dlc.min(8), if self.dlc > 8 { self.dlc } else { 0 }, Self::CLASSIC_MTU)
        };
        buffer[..4].copy_from_slice(&(self.id.0 | flag).to_ne_bytes());
        buffer[4..HEADER_LEN].copy_from_slice(&[len, fd_flags, 0, len8_dlc]);
        buffer[HEADER_LEN..].copy_from_slice(&self.data);
        &buffer[..mtu]
    }

    /// The id and error class as one word, with Linux's flag on an extended id.
    pub(crate) const fn id_word(&self) -> u32 {
        self.id.0
    }

    pub(crate) fn id_from_word(word: u32) -> CanId {
        CanId(word & (EXTENDED_FLAG | CanId::MAX_EXTENDED))
    }
}

/// The smallest DLC of an FD frame that holds `len` bytes.
#[inline]
fn fd_dlc(len: usize) -> u8 {
    FD_LENGTHS.partition_point(|&legal| usize::from(legal) < len).min(15) as u8
}

impl fmt::Debug for CanFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?} [{}] {}", self.id, self.format, self.dlc, hex::encode(self.data()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FD: FrameFormat = FrameFormat::Fd { brs: true, esi: false };

    #[test]
    fn ids_are_checked_against_their_width() {
        assert_eq!(CanId::new(0x800, false), Err(FrameError::StandardId(0x800)));
        assert_eq!(CanId::new(1 << 29, true), Err(FrameError::ExtendedId(1 << 29)));
        assert_ne!(CanId::new(0x123, true), CanId::new(0x123, false));
    }

    #[test]
    fn lengths_that_no_bus_carries_are_refused() {
        let id = CanId::new(1, false).unwrap();
        assert_eq!(CanFrame::new(id, FD, &[0; 11]), Err(FrameError::FdLength(11)));
        assert_eq!(
            CanFrame::new(id, FrameFormat::Classic, &[0; 9]),
            Err(FrameError::ClassicLength(9))
        );
        assert_eq!(CanFrame::new(id, FD, &[0; 48]).unwrap().dlc(), 14);
    }

    #[test]
    fn kernel_layout_keeps_every_flag() {
        let standard = CanId::new(0x123, false).unwrap();
        let extended = CanId::new(0x123, true).unwrap();
        for frame in [
            CanFrame::new(extended, FrameFormat::Classic, &[1, 2, 3]),
            CanFrame::with_dlc(standard, FrameFormat::Classic, 12, &[7; 8]),
            CanFrame::with_dlc(standard, FrameFormat::Remote, 5, &[]),
            CanFrame::new(standard, FrameFormat::Error, &[4; 8]),
            CanFrame::new(extended, FrameFormat::Fd { brs: false, esi: true }, &[9; 20]),
        ] {
            let frame = frame.unwrap();
            let mut buffer = [0xff; CanFrame::FD_MTU];
            assert_eq!(CanFrame::from_socketcan(frame.to_socketcan(&mut buffer)), Some(frame));
        }
    }

    #[test]
    fn bytes_past_the_length_are_not_part_of_the_frame() {
        let mut bytes = [0xee; CanFrame::CLASSIC_MTU];
        bytes[..4].copy_from_slice(&0x42_u32.to_ne_bytes());
        bytes[4] = 1;
        let expected =
            CanFrame::new(CanId::new(0x42, false).unwrap(), FrameFormat::Classic, &[0xee]);
        assert_eq!(CanFrame::from_socketcan(&bytes), expected.ok());
        assert_eq!(CanFrame::from_socketcan(&bytes[..12]), None);
    }
}
