//! The triggers that need a real bus.

use rigd_testkit::items;
use serde_json::json;

use crate::bus::{PEER, Receive, account_for, cansend, tunnel};

on_both_paths![an_error_frame_fires_a_trigger];

fn an_error_frame_fires_a_trigger(receive: Receive) {
    let _bus = tunnel();
    let daemon = receive.start("[trigger.errors]\nwhen = 'error_frame'\npre = '1m'\npost = 0");
    // The same number and data as the stuff error below, in an ordinary frame.
    cansend(PEER, "008#0000040000000000");
    account_for(&daemon, 1);
    assert_eq!(daemon.status()["triggers"][0]["fired"], 0);
    cansend(PEER, "20000008#0000040000000000");
    daemon.wait_for_status("the capture", |status| {
        status["triggers"][0]["fired"] == 1 && status["triggers"][0]["captures"] == 1
    });
    assert_eq!(items(&daemon.ok("list_captures", json!({}))["captures"]).len(), 1);
}
