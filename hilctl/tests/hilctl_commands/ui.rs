//! The tests of the page, which are in `web/tests`. They share one browser.

use crate::python::pytest;

#[test]
#[ignore = "needs Chromium, and the Python packages of tools/requirements.txt"]
fn in_a_browser() {
    pytest("web/tests", ".");
}
