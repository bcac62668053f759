//! What the daemon's tools cannot show of its way to a chip.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use rigd_base::ErrorType;
use rigd_base::target::CoreState;
use rigd_firmware::{Format, Image};
use rigd_probe::{Attach, Chip, Link, VirtualMcu};
use rigd_testkit::Process;

use super::example;

fn running_app() -> (VirtualMcu, Process) {
    let ((debugger, stdin), (_, stdout)) =
        (UnixStream::pair().unwrap(), UnixStream::pair().unwrap());
    let qemu = Process::spawn_with(
        Command::new(VirtualMcu::PROGRAM).args(VirtualMcu::ARGUMENTS),
        |qemu| {
            qemu.stdin(OwnedFd::from(stdin)).stdout(OwnedFd::from(stdout));
        },
    );
    let image = Image::parse(&example("app.elf"), Format::Elf, None).unwrap();
    (VirtualMcu::power_on(debugger, &image.segments[0].data, false).unwrap(), qemu)
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn watching_leaves_the_core_alone_as_a_session_does_not() {
    const DHCSR: u64 = 0xe000_edf0;
    const DEBUG_ENABLED: u32 = 1;
    let (mcu, _qemu) = running_app();
    let chip = Chip::named(VirtualMcu::CHIP).unwrap();
    // A core cannot be halted until debugging is enabled.
    let has_enabled_debugging = |mut link: Link| {
        assert_eq!(link.core_state().unwrap(), CoreState::Running);
        let mut status = [0];
        link.with_memory(|memory| memory.read_words(DHCSR, &mut status)).unwrap();
        status[0] & DEBUG_ENABLED != 0
    };
    assert!(!has_enabled_debugging(Link::watch(mcu.probe(), &chip).unwrap()));
    assert!(has_enabled_debugging(Link::attach(mcu.probe(), &chip, Attach::default()).unwrap()));
}

#[test]
#[ignore = "needs qemu-system-arm"]
fn a_locked_chip_is_named_and_is_not_unlocked_unasked() {
    let (mcu, _qemu) = running_app();
    // Its control port reads as zero, which to probe-rs is an nRF52 that is locked. To try to
    // unlock it would give another error.
    let chip = Chip::named("nRF52832_xxAA").unwrap();
    let error = |link: Result<Link, rigd_base::Failure>| link.err().unwrap().error_type;
    assert_eq!(error(Link::watch_memory(mcu.probe(), &chip)), ErrorType::ReadProtected);
    assert_eq!(
        error(Link::attach(mcu.probe(), &chip, Attach::default())),
        ErrorType::ReadProtected
    );
    let unlocking = Attach { unlock: true, ..Attach::default() };
    assert_eq!(error(Link::attach(mcu.probe(), &chip, unlocking)), ErrorType::TargetNotDetected);
}
