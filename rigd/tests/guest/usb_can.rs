//! A USB adapter behind `gs_usb`: its settings, timestamps and faults.

use std::thread;
use std::time::Duration;

use rigd_testkit::{Daemon, column, count, float, items, text, wait_until};
use serde_json::{Value, json};

use crate::bus::{BUS, Receive, account_for};
use crate::candlelight::{Adapter, BUS_OFF, Echo, NO_ACK};
use crate::setup::complaint;
use crate::usb::{Device, Identity, Interface};

in_guest![
    fd_and_every_setting_reach_the_adapter_after_a_replug_too,
    frames_have_the_times_of_the_controller,
    a_flood_of_errors_is_counted_and_an_overflow_is_a_gap,
    a_bus_off_ends_although_the_kernel_cannot_restart_this_driver,
    an_answer_may_overtake_the_echoes_and_they_each_other,
    the_doctor_finds_an_adapter_that_has_no_driver,
];

fn fd_and_every_setting_reach_the_adapter_after_a_replug_too() {
    let adapter = Adapter::plug_in();
    let daemon = adapter.start(
        "bitrate = 500000\ndata_bitrate = 2000000\ndata_sjw = 3\ntermination = 120\n\
         restart_ms = 100\nberr_reporting = true",
    );
    let is_set_up = |adapter: &Adapter| {
        let bus = daemon.wait_for_bus(BUS, "the link", |bus| bus["state"] == "error_active");
        wait_until("the controller to start", || adapter.firmware().starts > 0);
        let firmware = adapter.firmware();
        let (nominal, data) = (firmware.timing, firmware.data_timing);
        assert_eq!((nominal.bitrate, nominal.sjw), (500_000, nominal.phase_seg2 / 2));
        assert!(nominal.sjw > 1 && firmware.terminated, "{nominal:?}");
        assert_eq!((data.bitrate, data.sjw), (2_000_000, 3));
        bus
    };
    let bus = is_set_up(&adapter);
    let shown = ["kernel_driver", "receive", "termination", "restart_ms"].map(|key| &bus[key]);
    assert_eq!(json!(shown), json!(["gs_usb", "recvmmsg", 120, 100]));
    let sees = json!({"sends": "adapter", "errors": "states", "overruns": true, "timestamps": "controller"});
    assert_eq!(bus["sees"], sees);
    assert_eq!(items(&bus["warnings"]).len(), 1, "{bus}");
    let lack = complaint(&mut daemon.hilctl(), "settings").unwrap();
    assert!(text(&lack["what"]).contains("`berr_reporting = true`"), "{lack}");

    drop(adapter);
    daemon.wait_for_bus(BUS, "its absence", |bus| bus["state"] == "absent");
    let adapter = Adapter::plug_in();
    is_set_up(&adapter);
    let data = "A5".repeat(64);
    let call = json!({"bus": BUS, "id": 1, "fd": true, "brs": true, "data": data, "timeout": 30});
    let sent = daemon.ok("can_send", call);
    assert!(text(&sent["summary"]).contains("handed to the adapter"), "{sent}");
    assert_eq!(adapter.wire(1), [format!("001##1{data}")]);
    adapter.firmware().receive(&format!("002##1{data}"));
    account_for(&daemon, 2);
    let history = daemon.history(BUS);
    assert_eq!(column(&history.frames, "origin"), json!(["rig", "device"]));
    assert_eq!(history.frames[1]["data"], data.to_lowercase());
    assert!(history.gaps.iter().any(|gap| gap["cause"] == "unplugged"), "{history:?}");
}

fn frames_have_the_times_of_the_controller() {
    const PERIOD: Duration = Duration::from_millis(10);
    const FRAMES: u32 = 100;
    let adapter = Adapter::plug_in();
    let daemon = adapter.start("bitrate = 500000");
    let first = adapter.firmware().now();
    // The node is exact, and the adapter hands its frames over five at a time.
    for batch in (0..FRAMES).step_by(5) {
        let due = (first + PERIOD * (batch + 5)).saturating_sub(adapter.firmware().now());
        thread::sleep(due);
        for frame in batch..batch + 5 {
            adapter.firmware().receive_stamped("100#", first + PERIOD * frame);
        }
    }
    account_for(&daemon, FRAMES.into());
    let frames = daemon.history(BUS).frames;
    let times = Vec::from_iter(frames.iter().map(|frame| float(&frame["timestamp"])));
    let intervals = Vec::from_iter(times.windows(2).map(|pair| pair[1] - pair[0]));
    // The offset between the clocks is learnt from the frames, and anew after a long stall.
    let exact = intervals.iter().filter(|&&interval| (interval - 0.01).abs() < 20e-6).count();
    assert!(exact >= 40 && times.is_sorted(), "{intervals:?}");

    drop(daemon);
    let on_the_ring = adapter.start_on(Receive::PacketRing, "bitrate = 500000");
    assert_eq!(on_the_ring.status()["buses"][0]["sees"]["timestamps"], "kernel");
}

