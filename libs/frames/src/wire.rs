//! How long a frame occupies the bus (ISO 11898-1), with the stuff bits that its own content needs.

use std::num::NonZeroU32;
use std::sync::LazyLock;

use crate::{CanFrame, FrameFormat};

/// CRC delimiter, ACK slot, ACK delimiter, end of frame and intermission.
const TRAILER_BITS: u32 = 1 + 1 + 1 + 7 + 3;
const CRC15_POLYNOMIAL: u16 = 0x4599;

/// The bits of one frame, by the rate at which they are sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WireBits {
    pub nominal: u32,
    /// Bits in the data phase of an FD frame with bit rate switch.
    pub fast: u32,
}

impl WireBits {
    pub fn of(frame: &CanFrame) -> Self {
        match frame.format() {
            // A controller's report about the bus, not something that was on it.
            FrameFormat::Error => Self::default(),
            FrameFormat::Classic => classic(frame, false),
            FrameFormat::Remote => classic(frame, true),
            FrameFormat::Fd { brs, esi } => fd(frame, brs, esi),
        }
    }

    pub fn seconds(self, bitrate: NonZeroU32, data_bitrate: NonZeroU32) -> f64 {
        f64::from(self.nominal) / f64::from(bitrate.get())
            + f64::from(self.fast) / f64::from(data_bitrate.get())
    }
}

fn classic(frame: &CanFrame, remote: bool) -> WireBits {
    let mut stream = BitStream::arbitration(frame, remote);
    // IDE and r0 after a standard id; r1 and r0 after an extended one.
    stream.push(0, 2);
    stream.push_payload(frame);
    stream.push(stream.crc.into(), 15);
    WireBits { nominal: stream.bits() + TRAILER_BITS, fast: 0 }
}

fn fd(frame: &CanFrame, brs: bool, esi: bool) -> WireBits {
    let mut stream = BitStream::arbitration(frame, false);
    if !frame.id().is_extended() {
        stream.push(0, 1); // IDE
    }
    stream.push(0b100 | u32::from(brs), 3); // FDF, res, BRS
    let arbitration = stream.bits();
    stream.push(esi.into(), 1);
    stream.push_payload(frame);
    // The fixed stuff bit that opens the CRC field stands in for a dynamic one due there.
    let data_phase = stream.bits() - arbitration - u32::from(stream.stuffing.ends_in_stuff_bit);
    let (crc, fixed_stuff) = if frame.data().len() > 16 { (21, 7) } else { (17, 6) };
    let stuff_count = 4;
    let data_phase = data_phase + stuff_count + crc + fixed_stuff;
    let nominal = arbitration + TRAILER_BITS;
    if brs {
        WireBits { nominal, fast: data_phase }
    } else {
        WireBits { nominal: nominal + data_phase, fast: 0 }
    }
}

/// How many bits have been sent, and what decides where the next stuff bit goes.
#[derive(Clone, Copy, Default)]
struct Stuffing {
    bits: u16,
    level: bool,
    run: u8,
    ends_in_stuff_bit: bool,
}

impl Stuffing {
    const fn after(self, bit: bool) -> Self {
        match if bit == self.level { self.run + 1 } else { 1 } {
            5 => Self { bits: self.bits + 2, level: !bit, run: 1, ends_in_stuff_bit: true },
            run => Self { bits: self.bits + 1, level: bit, run, ends_in_stuff_bit: false },
        }
    }
}

const fn crc_after(crc: u16, bit: bool) -> u16 {
    ((crc << 1) & 0x7fff) ^ if bit != (crc & 0x4000 != 0) { CRC15_POLYNOMIAL } else { 0 }
}

/// For each byte: what it does to a CRC of zero, and to the stuffing at `2 * run + level`. The load
/// of a day is worked out from some hundred million frames, which takes too long bit by bit.
static BYTES: LazyLock<[(u16, [Stuffing; 10]); 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| {
        let bits = || (0..8).rev().map(|position| byte >> position & 1 == 1);
        let before =
            |at: usize| Stuffing { level: at % 2 == 1, run: at as u8 / 2, ..Stuffing::default() };
        (
            bits().fold(0, crc_after),
            std::array::from_fn(|at| bits().fold(before(at), Stuffing::after)),
        )
    })
});

