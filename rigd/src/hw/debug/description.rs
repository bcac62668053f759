//! A core's registers, as gdb's target descriptions name them.

use rigd_base::{ErrorType, Failure};
use rigd_probe::cortex_m::registers::{FPSCR, MSP, PSP, S0, SPECIAL, XPSR};
use rigd_probe::not_answering;
use rigd_probe::probe_rs::{Core, CoreType};

use super::halt::RISCV_FIRST_REGISTER;

const RISCV_PC: u16 = 0x7b1;

/// One of the groups of registers that gdb knows by name.
struct Feature {
    name: &'static str,
    /// The `<reg>` elements.
    registers: String,
    /// probe-rs's numbers for the words that hold them.
    words: Vec<u16>,
}

fn registers_of(bits: u32, kind: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let element = |name: &str| format!(r#"<reg name="{name}" bitsize="{bits}" type="{kind}"/>"#);
    names.into_iter().map(|name| element(name.as_ref())).collect()
}

fn numbered(prefix: &str, count: u16) -> impl Iterator<Item = String> {
    (0..count).map(move |number| format!("{prefix}{number}"))
}

fn m_profile() -> Feature {
    let registers = [
        registers_of(32, "int", numbered("r", 13)),
        registers_of(32, "data_ptr", ["sp"]),
        registers_of(32, "int", ["lr"]),
        registers_of(32, "code_ptr", ["pc"]),
        registers_of(32, "int", ["xpsr"]),
    ];
    Feature { name: "arm.m-profile", registers: registers.concat(), words: (0..=XPSR).collect() }
}

fn description(architecture: &str, features: &[Feature]) -> String {
    let element = |Feature { name, registers, .. }: &Feature| {
        format!(r#"<feature name="org.gnu.gdb.{name}">{registers}</feature>"#)
    };
    let features = String::from_iter(features.iter().map(element));
    // Debian's gdb would otherwise take the firmware for a program of Linux.
    format!(
        "<target><architecture>{architecture}</architecture><osabi>none</osabi>{features}</target>"
    )
}

/// gdb's description of a Cortex-M with only the registers that a core dump has.
pub fn plain_cortex_m() -> String {
    description("arm", &[m_profile()])
}

fn features_of(core: &mut Core<'_>) -> Result<(&'static str, Vec<Feature>), Failure> {
    if core.core_type() == CoreType::Riscv {
        let registers =
            registers_of(32, "int", numbered("x", 32)) + &registers_of(32, "code_ptr", ["pc"]);
        let words = (RISCV_FIRST_REGISTER..).take(32).chain([RISCV_PC]).collect();
        return Ok(("riscv:rv32", vec![Feature { name: "riscv.cpu", registers, words }]));
    }
    if !core.core_type().is_cortex_m() {
        return Err(Failure::new(
            ErrorType::NotSupported,
            "gdb is served only for a Cortex-M or a 32-bit RISC-V",
            "`hilctl debug` works with other cores",
        ));
    }
    let system = Feature {
        name: "arm.m-system",
        registers: registers_of(32, "data_ptr", ["msp", "psp"])
            + &registers_of(8, "uint8", ["primask", "basepri", "faultmask", "control"]),
        words: vec![MSP, PSP, SPECIAL],
    };
    let floating_point = core.fpu_support().map_err(not_answering)?.then(|| Feature {
        name: "arm.vfp",
        registers: registers_of(64, "ieee_double", numbered("d", 16))
            + &registers_of(32, "int", ["fpscr"]),
        words: (S0..).take(32).chain([FPSCR]).collect(),
    });
    Ok(("arm", [m_profile(), system].into_iter().chain(floating_point).collect()))
}

/// The description of `core`, and probe-rs's numbers for the words of its registers, in their order.
pub fn of(core: &mut Core<'_>) -> Result<(String, Vec<u16>), Failure> {
    let (architecture, features) = features_of(core)?;
    let text = description(architecture, &features);
    Ok((text, features.into_iter().flat_map(|feature| feature.words).collect()))
}
