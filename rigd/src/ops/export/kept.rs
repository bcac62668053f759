//! Finding and reading the captures that triggers and runs have kept.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use rigd_api::ops::{CaptureExport, CaptureList, CaptureState, KeptCapture, ListCaptures};
use rigd_base::suggest;
use rigd_base::text::shortened;
use rigd_frames::{Gap, GapCause, MonoTime, WallOffset, WallTime};
use rigd_logfiles::recording::Recording;
use rigd_timeline::Disk;
use rigd_timeline::gaps::not_kept;
use tokio::sync::Semaphore;

use crate::control::trigger::Store;
use crate::ops::prelude::*;
use crate::runs::Captures;

const DEFAULT_CAPTURES: usize = 20;
const SEE_LIST: &str = "list_captures shows what is kept";
/// Each read holds a chunk in memory and a core busy.
static READS: Semaphore = Semaphore::const_new(2);

impl Answer for ListCaptures {
    async fn answer(&self, call: &Call<'_>) -> Result<CaptureList, Failure> {
        let mut captures = call.control.triggers.store().list().await?;
        if let Some(name) = &self.trigger {
            let known =
                call.setup.file.trigger.keys().chain(captures.iter().map(|kept| &kept.trigger));
            if !known.clone().any(|known| known == name) {
                let guess = suggest::did_you_mean(name, known.map(|known| &**known));
                let summary = format!("the rig has no trigger `{name}`{guess}");
                return Err(Failure::invalid_argument(summary, "rig_status lists the triggers"));
            }
            captures.retain(|capture| capture.trigger == *name);
        }
        captures.retain(|capture| self.cursor.is_none_or(|cursor| capture.seq < cursor));
        let all = captures.len();
        // Triggers that fired on one event stay in one result, since the cursor cannot part them.
        let last = captures.get(self.limit.unwrap_or(DEFAULT_CAPTURES) - 1).map(|kept| kept.seq);
        captures.retain(|capture| last.is_none_or(|last| capture.seq >= last));
        let truncated = captures.len() < all;
        let summary = match captures.len() {
            0 if call.setup.file.trigger.is_empty() => {
                "no captures: the rig file has no trigger".to_owned()
            }
            0 => "no captures".to_owned(),
            count if truncated => format!("{count} of {all} captures; call again with `cursor`"),
            count => counted(count, "capture"),
        };
        Ok(CaptureList { summary, captures, truncated, cursor: last.filter(|_| truncated) })
    }
}

/// What is known of a capture without reading it.
struct Label {
    id: String,
    path: PathBuf,
    /// Where and when a gap lies that stands for a part which cannot be read.
    seq: Seq,
    from: WallTime,
    to: WallTime,
    is_cut: bool,
}

impl Label {
    async fn of_trigger(store: &Arc<Store>, typed: &str, wanted: &[Name]) -> Result<Self, Failure> {
        let KeptCapture { id, seq, from, to, state, resources, .. } =
            find(store.list().await?, typed)?;
        if let Some(name) = wanted.iter().find(|name| !resources.contains(name)) {
            let held: Vec<&str> = resources.iter().map(|name| &**name).collect();
            let summary = format!("{id} holds no bus or port `{name}`");
            let cause = format!("it holds: {}", held.join(", "));
            return Err(Failure::new(ErrorType::UnknownResource, summary, cause));
        }
        let (path, is_cut) = (store.path(&id), state != CaptureState::Complete);
        Ok(Self { id, path, seq, from: wall_time(from), to: wall_time(to), is_cut })
    }

    async fn of_run(
        control: &Control,
        captures: &Arc<Captures>,
        typed: &str,
        wanted: &[Name],
    ) -> Result<Self, Failure> {
        let setup = control.hw.setup();
        wanted.iter().try_for_each(|name| setup.kind_of(name).map(drop))?;
        let (store, id) = (Arc::clone(captures), typed.to_owned());
        control
            .hw
            .timeline
            .disk
            .run(&READS, move || {
                let path = store.find(&id).ok_or_else(|| {
                    let cause = "it has made room for later ones; the bench's owner can raise \
                             `max_size` under [history]";
                    Failure::new(ErrorType::NotFound, format!("no capture `{id}` is kept"), cause)
                        .or_cause("the id is wrong; describe_failure gives that of a failed test")
                })?;
                let written = path.metadata().and_then(|file| file.modified()).ok();
                let written = written.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
                let to = wall_time(written.unwrap_or_default().as_secs_f64());
                Ok(Self { id, path, seq: Seq::FIRST, from: to, to, is_cut: false })
            })
            .await
    }
}

pub struct Kept {
    capture: Label,
    disk: Arc<Disk>,
    pub start: Seq,
    /// This is `None` if not even its header reached the disk.
    recording: Option<Arc<Recording>>,
    chunk: usize,
    /// The latest event that was read.
    last: Option<Event>,
    /// Whether a chunk after it was damaged.
    hole: bool,
    done: bool,
}

