//! A capture's events as the bytes of a file, and as warnings for the user.

mod candump;
mod decoding;
mod encoder;
mod format;
mod jsonl;
mod log_file;

use rigd_api::view::GapView;
use rigd_base::values::IdFilter;
use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name};
use rigd_signals::catalog::Catalog;

use self::encoder::Encoder;
pub use self::encoder::{IDLE, Records};
pub use self::format::Format;

pub struct Transcript {
    encoder: Box<dyn Encoder>,
    ids: Vec<IdFilter>,
    pub output: Records,
    gaps: u64,
    /// Outages that have begun. Each is told again when it ends, and at the start of every stream.
    outages: Vec<(Name, GapCause, MonoTime)>,
}

impl Transcript {
    /// Frames are decoded if `catalog` is not empty. It takes at most `count` frames and lines.
    pub fn new(format: Format, catalog: Catalog, ids: Vec<IdFilter>, count: Option<u64>) -> Self {
        let output = Records::new(count);
        Self { encoder: format.encoder(catalog), ids, output, gaps: 0, outages: Vec::new() }
    }

    pub fn add(&mut self, events: &[Event]) {
        for event in events {
            self.encoder.advance(event.time, &mut self.output);
            if self.output.is_full() {
                return;
            }
            if matches!(event.body, Body::Gap(_) | Body::ClockStep { .. } | Body::Target(_)) {
                self.encoder.notice(event, &mut self.output);
            }
            match &event.body {
                Body::Can { frame, origin } if IdFilter::any_selects(&self.ids, frame) => {
                    self.encoder.frame(event, frame, *origin, &mut self.output);
                }
                Body::Uart { bytes, origin } => {
                    self.encoder.serial(event, bytes, *origin, &mut self.output);
                }
                Body::Gap(gap) => self.add_gap(event, gap),
                Body::ClockStep { before } => self.output.warnings.push(format!(
                    "the bench's clock stepped by {:+.3} s, and timestamps step with it",
                    event.wall_offset.step_seconds_from(*before)
                )),
                Body::Channel(change) => self.encoder.channel(event, change, &mut self.output),
                Body::Target(noticed) => self.output.warnings.push(noticed.summary.clone()),
                Body::Can { .. } | Body::Doip { .. } | Body::Action(_) => {}
            }
        }
    }

    fn add_gap(&mut self, event: &Event, gap: &Gap) {
        let outage = (event.resource.clone(), gap.cause, gap.from);
        match (self.outages.iter().position(|known| *known == outage), gap.to) {
            (Some(_), None) => return,
            (Some(index), Some(_)) => drop(self.outages.swap_remove(index)),
            (None, end) => {
                self.gaps += 1;
                self.outages.extend(end.is_none().then_some(outage));
            }
        }
        // Bytes from the two sides of a gap do not make one line.
        self.encoder.release(&event.resource, &mut self.output);
        self.output.warnings.push(GapView::new(event, gap).to_string());
    }

    pub fn awaits_idle(&self) -> bool {
        self.encoder.awaits_idle()
    }

    /// Tells that the stream has been silent for a while.
    pub fn idle(&mut self) {
        self.encoder.advance(MonoTime::MAX, &mut self.output);
    }

    pub fn finish(&mut self) {
        self.encoder.finish(&mut self.output);
    }

