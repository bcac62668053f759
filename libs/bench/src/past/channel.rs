//! The recorded values of a channel.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::time::Duration;

use rigd_api::ops::{ChannelHistory, ChannelPoint, ChannelPoints};
use rigd_api::runs::{TracePoint, thinned};
use rigd_api::view::caveats;
use rigd_base::text::counted;
use rigd_base::{Failure, limits};
use rigd_frames::stored::Schema;
use rigd_frames::{Body, Event, Selection};
use rigd_judge::stretch::{Stretch, keep_further_gap};

use super::source::{Past, listed};

const DEFAULT_POINTS: usize = 200;

/// Joins the `points` that runs have measured with the channel's changes in `stretch`, if there is one.
pub async fn channel_history(
    request: &ChannelHistory,
    past: &dyn Past,
    stretch: Option<Stretch>,
    mut points: Vec<ChannelPoint>,
) -> Result<ChannelPoints, Failure> {
    let (channel, most) = (&request.channel, request.last_n.unwrap_or(limits::CHANNEL_POINTS));
    let (resources, mut changes) = (std::slice::from_ref(channel), VecDeque::new());
    let mut gaps = match &stretch {
        Some(stretch) => past.gaps(resources, stretch.from, Duration::ZERO).await?,
        None => Vec::new(),
    };
    let mut keep = |event: &Event| {
        keep_further_gap(&mut gaps, event);
        if let Body::Channel(change) = &event.body {
            let value = Some(change.value.as_number());
            let (timestamp, unit) = (event.wall_time().as_secs_f64(), change.unit.clone());
            if changes.len() == most {
                changes.pop_front();
            }
            changes.push_back(ChannelPoint { timestamp, value, unit, run_id: None, outcome: None });
        }
        ControlFlow::Continue(())
    };
    if let Some(stretch) = &stretch {
        let selection = Selection::of(resources).kinds(&[Schema::Channel]);
        past.read(selection, stretch, Duration::ZERO, &mut keep).await?;
    }
    let gaps = stretch.map(|stretch| listed(&gaps, &stretch)).unwrap_or_default();
    points.extend(changes);
    points.sort_by(|a, b| a.timestamp.total_cmp(&b.timestamp));
    points.drain(..points.len().saturating_sub(most));
    let numbered = points.iter().zip(0_u32..);
    let trace = numbered.map(|(point, index)| TracePoint { t: index.into(), value: point.value });
    let kept = thinned(&Vec::from_iter(trace), request.max_points.unwrap_or(DEFAULT_POINTS));
    let data = Vec::from_iter(kept.iter().map(|point| points[point.t as usize].clone()));
    let latest = if points.len() == most { "the latest " } else { "" };
    let mut summary = format!("{latest}{} of {channel}", counted(points.len(), "value"));
    if data.len() < points.len() {
        summary += &format!(", thinned to {}", data.len());
    }
    summary += &caveats(&gaps, false);
    let (channel_id, total_points) = (channel.clone(), points.len());
    Ok(ChannelPoints {
        summary,
        channel_id,
        data,
        total_points,
        gaps,
        truncated: false,
        cursor: None,
    })
}
