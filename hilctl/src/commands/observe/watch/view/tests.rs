use std::path::Path;

use anstream::adapter::strip_str;
use anstyle::Effects;
use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Origin, Seq, WallOffset};
use rigd_logfiles::candump::parse_frame;
use rigd_signals::Database;
use rigd_signals::catalog::Catalog;

use super::*;

const DBC: &str = "BO_ 256 Door: 2 N
 SG_ Page M : 0|8@1+ (1,0) [0|0] \"\" N
 SG_ Angle m0 : 8|8@1+ (0.1,0) [0|0] \"\x1b[2J\" N
 SG_ Lock m1 : 8|8@1+ (1,0) [0|0] \"\" N
VAL_ 256 Lock 1 \"Shut\";";

fn bus() -> Name {
    "can0".parse().unwrap()
}

fn catalog() -> Catalog {
    let mut catalog = Catalog::default();
    catalog.insert(bus(), Database::parse(DBC.as_bytes(), Path::new("door")).unwrap().0);
    catalog
}

struct Watch<'a>(View<'a>, Traffic<'a>);

impl<'a> Watch<'a> {
    fn new(catalog: &'a Catalog) -> Self {
        Self(View::new(&[bus()]), Traffic::new(catalog))
    }

    fn add(&mut self, millis: i64, body: Body) {
        let time = MonoTime::from_micros(millis * 1000);
        let wall_offset = WallOffset::default();
        self.1.add(&Event { seq: Seq(0), time, wall_offset, resource: bus(), body });
        self.1.now = time;
    }

    fn frame(&mut self, millis: i64, text: &str) {
        self.add(millis, Body::Can { frame: parse_frame(text).unwrap(), origin: Origin::Device });
    }

    fn press(&mut self, keys: &str) {
        for key in keys.chars() {
            let code = if key == '\r' { KeyCode::Enter } else { KeyCode::Char(key) };
            assert!(self.0.press(code.into(), &mut self.1).is_continue());
        }
    }

    fn draw(&mut self, width: usize, height: usize) -> Vec<Line> {
        self.0.draw(width, height, &self.1)
    }

    /// Gives the text of each line, with one space between words.
    fn lines(&mut self) -> Vec<String> {
        let words = |line: &Line| {
            let text = strip_str(&line.render(100)).to_string();
            text.split_whitespace().collect::<Vec<_>>().join(" ")
        };
        self.draw(100, 10).iter().map(words).collect()
    }

    fn marked(&mut self) -> String {
        let spans = self.draw(100, 10).into_iter().flat_map(|line| line.spans);
        let marked = spans.filter(|(_, style)| style.get_effects().contains(Effects::UNDERLINE));
        marked.map(|(text, _)| text).collect()
    }
}

#[test]
fn a_line_is_cut_at_the_edge_by_the_width_of_its_characters() {
    let mut line = Line::new("a車", PLAIN);
    line.push("両b", PLAIN);
    assert_eq!([2, 4, 5, 6].map(|columns| line.render(columns)), ["a", "a車", "a車両", "a車両b"]);
}

#[test]
fn a_row_has_its_cycle_its_changes_and_every_multiplexed_value_until_it_is_stale() {
    let catalog = catalog();
    let mut watch = Watch::new(&catalog);
    for (millis, frame) in [(0, "0101"), (5000, "0001"), (6000, "0001"), (7000, "0003")] {
        watch.frame(millis, &format!("100#{frame}"));
    }
    let signals = r#"Page 0 Angle 0.3 \u{1b}[2J Lock 1 "Shut""#;
    let lines = watch.lines();
    assert_eq!(lines[2], "can0 100 4 1.00s 00 03 Door");
    assert_eq!(lines[3..5].join(" ").trim(), signals);
    assert_eq!(watch.marked(), "03");
    watch.frame(10_500, "20000040#0000000000000000");
    watch.press("s");
    let lines = watch.lines();
    assert_eq!(lines[0], "1 id, 5 frames, 1 error frame, 0 gaps on can0");
    assert_eq!(lines[2], "can0 error 1 00 00 00 00 00 00 00 00 class 0x40");
    assert_eq!(lines[3..5], ["can0 100 4 1.00s 3.50s 00 03 stale Door", ""]);
    assert_eq!(watch.marked(), "");
}

#[test]
fn a_pause_holds_the_table_and_hides_no_gap() {
    let catalog = catalog();
    let mut watch = Watch::new(&catalog);
    watch.frame(0, "200#01");
    watch.press(" ");
    watch.frame(10, "200#02");
    let from = MonoTime::from_micros(0);
    for to in [None, Some(from)] {
        watch.add(20, Body::Gap(Gap { cause: GapCause::BusOff, from, to, lost: None }));
        let lines = watch.lines();
        assert_eq!(lines[0], "PAUSED 1 id, 2 frames, 0 error frames, 1 gap on can0");
        assert!(lines[1].contains("bus_off") && lines[1].contains("since") == to.is_none());
        assert_eq!(lines[3], "can0 200 1 01");
    }
    watch.press(" ");
    assert_eq!(watch.lines()[3], "can0 200 2 10.0ms 02");
}

#[test]
fn a_flood_of_ids_is_bounded_and_can_be_scrolled_filtered_and_cleared() {
    let catalog = catalog();
    let mut watch = Watch::new(&catalog);
    watch.frame(0, "100#0101");
    (0..MOST_IDS + 1).for_each(|id| watch.frame(0, &format!("{id:08X}#")));
    watch.press("G");
    let lines = watch.lines();
    assert_eq!(lines[1], "Not listed: 2 frames of ids past the first 4096");
    assert_eq!(lines[8], "can0 00000FFE 1");
    watch.press("/LOCK can0\r");
    assert_eq!(watch.lines()[3], "can0 100 1 01 01 Door");
    (0..4).for_each(|size| drop(watch.draw(size, size)));
    watch.press("/q\r");
    assert_eq!(watch.lines()[3], "No id matches");
    watch.press("c");
    assert_eq!(watch.lines()[2], "No frames yet");
}
