//! The page of `hilctl ui`, and its server.
