//! `find`, `stats`, `locate_span` and `get_overview`.

use rigd_api::moment::Bounds;
use rigd_api::ops::{
    Find, GetOverview, LocateSpan, LocatedSpan, Matches, Overview, Statistics, Stats,
};
use rigd_bench::past::{self, Past, Recorded, Source};
use rigd_suite::evidence::overview;

use super::prelude::*;

fn source<'a>(call: &'a Call<'_>, past: &'a dyn Past) -> Source<'a> {
    let links = call.setup.buses.iter().map(|(name, bus)| (name.clone(), bus.driver.link()));
    Source { past, rig: &call.setup.file, links: links.collect() }
}

impl Answer for Find {
    async fn answer(&self, call: &Call<'_>) -> Result<Matches, Failure> {
        let timeline = LiveBench::reading(call);
        past::find(self, &source(call, &Recorded(&timeline))).await
    }
}

impl Answer for Stats {
    async fn answer(&self, call: &Call<'_>) -> Result<Statistics, Failure> {
        let timeline = LiveBench::reading(call);
        let recorded = Recorded(&timeline);
        let source = source(call, &recorded);
        past::stats(self, &source, &source).await
    }
}

impl Answer for LocateSpan {
    async fn answer(&self, call: &Call<'_>) -> Result<LocatedSpan, Failure> {
        let timeline = LiveBench::reading(call);
        Recorded(&timeline).locate_span(Bounds { from: self.from, to: self.to }).await
    }
}

impl Answer for GetOverview {
    async fn answer(&self, call: &Call<'_>) -> Result<Overview, Failure> {
        let timeline = LiveBench::reading(call);
        overview(self, &source(call, &Recorded(&timeline))).await
    }
}
