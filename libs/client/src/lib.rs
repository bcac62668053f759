//! Connections to benches, leases, feeds and uploads.
