//! Writes suites from a DBC and a rig.
