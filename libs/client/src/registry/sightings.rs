//! When each named bench last answered. That is the time of an empty file, and a listing works
//! without it.

use std::fs;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use rigd_frames::Name;

/// The folder of those files.
pub struct Sightings(pub Option<PathBuf>);

impl Sightings {
    fn file(&self, name: &Name) -> Option<PathBuf> {
        Some(self.0.as_ref()?.join(format!("{name}.seen")))
    }

    pub fn record(&self, name: &Name) {
        if let (Some(folder), Some(file)) = (&self.0, self.file(name)) {
            let _ = fs::create_dir_all(folder).and_then(|()| fs::write(file, ""));
        }
    }

    /// Gives seconds since the Unix epoch.
    pub fn latest(&self, name: &Name) -> Option<f64> {
        let seen = fs::metadata(self.file(name)?).ok()?.modified().ok()?;
        Some(seen.duration_since(UNIX_EPOCH).ok()?.as_secs_f64())
    }

    pub fn forget(&self, name: &Name) {
        let _ = self.file(name).map(fs::remove_file);
    }
}
