//! One JSON object a line, as the `timeline` tool shows events.

use std::collections::BTreeMap;

use rigd_api::view::{EventView, FrameView, unfinished_character};
use rigd_base::text::inert_json;
use rigd_frames::{Body, CanFrame, ChannelChange, Event, Name, Origin, Seq};

use super::encoder::{Encoder, Records};

const SERIALIZABLE: &str = "views have only string keys";

#[derive(Default)]
pub struct Jsonl {
    /// These are the first bytes of a character whose rest has not come, by port and whether the
    /// rig wrote it.
    unfinished: BTreeMap<(Name, bool), Event>,
}

impl Encoder for Jsonl {
    fn frame(&mut self, event: &Event, frame: &CanFrame, origin: Origin, out: &mut Records) {
        out.push(|line| {
            let view = EventView::Can(FrameView::new(event, frame, origin));
            serde_json::to_writer(&mut *line, &view).expect(SERIALIZABLE);
            line.push(b'\n');
        });
    }

    fn serial(&mut self, event: &Event, bytes: &[u8], origin: Origin, out: &mut Records) {
        let key = (event.resource.clone(), origin == Origin::Rig);
        let held = self.unfinished.remove(&key);
        let first = held.as_ref().unwrap_or(event);
        let mut whole = match &held {
            Some(Event { body: Body::Uart { bytes: start, .. }, .. }) => [start, bytes].concat(),
            _ => bytes.to_vec(),
        };
        let rest = whole.split_off(whole.len() - unfinished_character(&whole));
        let holding = |at: &Event, seq, bytes| Event {
            seq,
            resource: at.resource.clone(),
            body: Body::Uart { bytes, origin },
            ..*at
        };
        if whole.is_empty() {
            self.unfinished.insert(key, holding(first, first.seq, rest));
            return;
        }
        write_event(&holding(first, first.seq, whole), out);
        if !rest.is_empty() {
            let seq = Seq(event.end().0.saturating_sub(rest.len() as u64));
            self.unfinished.insert(key, holding(event, seq, rest));
        }
    }

    fn channel(&mut self, event: &Event, _: &ChannelChange, out: &mut Records) {
        write_event(event, out);
    }

    fn release(&mut self, resource: &Name, out: &mut Records) {
        let concerned =
            |(port, _): &(Name, bool), _: &mut Event| resource.is_rig() || port == resource;
        for (_, event) in self.unfinished.extract_if(.., concerned) {
            write_event(&event, out);
        }
    }
}

fn write_event(event: &Event, out: &mut Records) {
    let json = serde_json::to_string(&EventView::from(event)).expect(SERIALIZABLE);
    out.push(|line| {
        line.extend(inert_json(&json).as_bytes());
        line.push(b'\n');
    });
}
