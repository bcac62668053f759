//! Reading the selected events of a chunk, part by part.

use std::fs::File;
use std::io;
use std::ops::Range;

use rigd_frames::stored::{self, Packet, Schema};
use rigd_frames::{Body, CanFrame, Event, MonoTime, Name, Origin, Selection, Seq, WallOffset};

use super::bits::BitReader;
use super::column::Column;
use super::part::{Head, PackedPacket, Part};
use crate::recording::extent::Extent;
use crate::recording::records::{MOST_BYTES, invalid};

/// Far above what rigd writes. They bound what a damaged chunk can make us allocate.
const MOST_EVENTS: usize = 1 << 18;
const MOST_COLUMNS: usize = 1 << 16;

struct Selected {
    /// Its number among all the chunk's columns.
    number: usize,
    column: Column,
    source: usize,
    header: CanFrame,
    origin: Origin,
}

/// A frame before it is put in order. Events are five times as large, and slower to sort.
struct Row {
    seq: Seq,
    time: MonoTime,
    selected: u32,
    data: u32,
}

struct ChunkReader<'a> {
    file: &'a File,
    selection: &'a Selection,
    /// That of the parts which have been read.
    extent: Option<Extent>,
    sources: Vec<(Name, i64)>,
    columns: usize,
    selected: Vec<Selected>,
    room: usize,
    pages: Vec<u8>,
    rows: Vec<Row>,
    data: Vec<u64>,
}

/// Adds the selected events of the chunk at `bytes` to `events`, as far as its parts are sound.
/// Returns the extent of those parts, and where in the file they end.
pub fn read_chunk(
    file: &File,
    mut bytes: Range<u64>,
    selection: &Selection,
    events: &mut Vec<Event>,
) -> io::Result<(Extent, u64)> {
    let mut reader = ChunkReader {
        file,
        selection,
        extent: None,
        sources: Vec::new(),
        columns: 0,
        selected: Vec::new(),
        room: MOST_EVENTS,
        pages: Vec::new(),
        rows: Vec::new(),
        data: Vec::new(),
    };
    while !bytes.is_empty() {
        match Part::at(file, bytes.clone()).and_then(|part| reader.read(part, events)) {
            Ok(end) => bytes.start = end,
            Err(error) if error.kind() == io::ErrorKind::InvalidData && reader.extent.is_some() => {
                break;
            }
            Err(error) => return Err(error),
        }
    }
    Ok((reader.extent.ok_or_else(|| invalid("a chunk is empty"))?, bytes.start))
}

