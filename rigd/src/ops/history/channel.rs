//! `channel_history`.

use rigd_api::moment::{Bounds, Moment};
use rigd_api::ops::{ChannelHistory, ChannelPoints};
use rigd_bench::past::{Past, Recorded, channel_history};
use rigd_history::History;

use crate::ops::prelude::*;

const LOOK_BACK: Duration = Duration::from_secs(3600);

impl Answer for ChannelHistory {
    async fn answer(&self, call: &Call<'_>) -> Result<ChannelPoints, Failure> {
        let ChannelHistory { ref channel, since, from, to, run_id, last_n, cursor, .. } = *self;
        let timeline = LiveBench::reading(call);
        let recorded = Recorded(&timeline);
        let bounds =
            Bounds { from: cursor.map(Moment::cursor).or(from).or(since.map(Moment::ago)), to };
        let stretch =
            recorded.locate(bounds, Some(LOOK_BACK), std::slice::from_ref(channel)).await?;
        let mut points = Vec::new();
        // A cursor is a position on the timeline, on which measurements have none.
        if cursor.is_none() {
            let (name, most) = (channel.to_string(), last_n.unwrap_or(limits::CHANNEL_POINTS));
            let first = bounds
                .from
                .map(|_| stretch.asked_from.unwrap_or(stretch.from.wall_time()).as_secs_f64());
            let times = (first, to.map(|_| stretch.to.timestamp()));
            let measured = move |history: &History| history.measured_on(&name, run_id, times, most);
            points = call.history.with(measured).await?;
        }
        // What was measured outlasts its channel's place in the rig file.
        if points.is_empty() {
            call.setup.file.channel(channel)?;
        }
        channel_history(self, &recorded, run_id.is_none().then_some(stretch), points).await
    }
}
