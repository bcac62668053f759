//! HardCI's 35 tools.

use rigd_api::ops::{parse_arguments, schema};
use rigd_base::text::shortened;
use rigd_base::{ErrorType, Failure, suggest};
use rigd_mcp::Listing;
use serde_json::Value;

use super::refusal::Area;
use super::{Call, Nothing, Outcome, adapters, can, com, debug, firmware, reports};

const READS: bool = false;
const DRIVES: bool = true;

macro_rules! tools {
    ($($name:literal $area:ident $drives:ident $run:path [$arguments:ty] $description:literal;)*) => {
        const NAMES: &[&str] = &[$(concat!("hardci_", $name)),*];

        pub fn listings() -> Vec<Listing> {
            vec![$(Listing {
                name: concat!("hardci_", $name),
                description: $description.to_owned(),
                arguments: schema::<$arguments>(),
                drives: $drives,
            }),*]
        }

        pub fn area_of(tool: &str) -> Area {
            match tool {
                $(concat!("hardci_", $name) => Area::$area,)*
                _ => Area::Firmware,
            }
        }

        pub(super) async fn run(call: &mut Call<'_>, tool: &str, arguments: Value) -> Outcome {
            let remedy = "tools/list has each tool's arguments";
            match tool {
                $(concat!("hardci_", $name) => {
                    let arguments: $arguments = parse_arguments(tool, remedy, arguments)?;
                    Box::pin($run(call, arguments)).await
                })*
                _ => Err(unknown(tool).into()),
            }
        }
    };
}

tools! {
    "debugger_info" Firmware READS firmware::debugger_info [Nothing]
        "Show what drives the target, and whether it has a problem.";
    "probe_target" Firmware READS firmware::probe [Nothing]
        "Check that the debug probe and the chip answer.";
    "artifact_upload" Firmware READS firmware::upload [firmware::Upload]
        "Give the rig a firmware file, as image_path or as filename and data_base64. Nothing is flashed.";
    "flash_firmware" Firmware DRIVES firmware::flash [firmware::Flash]
        "Check, flash and verify image_path or artifact_id. It starts only with reset_after_flash.";
    "reset_target" Firmware DRIVES firmware::reset [firmware::Reset]
        "Reset the chip, and let it run or leave it halted.";
    "debug_start_session" Debug DRIVES debug::start [debug::Start]
        "Start debugging with an ELF, given as image_path or artifact_id, and halt the core.";
    "debug_stop_session" Debug DRIVES debug::stop [debug::Timed]
        "End the debug session, and let the core run.";
    "debug_get_session_status" Debug READS debug::status [Nothing]
        "Show whether there is a debug session, and the state of the core.";
    "debug_set_breakpoint" Debug DRIVES debug::set_breakpoint [debug::SetBreakpoint]
        "Set a breakpoint at a function, or at a file and line.";
    "debug_list_breakpoints" Debug READS debug::list_breakpoints [Nothing]
        "List the breakpoints of the debug session.";
    "debug_clear_breakpoints" Debug DRIVES debug::clear_breakpoints [Nothing]
        "Remove all breakpoints.";
    "debug_continue" Debug DRIVES debug::resume [debug::Continue]
        "Let the core run to a breakpoint or a fault. If none comes in time, it is halted and the call fails.";
    "debug_halt" Debug DRIVES debug::halt [debug::Timed]
        "Halt the core, and show where it is.";
    "debug_get_stop_reason" Debug READS debug::stop_reason [Nothing]
        "Show where and why the core stopped.";
    "debug_symbol_info" Debug READS debug::symbol_info [debug::SymbolInfo]
        "Look up the address and size of an allowed symbol.";
    "debug_dump_symbol_ihex" Dump DRIVES debug::dump [debug::Dump]
        "Read an allowed symbol from the chip into an Intel HEX file.";
    "get_last_report" Reports READS reports::last_report [Nothing]
        "Show the result of your latest call again.";
    "classify_last_error" Reports READS reports::last_error [Nothing]
        "Show your latest failed or refused call, with its likely causes.";
    "com_ports_list" Com READS com::list [Nothing]
        "List the rig's serial ports.";
    "com_session_start" Com READS com::start [com::Start]
        "Start reading a serial port. After your flash or reset, reading begins at that reset.";
    "com_session_stop" Com READS com::stop [com::Stop]
        "End your session on a serial port.";
    "com_write" ComWrite DRIVES com::write [com::Write]
        "Write text or hex to a serial port on which you have a session.";
    "com_read" Com READS com::read [com::Read]
        "Read what a serial port received since your last read. Bytes were lost if overflow_bytes is not 0.";
    "can_buses_list" Can READS can::list [Nothing]
        "List the rig's CAN buses.";
    "can_session_start" Can READS can::start [can::Start]
        "Start reading a CAN bus.";
    "can_session_stop" Can READS can::stop [can::Stop]
        "End your session on a CAN bus.";
    "can_send" CanSend DRIVES can::send [can::Send]
        "Send a frame on a CAN bus on which you have a session.";
    "can_read" Can READS can::read [can::Read]
        "Read the frames that came since your last read. Some were lost if overflow_frames is not 0.";
    "adapters_list" Adapter READS adapters::list [Nothing]
        "List the rig's test adapters, with their channels and faults.";
    "adapter_session_start" Adapter READS adapters::start [adapters::Named]
        "Start using a test adapter.";
    "adapter_session_stop" Adapter DRIVES adapters::stop [adapters::Named]
        "End your session on a test adapter. If you injected faults, all of its faults are cleared.";
    "adapter_set_value" Adapter DRIVES adapters::set_value [adapters::SetValue]
        "Set a channel of a test adapter, within the rig file's bounds.";
    "adapter_inject_fault" Adapter DRIVES adapters::inject_fault [adapters::InjectFault]
        "Have a test adapter apply a fault, such as an open sensor.";
    "adapter_clear_fault" Adapter DRIVES adapters::clear_fault [adapters::ClearFault]
        "End one fault of a test adapter, or all of them.";
    "adapter_measure" Adapter READS adapters::measure [adapters::Measure]
        "Measure a channel of a test adapter.";
}

fn unknown(tool: &str) -> Failure {
    let guess = suggest::did_you_mean(tool, NAMES.iter().copied());
    Failure::new(
        ErrorType::UnknownTool,
        format!("there is no tool {:?}{guess}", shortened(tool, 64)),
        "this server has HardCI's tools; `hilctl mcp` with no --dialect has rigd's own",
    )
}
