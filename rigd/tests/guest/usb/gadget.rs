//! The device side of USB in configfs, and the virtual cable to the host side.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};

use rigd_testkit::{wait_for, wait_until};

use crate::system::exec;

const GADGETS: &str = "/sys/kernel/config/usb_gadget";
/// This many devices can be plugged in at once.
const CABLES: usize = 3;

/// What a device says of itself.
#[derive(Clone, Copy, Default)]
pub struct Identity {
    pub vendor_id: u16,
    pub product_id: u16,
    /// `bcdDevice`, by which some drivers tell the chips of a family apart.
    pub release: u16,
    pub product: &'static str,
    pub serial: &'static str,
}

/// A device with one function.
pub struct Gadget {
    /// The name of the function's instance, which no other gadget has.
    pub name: String,
    folder: PathBuf,
    pub function: PathBuf,
    /// The host's folder of the device in sysfs, while it is plugged in.
    on_host: Option<PathBuf>,
}

impl Gadget {
    /// `kind` is the kernel's name of the function, such as `acm`.
    pub fn new(identity: Identity, kind: &str) -> Self {
        static MODULES: Once = Once::new();
        static MADE: AtomicU32 = AtomicU32::new(0);
        MODULES.call_once(|| {
            exec(&format!("modprobe dummy_hcd num={CABLES}"));
            exec("modprobe -a libcomposite usb_f_fs usb_f_acm");
            if !Path::new(GADGETS).exists() {
                exec("mount -t configfs none /sys/kernel/config");
            }
        });
        let name = format!("device{}", MADE.fetch_add(1, Ordering::Relaxed));
        let folder = Path::new(GADGETS).join(&name);
        let function = folder.join(format!("functions/{kind}.{name}"));
        for made in [&folder, &function, &folder.join("strings/0x409"), &folder.join("configs/c.1")]
        {
            fs::create_dir(made).unwrap();
        }
        for (attribute, value) in [
            ("idVendor", identity.vendor_id.to_string()),
            ("idProduct", identity.product_id.to_string()),
            ("bcdDevice", identity.release.to_string()),
            ("strings/0x409/product", identity.product.to_owned()),
            ("strings/0x409/serialnumber", identity.serial.to_owned()),
        ] {
            fs::write(folder.join(attribute), value).unwrap();
        }
        symlink(&function, folder.join("configs/c.1/function")).unwrap();
        Self { name, folder, function, on_host: None }
    }

    /// Returns the host's folder of the first interface. Its driver may still be binding.
    pub fn plug_in(&mut self) -> PathBuf {
        let is_free = |cable: &usize| {
            let function = fs::read_to_string(format!("/sys/class/udc/dummy_udc.{cable}/function"));
            function.unwrap().trim().is_empty()
        };
        let cable = (0..CABLES).find(is_free).expect("too many USB devices are plugged in");
        fs::write(self.folder.join("UDC"), format!("dummy_udc.{cable}")).unwrap();
        let controller = PathBuf::from(format!("/sys/devices/platform/dummy_hcd.{cable}"));
        let hub = entry_in(&controller, "usb");
        let bus = hub.trim_start_matches("usb");
        let device = controller.join(&hub).join(format!("{bus}-1"));
        let interface = device.join(format!("{bus}-1:1.0"));
        self.on_host = Some(device);
        wait_until("the host to configure the USB device", || interface.exists());
        interface
    }

    /// Waits until the host has let go of the device, so that the next one gets the same names.
    pub fn unplug(&mut self) {
        let Some(device) = self.on_host.take() else { return };
        let _ = fs::write(self.folder.join("UDC"), "\n");
        if !std::thread::panicking() {
            wait_until("the host to remove the USB device", || !device.exists());
        }
    }
}

impl Drop for Gadget {
    fn drop(&mut self) {
        self.unplug();
        let _ = fs::remove_file(self.folder.join("configs/c.1/function"));
        let [configuration, strings] =
            ["configs/c.1", "strings/0x409"].map(|part| self.folder.join(part));
        for made in [&configuration, &strings, &self.function, &self.folder] {
            let _ = fs::remove_dir(made);
        }
    }
}

/// Waits until `folder` has an entry that begins with `prefix`, and returns its name.
pub fn entry_in(folder: &Path, prefix: &str) -> String {
    wait_for(&format!("{}/{prefix}*", folder.display()), || {
        let mut names = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name());
        names.find_map(|name| name.into_string().ok().filter(|name| name.starts_with(prefix)))
    })
}
