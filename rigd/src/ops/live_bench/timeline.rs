//! The live timeline, as one call sees it through its lens.

use std::time::Duration;

use async_trait::async_trait;
use rigd_api::stream::Start;
use rigd_base::Failure;
use rigd_bench::lens::Lens;
use rigd_bench::{EventReader, TimelineView};
use rigd_frames::{Event, MonoTime, Name, Selection, Seq, WallOffset};
use rigd_timeline::{Batch, Query, Reader, StartAt};

use super::LiveBench;

#[async_trait]
impl TimelineView for LiveBench<'_> {
    fn now(&self) -> MonoTime {
        self.control.hw.timeline.clock.now()
    }

    fn started(&self) -> MonoTime {
        self.control.hw.timeline.started
    }

    fn wall_offset(&self) -> WallOffset {
        self.control.hw.timeline.clock.wall_offset()
    }

    fn end(&self) -> Seq {
        self.control.hw.timeline.end()
    }

    async fn settle(&self) -> Result<Seq, Failure> {
        self.control.hw.timeline.settle().await
    }

    async fn settle_sources(&self, sources: &[Name]) -> Result<Seq, Failure> {
        self.control.hw.timeline.settle_sources(sources).await
    }

    async fn report_lost_sends(&self) {
        self.control.restbus.catch_up().await;
    }

    fn is_running(&self, process: &Name) -> bool {
        self.control.processes.running(process).is_some()
    }

    async fn wait_for_event(&self, cursor: Seq, deadline: MonoTime) -> bool {
        let grown = self.control.hw.timeline.grown_past(cursor);
        tokio::time::timeout(deadline.since(self.now()), grown).await.is_ok()
    }

    fn open_gaps(&self) -> Vec<Event> {
        self.control.hw.timeline.open_gaps()
    }

    async fn position_at(&self, time: MonoTime, latest: Seq) -> Result<Seq, Failure> {
        self.control.hw.timeline.position_at(time, latest).await
    }

    async fn reader(
        &self,
        start: Start,
        present: Seq,
    ) -> Result<Box<dyn EventReader + '_>, Failure> {
        let lens = self.lens.map(|lens| Box::new(ReaderLens(lens.clone())) as _);
        let mut query = query_of(start, present);
        if matches!(start, Start::Since(_)) {
            query = query.accounting_for_all_time();
        }
        let reader = self.control.hw.timeline.reader(query, lens).await?;
        Ok(Box::new(LiveReader { reader, batch: None }))
    }
}

pub fn query_of(start: Start, present: Seq) -> Query {
    let start = match start {
        Start::Now => StartAt::Now,
        Start::Since(span) | Start::Recent(span) => StartAt::Ago(span),
        Start::DaemonStart => StartAt::Started,
        Start::Cursor(cursor) => StartAt::Cursor(cursor),
    };
    Query::new(start, present)
}

struct LiveReader<'a> {
    reader: Reader<'a>,
    batch: Option<Batch>,
}

#[async_trait]
impl EventReader for LiveReader<'_> {
    fn cursor(&self) -> Seq {
        self.reader.cursor()
    }

    fn narrow(&mut self, selection: &Selection) -> bool {
        self.reader.narrow(selection.clone());
        true
    }

    async fn next(&mut self, end: Seq) -> Result<Option<&[Event]>, Failure> {
        // A batch from the disk is large, so the last one goes before the next is read.
        self.batch = None;
        self.batch = self.reader.next(end).await?;
        Ok(self.batch.as_deref())
    }
}

struct ReaderLens(Lens);

impl rigd_timeline::Lens for ReaderLens {
    fn look_back(&self) -> Duration {
        self.0.look_back()
    }

    fn see(&mut self, event: &mut Event) -> bool {
        self.0.see(event)
    }
}
