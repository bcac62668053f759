//! Writing a BLF log, one container at a time.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use jiff::civil::DateTime;

use super::{
    CONTAINER_HEADER_BYTES, FILE_HEADER_BYTES, LOG_CONTAINER, MAGIC, OBJECT_BASE_BYTES, ZLIB,
    object,
};
use crate::Record;

const CONTAINER_BYTES: usize = 128 << 10;
/// The application's id and version are zero. Then comes the version of Vector's library whose
/// layout this follows.
const VERSIONS: [u8; 8] = [0, 0, 0, 0, 2, 6, 8, 1];

pub struct BlfWriter {
    start: Option<DateTime>,
    objects: Vec<u8>,
    count: u32,
    file_bytes: u64,
    unpacked_bytes: u64,
}

impl BlfWriter {
    pub fn new(out: &mut Vec<u8>, start: Option<DateTime>) -> Self {
        let size = FILE_HEADER_BYTES as u64;
        let writer =
            Self { start, objects: Vec::new(), count: 0, file_bytes: size, unpacked_bytes: size };
        out.extend(writer.header(start));
        writer
    }

    pub fn write(
        &mut self,
        out: &mut Vec<u8>,
        record: &Record,
        micros: i64,
        channel: u16,
    ) -> io::Result<()> {
        let nanos = micros.checked_mul(1000).and_then(|nanos| nanos.try_into().ok());
        let nanos = nanos.ok_or_else(|| io::Error::other("BLF cannot span more than 292 years"))?;
        object::write(&mut self.objects, record, nanos, channel);
        self.count = self.count.saturating_add(1);
        if self.objects.len() >= CONTAINER_BYTES {
            self.write_container(out, CONTAINER_BYTES)?;
        }
        Ok(())
    }

    pub fn flush(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        match self.objects.len() {
            0 => Ok(()),
            len => self.write_container(out, len),
        }
    }

    fn write_container(&mut self, out: &mut Vec<u8>, len: usize) -> io::Result<()> {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(self.objects.drain(..len).as_slice())?;
        let packed = encoder.finish()?;
        let headers = OBJECT_BASE_BYTES + CONTAINER_HEADER_BYTES;
        let size = headers + packed.len();
        object::write_base(out, OBJECT_BASE_BYTES, size, LOG_CONTAINER);
        out.extend(u64::from(ZLIB).to_le_bytes());
        out.extend((len as u64).to_le_bytes());
        out.extend(packed);
        // Not up to a multiple of four: this is the format's own rule.
        let padding = size % 4;
        out.extend_from_slice(&[0; 3][..padding]);
        self.file_bytes += (size + padding) as u64;
        self.unpacked_bytes += (headers + len) as u64;
        Ok(())
    }

    /// The file's header, with the sizes and the count of what has been flushed.
    pub fn header(&self, end: Option<DateTime>) -> Vec<u8> {
        let mut header = MAGIC.to_vec();
        header.extend((FILE_HEADER_BYTES as u32).to_le_bytes());
        header.extend(VERSIONS);
        header.extend(self.file_bytes.to_le_bytes());
        header.extend(self.unpacked_bytes.to_le_bytes());
        header.extend(u64::from(self.count).to_le_bytes());
        for date in [self.start, self.start.and(end)] {
            header.extend(date.map_or([0; 8], system_time).into_iter().flat_map(i16::to_le_bytes));
        }
        header.resize(FILE_HEADER_BYTES, 0);
        header
    }
}

fn system_time(date: DateTime) -> [i16; 8] {
    [
        date.year(),
        date.month().into(),
        date.weekday().to_sunday_zero_offset().into(),
        date.day().into(),
        date.hour().into(),
        date.minute().into(),
        date.second().into(),
        date.millisecond(),
    ]
}
