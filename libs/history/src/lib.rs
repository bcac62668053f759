//! The database of runs, results, schedules and events.
