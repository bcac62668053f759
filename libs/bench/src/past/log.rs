//! A log file as a past. It is surveyed once, and then read as a stream for each question.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rigd_api::moment::Exact;
use rigd_base::text::printable;
use rigd_base::{Failure, limits};
use rigd_bus::log::LogClock;
use rigd_frames::{
    Body, Event, Gap, GapCause, MonoTime, Name, Selection, Seq, WallOffset, WallTime,
};
use rigd_judge::stretch::{Place, Stretch, keep_gap};
use rigd_logfiles::{Error, Events, Format, Logged, ReadOptions, Reader, Warning, Zone};
use rigd_rigfile::{CanConfig, RigFile};
use rigd_signals::Database;

use super::source::{Extent, Past, Source, Visitor};

const EVENTS_PER_REPORT: usize = 1 << 14;
const MOST_STEPS_BACK: usize = 10_000;

/// What the buses of a log are decoded by.
pub enum Dbcs {
    None,
    /// They describe each bus that has one of their ids.
    Files(Database),
    /// Each bus is the rig's bus of its name, or else the rig's only one.
    Of(Box<RigFile>),
}

/// What a log tells while it is read.
pub enum Reading<'a> {
    /// Each is told once.
    Warning(&'a Warning),
    /// So many bytes of the file have been read in this pass.
    Bytes(u64),
}

pub struct Log {
    pub path: PathBuf,
    options: ReadOptions,
    tell: Box<dyn Fn(Reading<'_>) + Send + Sync>,
    pub format: Option<Format>,
    /// The zone in which a time of day is meant. It is the local one unless it is set.
    pub zone: Zone,
    /// Its buses, ports and DBCs.
    pub rig: RigFile,
    extent: Extent,
    gaps: Vec<Event>,
    /// The gaps that are no events of the log, in the order of their positions.
    unreadable: Vec<Event>,
    /// From each of these positions on, times are shifted so that they carry on over a step back.
    shifts: Vec<(Seq, WallOffset)>,
}

fn shift(event: &mut Event, by: WallOffset) {
    let wall = event.wall_time();
    event.time = by.to_mono(WallTime::from_micros(event.time.as_micros()));
    event.wall_offset = WallOffset::between(wall, event.time);
}

impl Log {
    /// `path` is read several times, so it cannot be a pipe.
    pub fn open(
        path: &Path,
        options: ReadOptions,
        dbcs: Dbcs,
        tell: impl Fn(Reading<'_>) + Send + Sync + 'static,
    ) -> Result<Self, Failure> {
        let mut log = Self {
            path: path.to_owned(),
            options,
            tell: Box::new(tell),
            format: None,
            zone: Zone::local(),
            rig: RigFile::default(),
            extent: Extent::default(),
            gaps: Vec::new(),
            unreadable: Vec::new(),
            shifts: Vec::new(),
        };
        let database = if let Dbcs::Files(database) = &dbcs { Some(database) } else { None };
        let buses = log.survey(database)?;
        log.describe(buses, dbcs);
        Ok(log)
    }

    pub fn source(&self) -> Source<'_> {
        Source { past: self, rig: &self.rig, links: BTreeMap::new() }
    }

    fn failure(&self, cause: &Error) -> Failure {
        let summary = format!("cannot read {}: {cause}", self.path.display());
        Failure::invalid_argument(printable(&summary), cause.remedy())
    }

    fn pass(&self, selection: Selection) -> Result<Events, Failure> {
        let reader = Reader::open(&self.path, self.options.clone());
        Ok(Events::new(reader.map_err(|cause| self.failure(&cause))?, selection))
    }

