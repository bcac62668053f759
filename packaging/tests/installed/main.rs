//! The packages on a system with systemd as PID 1, used as docs/start/install.md says.
//!
//! These tests install software and add users, so they refuse to run anywhere but under
//! `tools/in-guest --systemd`. `tools/test --test installed` makes the packages and boots that guest.

/// Declares functions as tests that have the guest to themselves.
macro_rules! with_systemd {
    ($($test:ident),* $(,)?) => {
        $(mod $test {
            #[test]
            #[ignore = "needs the guest with systemd: run tools/test"]
            fn with_systemd() {
                let _turn = crate::system::take_turn();
                super::$test();
            }
        })*
    };
}

mod access;
mod lab;
mod packages;
mod service;
mod system;
mod tarball;
