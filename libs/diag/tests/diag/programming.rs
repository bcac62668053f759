//! Extended addressing, OBD, the steps of a flash, and a virtual ECU's bootloader.

use std::time::Duration;

use rigd_base::values::Hex;
use rigd_diag::obd::Obd;
use rigd_diag::uds::dtc;
use rigd_diag::uds::sequence::{Action, FlashStep};
use rigd_diag::{Exchange, Outcome, Server};

use crate::{bytes, config, drain, from_ecu, ms};

#[test]
fn extended_addressing_takes_the_first_byte_of_each_frame() {
    let config = config("request_address = 0x12\nresponse_address = 0xF1");
    let mut exchange =
        Exchange::new(&config, &bytes("2ef19001020304"), ms(0), Duration::from_secs(9));
    assert_eq!(drain(|| exchange.poll(ms(0))), ["1210072ef1900102"]);
    exchange.receive(&from_ecu("f2300000"), ms(1));
    assert_eq!(exchange.poll(ms(1)), None);
    exchange.receive(&from_ecu("f1300000"), ms(1));
    assert_eq!(drain(|| exchange.poll(ms(1))), ["12210304cccccccc"]);
    exchange.receive(&from_ecu("f110086ef190aabb"), ms(2));
    assert_eq!(drain(|| exchange.poll(ms(2))), ["12300000cccccccc"]);
    exchange.receive(&from_ecu("f121ccddee"), ms(3));
    assert_eq!(exchange.outcome(), Some(&Outcome::Positive(bytes("6ef190aabbccddee"))));
}

#[test]
fn obd_has_the_scales_of_the_standard() {
    for (name, answer, value) in [
        ("RPM", "410c1af8", Some(1726.0)),
        ("coolant-temp", "410500", Some(-40.0)),
        ("throttle_pos", "4111ff", Some(100.0)),
        ("module_voltage", "41423624", Some(13.86)),
        ("rpm", "410c1a", None),
    ] {
        assert_eq!(name.parse::<Obd>().unwrap().value_in(&bytes(answer)), value, "{name}");
    }
    let codes = dtc::listed(&bytes("43 02 0143 c100")).unwrap();
    assert_eq!(Vec::from_iter(codes.iter().map(|(code, _)| code.to_string())), ["P0143", "U0100"]);
    assert_eq!(dtc::listed(&bytes("43 02 0143")), None);
}

#[test]
fn a_step_is_filled_in_for_each_piece_or_for_the_whole_image() {
    let requests = |template: &str| {
        let step = FlashStep { request: Some(template.into()), ..FlashStep::default() };
        let actions = step.actions(&[(0x1000, b"12345"), (0x2_0000, b"6789")])?;
        let shown = actions.into_iter().map(|action| match action {
            Action::Request { bytes, .. } => Hex(bytes).to_string(),
            other => panic!("{other:?}"),
        });
        Ok::<_, String>(Vec::from_iter(shown).join(" "))
    };
    assert_eq!(requests("31 {address:3}{size:1} ff").unwrap(), "3100100005ff 3102000004ff");
    assert_eq!(requests("31 {crc32}").unwrap(), "31cbf43926");
    assert!(requests("31 {address:2}").unwrap_err().contains("0x20000 does not fit"));
    assert!(
        ["31 {length}", "31 {size", "31 {size:9}", "", "3"].iter().all(|it| requests(it).is_err())
    );
}

#[test]
fn the_bootloader_takes_only_a_whole_download_in_order() {
    let mut server = Server::new(&config(
        "security = { seed = '1234', key = 'abcd' }\nflash = { range = '0xffe..0x2000', block_size = 5 }",
    ))
    .without_frames();
    let script = "340022 0ffe 0004 > 7f347f, 1002 > 5002003201f4, 340022 0ffe 0004 > 7f3433,
        2702abcd > 7f2724, 2701 > 67011234, 2702abce > 7f2735, 2701 > 67011234, 2702abcd > 6702,
        2701 > 67010000, 340022 1fff 0002 > 7f3431, 340022 0ffe 0004 > 74200005, 360201 > 7f3673,
        3601 01020304 > 7f3613, 3601 010203 > 7601, 3601 010203 > 7601, 37 > 7f3724,
        3101ff01 > 7101ff0101, 3602 0405 > 7f3671, 3602 04 > 7602, 37 > 77, 3101ff01 > 7101ff0100,
        31010202 b63cfbcd > 7101020200, 31010202 00000000 > 7101020201,
        3101ff00 22 0fff 0002 > 7101ff0000, 2322 0ffe 0005 > 6301ffff04ff";
    for (request, answer) in script.split(',').map(|step| step.split_once('>').unwrap()) {
        server.receive_request(&bytes(request.trim()), false, ms(0));
        assert_eq!(server.take_answers(), [bytes(answer.trim())], "{request}");
    }
}
