//! The requests of OBD-II (SAE J1979), by name.

use std::fmt;
use std::str::FromStr;

use rigd_base::text::shortened;
use serde::{Deserialize, Deserializer, de};

const CURRENT_DATA: u8 = 0x01;
const VEHICLE_INFORMATION: u8 = 0x09;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    Number {
        len: usize,
        factor: f64,
        offset: f64,
        unit: &'static str,
    },
    /// It follows the count of items, which is the answer's third byte.
    Text,
    Codes,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Obd {
    name: &'static str,
    service: u8,
    pid: Option<u8>,
    pub content: Content,
}

const fn number(
    name: &'static str,
    pid: u8,
    len: usize,
    factor: f64,
    offset: f64,
    unit: &'static str,
) -> Obd {
    Obd {
        name,
        service: CURRENT_DATA,
        pid: Some(pid),
        content: Content::Number { len, factor, offset, unit },
    }
}

const fn text(name: &'static str, pid: u8) -> Obd {
    Obd { name, service: VEHICLE_INFORMATION, pid: Some(pid), content: Content::Text }
}

const fn whole(name: &'static str, service: u8, content: Content) -> Obd {
    Obd { name, service, pid: None, content }
}

const ALL: &[Obd] = &[
    number("engine_load", 0x04, 1, 100.0 / 255.0, 0.0, "%"),
    number("coolant_temp", 0x05, 1, 1.0, -40.0, "°C"),
    number("short_fuel_trim_1", 0x06, 1, 100.0 / 128.0, -100.0, "%"),
    number("long_fuel_trim_1", 0x07, 1, 100.0 / 128.0, -100.0, "%"),
    number("short_fuel_trim_2", 0x08, 1, 100.0 / 128.0, -100.0, "%"),
    number("long_fuel_trim_2", 0x09, 1, 100.0 / 128.0, -100.0, "%"),
    number("fuel_pressure", 0x0a, 1, 3.0, 0.0, "kPa"),
    number("intake_pressure", 0x0b, 1, 1.0, 0.0, "kPa"),
    number("rpm", 0x0c, 2, 0.25, 0.0, "rpm"),
    number("speed", 0x0d, 1, 1.0, 0.0, "km/h"),
    number("timing_advance", 0x0e, 1, 0.5, -64.0, "°"),
    number("intake_temp", 0x0f, 1, 1.0, -40.0, "°C"),
    number("maf", 0x10, 2, 0.01, 0.0, "g/s"),
    number("throttle_pos", 0x11, 1, 100.0 / 255.0, 0.0, "%"),
    number("run_time", 0x1f, 2, 1.0, 0.0, "s"),
    number("distance_with_mil", 0x21, 2, 1.0, 0.0, "km"),
    number("fuel_rail_pressure", 0x23, 2, 10.0, 0.0, "kPa"),
    number("fuel_level", 0x2f, 1, 100.0 / 255.0, 0.0, "%"),
    number("warmups_since_clear", 0x30, 1, 1.0, 0.0, ""),
    number("distance_since_clear", 0x31, 2, 1.0, 0.0, "km"),
    number("barometric_pressure", 0x33, 1, 1.0, 0.0, "kPa"),
    number("module_voltage", 0x42, 2, 0.001, 0.0, "V"),
    number("absolute_load", 0x43, 2, 100.0 / 255.0, 0.0, "%"),
    number("ambient_temp", 0x46, 1, 1.0, -40.0, "°C"),
    number("accelerator_pos", 0x49, 1, 100.0 / 255.0, 0.0, "%"),
    number("ethanol_percent", 0x52, 1, 100.0 / 255.0, 0.0, "%"),
    number("hybrid_battery", 0x5b, 1, 100.0 / 255.0, 0.0, "%"),
    number("oil_temp", 0x5c, 1, 1.0, -40.0, "°C"),
    number("fuel_rate", 0x5e, 2, 0.05, 0.0, "L/h"),
    number("odometer", 0xa6, 4, 0.1, 0.0, "km"),
    text("vin", 0x02),
    text("calibration_id", 0x04),
    whole("dtcs", 0x03, Content::Codes),
    whole("clear_dtcs", 0x04, Content::Nothing),
    whole("pending_dtcs", 0x07, Content::Codes),
    whole("permanent_dtcs", 0x0a, Content::Codes),
];

rigd_frames::json_schema_for!(Obd, inline: true, {"type": "string"});

impl serde::Serialize for Obd {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl Obd {
    pub fn request(self) -> Vec<u8> {
        std::iter::once(self.service).chain(self.pid).collect()
    }

    /// The physical value in a positive answer, unless that is too short or holds no number.
    pub fn value_in(self, answer: &[u8]) -> Option<f64> {
        let Content::Number { len, factor, offset, .. } = self.content else { return None };
        let raw = answer.get(2..2 + len)?.iter().fold(0, |raw, &byte| raw << 8 | u32::from(byte));
        // A factor such as 0.01 would otherwise show digits that the ECU never meant.
        Some(((f64::from(raw) * factor + offset) * 1e3).round() / 1e3)
    }
}

impl FromStr for Obd {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain = text.trim().to_ascii_lowercase().replace(['-', ' '], "_");
        ALL.iter().copied().find(|known| known.name == plain).ok_or_else(|| {
            let all = Vec::from_iter(ALL.iter().map(|known| known.name)).join(", ");
            format!("OBD has no {:?} (it has {all})", shortened(text, 40))
        })
    }
}

impl<'de> Deserialize<'de> for Obd {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl fmt::Display for Obd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