impl Kept {
    pub async fn open(
        control: &Control,
        captures: &Arc<Captures>,
        typed: &str,
        request: &CaptureExport,
    ) -> Result<Self, Failure> {
        let capture = match typed.trim() {
            typed if Captures::is_id(typed) => {
                Label::of_run(control, captures, typed, &request.resources).await?
            }
            typed => Label::of_trigger(control.triggers.store(), typed, &request.resources).await?,
        };
        let path = capture.path.clone();
        let start = request.cursor.unwrap_or(Seq::FIRST);
        let disk = Arc::clone(&control.hw.timeline.disk);
        let open = move || {
            let Some(recording) = sound(Recording::open(&path))? else { return Ok((None, 0)) };
            let chunk = chunk_before(&recording, start)?;
            Ok((Some(Arc::new(recording)), chunk))
        };
        let opened: io::Result<_> = disk.run(&READS, move || Ok(open())).await?;
        let (recording, chunk) = opened.map_err(|error| unreadable(&capture, &error))?;
        Ok(Self { capture, disk, start, recording, chunk, last: None, hole: false, done: false })
    }

    pub fn id(&self) -> &str {
        &self.capture.id
    }

    pub async fn next(&mut self) -> Result<Option<Vec<Event>>, Failure> {
        let chunk = self.chunk;
        let Some(recording) = self.recording.clone().filter(|file| chunk < file.chunks()) else {
            let first_time = !std::mem::replace(&mut self.done, true);
            return Ok(first_time.then(|| self.missing_end().into_iter().collect()));
        };
        self.chunk += 1;
        let read = self.disk.run(&READS, move || Ok(sound(recording.read(chunk)))).await?;
        let read = read.map_err(|error| unreadable(&self.capture, &error))?;
        let Some(mut events) = read.filter(|events| !events.is_empty()) else {
            self.hole = true;
            return Ok(Some(Vec::new()));
        };
        if std::mem::take(&mut self.hole) {
            let first = &events[0];
            let start = || first.wall_offset.to_mono(self.capture.from);
            let gap = not_kept(self.last.as_ref().map_or_else(start, |last| last.time), first);
            events.insert(0, gap);
        }
        self.last = events.last().cloned();
        Ok(Some(events.iter().filter_map(|event| event.from_cursor(self.start)).collect()))
    }

    /// The gap for the end of a file that a crash or the disk has cut, and that cannot say so
    /// itself.
    fn missing_end(&self) -> Option<Event> {
        let (seq, wall_offset, from) = match &self.last {
            Some(last) => (last.end(), last.wall_offset, last.time),
            None => {
                let offset = WallOffset::between(self.capture.from, MonoTime::default());
                (self.capture.seq, offset, MonoTime::default())
            }
        };
        let says_so = self.last.as_ref().is_some_and(|last| {
            last.resource.is_rig() && matches!(last.body, Body::Gap(gap) if gap.to >= Some(last.time) && gap.from >= last.time)
        });
        let is_torn = self.hole || !self.recording.as_ref().is_some_and(|file| file.is_complete());
        if !is_torn && (!self.capture.is_cut || says_so) {
            return None;
        }
        let to = Some(wall_offset.to_mono(self.capture.to).max(from));
        let body = Body::Gap(Gap { cause: GapCause::NotKept, from, to, lost: None });
        Some(Event { seq, time: from, wall_offset, resource: Name::rig(), body })
    }
}

fn wall_time(seconds: f64) -> WallTime {
    WallTime::from_micros((seconds * 1e6).round() as i64)
}

/// `typed` is an id, or a trigger's name for its latest. Only an id from the store becomes a path.
fn find(newest_first: Vec<KeptCapture>, typed: &str) -> Result<KeptCapture, Failure> {
    let all = newest_first.iter();
    let found = all.clone().find(|kept| kept.id == typed);
    match found.or_else(|| all.clone().find(|kept| &*kept.trigger == typed)) {
        Some(capture) if capture.state == CaptureState::Open => Err(Failure::invalid_argument(
            format!("the window of {} is still open", capture.id),
            format!(
                "try again in {:.0} s",
                (capture.to - WallTime::now().as_secs_f64()).max(0.0) + 1.0
            ),
        )),
        Some(capture) => Ok(capture.clone()),
        None => {
            let guess =
                suggest::did_you_mean(typed, all.flat_map(|kept| [&*kept.trigger, &*kept.id]));
            let summary = format!("no capture `{}` is kept{guess}", shortened(typed, 64));
            Err(Failure::invalid_argument(printable(&summary), SEE_LIST)
                .or_cause("the trigger has not fired, or newer captures have taken its place"))
        }
    }
}

/// Turns the error of a damaged file into `None`.
fn sound<T>(read: io::Result<T>) -> io::Result<Option<T>> {
    match read {
        Err(error) if error.kind() == ErrorKind::InvalidData => Ok(None),
        read => read.map(Some),
    }
}

/// A chunk from which reading gives everything at or after `cursor`.
fn chunk_before(recording: &Recording, cursor: Seq) -> io::Result<usize> {
    let (mut low, mut high) = (0, recording.chunks());
    while high - low > 1 {
        let middle = low.midpoint(high);
        let events = sound(recording.read(middle))?.unwrap_or_default();
        if events.first().is_some_and(|first| first.seq <= cursor) {
            low = middle;
        } else {
            high = middle;
        }
    }
    Ok(low)
}

fn unreadable(capture: &Label, error: &io::Error) -> Failure {
    let summary = format!("cannot read the capture {}: {error}", capture.id);
    Failure::new(ErrorType::RecorderFailed, summary, "it was just deleted, or the disk is failing")
}
