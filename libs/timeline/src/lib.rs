//! The timeline, its recorder and its readers.
