//! Lines that the daemon thins. A day has millions of values, and only those to be drawn are sent.

use rigd_api::moment::Moment;
use rigd_api::ops::{LocatedSpan, SignalPoint, SignalRead, Timeline};
use rigd_api::view::{EventKind, GapView};
use rigd_frames::WallTime;
use rigd_report::plot::{MOST_POINTS, Traces};
use rigd_signals::catalog::FoundSignal;
use rigd_signals::{RawType, Value};

use crate::prelude::*;

pub fn wall_time(seconds: f64) -> WallTime {
    WallTime::from_micros((seconds * 1e6).round() as i64)
}

/// `signal_read` neither tells senders apart nor counts what is no number, and refuses a doubt.
fn can_be_read(found: FoundSignal<'_>) -> bool {
    let message = found.owner.message;
    matches!(found.signal.raw_type, RawType::Signed | RawType::Unsigned)
        && (!message.j1939 || found.owner.source.is_some())
        && message.doubt_about(found.signal).or(message.doubt.as_ref()).is_none()
}

fn point_of(SignalPoint { timestamp, value }: SignalPoint) -> Option<(WallTime, Value)> {
    let number = value?;
    let whole = number.as_u64().map(Value::Unsigned).or(number.as_i64().map(Value::Signed));
    Some((wall_time(timestamp), whole.or(number.as_f64().map(Value::Float))?))
}

/// Completes those lines of `traces` that the daemon can read, and returns their gaps.
pub async fn read(
    bench: &Bench,
    span: &LocatedSpan,
    traces: &mut Traces<'_>,
) -> Result<Vec<GapView>> {
    // A cursor cannot tell how far into a gap the span reaches.
    let to = Some(Moment::at(wall_time(span.to)));
    let (cursor, kinds) = (Some(span.cursor), vec![EventKind::Clock]);
    let steps = Timeline { cursor, to, kinds, limit: Some(1), ..Timeline::default() };
    let steps = bench.call(&steps).await?;
    let mut gaps = Vec::new();
    // Timestamps would tear the time axis where the wall clock was stepped.
    if !steps.events.is_empty() {
        return Ok(gaps);
    }
    for (line, found) in traces.unread().into_iter().filter(|&(_, found)| can_be_read(found)) {
        let mut request = SignalRead {
            signal: found.to_string(),
            bus: Some(found.owner.bus.clone()),
            cursor,
            to,
            own: Some(true),
            invalid: Some(true),
            limit: Some(MOST_POINTS),
            ..SignalRead::default()
        };
        while request.cursor.is_some() {
            let values = output::with_progress(bench.call(&request)).await?;
            if let Some(window) = values.window {
                traces.add_thinned(
                    line,
                    window.count,
                    window.points.into_iter().filter_map(point_of),
                );
            }
            for gap in values.gaps {
                if !gaps.contains(&gap) {
                    gaps.push(gap);
                }
            }
            request.cursor = values.truncated.then_some(values.cursor);
        }
    }
    Ok(gaps)
}
