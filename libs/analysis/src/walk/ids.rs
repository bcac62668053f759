//! Calls that are told by an argument which signal they are about.

use rigd_base::contract::Direction::{self, Input, Output};

use super::calls::receiver_name;
use super::{Value, Walker};
use crate::access::{AccessId, Kind};
use crate::conventions::{self, frames, speaks_of_signals};
use crate::program::{Call, Code, Name, unscoped};

impl Walker<'_, '_> {
    pub(super) fn note_ids(
        &mut self,
        kind: Kind,
        direction: Direction,
        ids: &[Name],
        context: &str,
        call: &Call,
    ) -> Vec<AccessId> {
        // A table of ids holds other constants too.
        let some_say_so = ids.iter().any(|id| speaks_of_signals(id));
        let note = |id: &Name| {
            let noted = self.note(kind, direction, id, call.site);
            self.accesses[noted].trail = self.step(&call.name, call.site);
            self.accesses[noted].context = context.to_owned();
            noted
        };
        let is_id = |id: &&Name| {
            if some_say_so {
                speaks_of_signals(id)
            } else {
                ids.len() == 1 || !frames::is_plumbing(id)
            }
        };
        ids.iter().filter(is_id).map(note).collect()
    }

    pub(super) fn note_unknown_id(
        &mut self,
        direction: Direction,
        call: &Call,
        id: Option<&Value>,
    ) -> AccessId {
        let shown = id.and_then(|id| id.number).map_or("?".to_owned(), |number| number.to_string());
        let noted = self.note(Kind::Id, direction, &call.name, call.site);
        self.accesses[noted].identifier = format!("{}({shown})", call.name).into();
        self.accesses[noted].name.clear();
        noted
    }

    /// Notes a call such as `can_get(SIG_SPEED)`, `bus.read<Speed>()` or `send("Lamp", "Mode",
    /// on)`.
    pub(super) fn note_by_id(
        &mut self,
        call: &Call,
        receiver: Option<&Value>,
        arguments: &[Value],
        is_opaque: bool,
    ) -> Vec<AccessId> {
        let whole = format!("{} {}", receiver_name(call), call.name);
        let accessor = conventions::accessor(unscoped(&call.name));
        let Some(accessor) = accessor.filter(|_| !conventions::is_elsewhere(&whole)) else {
            return Vec::new();
        };
        // The last argument of a write is the value.
        let count = arguments.len().saturating_sub(usize::from(accessor.direction == Output));
        let templates: Vec<Value> =
            call.template_arguments.iter().map(|argument| self.value(argument)).collect();
        let is_name = |name: &Name| !name.contains([' ', '%']) && !name.ends_with("_t");
        let keys: Vec<&Value> = (arguments[..count].iter().chain(&templates).chain(receiver))
            .filter(|value| {
                value.ids.iter().any(|id| !frames::is_plumbing(id)) && value.ids.iter().all(is_name)
            })
            .collect();
        let says_so = keys.iter().find(|key| key.ids.iter().any(|id| speaks_of_signals(id)));
        let is_place =
            |key: &&&Value| conventions::has_word(&key.ids[0], "msg message frame bus channel ch");
        let are_texts =
            call.arguments.iter().filter(|argument| matches!(argument, Code::Text(_))).count() > 1;
        let likeliest =
            keys.iter().filter(|key| !is_place(key)).nth(are_texts.into()).or(keys.first());
        let Some(key) = says_so.or(likeliest.filter(|_| accessor.is_general)) else {
            let serves_any = accessor.is_general && speaks_of_signals(&accessor.subject);
            let id =
                arguments[..count].first().filter(|id| serves_any && is_opaque && !id.is_address);
            return Vec::from_iter(
                id.map(|id| self.note_unknown_id(accessor.direction, call, Some(id))),
            );
        };
        let others =
            keys.iter().filter(|other| !std::ptr::eq(**other, *key)).map(|other| &*other.ids[0]);
        let context = Vec::from_iter(others.chain([&*accessor.module])).join(" ");
        let is_sure = says_so.is_some()
            || speaks_of_signals(&whole)
            || conventions::has_word(&whole, "can com bus");
        let kind = if is_sure { Kind::Id } else { Kind::Key };
        self.note_ids(kind, accessor.direction, &key.ids, &context, call)
    }

    /// Notes a call with no body and no verb, so that the signal it is given is at least listed.
    pub(super) fn note_mentions(&mut self, call: &Call, arguments: &[Value]) {
        let says_so =
            speaks_of_signals(&call.name) && conventions::has_word(&call.name, "can com bus");
        let ids = Vec::from_iter(Value::certain_ids(arguments).cloned());
        if let Some(at) = ids.iter().rposition(|id| says_so || speaks_of_signals(id)) {
            self.note_ids(Kind::Mention, Input, &ids[at..=at], &ids[..at].join(" "), call);
        }
    }
}
