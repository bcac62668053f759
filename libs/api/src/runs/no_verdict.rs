//! Telling a bench that gave no verdict from a device that failed.

use rigd_base::ErrorType;

/// Whether a call failed because the bench was busy, unreachable or lost.
pub const fn leaves_no_verdict(error_type: ErrorType) -> bool {
    use ErrorType::*;
    let is_busy = matches!(error_type, RigLeased | RigStopped | TooManyClients);
    let is_unreachable = matches!(error_type, DaemonUnreachable | SshFailed);
    let is_lost = matches!(
        error_type,
        LeaseExpired | Interrupted | TunnelDropped | CaptureStalled | DiskStalled
    );
    is_busy || is_unreachable || is_lost
}

/// Whether a flash failed because of its file, and so would fail on any bench.
pub const fn is_fault_of_image(error_type: ErrorType) -> bool {
    use ErrorType::*;
    matches!(
        error_type,
        InvalidArgument | ArtifactInvalid | WrongArchitecture | OutsideFlash | ProtectedRange
    )
}
