//! `can_read`.

use rigd_api::moment::Bounds;
use rigd_api::ops::{CanFrames, CanRead};
use rigd_api::view::FrameView;
use rigd_base::values::IdFilter;
use rigd_frames::Selection;
use rigd_frames::j1939::Reassembler;
use rigd_frames::stored::Schema;

use super::prelude::*;

const LOOK_BACK: Duration = Duration::from_secs(1);

impl Answer for CanRead {
    async fn answer(&self, call: &Call<'_>) -> Result<CanFrames, Failure> {
        let CanRead { bus, since, from, to, cursor, wait, limit, ids } = self;
        call.setup.bus(bus)?;
        let mut page = scan::Page::new(*limit);
        let waits = wait.is_some_and(|wait| !wait.0.is_zero());
        let start = scan::start_of(*since, *cursor, waits, LOOK_BACK);
        let timeline = LiveBench::reading(call);
        let start = scan::within_test(start, call.anchors.test_start(), timeline.now());
        let (buses, ids) = (std::slice::from_ref(bus), ids.clone());
        let is_filtered = !ids.is_empty();
        let selection = Selection::of(buses)
            .kinds(&[Schema::Can])
            .headers(move |frame| IdFilter::any_selects(&ids, frame));
        let bounds = Bounds::of(*from, *to, *since, *cursor);
        let mut scan = Scan::between(&timeline, buses, bounds, start, *wait).await?.only(selection);
        let database = call.setup.file.catalog.of(bus);
        let (mut frames, mut values) = (Vec::new(), 0);
        let mut transfers = Reassembler::default();
        let stop = scan.collect(&mut frames, |frames, event| {
            let whole = transfers.see(event).and_then(Result::ok);
            if let Body::Can { frame, origin } = &event.body {
                if page.is_full(frames.len()) || values >= limits::RESULT_VALUES {
                    return ControlFlow::Break(event.seq);
                }
                let mut view = FrameView::new(event, frame, *origin);
                values += database.map_or(0, |database| view.decode(frame, whole, database));
                page.count(|| &view);
                frames.push(view);
            }
            ControlFlow::Continue(())
        });
        let truncated = stop.await? == Stop::Early;
        let gaps = scan.gaps();
        let found = match (frames.len(), is_filtered) {
            (0, false) => "no frames".to_owned(),
            (0, true) => "no frames with these ids".to_owned(),
            (count, _) => counted(count, "frame"),
        };
        let summary = format!("{found} on {bus}{}", caveats(&gaps, truncated));
        Ok(CanFrames { summary, frames, gaps, truncated, cursor: scan.cursor })
    }
}
