//! Whatever is selected from a recording is what a plain scan of it gives, gaps included.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use rigd_frames::stored::Schema;
use rigd_frames::{
    Action, Body, CanFrame, CanId, Event, FrameFormat, Gap, GapCause, MonoTime, Name, Origin,
    Outcome, Selection, Seq, WallOffset,
};
use rigd_logfiles::recording::{ColumnWriter, Recording, Writer};

use crate::thinning::{Thinner, is_marker};
use crate::{LedgerFile, Query, Recorder, RecorderSettings, StartAt, Timeline};

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = BuildHasherDefault::<DefaultHasher>::default().hash_one(self.0);
        self.0
    }

    fn below(&mut self, end: u64) -> u64 {
        self.next() % end
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize].clone()
    }
}

fn names() -> [Name; 3] {
    ["can0", "can1", "console"].map(|name| name.parse().unwrap())
}

/// Some ids count, some drift and some are noise, and the higher ones are rare.
fn frame(random: &mut Random, count: u64) -> Body {
    let most = 1 + random.below(40);
    let number = random.below(most) as u32;
    let (format, len) = match number % 8 {
        5 => (FrameFormat::Fd { brs: true, esi: false }, random.pick(&[12, 64])),
        6 => (FrameFormat::Remote, 0),
        7 => (FrameFormat::Error, 8),
        _ => (FrameFormat::Classic, 8 - number as usize % 8),
    };
    let byte = |at: usize| match (at + number as usize) % 4 {
        0 => count as u8,
        1 => 100 + random.below(3) as u8,
        2 => random.next() as u8,
        _ => 0,
    };
    let (id, data) = (CanId::new(number, number > 20).unwrap(), Vec::from_iter((0..len).map(byte)));
    let origin = random.pick(&[Origin::Device, Origin::Device, Origin::Rig]);
    Body::Can { frame: CanFrame::new(id, format, &data).unwrap(), origin }
}

fn events(random: &mut Random) -> Vec<Event> {
    let [can0, can1, console] = names();
    let (mut seq, mut time) = (Seq::FIRST, MonoTime::default());
    let mut wall_offset = WallOffset::from_micros(1 << 50);
    let event = |count| {
        let longest = random.pick(&[1, 300, 300, 300, 1 << 26]);
        time = time + Duration::from_micros(random.below(longest));
        let bus = random.pick(&[can0.clone(), can1.clone()]);
        let (resource, body) = match random.below(100) {
            0 => {
                let before = wall_offset;
                wall_offset = WallOffset::from_micros(random.below(1 << 51) as i64);
                (Name::rig(), Body::ClockStep { before })
            }
            1 => {
                let (cause, to) = (GapCause::SocketOverflow, Some(time));
                (bus, Body::Gap(Gap { cause, from: time, to, lost: Some(count) }))
            }
            2 => {
                let (tool, caller, arguments) = ("t".into(), "c".into(), count.to_string());
                let outcome = Outcome::Allowed;
                (bus, Body::Action(Box::new(Action { tool, caller, arguments, outcome })))
            }
            3..10 => {
                let bytes = vec![count as u8; 1 + random.below(9) as usize];
                (console.clone(), Body::Uart { bytes, origin: Origin::Device })
            }
            _ => (bus, frame(random, count)),
        };
        let event = Event { seq, time, wall_offset, resource, body };
        seq = event.end();
        event
    };
    (0..1500).map(event).collect()
}

/// Cuts `items` into pieces of up to `most`.
fn pieces<'a, T>(random: &mut Random, mut items: &'a [T], most: u64) -> Vec<&'a [T]> {
    let mut piece = || items.split_off(..items.len().min(1 + random.below(most) as usize));
    std::iter::from_fn(|| piece().filter(|piece| !piece.is_empty())).collect()
}

