use std::fs;

use rigd_testkit::{Bench, Finished, hilctl, run};

use crate::{Words, assert_fails, capture_decode};

const DBC: &str = "
BO_ 256 Car: 4 N
 SG_ Front : 0|8@1+ (1,0) [0|0] \"bar\" N
 SG_ Rear : 8|8@1+ (1,0) [0|0] \"bar\" N
 SG_ Heat : 16|8@1+ (1,0) [0|0] \"<script>\x1b\" N
 SG_ Gear : 24|8@1+ (1,0) [0|0] \"\" N
BO_ 257 Wild: 8 N
 SG_ Any : 0|64@1- (1,0) [0|0] \"\" N
SIG_VALTYPE_ 257 Any : 2;
VAL_ 256 Gear 0 \"Park\" 1 \"D&R\" 9 \"Unused\";
";

fn plot(log: &str, line: &str) -> (Finished, Bench) {
    let bench = Bench::without_rig();
    fs::write(bench.path("car.dbc"), DBC).unwrap();
    fs::write(bench.path("car.log"), log).unwrap();
    let command = "plot --dbc car.dbc --log car.log";
    (run(hilctl().current_dir(bench.folder()).words(command).words(line)), bench)
}

/// The pixels of each line in the first colour of a panel.
fn lines(svg: &str) -> Vec<Vec<(i32, i32)>> {
    let pixel = |text: &str| text.parse::<f64>().unwrap().round() as i32;
    let point = |text: &str| text.split_once(',').map(|(x, y)| (pixel(x), pixel(y)));
    let groups = svg.split("<g ").filter(|group| group.starts_with("fill=\"#0072B2\""));
    let lines = groups.flat_map(|group| group.split(" points=\"").skip(1));
    let corners = lines.filter_map(|line| line.split('"').next());
    corners.map(|corners| corners.split(' ').filter_map(point).collect()).collect()
}

#[test]
fn units_get_panels_tables_label_axes_and_text_stays_text() {
    let log = "(1.0) can0 100#01020300\n(2.0) can0 100#04050601\n";
    let (finished, bench) = plot(log, "front Car.Rear Heat,Gear -o out.HTML");
    finished.success();
    let page = fs::read_to_string(bench.path("out.HTML")).unwrap();
    let lines = lines(&page);
    assert_eq!(lines.iter().map(Vec::len).collect::<Vec<_>>(), [2, 2, 3]);
    assert!(lines.iter().all(|line| line[0].0 == lines[0][0].0));
    for shown in [">Park<", ">D&amp;R<", "Car.Rear [bar]", "<td>&lt;script&gt;\\u{1b}</td>"] {
        assert!(page.contains(shown), "{shown}");
    }
    for absent in ["<script", "\x1b", "Unused", "src=", "href=", "Gap"] {
        assert!(!page.contains(absent), "{absent}");
    }
}

#[test]
fn a_long_log_is_thinned_and_keeps_its_one_spike() {
    let frame = |at| format!("({at}.0) can0 100#{:02X}\n", if at == 77_777 { 200 } else { at % 2 });
    let svg = plot(&(0..100_000).map(frame).collect::<String>(), "Front -o -").0.success();
    let [line] = &lines(&svg)[..] else { panic!("{svg:.2000}") };
    assert!((4000..=8000).contains(&line.len()));
    assert_eq!(line.iter().filter(|(_, y)| line[0].1 - y > 100).count(), 1);
}

#[test]
fn no_line_crosses_a_loss_in_a_log_or_joins_two_channels() {
    let log = "(1.0) a 100#01\n(2.0) a 100#02\n(2.5) a 10G#\n(3.0) a 100#03\n(4.0) a 100#04\n\
               (5.0) b 100#09\n";
    let (finished, _bench) = plot(log, "Front -o -");
    assert_fails(&finished, 1, "line 3");
    assert_eq!(lines(&finished.stdout).iter().map(Vec::len).collect::<Vec<_>>(), [2, 2]);
    assert!(finished.stdout.contains("Gap: ") && finished.stdout.contains("Car.Front on b"));
    assert!(!plot(log, "Front --bus a -o -").0.stdout.contains(" on b"));
}

#[test]
fn any_double_can_be_drawn() {
    let next = 1e20_f64.next_up();
    for values in [[f64::MAX, f64::MIN], [0.0, 5e-324], [1e20, next], [f64::NAN, 1.0], [-1e300; 2]]
    {
        let frame = |value: f64| format!("(1.0) can0 101#{:016X}\n", value.to_bits().swap_bytes());
        let svg = plot(&values.map(frame).concat(), "Any -o -").0.success();
        assert!(lines(&svg)[0].iter().all(|(_, y)| (50..240).contains(y)), "{values:?}");
    }
}

#[test]
fn mistakes_are_named_and_write_nothing() {
    for (line, code, message) in [
        ("Frnt -o x.svg", 2, "did you mean `Car.Front`"),
        ("Front -o x.png", 2, ".svg or .html"),
        ("Front car.log -o x.svg", 2, "put --log before it"),
        ("Any -o x.svg", 1, "Wild.Any has no value in car.log"),
    ] {
        let (finished, bench) = plot("(1.0) can0 100#01\n", line);
        assert_fails(&finished, code, message);
        assert!(!bench.path("x.svg").exists());
    }
}

#[test]
fn the_recording_and_its_export_both_break_the_line_at_a_gap() {
    let mut daemon = capture_decode::daemon();
    let folder = daemon.bench.folder().to_owned();
    let on =
        |daemon: &rigd_testkit::Daemon, line| run(daemon.hilctl().current_dir(&folder).words(line));
    on(&daemon, "send front 100#04").success();
    assert_eq!(lines(&on(&daemon, "plot Angle --since 1h -o -").success())[0].len(), 2);
    assert_fails(&on(&daemon, "plot Tone -o -"), 2, "2 meanings");
    assert_eq!(lines(&on(&daemon, "plot Tone --bus rear --since 1h -o -").success())[0].len(), 1);
    daemon.restart();
    on(&daemon, "send front 100#05").success();
    on(&daemon, "capture front --since 1h --no-follow -o all.mcap");
    for line in ["plot Angle --since 1h -o -", "plot Angle --dbc door.dbc --log all.mcap -o -"] {
        let finished = on(&daemon, line);
        assert_fails(&finished, 1, "rigd was not recording");
        assert_eq!(lines(&finished.stdout).iter().map(Vec::len).collect::<Vec<_>>(), [2, 1]);
    }
}
