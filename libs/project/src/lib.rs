//! The user's files, and the operations that work on them.
