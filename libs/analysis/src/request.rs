//! What is to be analysed.

use std::path::{Path, PathBuf};

use crate::dbc::Dbc;

pub struct Request<'a> {
    pub component: &'a str,
    /// A file or a folder.
    pub source: &'a Path,
    pub dependencies: &'a [PathBuf],
    /// `NAME` or `NAME=VALUE`.
    pub defines: &'a [String],
    pub dbcs: &'a [Dbc],
    /// This is asked about every file, since a link or an `#include` can lead anywhere.
    pub may_read: &'a (dyn Fn(&Path) -> bool + Sync),
}
