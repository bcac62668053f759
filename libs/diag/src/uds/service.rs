//! The services of ISO 14229-1, by the first byte of a request.

pub const SESSION_CONTROL: u8 = 0x10;
pub const ECU_RESET: u8 = 0x11;
pub const CLEAR_DTCS: u8 = 0x14;
pub const READ_DTCS: u8 = 0x19;
pub const READ_DATA: u8 = 0x22;
pub const READ_MEMORY: u8 = 0x23;
pub const SECURITY_ACCESS: u8 = 0x27;
pub const WRITE_DATA: u8 = 0x2e;
pub const ROUTINE_CONTROL: u8 = 0x31;
pub const REQUEST_DOWNLOAD: u8 = 0x34;
pub const TRANSFER_DATA: u8 = 0x36;
pub const TRANSFER_EXIT: u8 = 0x37;
pub const TESTER_PRESENT: u8 = 0x3e;
/// The sub-function of `READ_DTCS` that lists the codes with any of some status bits.
pub const DTCS_BY_STATUS: u8 = 0x02;
/// The first byte of a negative response.
pub const NEGATIVE: u8 = 0x7f;
/// A positive response begins with its service's byte plus this.
pub const POSITIVE: u8 = 0x40;
/// This bit of a sub-function asks the ECU to leave out a positive response.
pub const SUPPRESS: u8 = 0x80;

pub fn has_sub_function(service: u8) -> bool {
    matches!(service, 0x10 | 0x11 | 0x19 | 0x27..=0x29 | 0x2c | 0x31 | 0x3e | 0x83 | 0x85..=0x87)
}

pub fn suppresses_response(request: &[u8]) -> bool {
    matches!(*request, [service, sub, ..] if has_sub_function(service) && sub & SUPPRESS != 0)
}

pub fn name(service: u8) -> Option<&'static str> {
    Some(match service {
        SESSION_CONTROL => "DiagnosticSessionControl",
        ECU_RESET => "ECUReset",
        CLEAR_DTCS => "ClearDiagnosticInformation",
        READ_DTCS => "ReadDTCInformation",
        READ_DATA => "ReadDataByIdentifier",
        READ_MEMORY => "ReadMemoryByAddress",
        0x24 => "ReadScalingDataByIdentifier",
        SECURITY_ACCESS => "SecurityAccess",
        0x28 => "CommunicationControl",
        0x29 => "Authentication",
        0x2a => "ReadDataByPeriodicIdentifier",
        0x2c => "DynamicallyDefineDataIdentifier",
        WRITE_DATA => "WriteDataByIdentifier",
        0x2f => "InputOutputControlByIdentifier",
        ROUTINE_CONTROL => "RoutineControl",
        REQUEST_DOWNLOAD => "RequestDownload",
        0x35 => "RequestUpload",
        TRANSFER_DATA => "TransferData",
        TRANSFER_EXIT => "RequestTransferExit",
        0x38 => "RequestFileTransfer",
        0x3d => "WriteMemoryByAddress",
        TESTER_PRESENT => "TesterPresent",
        0x83 => "AccessTimingParameter",
        0x84 => "SecuredDataTransmission",
        0x85 => "ControlDTCSetting",
        0x86 => "ResponseOnEvent",
        0x87 => "LinkControl",
        _ => return None,
    })
}
