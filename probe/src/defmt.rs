//! Turning defmt's frames into lines of text.
//!
//! defmt-decoder trusts its input: a damaged frame can make it panic, or ask for more memory than
//! there is. So it runs in a process of its own, and this is what the two sides say to each other.

use std::fmt::Write as _;
use std::io::{self, Read, Write};

use defmt_decoder::{DecodeError, Table};

/// A ring's worth of frames, or their text.
const LONGEST_MESSAGE: u32 = 16 << 20;
/// So many bytes without the end of a frame are not defmt.
const LONGEST_FRAME: usize = 64 << 10;

pub struct Decoded {
    pub text: Vec<u8>,
    /// Whether some bytes were no frame, and have been dropped.
    pub damaged: bool,
}

fn send(output: &mut impl Write, message: &[u8]) -> io::Result<()> {
    output.write_all(&[&(message.len() as u32).to_le_bytes(), message].concat())?;
    output.flush()
}

fn receive(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    input.read_exact(&mut length)?;
    let length = Some(u32::from_le_bytes(length)).filter(|&length| length <= LONGEST_MESSAGE);
    let mut message = vec![0; length.ok_or(io::ErrorKind::InvalidData)? as usize];
    input.read_exact(&mut message).map(|()| message)
}

/// Has the process at the other end, which runs [`serve`], decode the next `bytes`.
pub fn ask(decoder: &mut (impl Read + Write), bytes: &[u8]) -> io::Result<Decoded> {
    send(decoder, bytes)?;
    let mut text = receive(decoder)?;
    let damaged = text.pop() != Some(0);
    Ok(Decoded { text, damaged })
}

/// Answers with the format strings of `elf`, until `input` ends.
pub fn serve(elf: &[u8], mut input: impl Read, mut output: impl Write) -> io::Result<()> {
    let table = Table::parse(elf).map_err(io::Error::other)?;
    let table = table.ok_or_else(|| io::Error::other("the ELF has no .defmt section"))?;
    let (mut decoder, mut unfinished) = (table.new_stream_decoder(), 0);
    while let Ok(bytes) = receive(&mut input) {
        decoder.received(&bytes);
        unfinished += bytes.len();
        let (mut text, mut damaged) = (String::new(), false);
        let is_lost = loop {
            match decoder.decode() {
                Ok(frame) => {
                    writeln!(text, "{}", frame.display(false)).map_err(io::Error::other)?
                }
                Err(DecodeError::UnexpectedEof) => break unfinished > LONGEST_FRAME,
                Err(DecodeError::Malformed) if table.encoding().can_recover() => damaged = true,
                Err(DecodeError::Malformed) => break true,
            }
            unfinished = 0;
        };
        if is_lost {
            (decoder, unfinished, damaged) = (table.new_stream_decoder(), 0, true);
        }
        send(&mut output, &[text.as_bytes(), &[damaged.into()]].concat())?;
    }
    Ok(())
}
