//! The checksums that have names. Each is an expression, with a CRC's parameters where it has one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::crc::CrcConfig;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChecksumAlgorithm {
    Crc8SaeJ1850,
    #[serde(rename = "crc8_h2f")]
    Crc8H2f,
    E2eP01,
    E2eP02,
    E2eP04,
    E2eP05,
    E2eP06,
    E2eP07,
    E2eP11,
    E2eP22,
    Xor,
    Sum,
    Toyota,
    Honda,
    #[serde(alias = "hyundai_canfd")]
    Hyundai,
    HyundaiCrc8,
    Tesla,
    Subaru,
    Chrysler,
    #[serde(alias = "volkswagen", alias = "vw_mqb")]
    Vw,
}

rigd_base::display_as_serialized!(ChecksumAlgorithm);

/// Which bytes of the data id go into the checksum of E2E profile 1 or 11.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DataIdMode {
    #[default]
    Both,
    Alt,
    Low,
    Nibble,
}

/// The header of an E2E profile. Places are in bytes from its start.
#[derive(Clone, Copy)]
pub(super) struct Profile {
    pub big_endian: bool,
    pub checksum_at: u32,
    pub counter_at: u32,
    pub counter_bits: u32,
    pub counter_max: u64,
    /// The place and the bits of the length.
    pub length: Option<(u32, u32)>,
    pub data_id_at: Option<u32>,
}

pub(super) const fn crc(width: u32, poly: u64, init: u64, xor_out: u64) -> CrcConfig {
    CrcConfig { poly, init, xor_out, reflect: false, width: Some(width) }
}

impl ChecksumAlgorithm {
    pub(super) const fn expression(self, mode: DataIdMode) -> &'static str {
        match self {
            Self::Xor => "xor(data)",
            Self::Sum => "sum(data)",
            Self::Crc8SaeJ1850 | Self::Crc8H2f | Self::HyundaiCrc8 => "crc(data)",
            Self::E2eP04 | Self::E2eP07 => "crc(data)",
            Self::E2eP01 | Self::E2eP11 => match mode {
                DataIdMode::Both => "crc(data_id, data_id >> 8, data)",
                DataIdMode::Alt => "crc(data_id >> counter % 2 * 8, data)",
                DataIdMode::Low => "crc(data_id, data)",
                DataIdMode::Nibble => "crc(data_id, 0, data)",
            },
            Self::E2eP02 | Self::E2eP22 => "crc(data, data_ids[counter])",
            Self::E2eP05 => "crc(data, data_id, data_id >> 8)",
            Self::E2eP06 => "crc(data, data_id >> 8, data_id)",
            Self::Toyota => "sum(data[..length - 1], id, length)",
            Self::Honda => {
                "8 - nibbles(data[..length - 1], data[length - 1] >> 4, id) + 3 * (id > 0x7ff)"
            }
            Self::Hyundai => {
                "crc(data[2..], id, id >> 8) ^ (length == 8) * 0x5f29 ^ (length == 16) * 0x041d \
                 ^ (length == 24) * 0x819d ^ (length == 32) * 0x9f5b"
            }
            Self::Tesla => "sum(data, id & 0xffff)",
            Self::Subaru => "sum(data[1..], id)",
            Self::Chrysler => "crc(data[..length - 1])",
            Self::Vw => "crc(data[1..], data_ids[data[1] & 0xf])",
        }
    }

    pub(super) const fn crc(self) -> Option<CrcConfig> {
        const fn reflected(width: u32, poly: u64) -> CrcConfig {
            let ones = u64::MAX >> (64 - width);
            CrcConfig { reflect: true, ..crc(width, poly, ones, ones) }
        }
        Some(match self {
            Self::Crc8SaeJ1850 | Self::Chrysler => crc(8, 0x1d, 0xff, 0xff),
            Self::E2eP01 | Self::E2eP11 => crc(8, 0x1d, 0, 0),
            Self::HyundaiCrc8 => crc(8, 0x1d, 0x22, 0xdf),
            Self::Crc8H2f | Self::E2eP02 | Self::E2eP22 | Self::Vw => crc(8, 0x2f, 0xff, 0xff),
            Self::E2eP05 | Self::E2eP06 => crc(16, 0x1021, 0xffff, 0),
            Self::Hyundai => crc(16, 0x1021, 0, 0),
            Self::E2eP04 => reflected(32, 0xf4ac_fb13),
            Self::E2eP07 => reflected(64, 0x42f0_e1eb_a9ea_3693),
            Self::Xor | Self::Sum | Self::Toyota | Self::Honda | Self::Tesla | Self::Subaru => {
                return None;
            }
        })
    }

    /// A sum has no width of its own, and is cut to that of its signal.
    pub(super) fn bits(self) -> Option<u32> {
        self.crc()?.width
    }

    pub(super) const fn profile(self) -> Option<Profile> {
        const fn counting(big_endian: bool, counter_at: u32, counter_bits: u32) -> Profile {
            Profile {
                big_endian,
                checksum_at: 0,
                counter_at,
                counter_bits,
                counter_max: (1 << counter_bits) - 1,
                length: None,
                data_id_at: None,
            }
        }
        Some(match self {
            Self::E2eP01 | Self::E2eP11 => Profile { counter_max: 14, ..counting(false, 1, 4) },
            Self::E2eP02 | Self::E2eP22 => counting(false, 1, 4),
            Self::E2eP04 => Profile {
                length: Some((0, 16)),
                data_id_at: Some(4),
                checksum_at: 8,
                ..counting(true, 2, 16)
            },
            Self::E2eP05 => counting(false, 2, 8),
            Self::E2eP06 => Profile { length: Some((2, 16)), ..counting(true, 4, 8) },
            Self::E2eP07 => {
                Profile { length: Some((8, 32)), data_id_at: Some(16), ..counting(true, 12, 32) }
            }
            _ => return None,
        })
    }
}
