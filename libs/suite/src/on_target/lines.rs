//! A port's bytes as the lines that a terminal shows.

use rigd_base::pattern::shown;

/// The rest of a longer line is dropped.
const LINE_BYTES: usize = 4096;

#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    /// Returns the lines that `bytes` complete, without colours, and without those that are blank.
    pub fn add(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut lines = Vec::new();
        for &byte in bytes {
            if matches!(byte, b'\n' | b'\r') {
                let line = shown(&std::mem::take(&mut self.unfinished));
                // A shell that erases its prompt makes two lines of one.
                let text = String::from_utf8_lossy(&line);
                let parts = text.lines().map(str::trim_end).filter(|part| !part.is_empty());
                lines.extend(parts.map(str::to_owned));
            } else if self.unfinished.len() < LINE_BYTES {
                self.unfinished.push(byte);
            }
        }
        lines
    }
}
