//! Finding the probe that the rig file means.

use probe_rs::probe::list::Lister;
use probe_rs::probe::{DebugProbeInfo, Probe, WireProtocol};
use rigd_base::target::Protocol;
use rigd_base::text::printable;
use rigd_base::{ErrorType, Failure};

use crate::{describe, espressif};

const FTDI: u16 = 0x0403;
const CH347: [(u16, u16); 3] = [(0x1a86, 0x55dd), (0x1a86, 0x55de), (0x1a86, 0x55e8)];

fn unavailable(summary: &str, remedy: &str) -> Failure {
    Failure::new(ErrorType::ProbeUnavailable, printable(summary), printable(remedy))
}

/// probe-rs lists every such chip, although most are a board's console. To open one takes its
/// serial port away, and clocks JTAG onto its pins.
fn may_be_serial_adapter(probe: &DebugProbeInfo) -> bool {
    probe.vendor_id == FTDI || CH347.contains(&(probe.vendor_id, probe.product_id))
}

/// A probe that has no serial number goes by its USB id.
fn serial_of(probe: &DebugProbeInfo) -> String {
    let serial = probe.serial_number.clone().filter(|serial| !serial.is_empty());
    serial.unwrap_or_else(|| format!("{:04x}:{:04x}", probe.vendor_id, probe.product_id))
}

/// The probe with this serial number, or with none the only device that is surely a probe.
pub fn find(serial: Option<&str>) -> Result<DebugProbeInfo, Failure> {
    espressif::register();
    choose(Lister::new().list_all(), serial)
}

fn choose(mut all: Vec<DebugProbeInfo>, serial: Option<&str>) -> Result<DebugProbeInfo, Failure> {
    // A probe with several interfaces is listed once for each.
    all.dedup_by(|a, b| a.serial_number.is_some() && a.serial_number == b.serial_number);
    let names = all.iter().map(|probe| format!("{} {:?}", probe.identifier, serial_of(probe)));
    let names = names.collect::<Vec<_>>().join(", ");
    // A J-Link's label lacks the zeros with which USB pads its number.
    let plain = |serial: &str| serial.trim().trim_start_matches('0').to_ascii_lowercase();
    all.retain(|probe| match serial {
        Some(serial) => plain(serial) == plain(&serial_of(probe)),
        None => !may_be_serial_adapter(probe),
    });
    let summary = match (all.len(), serial) {
        (1, _) => return Ok(all.remove(0)),
        (0, Some(serial)) => {
            format!("no debug probe with the serial number {serial:?} is plugged in")
        }
        (0, None) if names.is_empty() => "no debug probe is plugged in".to_owned(),
        (0, None) => "no debug probe is plugged in, only what may be a serial adapter".to_owned(),
        (count, _) => format!("{count} debug probes are plugged in, and any could be meant"),
    };
    let remedy = match names.is_empty() {
        true => "plug it in, with a cable that carries data; `lsusb` must list it".to_owned(),
        false => format!("set `probe` to the serial number of one of: {names}"),
    };
    Err(unavailable(&summary, &remedy))
}

pub fn open(found: &DebugProbeInfo) -> Result<Probe, Failure> {
    found.open().map_err(|error| {
        unavailable(
            &format!("cannot open the {}: {}", found.identifier, describe(&error)),
            "another program holds it, such as OpenOCD or an IDE",
        )
        .or_cause("rigd's user may not use it: install 70-rigd.rules, and plug it in again")
    })
}

/// Applies the rig file's protocol and speed.
pub fn configure(
    probe: &mut Probe,
    protocol: Option<Protocol>,
    speed_khz: Option<u32>,
) -> Result<(), Failure> {
    let protocol = protocol.map(|protocol| match protocol {
        Protocol::Swd => WireProtocol::Swd,
        Protocol::Jtag => WireProtocol::Jtag,
    });
    let chosen = protocol.map_or(Ok(()), |protocol| probe.select_protocol(protocol));
    let set = chosen.and_then(|()| speed_khz.map(|speed| probe.set_speed(speed)).transpose());
    set.map(drop).map_err(|error| {
        unavailable(
            &format!("the probe cannot be set up: {}", describe(&error)),
            "change `protocol` or `speed_khz` in the rig file, or leave them out",
        )
    })
}

#[cfg(test)]
mod tests {
    use probe_rs::probe::jlink::JLinkFactory;

    use super::*;

    fn plugged_in(serials: &[&str]) -> Vec<DebugProbeInfo> {
        let probe = |serial: &&str| {
            let serial = Some((*serial).to_owned());
            DebugProbeInfo::new("J-Link", 0x1366, 0x0101, serial, &JLinkFactory, None, false)
        };
        serials.iter().map(probe).collect()
    }

    #[test]
    fn a_probe_is_chosen_by_its_serial_number_and_no_other_stands_in() {
        let chosen = choose(plugged_in(&["000111", "000AB2"]), Some("ab2")).unwrap();
        assert_eq!(chosen.serial_number.unwrap(), "000AB2");
        let absent = choose(plugged_in(&["000111"]), Some("222")).unwrap_err();
        assert!(absent.likely_causes[0].contains("000111"), "{absent:?}");
    }

    #[test]
    fn what_may_be_a_console_is_used_only_if_it_is_named() {
        let ftdi = |serial: Option<&str>| {
            let serial = serial.map(str::to_owned);
            DebugProbeInfo::new("Dual RS232", FTDI, 0x6010, serial, &JLinkFactory, None, false)
        };
        let both = [plugged_in(&["1"]), vec![ftdi(Some("FT1"))]].concat();
        assert_eq!(choose(both.clone(), None).unwrap().identifier, "J-Link");
        assert_eq!(choose(both, Some("FT1")).unwrap().identifier, "Dual RS232");
        let alone = choose(vec![ftdi(None)], None).unwrap_err();
        assert!(alone.likely_causes[0].contains("0403:6010"), "{alone:?}");
        assert!(choose(vec![ftdi(None)], Some("0403:6010")).is_ok());
    }

    #[test]
    fn with_no_serial_number_there_must_be_exactly_one() {
        assert!(choose(plugged_in(&["1"]), None).is_ok());
        for serials in [&[][..], &["1", "2"]] {
            let failure = choose(plugged_in(serials), None).unwrap_err();
            assert_eq!(failure.error_type, ErrorType::ProbeUnavailable);
        }
    }
}