#[derive(Default)]
struct BitStream {
    stuffing: Stuffing,
    crc: u16,
}

impl BitStream {
    /// The bits from the start of the frame to the RTR bit.
    fn arbitration(frame: &CanFrame, remote: bool) -> Self {
        let mut stream = Self::default();
        let id = frame.id().number();
        stream.push(0, 1);
        if frame.id().is_extended() {
            stream.push(id >> 18, 11);
            stream.push(0b11, 2); // SRR, IDE
            stream.push(id, 18);
        } else {
            stream.push(id, 11);
        }
        stream.push(remote.into(), 1);
        stream
    }

    fn push_payload(&mut self, frame: &CanFrame) {
        self.push(frame.dlc().into(), 4);
        for &byte in frame.data() {
            self.push(byte.into(), 8);
        }
    }

    fn bits(&self) -> u32 {
        self.stuffing.bits.into()
    }

    #[inline]
    fn push(&mut self, value: u32, width: u32) {
        for position in (width / 8 * 8..width).rev() {
            let bit = (value >> position) & 1 == 1;
            (self.stuffing, self.crc) = (self.stuffing.after(bit), crc_after(self.crc, bit));
        }
        for byte in (0..width / 8).rev().map(|index| usize::from((value >> (8 * index)) as u8)) {
            let Stuffing { bits, level, run, .. } = self.stuffing;
            let added = BYTES[byte].1[usize::from(2 * run + u8::from(level))];
            self.stuffing = Stuffing { bits: bits + added.bits, ..added };
            self.crc = ((self.crc << 8) & 0x7fff) ^ BYTES[usize::from(self.crc >> 7) ^ byte].0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CanId;

    fn bits(id: u32, extended: bool, format: FrameFormat, data: &[u8]) -> WireBits {
        WireBits::of(&CanFrame::new(CanId::new(id, extended).unwrap(), format, data).unwrap())
    }

    #[test]
    fn crc_matches_the_published_check_value() {
        let mut stream = BitStream::default();
        b"123456789".iter().for_each(|&byte| stream.push(byte.into(), 8));
        assert_eq!(stream.crc, 0x059e);
    }

    #[test]
    fn a_frame_of_zeros_is_stuffed_every_fifth_bit() {
        // 34 zero bits up to the end of the CRC, and so 6 stuff bits.
        assert_eq!(
            bits(0, false, FrameFormat::Classic, &[]),
            WireBits { nominal: 34 + 6 + 13, fast: 0 }
        );
    }

    #[test]
    fn classic_frames_lie_between_the_unstuffed_and_the_worst_length() {
        for byte in [0x00, 0x3c, 0x55, 0xff] {
            assert!(
                (111..=135).contains(&bits(0x123, false, FrameFormat::Classic, &[byte; 8]).nominal)
            );
            assert!(
                (131..=160).contains(&bits(0x123, true, FrameFormat::Classic, &[byte; 8]).nominal)
            );
        }
    }

    #[test]
    fn the_data_phase_of_an_fd_frame_runs_at_the_second_rate() {
        // Id 0x555 and bytes of 0x55 need no stuffing; DLC 15 is four ones, between zeros.
        let switched = bits(0x555, false, FrameFormat::Fd { brs: true, esi: false }, &[0x55; 64]);
        assert_eq!(switched, WireBits { nominal: 17 + 13, fast: 1 + 4 + 512 + 4 + 21 + 7 });
        let unswitched =
            bits(0x555, false, FrameFormat::Fd { brs: false, esi: false }, &[0x55; 64]);
        assert_eq!(unswitched, WireBits { nominal: switched.nominal + switched.fast, fast: 0 });
    }
}
