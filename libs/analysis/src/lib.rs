//! Which signals a C or C++ component reads and writes.
