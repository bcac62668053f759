//! The rig file and its check, models of virtual ECUs, and conditions.
