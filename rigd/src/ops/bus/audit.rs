//! `bus_audit`.

use rigd_api::moment::Bounds;
use rigd_api::ops::{Audited, BusAudit, BusLink, ErrorsSeen, FindingKind};
use rigd_base::work::stoppable;
use rigd_bench::past::{Past, Recorded};
use rigd_bus::audit::{Auditor, End, LogFeed};
use rigd_bus::log::on_one_channel;
use rigd_frames::Origin;
use rigd_rigfile::RigFile;

use crate::hw::artifacts::Log;
use crate::ops::prelude::*;

const LOOK_BACK: Duration = Duration::from_secs(10);

impl Answer for BusAudit {
    async fn answer(&self, call: &Call<'_>) -> Result<Audited, Failure> {
        call.setup.bus(&self.bus)?;
        let Some(artifact) = self.artifact else {
            return of_timeline(call, self).await;
        };
        let log = call.hw.artifacts.log(artifact).await?;
        let (setup, request) = (call.hw.setup(), self.clone());
        let auditing = stoppable("the audit", move || of_log(&setup.file, &request, &log));
        call.hw.timeline.disk.unless_stalled(auditing).await?
    }
}

fn auditor<'a>(file: &'a RigFile, request: &'a BusAudit) -> Result<Auditor<'a>, Failure> {
    file.catalog.require_dbc(Some(&request.bus))?;
    let database = file.catalog.of(&request.bus).expect("it has just been required");
    Auditor::new(database, request, |message| file.protection(&request.bus, message))
}

fn of_log(file: &RigFile, request: &BusAudit, log: &Log) -> Result<Audited, Failure> {
    log.verify()?;
    let (auditor, _) = on_one_channel(request.log_channel.as_ref(), &request.bus, |choice| {
        let (mut auditor, mut feed) = (auditor(file, request)?, LogFeed::new(request)?);
        for item in log.items()? {
            feed.show(&mut auditor, choice, &item?);
        }
        Ok(auditor)
    })?;
    auditor.finish(&log.name, End::default())
}

async fn of_timeline(call: &Call<'_>, request: &BusAudit) -> Result<Audited, Failure> {
    let BusAudit { bus, since, from, to, cursor, duration, .. } = request;
    let timeline = &LiveBench::reading(call);
    let mut auditor = auditor(&call.setup.file, request)?;
    let watching = duration.unwrap_or_default().0;
    let start = match scan::start_of(*since, *cursor, !watching.is_zero(), LOOK_BACK) {
        usual @ Start::Recent(_) => {
            call.anchors.test_start().map_or(usual, |test| Start::Cursor(test.cursor))
        }
        asked => asked,
    };
    // The scan settles after this time, so a message that is not seen by then has not come.
    let mut end = timeline.now() + watching;
    let (buses, bounds) = (std::slice::from_ref(bus), Bounds::of(*from, *to, *since, *cursor));
    let stretch = match bounds == Bounds::default() {
        true => None,
        false => Some(Recorded(timeline).locate(bounds, Some(LOOK_BACK), buses).await?),
    };
    let start = stretch.map_or(start, |stretch| Start::Cursor(stretch.from.seq));
    let mut scan = match stretch.filter(|_| to.is_some()) {
        Some(stretch) => {
            end = stretch.to.time;
            Scan::over(timeline, buses, &stretch).await?
        }
        None => Scan::begin_for_verdict(timeline, buses, start, *duration).await?,
    };
    if let Some(stretch) = stretch.filter(|stretch| stretch.asked_from.is_some()) {
        auditor.gap(stretch.from.time, Some(stretch.from.time));
    }
    let from = scan.cursor;
    let began = match start {
        _ if stretch.is_some() => stretch.map(|stretch| stretch.from.time),
        Start::Now => Some(timeline.now()),
        Start::Since(span) | Start::Recent(span) => {
            Some((end - watching - span).max(timeline.started()))
        }
        Start::DaemonStart => Some(timeline.started()),
        Start::Cursor(cursor) => call.anchors.at_cursor(cursor).map(|start| start.counts_from),
    };
    if let Some(time) = began {
        auditor.watched_from(time, timeline.wall_offset());
    }
    let mut show = |event: &Event| {
        match &event.body {
            Body::Can { frame, origin: Origin::Rig } if !request.own => auditor.leave_out(frame),
            Body::Can { frame, .. } => auditor.frame(event.time, event.wall_offset, frame),
            Body::Gap(gap) => auditor.gap(gap.from, gap.to),
            _ => {}
        }
        ControlFlow::Continue(())
    };
    for outage in timeline.open_gaps() {
        if outage.concerns(bus) && outage.seq < from {
            let _ = show(&outage);
        }
    }
    let cut_short = loop {
        if scan.run(&mut show).await? == Stop::Early {
            break true;
        } else if !scan.wait().await? {
            break false;
        }
    };
    for gap in &scan.later_gaps {
        let _ = show(gap);
    }
    let time = (!cut_short).then_some(end);
    let clean = auditor.finish(bus, End { time, cursor: Some(scan.cursor), cut_short })?;
    if request.ignore.contains(&FindingKind::ErrorFrame) {
        return Ok(clean);
    }
    as_far_as_errors_are_seen(clean, bus, &call.setup.bus(bus)?.driver.link())
}

/// An audit has found no error frames. That says only as much as the bus reports.
fn as_far_as_errors_are_seen(
    mut clean: Audited,
    bus: &Name,
    link: &BusLink,
) -> Result<Audited, Failure> {
    if let Some(hidden) = link.hides_errors() {
        let summary = format!("no findings, but errors on {bus} cannot be seen: {}", hidden.what);
        let failure = Failure::new(ErrorType::Inconclusive, summary, hidden.remedy);
        return Err(failure
            .or_cause("add `error_frame` to `ignore`, to audit only the rest")
            .with_details(&clean));
    } else if link.sees.errors == ErrorsSeen::States {
        clean.summary += "; its adapter reports error states, and may not report single errors";
    }
    Ok(clean)
}
