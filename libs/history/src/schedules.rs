//! Schedules, as logic that is told the time in seconds since the Unix epoch.

use std::time::Duration;

use croner::Cron;
use croner::parser::CronParser;
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;
use rigd_api::ops::{
    CreateSchedule, Deleted, ListSchedules, Schedule, ScheduleCreated, ScheduleList, TriggerRun,
};
use rigd_api::runs::{DEFAULT_PROJECT, RunId, ScheduleId};
use rigd_base::text::counted;
use rigd_base::values::Span;
use rigd_base::{Failure, limits};
use rusqlite::Connection;

use crate::columns::{DbResult, Json, brief, not_found};
use crate::database::History;
use crate::tables::{projects, runs};
use crate::{clock, queries};

const DEFAULT_CATCH_UP: Span = Span(Duration::from_secs(3600));
/// A firing that is so many seconds late is still on time: the daemon looks at the clock only now and then.
const ON_TIME: f64 = 60.0;
/// A clock that is set back by more was wrong. One set back by less must not repeat runs.
const CORRECTION: f64 = 3.0 * 3600.0;

#[derive(Debug, Default)]
pub struct Due {
    /// The runs that are to be started now.
    pub runs: Vec<(ScheduleId, TriggerRun)>,
    /// When to ask again; `None` if no schedule will ever be due.
    pub next_at: Option<f64>,
}

struct Calendar {
    cron: Cron,
    zone: TimeZone,
}

impl Calendar {
    fn of(settings: &CreateSchedule) -> Result<Self, Failure> {
        let cron = CronParser::builder().sloppy_ranges(true).build().parse(&settings.cron);
        let cron = cron.map_err(|error| {
            Failure::invalid_argument(
                brief(&format!("`cron` {:?} cannot be read: {error}", settings.cron), 600),
                "give minute, hour, day, month and weekday, such as \"30 2 * * 1-5\", or \"@daily\"",
            )
        })?;
        let zone = match settings.timezone.as_deref().map(str::trim) {
            None => TimeZone::system(),
            Some(name) if name.eq_ignore_ascii_case("UTC") => TimeZone::UTC,
            Some(name) => TimeZone::get(name).map_err(|_| {
                Failure::invalid_argument(
                    format!("the bench computer knows no time zone `{}`", brief(name, 100)),
                    "give one such as \"Europe/Berlin\"; all but \"UTC\" need the package tzdata there",
                )
            })?,
        };
        Ok(Self { cron, zone })
    }

    fn zoned(&self, time: f64) -> ZonedDateTime {
        clock::timestamp(time).to_zoned_datetime(self.zone.clone())
    }

    fn after(&self, time: f64) -> Option<f64> {
        let next = self.cron.find_next_occurrence(&self.zoned(time), false).ok()?;
        Some(next.timestamp().as_second() as f64)
    }

    fn at_or_before(&self, time: f64) -> Option<f64> {
        let last = self.cron.find_previous_occurrence(&self.zoned(time), true).ok()?;
        Some(last.timestamp().as_second() as f64)
    }

    fn in_words(&self, time: f64) -> String {
        self.zoned(time).strftime("%F %T %Z").to_string()
    }
}

impl History {
    pub fn create_schedule(
        &self,
        request: &CreateSchedule,
        by: &str,
        now: f64,
    ) -> Result<ScheduleCreated, Failure> {
        let calendar = Calendar::of(request)?;
        let next_at = calendar.after(now).ok_or_else(|| {
            let summary = format!("`cron` {:?} is never due", brief(&request.cron, 100));
            Failure::invalid_argument(summary, "check its day and month")
        })?;
        self.write(|db| {
            if all(db)?.len() >= limits::SCHEDULES {
                let summary =
                    format!("there are {} schedules, which is the limit", limits::SCHEDULES);
                return Err(Failure::invalid_argument(summary, "delete_schedule makes room").into());
            }
            let insert = "INSERT INTO schedules (body) VALUES ('') RETURNING id";
            let schedule_id = ScheduleId(queries::one(db, insert, [])?);
            let mut settings = request.clone();
            settings.project.get_or_insert_with(|| DEFAULT_PROJECT.to_owned());
            let schedule = Schedule {
                schedule_id,
                settings,
                created_by: by.to_owned(),
                next_at: Some(next_at),
                planned_at: now,
                last_due_at: None,
                last_run_id: None,
                problem: None,
            };
            save(db, &schedule)?;
            let summary =
                format!("schedule {schedule_id} is first due at {}", calendar.in_words(next_at));
            Ok(ScheduleCreated { summary, schedule_id, next_at })
        })
    }

