//! Who receives each signal of a DBC. The database keeps only the senders.

use std::collections::HashMap;

use rigd_base::file::decode_text;

/// What Vector's editor writes for no node.
pub const NOBODY: &str = "Vector__XXX";
const EXTENDED_FLAG: u32 = 1 << 31;

/// The receiving nodes, by the number of the message's id and the signal's name.
#[derive(Default)]
pub struct Receivers(HashMap<(u32, String), Vec<String>>);

impl Receivers {
    pub fn in_dbc(bytes: &[u8]) -> Self {
        let (mut all, mut message) = (HashMap::new(), None);
        for line in decode_text(bytes).text.lines() {
            let mut words = line.split([' ', '\t', ':']).filter(|word| !word.is_empty());
            match (words.next(), words.next(), message, line.rsplit_once('"')) {
                (Some("BO_"), Some(id), ..) => message = id.parse::<u32>().ok(),
                (Some("SG_"), Some(name), Some(id), Some((_, nodes))) => {
                    let nodes =
                        nodes.split([' ', '\t', ',']).filter(|node| !["", NOBODY].contains(node));
                    let key = (id & !EXTENDED_FLAG, name.to_owned());
                    all.insert(key, nodes.map(str::to_owned).collect());
                }
                _ => {}
            }
        }
        Self(all)
    }

    pub fn of(&self, message: u32, signal: &str) -> &[String] {
        self.0.get(&(message, signal.to_owned())).map_or(&[], Vec::as_slice)
    }
}
