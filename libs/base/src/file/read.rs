//! The one way that a user's file is read.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use bytesize::ByteSize;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

/// The text of a file of at most `limit` bytes, in whichever encoding it was saved.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    Ok(decode_text(&read_bytes(path, limit)?).text.into_owned())
}

/// The bytes of a file. One of more than `limit` bytes fails with [`io::ErrorKind::FileTooLarge`],
/// and is not read to its end, since a pipe or a device may have none.
pub fn read_bytes(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let cause = format!("it is larger than {:.0}", ByteSize(limit));
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    Ok(bytes)
}

/// The text in the bytes of a file, without its byte order mark.
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    /// The name of the encoding if the bytes are not sound Unicode. What is not ASCII may then be
    /// misread, because no file says which code page it is in.
    pub guess: Option<&'static str>,
}

pub fn decode_text(bytes: &[u8]) -> Decoded<'_> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // The detector takes a country as a hint. Without a Western one it reads a lone `µs` as Chinese.
    let (text, encoding, is_damaged) =
        detector.guess(Some(b"de"), Utf8Detection::Allow).decode(bytes);
    let guess = (is_damaged || !encoding.name().starts_with("UTF")).then(|| encoding.name());
    Decoded { text, guess }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_encoding_gives_the_same_text() {
        let text = "Kühlwasser in °C";
        let utf16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
        assert_eq!(decode_text(text.as_bytes()).text, text);
        assert_eq!(decode_text(format!("\u{feff}{text}").as_bytes()).text, text);
        assert_eq!(decode_text(&Vec::from_iter(utf16)).text, text);
        assert_eq!(decode_text(b"K\xfchlwasser in \xb0C").text, text);
    }

    #[test]
    fn a_lone_unit_in_windows_1252_is_not_taken_for_another_script() {
        assert_eq!(decode_text(b"unit \"\xb5s\"").text, "unit \"µs\"");
        assert_eq!(decode_text(b"unit \"m\xb3/h\"").text, "unit \"m³/h\"");
    }

    #[test]
    fn a_file_without_an_end_is_refused_at_the_limit() {
        let error = read_text(Path::new("/dev/zero"), 1 << 20).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::FileTooLarge);
        assert_eq!(error.to_string(), "it is larger than 1 MiB");
    }
}