/// Writes segments of both formats, with holes, thinned chunks and damaged indexes. Returns the
/// events that they hold, but for the markers.
fn record(random: &mut Random, events: &[Event], folder: &Path) -> Vec<Event> {
    let (writes, mut kept) = (pieces(random, events, 40), Vec::new());
    for segment in pieces(random, &writes, 30) {
        let mut blocks = Vec::from_iter(segment.iter().map(|block| block.to_vec()));
        blocks.retain(|block| block.last() == events.last() || random.below(12) > 0);
        if random.below(4) == 0 {
            let mut thinner = Thinner::without(BTreeSet::from([random.pick(&names())]));
            blocks = blocks.into_iter().filter_map(|block| thinner.add(block)).collect();
            blocks.extend(thinner.finish());
        }
        let mut bytes = Vec::new();
        if random.below(3) == 0 {
            let mut writer = Writer::new(&mut bytes, BTreeMap::new()).unwrap();
            for block in &blocks {
                block.iter().try_for_each(|event| writer.write(event).map(drop)).unwrap();
                writer.flush().unwrap();
            }
            writer.finish().unwrap();
        } else {
            let mut writer = ColumnWriter::new(&mut bytes, BTreeMap::new()).unwrap();
            for block in &blocks {
                if block.iter().any(is_marker) {
                    writer.write_chunk(block).unwrap();
                } else {
                    block.iter().try_for_each(|event| writer.write(event).map(drop)).unwrap();
                    writer.flush().unwrap();
                }
            }
            writer.finish().unwrap();
            let in_index = bytes.len() - 60;
            bytes[in_index] ^= u8::from(random.below(4) == 0);
        }
        if let Some(first) = blocks.first() {
            fs::write(folder.join(format!("{:016}.mcap", first[0].seq.0)), bytes).unwrap();
        }
        kept.extend(blocks.into_iter().flatten().filter(|event| !is_marker(event)));
    }
    kept
}

fn selection(random: &mut Random) -> Selection {
    let resources = Vec::from_iter(names().into_iter().filter(|_| random.below(2) == 0));
    let kinds = Vec::from_iter(Schema::ALL.into_iter().filter(|_| random.below(3) > 0));
    let ids = random.next() & random.next() & random.next();
    let one = Selection::of(&resources).kinds(&kinds).ids(move |id| ids >> id.number() & 1 == 1);
    if random.below(4) == 0 { one.or(selection(random)) } else { one }
}

async fn read(timeline: &Timeline, span: &Range<Seq>, selection: &Selection) -> Vec<Event> {
    let query = Query::new(StartAt::Cursor(span.start), span.end).selecting(selection.clone());
    let (mut reader, mut events) = (timeline.reader(query, None).await.unwrap(), Vec::new());
    while let Some(batch) = reader.next(span.end).await.unwrap() {
        // Whether a resource's gap just after the end is given depends on where the chunks end.
        let counts = |event: &&Event| event.seq < span.end || event.resource.is_rig();
        events.extend(batch.iter().filter(counts).cloned());
    }
    assert!(reader.cursor() >= span.end);
    events
}

/// Checks that `scanned` has what was kept of `span`, and a gap for each event that was not.
fn assert_whole(scanned: &[Event], span: &Range<Seq>, all: &[Event], kept: &[Event]) {
    let within = |events: &[Event]| {
        let rests = events.iter().filter_map(|event| event.from_cursor(span.start));
        Vec::from_iter(rests.filter(|event| event.seq < span.end))
    };
    let is_loss =
        |event: &Event| matches!(event.body, Body::Gap(gap) if gap.cause == GapCause::NotKept);
    let (losses, rest): (Vec<_>, Vec<_>) = scanned.iter().cloned().partition(is_loss);
    assert_eq!(within(&rest), within(kept));
    let mut missing = within(all);
    missing.retain(|event| rest.binary_search_by_key(&event.seq, |kept| kept.seq).is_err());
    for event in missing {
        let covers = |loss: &Event| {
            let Body::Gap(Gap { from, to: Some(to), .. }) = loss.body else { return false };
            loss.concerns(&event.resource) && (from..=to).contains(&event.time)
        };
        assert!(losses.iter().any(covers), "{event:?} is missing in silence from {span:?}");
    }
}

