//! `stats`

use std::ops::ControlFlow;
use std::time::Duration;

use rigd_api::moment::Bounds;
use rigd_api::ops::{Statistics, Stats};
use rigd_api::view::{GapView, caveats};
use rigd_base::text::counted;
use rigd_base::values::IdFilter;
use rigd_base::{Failure, limits};
use rigd_bus::stats::{Bitrates, Counted, Counter, differences};
use rigd_frames::stored::Schema;
use rigd_frames::{CanFrame, Event, Name, Selection, j1939};
use rigd_judge::stretch::{Stretch, keep_further_gap};
use rigd_rigfile::ResourceKind;

use super::source::{Source, listed};

const DEFAULT_ROWS: usize = 100;
/// How much of a bench's recording is counted unless told. A log is counted whole.
const RECENT: Duration = Duration::from_secs(60);
/// So many ids get their `flips`, which are up to 512 numbers each.
const MOST_WITH_FLIPS: usize = 256;

/// `against` is looked for in `other`, which may be the same source.
pub async fn stats(
    request: &Stats,
    source: &Source<'_>,
    other: &Source<'_>,
) -> Result<Statistics, Failure> {
    // Both are found first, since a duration counts back from a present that moves on.
    let (buses, stretch) =
        locate(request, Bounds { from: request.from, to: request.to }, source).await?;
    let against = match request.against {
        Some(bounds) => Some(locate(request, bounds, other).await?),
        None => None,
    };
    let (here, gaps) = count(request, &buses, stretch, source).await?;
    let (from, to) = (stretch.from.timestamp(), stretch.to.timestamp());
    let mut result = Statistics { from, to, gaps, ..Statistics::default() };
    let (span, mut uncounted) = (source.past.span_in_words(&stretch), here.uncounted);
    if let Some((buses, stretch)) = against {
        let (there, gaps) = count(request, &buses, stretch, other).await?;
        result
            .gaps
            .extend(gaps.into_iter().filter(|gap| !result.gaps.contains(gap)).collect::<Vec<_>>());
        result.differences = differences(&here, &there, &source.rig.catalog);
        uncounted += there.uncounted;
        let (count, other_span) = (result.differences.len(), other.past.span_in_words(&stretch));
        result.summary =
            format!("{} between {span} and {other_span}", counted(count, "difference"));
    } else {
        let frames = counted(here.buses.iter().map(|bus| bus.frames).sum::<u64>(), "frame");
        result.summary = format!("{frames} with {} in {span}", counted(here.ids.len(), "id"));
        result.buses = here.buses;
        for (mut id, signals) in here.ids {
            if request.ids.is_empty() || result.ids.len() >= MOST_WITH_FLIPS {
                id.flips.clear();
            }
            result.ids.push(id);
            result.signals.extend(signals);
        }
    }
    let limit = request.limit.unwrap_or(DEFAULT_ROWS);
    let lengths = [result.ids.len(), result.signals.len(), result.differences.len()];
    result.ids.truncate(limit);
    result.signals.truncate(limit);
    result.differences.truncate(limit);
    if lengths.iter().any(|&length| length > limit) {
        result.truncated = true;
        result.summary += &format!("; each list stops at its limit of {limit}");
    }
    if uncounted > 0 {
        result.truncated = true;
        let (frames, most) = (counted(uncounted, "frame"), limits::AUDIT_IDS);
        result.summary +=
            &format!("; {frames} had ids beyond the first {most}, and count only as load");
    }
    result.summary += &caveats(&result.gaps, false);
    Ok(result)
}

async fn locate(
    request: &Stats,
    bounds: Bounds,
    Source { past, rig, links }: &Source<'_>,
) -> Result<(Vec<Name>, Stretch), Failure> {
    for bus in &request.buses {
        rig.named_or_only(Some(bus), ResourceKind::Can)?;
    }
    let is_asked = |bus: &&Name| request.buses.is_empty() || request.buses.contains(bus);
    let buses = Vec::from_iter(rig.can.keys().filter(is_asked).cloned());
    if buses.is_empty() {
        return Err(Failure::invalid_argument(
            "there is no CAN bus to count",
            "`find` searches a port's text",
        ));
    }
    let stretch = past.locate(bounds, (!links.is_empty()).then_some(RECENT), &buses).await?;
    Ok((buses, stretch))
}

async fn count(
    request: &Stats,
    buses: &[Name],
    stretch: Stretch,
    Source { past, rig, links }: &Source<'_>,
) -> Result<(Counted, Vec<GapView>), Failure> {
    let mut gaps = past.gaps(buses, stretch.from, Duration::ZERO).await?;
    let with_bitrates = |bus: &Name| {
        let bitrates = match links.get(bus) {
            Some(link) => Bitrates::new(link.bitrate, link.data_bitrate),
            None => Bitrates::new(rig.can[bus].bitrate, rig.can[bus].data_bitrate),
        };
        (bus.clone(), bitrates)
    };
    let mut counter = Counter::new(rig, buses.iter().map(with_bitrates), stretch);
    gaps.iter().for_each(|gap| counter.note_gap(gap));
    let ids = request.ids.clone();
    let selection = Selection::of(buses).kinds(&[Schema::Can]);
    let selection = selection.headers(move |frame| {
        IdFilter::any_selects(&ids, frame) || j1939::is_transport(frame.id())
    });
    let is_asked = |frame: &CanFrame| IdFilter::any_selects(&request.ids, frame);
    let mut see = |event: &Event| {
        if keep_further_gap(&mut gaps, event) {
            counter.note_gap(event);
        }
        counter.see(event, &is_asked);
        ControlFlow::Continue(())
    };
    past.read(selection, &stretch, Duration::ZERO, &mut see).await?;
    Ok((counter.finish(), listed(&gaps, &stretch)))
}