    /// Returns each bus, and whether `database` has one of its ids.
    fn survey(&mut self, database: Option<&Database>) -> Result<BTreeMap<Name, bool>, Failure> {
        let (mut events, mut clock) = (self.pass(Selection::all())?, LogClock::default());
        let (mut buses, mut count, mut has_lost) = (BTreeMap::new(), 0, false);
        while let Some(logged) = events.next() {
            let mut event = match logged.map_err(|cause| self.failure(&cause))? {
                Logged::Event(event) => event,
                Logged::Warning(warning) => {
                    has_lost |= warning.lost_data() && warning.gap().is_none();
                    (self.tell)(Reading::Warning(&warning));
                    continue;
                }
            };
            let (time, has_stepped) = clock.advance(WallTime::from_micros(event.time.as_micros()));
            if has_stepped {
                self.note_step_back(event.seq, clock.offset)?;
            }
            shift(&mut event, clock.offset);
            if count == 0 {
                (self.extent.first, self.extent.last) = (Place::of(&event), Place::of(&event));
            }
            if std::mem::take(&mut has_lost) || has_stepped {
                self.note_loss(Place { time, ..Place::of(&event) });
            }
            self.extent.last = Place { seq: event.end(), time, wall_offset: event.wall_offset };
            match &event.body {
                Body::Can { frame, .. } => {
                    let is_known =
                        || database.is_some_and(|it| it.index_of_id(frame.id()).is_some());
                    match buses.get_mut(&event.resource) {
                        Some(is_described) => *is_described = *is_described || is_known(),
                        None => drop(buses.insert(event.resource.clone(), is_known())),
                    }
                }
                Body::Uart { .. } => drop(self.rig.uart.entry(event.resource.clone()).or_default()),
                _ => keep_gap(&mut self.gaps, &event),
            }
            if buses.len() + self.rig.uart.len() > limits::RESOURCES {
                let why = format!("it has more than {} buses and ports", limits::RESOURCES);
                return Err(self.failure(&Error::Invalid(why)));
            }
            count += 1;
            if count % EVENTS_PER_REPORT == 0 {
                (self.tell)(Reading::Bytes(events.reader().bytes_read()));
            }
        }
        if has_lost {
            let last = self.extent.last;
            self.note_loss(last);
            self.extent.last.seq = last.seq.advanced(1);
        }
        self.format = events.reader().format();
        match count {
            0 => Err(self.failure(&Error::Invalid("it holds no frame that could be read".into()))),
            _ => Ok(buses),
        }
    }

    fn note_step_back(&mut self, seq: Seq, offset: WallOffset) -> Result<(), Failure> {
        if self.shifts.len() == MOST_STEPS_BACK {
            return Err(self.failure(&Error::Invalid("its frames are in no order of time".into())));
        }
        self.shifts.push((seq, offset));
        Ok(())
    }

    /// Something is missing between the latest event and `next`.
    fn note_loss(&mut self, next: Place) {
        let (from, to) = (self.extent.last.time, Some(next.time));
        let event = Event {
            seq: next.seq,
            time: next.time,
            wall_offset: next.wall_offset,
            resource: Name::rig(),
            body: Body::Gap(Gap { cause: GapCause::Unreadable, from, to, lost: None }),
        };
        keep_gap(&mut self.gaps, &event);
        keep_gap(&mut self.unreadable, &event);
    }

    fn describe(&mut self, buses: BTreeMap<Name, bool>, dbcs: Dbcs) {
        let is_any_described = buses.values().any(|&is_described| is_described);
        self.rig.can = buses.keys().map(|bus| (bus.clone(), CanConfig::default())).collect();
        match dbcs {
            Dbcs::None => {}
            Dbcs::Files(database) => {
                let database = Arc::new(database);
                for (bus, _) in buses.into_iter().filter(|(_, it)| *it || !is_any_described) {
                    self.rig.catalog.insert(bus, Arc::clone(&database));
                }
            }
            Dbcs::Of(rig) => {
                let only = rig.can.iter().next().filter(|_| rig.can.len() == 1 && buses.len() == 1);
                for bus in buses.into_keys() {
                    let Some((name, config)) = rig.can.get_key_value(&bus).or(only) else {
                        continue;
                    };
                    if let Some(database) = rig.catalog.of(name) {
                        self.rig.catalog.insert(bus.clone(), database.clone());
                    }
                    self.rig.can.insert(bus, config.clone());
                }
            }
        }
    }

