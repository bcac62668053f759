//! How long a tester takes to download an image to a virtual ECU, which another daemon runs.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::ensure;
use rigd_testkit::{Daemon, run, text, workspace};
use serde_json::json;

use crate::figure::{Figure, Target, Unit};

const BYTES: usize = 1 << 20;
/// The image is read back in pieces of this size.
const PIECE: usize = 0x8000;
const BUS: &str = "vcan0";
const LINK: &str = "request_id = 0x7E0\nresponse_id = 0x7E8\nfd = true";

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let _ecu = Daemon::start(&format!(
        "can.{BUS} = {{}}\npermissions.can_write = true\n[ecu.engine.uds]\n{LINK}\nflash.range = '0x0..{BYTES:#x}'"
    ));
    let tester = || {
        Daemon::start(&format!(
            "can.{BUS} = {{}}
            permissions = {{ flash = true, uds_read = true }}
            [uds.engine]
            {LINK}
            [target.app]
            driver = 'uds'
            flash = ['0x0..{BYTES:#x}']
            sequence = [{{ request = '10 02' }}, {{ download = '34 00 44 {{address}} {{size}}' }}]"
        ))
    };
    let check = |daemon: &Daemon, image: &[u8]| {
        for start in [0, BYTES / 2, BYTES - PIECE] {
            let read =
                daemon.ok("uds_request", json!({"data": format!("2324{start:08x}{PIECE:04x}")}));
            let expected =
                String::from_iter(image[start..][..PIECE].iter().map(|byte| format!("{byte:02x}")));
            ensure!(
                text(&read["data"])[2..] == expected,
                "the ECU holds other bytes at {start:#x}"
            );
        }
        Ok(())
    };
    let [ours, theirs] = [251, 241].map(|period| Vec::from_iter((0..period).cycle().take(BYTES)));
    let folder = tempfile::TempDir::new()?;
    let file = folder.path().join("app.bin");

    fs::write(&file, &theirs)?;
    let script = workspace().join("benches/peers/uds_download.py");
    let peer: f64 =
        run(Command::new("python3").arg(script).arg(BUS).arg(&file)).success().trim().parse()?;
    let daemon = tester();
    check(&daemon, &theirs)?;

    fs::write(&file, &ours)?;
    let began = Instant::now();
    run(daemon.hilctl().arg("flash").arg(&file).args(["--address", "0x0", "--no-reset"])).success();
    let millis = began.elapsed().as_secs_f64() * 1e3;
    check(&daemon, &ours)?;
    let figure = Figure::new("hilctl flash", Unit::Milliseconds, millis, ("udsoncan", peer * 1e3));
    Ok(vec![figure.target(Target::TimesFewer(2.0))])
}
