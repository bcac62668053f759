//! DBC files, from text to values and back.

mod expected;