fn index_all(timeline: &Timeline) {
    let settings = RecorderSettings { budget: Some(1 << 30), max_loss: Duration::from_secs(1) };
    let old = timeline.archive.segments();
    let recorder = Recorder::start(timeline, settings, "rig", Box::new(|_| {})).unwrap();
    let began = Instant::now();
    for segment in old {
        while !Recording::open(&timeline.archive.path(segment.first)).unwrap().has_index() {
            assert!(began.elapsed() < Duration::from_secs(60), "a segment got no index");
            std::thread::sleep(Duration::from_millis(2));
        }
    }
    recorder.stop();
}

#[tokio::test]
async fn each_query_gives_what_a_plain_scan_gives_before_and_after_indexing() {
    for seed in 0..16 {
        println!("seed {seed}");
        let (random, folder) = (&mut Random(seed), tempfile::tempdir().unwrap());
        let recordings = folder.path().join("recordings");
        fs::create_dir(&recordings).unwrap();
        let all = events(random);
        let (kept, end) = (record(random, &all, &recordings), all[all.len() - 1].end());
        let ledger = LedgerFile::lock(folder.path()).unwrap();
        let timeline = Timeline::start(ledger, recordings, 1 << 20, |_, _| {}).unwrap();
        for is_indexed in [false, true] {
            if is_indexed {
                index_all(&timeline);
            }
            for _ in 0..10 {
                let mut ends = [random.below(end.0), random.below(end.0)].map(Seq);
                ends.sort();
                let span = random.pick(&[ends[0]..ends[1], Seq::FIRST..end]);
                let mut scanned = read(&timeline, &span, &Selection::all()).await;
                assert_whole(&scanned, &span, &all, &kept);
                let selection = selection(random);
                scanned.retain(|event| selection.selects(event));
                assert_eq!(read(&timeline, &span, &selection).await, scanned, "{span:?}");

                let time = random.pick(&kept).time;
                let position = timeline.position_at(time, end).await.unwrap();
                let is_after = |event: &Event| event.seq >= position;
                assert!(kept.iter().all(|event| is_after(event) == (event.time >= time)));
            }
        }
        timeline.stop();
    }
}

#[tokio::test]
async fn damage_costs_the_rest_of_its_chunk_and_is_a_gap() {
    let (random, folder) = (&mut Random(0), tempfile::tempdir().unwrap());
    let (all, recordings) = (events(random), folder.path().join("recordings"));
    fs::create_dir(&recordings).unwrap();
    let path = recordings.join(format!("{:016}.mcap", 0));
    let mut writer = ColumnWriter::new(File::create(&path).unwrap(), BTreeMap::new()).unwrap();
    let mut part_ends = Vec::new();
    for part in all.chunks(50) {
        part.iter().try_for_each(|event| writer.write(event).map(drop)).unwrap();
        writer.flush().unwrap();
        part_ends.push(fs::metadata(&path).unwrap().len() as usize);
    }
    writer.finish().unwrap();
    let mut bytes = fs::read(&path).unwrap();
    // The second chunk has parts 8 to 15.
    bytes[part_ends[10] - 1] ^= 1;
    fs::write(&path, bytes).unwrap();

    let ledger = LedgerFile::lock(folder.path()).unwrap();
    let timeline = Timeline::start(ledger, recordings, 1 << 20, |_, _| {}).unwrap();
    let span = Seq::FIRST..all[all.len() - 1].end();
    let scanned = read(&timeline, &span, &Selection::all()).await;
    assert_whole(&scanned, &span, &all, &[&all[..500], &all[800..]].concat());
    timeline.stop();
}
