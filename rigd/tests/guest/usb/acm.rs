//! A USB serial port behind the host's `cdc_acm`.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};
use rigd_testkit::wait_until;

use super::gadget::{Gadget, Identity, entry_in};
use crate::system::exec;

pub struct AcmPort {
    /// The device's end, which is raw. It is closed first, or the gadget could not be removed.
    pub far_end: File,
    /// The host's end, such as `/dev/ttyACM0`.
    pub path: PathBuf,
    _gadget: Gadget,
}

impl AcmPort {
    pub fn plug_in(identity: Identity) -> Self {
        let mut gadget = Gadget::new(identity, "acm");
        exec("modprobe cdc_acm");
        let interface = gadget.plug_in();
        let path = Path::new("/dev").join(entry_in(&interface.join("tty"), "ttyACM"));
        wait_until("the port's device file", || path.exists());
        let number = fs::read_to_string(gadget.function.join("port_num")).unwrap();
        let mut options = File::options();
        options.read(true).write(true).custom_flags(libc::O_NOCTTY);
        let far_end = options.open(format!("/dev/ttyGS{}", number.trim())).unwrap();
        let mut settings = tcgetattr(&far_end).unwrap();
        cfmakeraw(&mut settings);
        tcsetattr(&far_end, SetArg::TCSANOW, &settings).unwrap();
        Self { far_end, path, _gadget: gadget }
    }
}
