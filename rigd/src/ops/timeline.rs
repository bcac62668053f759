use rigd_api::moment::Bounds;
use rigd_api::ops::{Timeline, TimelineEvents};
use rigd_api::view::{EventKind, EventView};
use rigd_base::values::IdFilter;
use rigd_bench::scan::Page;
use rigd_frames::{Origin, Selection};

use super::prelude::*;

const LOOK_BACK: Duration = Duration::from_secs(10);
/// A line that is longer goes on in another event.
const LINE_BYTES: usize = 4096;

/// Joins the bytes of each port and direction into lines, each at the place of its first byte.
#[derive(Default)]
struct Lines {
    /// The index among the events of each line that has not ended.
    unfinished: Vec<(Name, Origin, usize)>,
    bytes: usize,
}

impl Lines {
    fn add(
        &mut self,
        events: &mut Vec<Event>,
        page: &mut Page,
        event: &Event,
        bytes: &[u8],
        origin: Origin,
    ) -> ControlFlow<Seq> {
        let mut seq = event.seq;
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let same_line =
                |line: &(Name, Origin, usize)| line.0 == event.resource && line.1 == origin;
            let begun =
                self.unfinished.iter().position(same_line).map(|at| self.unfinished.remove(at).2);
            if (begun.is_none() && page.is_full(events.len())) || self.bytes >= limits::RESULT_BYTES
            {
                return ControlFlow::Break(seq);
            }
            let index = begun.unwrap_or_else(|| {
                let body = Body::Uart { bytes: Vec::new(), origin };
                let line = Event { seq, body, resource: event.resource.clone(), ..*event };
                page.count(|| EventView::from(&line));
                events.push(line);
                events.len() - 1
            });
            if let Body::Uart { bytes: line, .. } = &mut events[index].body {
                line.extend_from_slice(piece);
                if !piece.ends_with(b"\n") && line.len() < LINE_BYTES {
                    self.unfinished.push((event.resource.clone(), origin, index));
                }
            }
            page.count(|| String::from_utf8_lossy(piece));
            self.bytes += piece.len();
            seq = seq.advanced(piece.len() as u64);
        }
        ControlFlow::Continue(())
    }
}

fn selection(Timeline { resources, kinds, ids, .. }: &Timeline) -> Selection {
    let ids = ids.clone();
    let selection =
        Selection::of(resources).headers(move |frame| IdFilter::any_selects(&ids, frame));
    if kinds.is_empty() {
        return selection;
    }
    // An action ends a line, even if it is not shown.
    let needed = kinds.iter().copied().chain([EventKind::Action]);
    selection.kinds(&Vec::from_iter(needed.map(EventKind::schema)))
}

impl Answer for Timeline {
    async fn answer(&self, call: &Call<'_>) -> Result<TimelineEvents, Failure> {
        let Timeline { since, from, to, cursor, wait, limit, resources, kinds, .. } = self;
        for name in resources.iter().filter(|name| !name.is_rig()) {
            call.setup.kind_of(name)?;
        }
        let mut page = Page::new(*limit);
        let start =
            scan::start_of(*since, *cursor, wait.is_some_and(|wait| !wait.0.is_zero()), LOOK_BACK);
        let timeline = LiveBench::reading(call);
        let bounds = Bounds::of(*from, *to, *since, *cursor);
        let mut scan =
            Scan::between(&timeline, resources, bounds, start, *wait).await?.only(selection(self));
        let (mut events, mut lines) = (Vec::new(), Lines::default());
        let stop = scan.collect(&mut events, |events, event| {
            // An answer must not be shown before its cause, as part of the prompt that preceded
            // both.
            if matches!(event.body, Body::Action(_) | Body::Gap(_)) {
                lines.unfinished.retain(|line| !event.concerns(&line.0));
            }
            match &event.body {
                body if !kinds.is_empty() && !kinds.contains(&EventKind::of(body)) => {}
                Body::Uart { bytes, origin } => {
                    return lines.add(events, &mut page, event, bytes, *origin);
                }
                _ if page.is_full(events.len()) => return ControlFlow::Break(event.seq),
                _ => {
                    page.count(|| EventView::from(event));
                    events.push(event.clone());
                }
            }
            ControlFlow::Continue(())
        });
        let truncated = stop.await? == Stop::Early;
        let gaps = scan.gaps();
        let found =
            if events.is_empty() { "no events".to_owned() } else { counted(events.len(), "event") };
        let summary = found + &caveats(&gaps, truncated);
        let events = events.iter().map(EventView::from).collect();
        Ok(TimelineEvents { summary, events, gaps, truncated, cursor: scan.cursor })
    }
}
