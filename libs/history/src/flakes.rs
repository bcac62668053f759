//! The tests whose verdicts flip most.

use rigd_api::ops::{FlakeStats, GetFlakeStats};
use rigd_base::Failure;
use rigd_base::text::counted;

use crate::database::History;
use crate::filter::Filter;
use crate::tables::flakes::{self, COLUMNS};
use crate::tables::projects;

const DEFAULT_WINDOW: usize = 50;
const DEFAULT_TESTS: usize = 50;

impl History {
    pub fn flake_stats(&self, request: &GetFlakeStats) -> Result<FlakeStats, Failure> {
        self.read(|db| {
            projects::check_known(db, request.project.as_deref())?;
            let filter = Filter::default()
                .and("project = ?", request.project.as_ref())
                .and("suite_name = ?", request.suite_name.as_ref());
            let mut query = db.prepare(&format!("SELECT {COLUMNS} FROM tests WHERE {filter}"))?;
            let mut rows = query.query(filter.values())?;
            let mut tests = Vec::new();
            let mut scored = 0;
            while let Some(row) = rows.next()? {
                let flake = flakes::score(db, row, request.window.unwrap_or(DEFAULT_WINDOW))?;
                scored += u64::from(flake.chances > 0);
                tests.extend((flake.flips > 0).then_some(flake));
            }
            tests.sort_by(|a, b| b.score.total_cmp(&a.score).then(b.flips.cmp(&a.flips)));
            let mut summary = match (scored, tests.first()) {
                (0, _) => "no test has run twice on one firmware, so none has a score".to_owned(),
                (_, None) => format!("none of {} has flipped", counted(scored, "test")),
                (_, Some(worst)) => {
                    let all = counted(scored, "test");
                    format!("{} of {all} flipped; {}", tests.len(), flakes::in_words(worst))
                }
            };
            let limit = request.limit.unwrap_or(DEFAULT_TESTS);
            let truncated = tests.len() > limit;
            if truncated {
                summary += &format!("; only the worst {limit} are listed");
                tests.truncate(limit);
            }
            Ok(FlakeStats { summary, tests, scored, truncated })
        })
    }
}