    pub const fn gaps(&self) -> u64 {
        self.gaps
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rigd_frames::{Origin, Seq, WallOffset};
    use rigd_logfiles::Format as LogFormat;
    use serde_json::Value;

    use super::*;

    const CANDUMP: Format = Format::Log(LogFormat::Candump);
    const JSONL: Format = Format::Log(LogFormat::Jsonl);

    fn event(millis: i64, body: Body) -> Event {
        Event {
            seq: Seq(0),
            time: MonoTime::from_micros(millis * 1000),
            wall_offset: WallOffset::default(),
            resource: "tty".parse().unwrap(),
            body,
        }
    }

    fn read(millis: i64, bytes: &[u8]) -> Event {
        event(millis, Body::Uart { bytes: bytes.to_vec(), origin: Origin::Device })
    }

    fn unplugged(millis: i64, over: bool) -> Event {
        let from = MonoTime::from_micros(millis * 1000);
        let gap = Gap { cause: GapCause::Unplugged, from, to: over.then_some(from), lost: None };
        event(millis, Body::Gap(gap))
    }

    fn written(format: Format, events: &[Event]) -> String {
        let mut transcript = Transcript::new(format, Catalog::default(), Vec::new(), None);
        transcript.add(events);
        transcript.finish();
        String::from_utf8(transcript.output.bytes).unwrap()
    }

    fn texts(events: &[Event]) -> Vec<String> {
        let log = written(CANDUMP, events);
        log.lines().map(|line| line.split_once(" tty ").unwrap().1.to_owned()).collect()
    }

    #[test]
    fn a_line_has_the_time_of_its_first_byte() {
        let log = written(CANDUMP, &[read(1, b"bo"), read(2, b"ot\r\nre"), read(3, b"ady")]);
        assert_eq!(log, "# (0.001000) tty boot\n# (0.002000) tty ready\n");
    }

    #[test]
    fn every_kind_of_line_end_gives_the_same_lines() {
        for end in ["\n", "\r\n", "\n\r", "\r\r\n"] {
            assert_eq!(texts(&[read(0, format!("a{end}{end}b{end}").as_bytes())]), ["a", "", "b"]);
        }
        assert_eq!(texts(&[read(0, b"10%\r20%\r")]), ["10%", "20%"]);
    }

    #[test]
    fn a_pause_shows_a_prompt_but_splits_no_character() {
        let events = [read(0, b"> \xc3"), read(500, b"\xa4"), read(1000, b"\r\n")];
        assert_eq!(texts(&events), ["> ", "ä"]);
    }

    #[test]
    fn what_the_rig_wrote_is_marked_and_kept_apart() {
        let wrote = event(1, Body::Uart { bytes: b"help\r".to_vec(), origin: Origin::Rig });
        let log = written(CANDUMP, &[read(0, b"bo"), wrote, read(2, b"ot\n")]);
        assert_eq!(log, "# (0.001000) tty< help\n# (0.000000) tty boot\n");
    }

    #[test]
    fn controls_and_stray_bytes_are_spelled_out() {
        assert_eq!(texts(&[read(0, b"\x1b[2J\xff\0\xe2\x82")]), [r"\u{1b}[2J\xff\u{0}\xe2\x82"]);
    }

    #[test]
    fn a_gap_ends_a_line_and_an_outage_counts_once() {
        let events = [
            read(0, b"a"),
            unplugged(1, false),
            unplugged(1, false),
            unplugged(1, true),
            read(2, b"b"),
        ];
        assert_eq!(texts(&events), ["a", "b"]);
        let mut transcript = Transcript::new(JSONL, Catalog::default(), Vec::new(), None);
        transcript.add(&events);
        assert_eq!(transcript.gaps(), 1);
        transcript.add(&[unplugged(3, true)]);
        assert_eq!(transcript.gaps(), 2);
    }

    #[test]
    fn the_count_holds_within_one_read() {
        let mut transcript = Transcript::new(CANDUMP, Catalog::default(), Vec::new(), Some(2));
        transcript.add(&[read(0, b"a\nb\nc\nd")]);
        transcript.finish();
        assert_eq!(transcript.output.bytes, b"# (0.000000) tty a\n# (0.000000) tty b\n");
    }

    fn in_reads(bytes: &[u8], size: usize) -> Vec<Event> {
        let at = |(index, part)| Event { seq: Seq((index * size) as u64), ..read(0, part) };
        bytes.chunks(size).enumerate().map(at).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn text_comes_out_whole_however_it_is_read(text in "[a-zäß€🦀]{1,400}", size in 1..9_usize) {
            let events = in_reads(text.as_bytes(), size);
            prop_assert_eq!(&texts(&events).concat(), &text);
            let mut joined = String::new();
            for line in written(JSONL, &events).lines() {
                let record: Value = serde_json::from_str(line).unwrap();
                prop_assert_eq!(&record["seq"], joined.len());
                joined += record["text"].as_str().unwrap();
            }
            prop_assert_eq!(joined, text);
        }

        #[test]
        fn noise_makes_short_inert_comments(
            bytes in prop::collection::vec(any::<u8>(), 0..3000),
            size in 1..600_usize,
        ) {
            for line in written(CANDUMP, &in_reads(&bytes, size)).lines() {
                prop_assert!(line.starts_with("# (") && line.len() < 350);
                prop_assert!(!line.contains(|c: char| c.is_control() && c != '\t'));
            }
        }
    }
}
