//! What a place is called, and the access that reading or writing it makes.

use rigd_base::contract::Direction;

use super::Walker;
use super::places::{MOST_FIELDS, Place, Root};
use crate::access::{AccessId, Kind, Storage};
use crate::conventions::frames::{self, IdLikeness};
use crate::conventions::{self, speaks_of_signals};
use crate::program::Name;

/// The bytes of the longest frame.
const MOST_BYTES: usize = 64;

fn is_number(field: &str) -> bool {
    field.starts_with(char::is_numeric)
}

impl Place {
    /// How many fields it has without the numbers at their end.
    fn named_fields(&self) -> usize {
        self.fields.iter().rposition(|field| !is_number(field)).map_or(0, |last| last + 1)
    }

    pub(super) fn last_name(&self) -> &str {
        self.fields[..self.named_fields()].last().unwrap_or(&self.root_name)
    }

    fn path(&self) -> Vec<&str> {
        [&self.root_name].into_iter().chain(&self.fields).map(|name| &**name).collect()
    }

    /// The place's name, with that of the struct that it is in.
    pub(super) fn names(&self) -> String {
        format!("{} {}", self.path().join(" "), self.owner.as_deref().unwrap_or_default())
    }

    pub(super) fn is_field(&self) -> bool {
        self.named_fields() > 0
    }

    pub(super) fn is_element(&self) -> bool {
        self.is_computed || self.named_fields() < self.fields.len()
    }

    pub(super) fn id_likeness(&self) -> IdLikeness {
        frames::id_likeness(self.last_name(), || self.names())
    }

    /// The bytes of one element, if it is in a payload.
    pub(super) fn width(&self) -> usize {
        let of_type = self.type_name.as_deref().and_then(frames::width_in);
        of_type.or_else(|| frames::width_in(self.last_name())).unwrap_or(1)
    }

    /// The place `by` elements further on, if it is in a payload. Its number counts bytes.
    pub(super) fn advanced(&self, by: Option<i64>) -> Option<Self> {
        let mut place = frames::is_payload(self.last_name()).then(|| self.clone())?;
        let by = by.and_then(|count| usize::try_from(count).ok()?.checked_mul(self.width()));
        match by.filter(|_| self.fields.len() < MOST_FIELDS) {
            Some(by) => place.fields.push(by.to_string().into()),
            None => place.is_computed = true,
        }
        Some(place)
    }

    pub(super) fn byte_name(&self, byte: Option<usize>) -> Name {
        let buffer = self.path()[..=self.named_fields()].join(".");
        let byte = byte.map_or("?".to_owned(), |byte| byte.to_string());
        format!("{}[{byte}]", buffer.trim_start_matches('.')).into()
    }
}

impl Walker<'_, '_> {
    /// Tells it from every other place, local or not.
    pub(super) fn storage(&self, place: &Place) -> Storage {
        let root = match &place.root {
            Root::Local(local) => format!("{}#{local}", self.entries).into(),
            Root::Lasting { key, .. } => key.clone(),
        };
        Storage { root, fields: place.fields.clone() }
    }

    /// The array that it is in, and its byte there.
    pub(super) fn buffer(&self, place: &Place) -> (Storage, Option<usize>) {
        let mut storage = self.storage(place);
        let offsets = storage.fields.split_off(place.named_fields());
        let byte =
            offsets.iter().try_fold(0usize, |sum, offset| sum.checked_add(offset.parse().ok()?));
        (storage, byte.filter(|&byte| byte < MOST_BYTES && !place.is_computed))
    }

    pub(super) fn touch(&mut self, place: &Place, direction: Direction) -> Option<AccessId> {
        let (is_lasting, is_shared) = match &place.root {
            Root::Local(_) if place.fields.is_empty() => return None,
            Root::Local(_) => (false, false),
            Root::Lasting { is_shared, .. } => (true, *is_shared),
        };
        let (path, last) = (place.path(), place.named_fields());
        // An element such as `table[SIG_SPEED]`.
        let is_id = last > 0
            && path[last].contains(char::is_uppercase)
            && speaks_of_signals(&format!("{} {}", path[last - 1], path[last]))
            && place
                .owner
                .as_ref()
                .is_none_or(|owner| self.program.member(owner, path[last]).is_none());
        let kind = if is_id { Kind::Key } else { Kind::Variable { is_shared } };
        let id =
            self.note(kind, direction, &path.join(".").trim_start_matches('.').into(), place.site);
        let owner = place.owner.as_deref().unwrap_or_default();
        let (real, storage) = (self.program.real_type(owner), self.storage(place));
        if last > 0 {
            self.fields.push((id, real.into(), storage.clone()));
        }
        let access = &mut self.accesses[id];
        access.name = path[last..].join("_");
        access.context = format!("{} {owner} {real}", path[..last].join(" "));
        access.storage = is_lasting.then_some(storage);
        Some(id)
    }

    /// Tells each field how its struct reaches the bus, which may be known only after its use.
    pub(super) fn finish_fields(&mut self) {
        for (id, type_name, mut storage) in std::mem::take(&mut self.fields) {
            let direction = self.accesses[id].direction;
            if let Some([only]) = self.packed.get(&type_name).map(Vec::as_slice) {
                self.accesses[id].struct_direction = Some(*only);
            }
            while storage.fields.pop().is_some() {
                if let Some(&call) = self.records.get(&(storage.clone(), direction)) {
                    let name = format!(" {}", self.accesses[call].name);
                    self.accesses[id].context += &name;
                    self.accesses[id].record = Some(call);
                    break;
                }
            }
            let access = &mut self.accesses[id];
            if conventions::generators::is_inside_model(&access.context) {
                access.kind = Kind::Variable { is_shared: false };
            }
        }
    }
}
