//! `channel_history`.

use std::collections::VecDeque;

use rigd_api::ops::{ChannelHistory, ChannelPoint, ChannelPoints};
use rigd_api::runs::TracePoint;
use rigd_history::History;

use crate::ops::prelude::*;

const LOOK_BACK: Duration = Duration::from_secs(3600);

impl Answer for ChannelHistory {
    async fn answer(&self, call: &Call<'_>) -> Result<ChannelPoints, Failure> {
        let ChannelHistory { channel, since, run_id, last_n, max_points, cursor } = self.clone();
        let (most, mut points) = (last_n.unwrap_or(limits::CHANNEL_POINTS), Vec::new());
        // The call that gave the cursor has listed the measurements.
        if cursor.is_none() {
            let name = channel.to_string();
            let from = since.map(|ago| rigd_history::now() - ago.0.as_secs_f64());
            let measured = move |history: &History| history.measured_on(&name, run_id, from, most);
            points = call.history.with(measured).await?;
        }
        // What was measured outlasts its channel's place in the rig file.
        if points.is_empty() {
            call.setup.file.channel(&channel)?;
        }
        let (mut gaps, mut onwards) = (Vec::new(), None);
        if run_id.is_none() {
            let timeline = LiveBench::reading(call);
            let start = scan::start_of(since, cursor, false, LOOK_BACK);
            let mut scan =
                Scan::begin(&timeline, std::slice::from_ref(&channel), start, None).await?;
            let mut changes = VecDeque::new();
            let mut visit = |event: &Event| {
                if let Body::Channel(change) = &event.body {
                    let value = Some(change.value.as_number());
                    let (timestamp, unit) = (event.wall_time().as_secs_f64(), change.unit.clone());
                    if changes.len() == most {
                        changes.pop_front();
                    }
                    changes.push_back(ChannelPoint {
                        timestamp,
                        value,
                        unit,
                        run_id: None,
                        outcome: None,
                    });
                }
                ControlFlow::Continue(())
            };
            onwards = (scan.run(&mut visit).await? == Stop::Early).then_some(scan.cursor);
            gaps = scan.gaps();
            points.extend(changes);
        }
        points.sort_by(|a, b| a.timestamp.total_cmp(&b.timestamp));
        points.drain(..points.len().saturating_sub(most));
        let data = thinned(&points, max_points.unwrap_or(scan::DEFAULT_ITEMS));
        let latest = if points.len() == most { "the latest " } else { "" };
        let mut summary = format!("{latest}{} of {channel}", counted(points.len(), "value"));
        if data.len() < points.len() {
            summary += &format!(", thinned to {}", data.len());
        }
        summary += &caveats(&gaps, onwards.is_some());
        let (total_points, truncated) = (points.len(), onwards.is_some());
        Ok(ChannelPoints {
            summary,
            channel_id: channel,
            data,
            total_points,
            gaps,
            truncated,
            cursor: onwards,
        })
    }
}

fn thinned(points: &[ChannelPoint], limit: usize) -> Vec<ChannelPoint> {
    let numbered = points.iter().zip(0_u32..);
    let trace = numbered.map(|(point, index)| TracePoint { t: index.into(), value: point.value });
    let kept = rigd_history::thinned(&Vec::from_iter(trace), limit);
    kept.iter().map(|point| points[point.t as usize].clone()).collect()
}