    /// The selected events from the start of the log, with a gap for each part that is unreadable.
    fn all(
        &self,
        selection: Selection,
    ) -> Result<impl Iterator<Item = Result<Event, Failure>>, Failure> {
        let mut events = self.pass(selection)?;
        let mut count = 0;
        let mut logged = std::iter::from_fn(move || {
            loop {
                count += 1;
                if count % EVENTS_PER_REPORT == 0 {
                    (self.tell)(Reading::Bytes(events.reader().bytes_read()));
                }
                match events.next()? {
                    Ok(Logged::Event(mut event)) => {
                        let shifted = self.shifts.partition_point(|(seq, _)| *seq <= event.seq);
                        self.shifts[..shifted].last().inspect(|(_, by)| shift(&mut event, *by));
                        return Some(Ok(event));
                    }
                    Ok(Logged::Warning(_)) => {}
                    Err(cause) => return Some(Err(self.failure(&cause))),
                }
            }
        })
        .peekable();
        let mut unreadable = self.unreadable.iter().peekable();
        Ok(std::iter::from_fn(move || {
            let next = logged.peek().and_then(|it| it.as_ref().ok()).map(|event| event.seq);
            let gap = unreadable.next_if(|gap| next.is_none_or(|seq| gap.seq <= seq));
            gap.cloned().map(Ok).or_else(|| logged.next())
        }))
    }

    /// The selected events of `stretch`, with the gaps that touch it wherever they were recorded.
    pub fn events<'a>(
        &'a self,
        selection: Selection,
        stretch: Stretch,
    ) -> Result<impl Iterator<Item = Result<Event, Failure>> + use<'a>, Failure> {
        let (start, end) = (stretch.from.seq, stretch.to.seq);
        let touching =
            self.gaps.iter().filter(|gap| stretch.has_gap(gap) && selection.selects(gap));
        let outside = touching.filter(|gap| !(start..end).contains(&gap.seq)).cloned();
        let (earlier, later): (Vec<_>, Vec<_>) = outside.partition(|gap| gap.seq < start);
        let within = (self.all(selection)?)
            .take_while(move |event| !matches!(event, Ok(event) if event.seq >= end))
            .filter(move |event| !matches!(event, Ok(event) if event.seq < start));
        Ok(earlier.into_iter().map(Ok).chain(within).chain(later.into_iter().map(Ok)))
    }
}

#[async_trait]
impl Past for Log {
    fn zone(&self) -> Zone {
        self.zone.clone()
    }

    async fn extent(&self, _: &[Name]) -> Result<Extent, Failure> {
        Ok(self.extent)
    }

    async fn place(&self, moment: Exact, Extent { last, .. }: &Extent) -> Result<Place, Failure> {
        let time_near = |place: Place| match moment {
            Exact::Ago(span) => last.time - span,
            Exact::At(wall) => place.wall_offset.to_mono(wall),
            Exact::Cursor(seq) if seq <= place.seq => place.time,
            Exact::Cursor(_) => MonoTime::MAX,
        };
        let mut before = MonoTime::MIN;
        for event in self.all(Selection::all())? {
            let place = Place::of(&event?);
            if time_near(place) <= place.time {
                return Ok(Place { time: time_near(place).max(before), ..place });
            }
            before = place.time;
        }
        Ok(Place { time: time_near(*last), ..*last })
    }

    async fn gaps(&self, resources: &[Name], _: Place, _: Duration) -> Result<Vec<Event>, Failure> {
        let selection = Selection::of(resources);
        Ok(self.gaps.iter().filter(|gap| selection.selects(gap)).cloned().collect())
    }

    async fn read(
        &self,
        selection: Selection,
        Stretch { from, to, .. }: &Stretch,
        lead: Duration,
        visit: &mut Visitor<'_>,
    ) -> Result<(), Failure> {
        for event in self.all(selection)? {
            let event = event?;
            let is_wanted = event.seq >= from.seq || event.time >= from.time - lead;
            if event.seq >= to.seq || (is_wanted && visit(&event).is_break()) {
                break;
            }
        }
        Ok(())
    }
}