impl ChunkReader<'_> {
    /// Adds all of a part's selected events or none, and returns where the part ends.
    fn read(&mut self, mut part: Part, events: &mut Vec<Event>) -> io::Result<u64> {
        let own = part.head.extent;
        if !self.extent.map_or(part.head.number == 0, |before| before.end == own.first) {
            return Err(invalid("a part does not go on from the one before"));
        }
        let extent = self.extent.unwrap_or(own).until(own);
        self.add_columns(&mut part.head, extent)?;
        let (others, columns_start) = self.read_packets(&part)?;
        self.read_columns(&part, columns_start)?;
        self.room = (self.room.checked_sub(self.rows.len() + others.len()))
            .ok_or_else(|| invalid("a chunk has too many events"))?;
        let (first, last) = (self.rows.first(), self.rows.last());
        let mut ends = [first, last].into_iter().flatten().map(|row| row.seq.advanced(1));
        let is_outside = |end: Seq| end <= own.first || end > own.end;
        if own.end <= own.first
            || ends.any(is_outside)
            || others.iter().map(Event::end).any(is_outside)
        {
            return Err(invalid("a part has events outside its positions"));
        }
        self.merge(others, events);
        self.extent = Some(extent);
        Ok(part.body.end)
    }

    fn add_columns(&mut self, head: &mut Head, chunk: Extent) -> io::Result<()> {
        self.sources.append(&mut head.sources);
        let has_frames = |(bus, _): &(Name, i64)| self.selection.selects_any(bus, Schema::Can);
        let has_frames = Vec::from_iter(self.sources.iter().map(has_frames));
        for &(source, header) in &head.columns {
            let (source, number) = (source as usize, self.columns);
            let of_no_frame = || invalid("a column is of no frame");
            let (bus, _) = self
                .sources
                .get(source)
                .filter(|_| number < MOST_COLUMNS)
                .ok_or_else(of_no_frame)?;
            self.columns += 1;
            if !has_frames[source] {
                continue;
            }
            let (header, origin) = header.to_frame().ok_or_else(of_no_frame)?;
            if self.selection.selects_frame(bus, &header) {
                let column = Column::new(header.data().len(), chunk.first, chunk.first_time);
                self.selected.push(Selected { number, column, source, header, origin });
            }
        }
        Ok(())
    }

    /// Returns the selected events that are no frames, and where in the body the packets end.
    fn read_packets(&mut self, part: &Part) -> io::Result<(Vec<Event>, usize)> {
        let (mut packets, mut end, mut unpacked) = (Vec::new(), 0_usize, 0);
        for PackedPacket { tag, resource, length, unpacked_length } in &part.head.packets {
            let place = end..end.saturating_add(*length as usize);
            end = place.end;
            if Schema::from_tag(tag).is_some_and(|kind| self.selection.selects_any(resource, kind))
            {
                unpacked += u64::from(*unpacked_length);
                if unpacked > MOST_BYTES {
                    return Err(invalid("a part unpacks to more than 16 MiB"));
                }
                let packed = part.read(self.file, place, &mut self.pages)?;
                let payload = decompress(packed, *unpacked_length as usize).map_err(invalid)?;
                packets.push(Packet { tag: tag.clone(), resource: resource.clone(), payload });
            }
        }
        Ok((stored::unpack(&packets).map_err(invalid)?, end))
    }

    /// Fills `rows` and `data` from the selected columns, of which the first begins at `start`.
    fn read_columns(&mut self, part: &Part, start: usize) -> io::Result<()> {
        self.rows.clear();
        self.data.clear();
        if part.head.lengths.len() != self.columns {
            return Err(invalid("a part has other columns than its chunk"));
        }
        let Some((first, last)) = self.selected.first().zip(self.selected.last()) else {
            return Ok(());
        };
        let mut starts = vec![start];
        starts.extend(part.head.lengths.iter().scan(start, |end, &length| {
            *end = end.saturating_add(length as usize);
            Some(*end)
        }));
        let wanted = starts[first.number]..starts[last.number + 1];
        let bytes = part.read(self.file, wanted.clone(), &mut self.pages)?;
        for (selected, Selected { number, column, .. }) in (0..).zip(&mut self.selected) {
            let place = starts[*number] - wanted.start..starts[*number + 1] - wanted.start;
            let mut bits = BitReader::new(&bytes[place]);
            while bits.has_more() && self.rows.len() <= self.room {
                let data = self.data.len() as u32;
                let (seq, time) = column.read(&mut bits, &mut self.data);
                self.rows.push(Row { seq, time, selected, data });
            }
            if bits.has_overrun() {
                return Err(invalid("a column ends within a frame"));
            }
        }
        self.rows.sort_by_key(|row| row.seq);
        Ok(())
    }

    fn merge(&self, others: Vec<Event>, events: &mut Vec<Event>) {
        events.reserve(self.rows.len() + others.len());
        let mut rows = &self.rows[..];
        for other in others {
            let earlier;
            (earlier, rows) = rows.split_at(rows.partition_point(|row| row.seq < other.seq));
            self.add_frames(earlier, events);
            events.push(other);
        }
        self.add_frames(rows, events);
    }

    fn add_frames(&self, rows: &[Row], events: &mut Vec<Event>) {
        events.extend(rows.iter().map(|row| {
            let Selected { source, header, origin, .. } = &self.selected[row.selected as usize];
            let (bus, wall_offset) = &self.sources[*source];
            let resource = bus.clone();
            let frame = header.with_words(&self.data[row.data as usize..]);
            Event {
                seq: row.seq,
                time: row.time,
                wall_offset: WallOffset::from_micros(*wall_offset),
                resource,
                body: Body::Can { frame, origin: *origin },
            }
        }));
    }
}

/// A console's packets are small and many, and a new context would cost more than each of them.
fn decompress(packed: &[u8], length: usize) -> io::Result<Vec<u8>> {
    thread_local! {
        static CONTEXT: std::cell::RefCell<zstd::bulk::Decompressor<'static>> = Default::default();
    }
    CONTEXT.with_borrow_mut(|context| context.decompress(packed, length))
}
