//! `find`

use std::ops::ControlFlow;
use std::time::Duration;

use rigd_api::moment::Bounds;
use rigd_api::ops::{Find, Matches, UnknownSpan};
use rigd_api::view::{EventView, caveats};
use rigd_base::Failure;
use rigd_base::text::counted;
use rigd_frames::{Event, Selection};
use rigd_judge::find::Finder;
use rigd_judge::stretch::{Stretch, keep_further_gap};
use rigd_rigfile::condition::{Condition, TermKind};

use super::source::{Past, Source, listed};

const DEFAULT_MATCHES: usize = 100;
const MOST_EVENTS: usize = 1000;

pub async fn find(
    request: &Find,
    Source { past, rig, links }: &Source<'_>,
) -> Result<Matches, Failure> {
    let condition = Condition::parse(&request.condition, rig)?;
    let (resources, selection) = (condition.resources(), condition.selection());
    let of_errors = condition.terms.iter().filter(|term| matches!(term.kind, TermKind::ErrorFrame));
    let hidden = Vec::from_iter(of_errors.filter_map(|term| {
        let problem = links.get(&term.resource)?.hides_errors()?;
        Some(format!("errors on {} cannot be seen: {}", term.resource, problem.what))
    }));
    let stretch =
        past.locate(Bounds { from: request.from, to: request.to }, None, &resources).await?;
    let mut finder = Finder::new(condition, stretch, request.limit.unwrap_or(DEFAULT_MATCHES));
    let lead = finder.look_back();
    let mut gaps = past.gaps(&resources, stretch.from, lead).await?;
    gaps.iter().for_each(|gap| finder.note_gap(gap));
    let mut see = |event: &Event| {
        if keep_further_gap(&mut gaps, event) {
            finder.note_gap(event);
        }
        finder.see(event);
        if finder.has_seen_enough(event) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    // Only what comes after the span shows whether a signal had stopped by its end.
    let last = if request.to.is_some() { past.extent(&resources).await?.last } else { stretch.to };
    past.read(selection, &Stretch { to: last, ..stretch }, lead, &mut see).await?;

    let mut found = Matches { gaps: listed(&gaps, &stretch), ..finder.finish(last) };
    for why in hidden {
        found.unknown.insert(0, UnknownSpan { from: found.from, to: found.to, why });
        found.unknown_for = stretch.length().as_secs_f64();
    }
    found.summary = summary(&found, &past.span_in_words(&stretch));
    if let Some(around) = request.around
        && !add_events(&mut found, around.0, *past).await?
    {
        found.summary += &format!("; only the first {MOST_EVENTS} events around them are given");
    }
    Ok(found)
}

fn summary(found: &Matches, span: &str) -> String {
    let mut summary = match (found.count, found.unknown.first()) {
        (0, None) => format!("no match in {span}"),
        (0, Some(_)) => format!("no match was seen in {span}"),
        (count, _) => format!("{} in {span}", counted(count, "match")),
    };
    if found.truncated {
        summary += &format!("; the first {} are listed", found.matches.len());
    }
    if let Some(first) = found.unknown.first() {
        summary += &format!("; unknown for {:.3} s, first as {}", found.unknown_for, first.why);
    }
    summary + &caveats(&found.gaps, false)
}

/// Returns whether there was room for all.
async fn add_events(
    found: &mut Matches,
    around: Duration,
    past: &dyn Past,
) -> Result<bool, Failure> {
    let (mut room, mut is_whole) = (MOST_EVENTS, true);
    for held in &mut found.matches {
        let stretch = past.locate(held.widened(around, around), None, &[]).await?;
        let mut keep = |event: &Event| {
            is_whole = room > 0;
            if !is_whole {
                return ControlFlow::Break(());
            }
            room -= 1;
            held.events.push(EventView::from(event));
            ControlFlow::Continue(())
        };
        past.read(Selection::all(), &stretch, Duration::ZERO, &mut keep).await?;
        if !is_whole {
            break;
        }
    }
    Ok(is_whole)
}