fn a_flood_of_errors_is_counted_and_an_overflow_is_a_gap() {
    const FLOOD: u64 = 400;
    let adapter = Adapter::plug_in();
    let daemon = adapter.start("bitrate = 500000");
    (0..FLOOD).for_each(|_| adapter.firmware().receive(NO_ACK));
    adapter.firmware().receive_after_overflow("100#");
    // The driver adds an error frame of its own for the overflow.
    let bus = account_for(&daemon, FLOOD + 2);
    assert_eq!(bus["error_frames"], FLOOD + 1);
    let history = daemon.history(BUS);
    let (recorded, merged) = (history.frames.len() as u64, count(&bus["merged_error_frames"]));
    assert!(merged > 0 && recorded + merged == FLOOD + 2, "{recorded} and {merged}");
    assert_eq!(column(&history.gaps, "cause"), json!(["controller_overflow"]));
    wait_until("the counts in the recording", || {
        let trail = daemon.ok("timeline", json!({"cursor": 0, "kinds": ["action"]}));
        let counts =
            items(&trail["events"]).iter().map(|entry| count(&entry["arguments"]["count"]));
        counts.sum::<u64>() == merged
    });
}

fn a_bus_off_ends_although_the_kernel_cannot_restart_this_driver() {
    let adapter = Adapter::plug_in();
    let daemon = adapter.start("bitrate = 500000");
    assert_eq!(complaint(&mut daemon.hilctl(), "errors"), None, "restart_ms is not advised");
    adapter.firmware().receive(BUS_OFF);
    daemon.wait_for_bus(BUS, "the bus-off", |bus| bus["state"] == "bus_off");
    let refusal = daemon.client().fails("can_send", json!({"bus": BUS, "id": 1}), "bus_off");
    assert!(text(&refusal["likely_causes"][0]).contains("restart_ms = 100"), "{refusal}");

    drop(daemon);
    let daemon = adapter.start("bitrate = 500000\nrestart_ms = 100");
    for starts in [2, 3] {
        wait_until("the restart", || adapter.firmware().starts == starts);
        daemon.wait_for_bus(BUS, "the link", |bus| bus["state"] == "error_active");
        daemon.ok("can_send", json!({"bus": BUS, "id": 1, "timeout": 30}));
        adapter.firmware().receive(BUS_OFF);
    }
    assert_eq!(daemon.history(BUS).gaps[0]["cause"], "bus_off");
}

fn an_answer_may_overtake_the_echoes_and_they_each_other() {
    let adapter = Adapter::plug_in();
    adapter.firmware().echo = Echo::Held;
    let daemon = Daemon::start(&format!(
        "permissions = {{ can_write = true, uds_read = true, uds_write = true }}
        uds.door = {{ request_id = 0x7E0, response_id = 0x7E8, p2 = '30s', frame_timeout = '30s' }}
        [can.{BUS}]\n{}",
        adapter.settings("bitrate = 500000")
    ));
    let mut client = daemon.client();
    let call = client.begin_call("can_send", json!({"bus": BUS, "id": 0x100, "timeout": 30}));
    adapter.wire(1);
    let overtake = |answer: &str| {
        let mut firmware = adapter.firmware();
        firmware.receive(answer);
        firmware.release_echoes();
    };
    overtake("101#01");
    client.finish_call(call);
    assert_eq!(column(&daemon.history(BUS).frames, "id"), json!([0x101, 0x100]));
    client.ok("expect", json!({"bus": BUS, "id": "0x101", "within": "1s"}));

    // The request takes a first frame and four more.
    let request = format!("2ef190{}", "11".repeat(30));
    let call = client.begin_call("uds_request", json!({"data": request, "timeout": 60}));
    adapter.wire(2);
    overtake("7E8#300000");
    adapter.wire(6);
    overtake("7E8#036EF190");
    assert_eq!(client.finish_call(call)["data"], "6ef190");
    let frames = daemon.history(BUS).frames;
    let first_byte = |frame: &Value| text(&frame["data"])[..2].to_owned();
    assert_eq!(Vec::from_iter(frames[5..].iter().map(first_byte)), ["24", "23", "22", "21"]);
}

fn the_doctor_finds_an_adapter_that_has_no_driver() {
    // The guest has no udev, so a module that nobody loads is as good as missing.
    let plug_in = |vendor_id, product_id| {
        let identity = Identity { vendor_id, product_id, ..Identity::default() };
        Device::plug_in(
            identity,
            Interface { class: [0xff; 3], name: "-", driver: None },
            |_| vec![],
        )
    };
    let _devices = [plug_in(0x0c72, 0x000c), plug_in(0x067b, 0x2303)];
    let daemon = Daemon::start("can.can9 = {}\nuart.console.device = '/dev/ttyUSB9'");
    for (check, option) in
        [("interface", "CONFIG_CAN_PEAK_USB"), ("port", "CONFIG_USB_SERIAL_PL2303")]
    {
        let fault = complaint(&mut daemon.hilctl(), check).unwrap();
        assert!(text(&fault["remedy"]).contains(option), "{fault}");
    }
}
