//! `uds_request`.

mod answer;
mod conversation;
mod verdict;

use async_trait::async_trait;
use rigd_api::ops::{JobKind, UdsAnswer, UdsRequest};
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_diag::Outcome;
use rigd_diag::uds::service;

use self::conversation::Ecu;
use crate::bench::{Bench, JobInfo};
use crate::handler::Handler;

#[async_trait]
impl Handler for UdsRequest {
    async fn run(&self, bench: &dyn Bench) -> Result<UdsAnswer, Failure> {
        let name = bench.resource();
        let ecu = Ecu::of(bench)?;
        let limit = self.timeout.map_or(Self::DEFAULT_TIMEOUT, |timeout| timeout.0);
        let deadline = bench.now() + limit;
        let _turn = bench.take_ecu_turn(name, limit).await.ok_or_else(|| {
            Failure::new(
                ErrorType::Timeout,
                format!("nothing was sent: {name} had other requests for all of {}", Span(limit)),
                "requests to one ECU take turns; ask again, or give a longer `timeout`",
            )
        })?;
        let mut heard = ecu.ask(&self.bytes(), deadline.since(bench.now())).await?;
        if let Some(lens) = bench.lens() {
            heard.outcome = lens.answer(self, heard.outcome);
        }

        let is_accepted = matches!(heard.outcome, Outcome::Positive(_) | Outcome::Suppressed);
        if is_accepted && self.ends_session() {
            let keeps_it =
                |job: JobInfo| job.kind == JobKind::TesterPresent && job.resource == *name;
            bench.stop_jobs(&keeps_it).await;
        }
        let mut answer = answer::of(&ecu, self, limit, heard)?;
        if let Some(expected) = &self.expect {
            let data = hex::decode(&answer.data).expect("it was encoded a moment ago");
            verdict::judge(name, expected, &data).map_err(|miss| miss.with_details(&answer))?;
            answer.summary += ", as expected";
        }
        if let Some(session) = self.kept_session().filter(|_| is_accepted) {
            let job = bench.keep_session(name, session)?;
            answer.summary += &format!("; job {} keeps it alive", job.0);
            answer.job = Some(job);
        }
        Ok(answer)
    }
}

/// After this many unanswered tester-presents in a row, the session is taken to be over.
pub const MOST_MISSES: u32 = 2;

/// Returns whether the ECU answers. The caller has the ECU's turn.
pub async fn send_tester_present(bench: &dyn Bench) -> Result<bool, Failure> {
    // It asks for an answer, so that a job does not outlive its session without knowing.
    let request = [service::TESTER_PRESENT, 0];
    let heard = Ecu::of(bench)?.ask(&request, UdsRequest::DEFAULT_TIMEOUT).await?;
    Ok(matches!(heard.outcome, Outcome::Positive(_) | Outcome::Negative(_)))
}
