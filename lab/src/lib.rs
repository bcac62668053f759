//! Sets up, serves and joins a lab of benches.
