//! The real programs on a real kernel's SocketCAN, with can-utils as the other side.
//!
//! These tests step the clock and delete interfaces, so they refuse to run anywhere but under
//! `tools/in-guest --can-hw --gpio-hw`. `tools/test --test guest` boots one guest for them all.

/// Declares functions as tests that have the guest to themselves.
macro_rules! in_guest {
    ($($test:ident),* $(,)?) => {
        $(mod $test {
            in_guest!(@test in_guest, super::$test());
        })*
    };
    (@test $name:ident, $call:expr) => {
        #[test]
        #[ignore = "needs the guest kernel: run tools/test"]
        fn $name() {
            let _turn = crate::system::take_turn();
            $call;
        }
    };
}

/// As `in_guest!`, for functions that take a [`bus::Receive`].
macro_rules! on_both_paths {
    ($($test:ident),* $(,)?) => {
        $(mod $test {
            in_guest!(@test packet_ring, super::$test(crate::bus::Receive::PacketRing));
            in_guest!(@test recvmmsg, super::$test(crate::bus::Receive::Recvmmsg));
        })*
    };
}

mod bus;
mod candlelight;
mod clock;
mod controller;
mod diagnostics;
mod disk;
mod ecus;
mod frames;
mod gateway;
mod gpio;
mod gpio_sim;
mod j1939;
mod load;
mod outages;
mod paced;
mod probes;
mod realtime;
mod restbus;
mod runs;
mod sending;
mod serial;
mod setup;
mod system;
mod triggers;
mod unacknowledged;
mod usb;
mod usb_can;
mod usb_serial;
mod usbtmc;
