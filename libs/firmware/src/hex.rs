//! Intel HEX.

use ihex::{ReaderError, Record};
use rigd_base::file::decode_text;

use crate::Problem;
use crate::format::is_blank;
use crate::segments::{Pieces, Segment};

/// A record's own address has 16 bits.
const BANK: u64 = 1 << 16;
const ADDRESS_SPACE: u64 = 1 << 32;
const BYTES_PER_RECORD: usize = 16;

pub(crate) fn read(bytes: &[u8], pieces: &mut Pieces) -> Result<(), Problem> {
    let text = decode_text(bytes).text;
    let lines = text.split(if text.contains('\n') { '\n' } else { '\r' });
    let lines = (1..).zip(lines.map(|line| line.trim_matches(is_blank)));
    let (mut base, mut segmented, mut end, mut last_line) = (0, false, None, 0);
    for (line, record) in lines.filter(|(_, record)| !record.is_empty()) {
        if let Some(end) = end {
            return Err(Problem::AfterEndRecord { line, end });
        }
        last_line = line;
        match Record::from_record_string(record).map_err(|cause| refusal(line, cause))? {
            Record::Data { offset, value } => {
                let address = base + u64::from(offset);
                // In a segment the offset wraps around; a linear address carries on.
                let room = if segmented { BANK - u64::from(offset) } else { BANK };
                let (first, wrapped) = value.split_at(value.len().min(room as usize));
                if address + first.len() as u64 > ADDRESS_SPACE {
                    return Err(Problem::PastAddressSpace { address });
                }
                pieces.add(address, first)?;
                pieces.add(base, wrapped)?;
            }
            Record::ExtendedSegmentAddress(segment) => {
                (base, segmented) = (u64::from(segment) << 4, true);
            }
            Record::ExtendedLinearAddress(bank) => {
                (base, segmented) = (u64::from(bank) * BANK, false);
            }
            Record::StartSegmentAddress { .. } | Record::StartLinearAddress(_) => {}
            Record::EndOfFile => end = Some(line),
        }
    }
    match (end, last_line) {
        (Some(_), _) => Ok(()),
        (None, 0) => Err(Problem::Empty),
        (None, line) => Err(Problem::NoEndRecord { line }),
    }
}

fn refusal(line: usize, cause: ReaderError) -> Problem {
    match cause {
        ReaderError::ChecksumMismatch(computed, found) => {
            Problem::BadChecksum { line, found, computed }
        }
        cause => Problem::BadRecord { line, cause: cause.to_string() },
    }
}

/// The text of a file that holds `data` at `address`.
pub fn write(address: u64, data: &[u8]) -> Result<String, Problem> {
    write_all(&[Segment { address, data: data.to_vec() }])
}

/// The text of a file that holds all of `segments`.
pub fn write_all(segments: &[Segment]) -> Result<String, Problem> {
    let mut records = Vec::new();
    for segment in segments {
        let (address, mut data) = (segment.address, &segment.data[..]);
        if segment.range().end > ADDRESS_SPACE {
            return Err(Problem::PastAddressSpace { address });
        }
        let mut next = address;
        while !data.is_empty() {
            let offset = next % BANK;
            if next == address || offset == 0 {
                records.push(Record::ExtendedLinearAddress((next / BANK) as u16));
            }
            let length = data.len().min(BYTES_PER_RECORD).min((BANK - offset) as usize);
            let (value, rest) = data.split_at(length);
            records.push(Record::Data { offset: offset as u16, value: value.to_vec() });
            (next, data) = (next + length as u64, rest);
        }
    }
    records.push(Record::EndOfFile);
    Ok(ihex::create_object_file_representation(&records).expect("short records, and one end"))
}
