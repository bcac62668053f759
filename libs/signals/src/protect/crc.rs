//! A CRC of any width. The crate `crc` takes only parameters that live as long as the program.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The parameters of a CRC, as catalogues give them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CrcConfig {
    /// The polynomial without its top bit, such as 0x1D.
    #[serde(alias = "polynomial")]
    pub poly: u64,
    /// The register's start value.
    #[serde(default)]
    pub init: u64,
    /// What the result is XORed with.
    #[serde(default, alias = "xorout")]
    pub xor_out: u64,
    /// Whether the bits of each byte, and those of the result, are reversed.
    #[serde(default)]
    pub reflect: bool,
    /// The number of bits. Default: those of the checksum.
    pub width: Option<u32>,
}

/// The register is kept in the top bits of a `u64`, so that one table serves every width.
#[derive(Debug, PartialEq)]
pub(super) struct Crc {
    config: CrcConfig,
    unused_bits: u32,
    table: [u64; 256],
}

impl Crc {
    pub fn new(config: CrcConfig, checksum_bits: u32) -> Result<Self, String> {
        let width = config.width.unwrap_or(checksum_bits);
        if !(1..=64).contains(&width) {
            return Err("its width is from 1 to 64".to_owned());
        }
        let unused_bits = 64 - width;
        if (config.poly | config.init | config.xor_out).leading_zeros() < unused_bits {
            return Err(format!("`poly`, `init` and `xor_out` must fit into its {width} bits"));
        } else if config.poly.is_multiple_of(2) {
            return Err("`poly` is even, so it is probably written in reverse".to_owned());
        }
        let poly = config.poly << unused_bits;
        let step = |register: u64, _| (register << 1) ^ ((register >> 63) * poly);
        let table = std::array::from_fn(|byte| (0..8).fold((byte as u64) << 56, step));
        Ok(Self { config, unused_bits, table })
    }

    pub const fn start(&self) -> u64 {
        self.config.init << self.unused_bits
    }

    pub const fn add(&self, register: u64, byte: u8) -> u64 {
        let byte = if self.config.reflect { byte.reverse_bits() } else { byte };
        (register << 8) ^ self.table[((register >> 56) as u8 ^ byte) as usize]
    }

    pub const fn finish(&self, register: u64) -> u64 {
        let CrcConfig { reflect, xor_out, .. } = self.config;
        xor_out ^ if reflect { register.reverse_bits() } else { register >> self.unused_bits }
    }
}
