//! Which format a command writes its frames or signals in.

use rigd_export::transcript::Format;
use rigd_logfiles::Format as LogFormat;

use crate::prelude::*;

/// `--format` decides, then `--json`, then the name of the file. `None` asks for plain text. A name
/// that promises a format which is not `writable` is refused, since another program would trust it.
pub fn choose(
    flag: Option<Format>,
    file: Option<&Path>,
    json: bool,
    writable: impl Iterator<Item = Format>,
) -> Result<Option<Format>> {
    let asked = flag.or(json.then_some(Format::Log(LogFormat::Jsonl)));
    let Some(file) = file.filter(|_| asked.is_none()) else { return Ok(asked) };
    let writable = Vec::from_iter(writable);
    match Format::of_file(file) {
        Ok(None) => Ok(None),
        Ok(Some(format)) if writable.contains(&format) => Ok(Some(format)),
        _ => {
            let ending = |format: &Format| format!(".{}", format.name().replace("candump", "log"));
            let endings = Vec::from_iter(writable.iter().map(ending)).join(", ");
            Err(Error::input(
                format!("the name {} asks for no format that can be written", file.display()),
                format!("end it in one of {endings}, or give --format"),
            ))
        }
    }
}
