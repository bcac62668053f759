//! The words and numbers of a line. They stay bytes: all that matters in a log is ASCII.

use rigd_frames::CanFrame;

use crate::problem::Unreadable;

const NOT_HEX: u8 = 0xff;
const HEX_VALUES: [u8; 256] = {
    let mut values = [NOT_HEX; 256];
    let mut value = 0;
    while value < 16 {
        let digit = b"0123456789abcdef"[value];
        values[digit as usize] = value as u8;
        values[digit.to_ascii_uppercase() as usize] = value as u8;
        value += 1;
    }
    values
};

#[derive(Clone)]
pub struct Words<'a>(pub &'a [u8]);

impl<'a> Words<'a> {
    /// The next word, which is empty at the end of the line.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let rest = self.0.trim_ascii_start();
        // The first comparison settles it for nearly every byte, and is the cheaper one.
        let is_space = |&byte: &u8| byte <= b' ' && byte.is_ascii_whitespace();
        let end = rest.iter().position(is_space).unwrap_or(rest.len());
        let word;
        (word, self.0) = rest.split_at(end);
        word
    }

    pub fn peek(&self) -> &'a [u8] {
        self.clone().word()
    }

    /// Passes the next word if it is `keyword`, in any case.
    pub fn accept(&mut self, keyword: &str) -> bool {
        let found = is(self.peek(), keyword);
        if found {
            self.word();
        }
        found
    }

    pub fn number<T: TryFrom<u32>>(&mut self, radix: u8, what: &str) -> Result<T, Unreadable> {
        let value = number(self.word(), radix).and_then(|value| value.try_into().ok());
        value.ok_or_else(|| format!("{what} is missing or not a number in range").into())
    }

    /// Reads `len` bytes, each a word.
    pub fn data<'b>(
        &mut self,
        len: usize,
        radix: u8,
        buffer: &'b mut [u8; CanFrame::MAX_LEN],
    ) -> Result<&'b [u8], Unreadable> {
        let data = buffer.get_mut(..len).ok_or("a frame holds at most 64 bytes")?;
        for (index, byte) in data.iter_mut().enumerate() {
            let word = self.word();
            // One hex digit at the end of a line is half of a byte.
            let halved = radix == 16 && word.len() == 1 && self.0.is_empty();
            *byte = number(word, radix)
                .and_then(|value| u8::try_from(value).ok())
                .filter(|_| !halved)
                .ok_or_else(|| format!("byte {} of {len} is missing or not a byte", index + 1))?;
        }
        Ok(data)
    }
}

pub fn is(word: &[u8], keyword: &str) -> bool {
    word.eq_ignore_ascii_case(keyword.as_bytes())
}

#[inline]
pub fn hex_digit(digit: u8) -> Option<u8> {
    Some(HEX_VALUES[usize::from(digit)]).filter(|&value| value != NOT_HEX)
}

#[inline]
pub fn hex_pair(high: u8, low: u8) -> Option<u8> {
    Some(hex_digit(high)? << 4 | hex_digit(low)?)
}

#[inline]
pub fn number(word: &[u8], radix: u8) -> Option<u32> {
    if word.is_empty() {
        return None;
    }
    word.iter().try_fold(0_u32, |sum, &digit| {
        let value = hex_digit(digit).filter(|&value| value < radix)?;
        sum.checked_mul(radix.into())?.checked_add(value.into())
    })
}

/// A decimal number times 10⁹, with no rounding error. The point may be a comma.
#[inline]
pub fn nanos(word: &[u8]) -> Option<i64> {
    scaled(word, 9)
}

/// A decimal number times 10 to the power of `decimals`. Digits past those are dropped.
#[inline]
pub fn scaled(word: &[u8], decimals: u32) -> Option<i64> {
    let (sign, mut rest) = word.strip_prefix(b"-").map_or((1, word), |rest| (-1, rest));
    rest.first().filter(|first| first.is_ascii_digit())?;
    while let [b'0', after @ ..] = rest {
        rest = after;
    }
    let length = rest.len();
    let mut value = 0_u64;
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
        rest = after;
    }
    // Nineteen digits always fit, so one check of their number replaces one for each digit.
    if length - rest.len() + decimals as usize > 19 {
        return None;
    }
    let mut missing = decimals;
    if let [b'.' | b',', fraction @ ..] = rest {
        rest = fraction;
        while let [digit @ b'0'..=b'9', after @ ..] = rest {
            if missing > 0 {
                value = value * 10 + u64::from(digit - b'0');
                missing -= 1;
            }
            rest = after;
        }
    }
    let value = i64::try_from(value * 10_u64.pow(missing)).ok()?;
    rest.is_empty().then_some(sign * value)
}