    pub fn list_schedules(&self, request: &ListSchedules) -> Result<ScheduleList, Failure> {
        self.read(|db| {
            projects::check_known(db, request.project.as_deref())?;
            let mut schedules = all(db)?;
            schedules.retain(|schedule| {
                request.project.is_none() || schedule.settings.project == request.project
            });
            let troubled = schedules.iter().filter(|schedule| schedule.problem.is_some()).count();
            let count = counted(schedules.len(), "schedule");
            let summary = match (schedules.len(), troubled) {
                (0, _) => "no schedules".to_owned(),
                (_, 0) => count,
                (_, troubled) => format!("{count}, {troubled} with a `problem`"),
            };
            Ok(ScheduleList { summary, schedules })
        })
    }

    pub fn delete_schedule(&self, id: ScheduleId) -> Result<Deleted, Failure> {
        self.write(|db| match db.execute("DELETE FROM schedules WHERE id = ?", [id.0])? {
            0 => Err(not_found(format!("there is no schedule {id}"), "list_schedules shows them")),
            _ => Ok(Deleted { summary: format!("schedule {id} is deleted") }),
        })
    }

    /// Moves each schedule past `now`. That is committed first, so no crash makes one fire twice.
    pub fn take_due(&self, now: f64) -> Result<Due, Failure> {
        let needs_plan = |schedule: &Schedule| {
            schedule.next_at.is_some_and(|next| next <= now)
                || now < schedule.planned_at - CORRECTION
        };
        let mut schedules = self.read(all)?;
        let mut runs = Vec::new();
        if schedules.iter().any(needs_plan) {
            schedules = self.write(|db| {
                let mut schedules = all(db)?;
                for schedule in schedules.iter_mut().filter(|schedule| needs_plan(schedule)) {
                    if advance(db, schedule, now) {
                        runs.push((schedule.schedule_id, schedule.settings.run()));
                    }
                    save(db, schedule)?;
                }
                Ok(schedules)
            })?;
        }
        let next_at = schedules.iter().filter_map(|schedule| schedule.next_at).reduce(f64::min);
        Ok(Due { runs, next_at })
    }

    /// Records the run that a schedule started, or why it could not.
    pub fn note_firing(
        &self,
        id: ScheduleId,
        outcome: Result<RunId, String>,
    ) -> Result<(), Failure> {
        self.write(|db| {
            let found = queries::value(db, "SELECT body FROM schedules WHERE id = ?", [id.0])?;
            let Some(Json::<Schedule>(mut schedule)) = found else { return Ok(()) };
            schedule.last_run_id = outcome.as_ref().ok().copied().or(schedule.last_run_id);
            schedule.problem = outcome.err();
            save(db, &schedule)
        })
    }
}

/// Plans the next firing, and says whether to fire now: once, however many firings were missed.
fn advance(db: &Connection, schedule: &mut Schedule, now: f64) -> bool {
    let was_due = schedule.next_at.filter(|&next| next <= now);
    schedule.planned_at = now;
    let calendar = match Calendar::of(&schedule.settings) {
        Ok(calendar) => calendar,
        Err(failure) => {
            (schedule.next_at, schedule.problem) = (Some(now + 3600.0), Some(failure.summary));
            return false;
        }
    };
    schedule.next_at = calendar.after(now);
    let Some(was_due) = was_due else { return false };
    let due_at = calendar.at_or_before(now).map_or(was_due, |latest| latest.max(was_due));
    if schedule.last_due_at == Some(due_at) {
        return false;
    }
    let catch_up = schedule.settings.catch_up.unwrap_or(DEFAULT_CATCH_UP);
    let earlier = schedule.last_run_id.and_then(|id| runs::load(db, id.into()).ok());
    let when = calendar.in_words(due_at);
    schedule.problem = if now - due_at > catch_up.0.as_secs_f64().max(ON_TIME) {
        Some(format!("it was due at {when}, when rigd was down or the clock was wrong"))
    } else {
        let busy = earlier.filter(|run| !run.status.is_over());
        busy.map(|run| format!("it was due at {when}, and its run {} was not over", run.run_id))
    };
    // A clock that is far behind must not make it forget what it has fired for.
    if schedule.problem.is_none() || schedule.last_due_at < Some(due_at) {
        schedule.last_due_at = Some(due_at);
    }
    schedule.problem.is_none()
}

fn all(db: &Connection) -> DbResult<Vec<Schedule>> {
    let all = queries::column(db, "SELECT body FROM schedules ORDER BY id", [])?;
    Ok(all.into_iter().map(|Json(schedule)| schedule).collect())
}

fn save(db: &Connection, schedule: &Schedule) -> DbResult<()> {
    let id = schedule.schedule_id.0;
    db.execute("UPDATE schedules SET body = ? WHERE id = ?", (Json(schedule), id))?;
    Ok(())
}
