//! The files and tools of HardCI, CruciHiL and Litmus.
