//! What only an ioctl can ask of a CAN interface.

use std::os::unix::net::UnixDatagram;

use nix::errno::Errno;

use crate::sys;

/// Returns the name of the kernel's driver, or else the kind of link, such as `vcan`. It fails
/// with `EOPNOTSUPP` if the interface has neither.
pub fn driver_of(interface: &str) -> Result<String, Errno> {
    let name = sys::driver_name(any_socket()?, interface)?;
    let length = name.iter().position(|&byte| byte == 0).unwrap_or(name.len());
    Ok(String::from_utf8_lossy(&name[..length]).into_owned())
}

/// Returns whether the driver says that its controller stamps the frames that it receives.
pub fn has_controller_stamps(interface: &str) -> bool {
    any_socket().and_then(|socket| sys::hardware_stamps(socket, interface, false)) == Ok(true)
}

/// Asks the controller to stamp all frames that it receives, and returns whether it will.
pub fn request_controller_stamps(interface: &str) -> bool {
    any_socket().and_then(|socket| sys::hardware_stamps(socket, interface, true)) == Ok(true)
}

/// A socket of any family passes these requests on to the interface.
fn any_socket() -> Result<UnixDatagram, Errno> {
    UnixDatagram::unbound().map_err(|error| Errno::from_raw(error.raw_os_error().unwrap_or(0)))
}
