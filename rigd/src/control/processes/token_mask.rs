//! Keeps the lease's token out of what a helper process prints, which every client can read.

use rigd_api::ops::LeaseToken;

/// Output that has this many characters of the token in a row is taken for it.
const RECOGNISED_AFTER: usize = 10;

/// It holds nothing back, so the first few characters of a token pass. The rest cannot be guessed.
pub struct TokenMask {
    token: Vec<u8>,
    latest: [u8; RECOGNISED_AFTER],
}

impl TokenMask {
    pub fn of(token: Option<&LeaseToken>) -> Self {
        let token = token.map(|LeaseToken(token)| token.as_bytes().to_vec()).unwrap_or_default();
        Self { token, latest: [0; RECOGNISED_AFTER] }
    }

    /// Returns the next piece of the output as it may be shown.
    pub fn apply(&mut self, piece: &[u8]) -> Vec<u8> {
        let shown = piece.iter().map(|&byte| {
            self.latest.rotate_left(1);
            self.latest[RECOGNISED_AFTER - 1] = byte;
            let is_token = self.token.windows(RECOGNISED_AFTER).any(|part| part == self.latest);
            if is_token { b'*' } else { byte }
        });
        shown.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_masked_wherever_the_output_is_cut() {
        let token = LeaseToken("0123456789abcdef".to_owned());
        let output = b"lease 0123456789abcdef, id 0123";
        for cut in 0..output.len() {
            let mut mask = TokenMask::of(Some(&token));
            let shown = [mask.apply(&output[..cut]), mask.apply(&output[cut..])].concat();
            assert_eq!(shown, b"lease 012345678*******, id 0123");
        }
    }
}
