//! `uds_request`.

mod answer;
mod conversation;
pub mod flashing;
mod verdict;

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use rigd_api::ops::{UdsAnswer, UdsRequest};
use rigd_base::Failure;
use rigd_diag::Outcome;
use rigd_diag::uds::service;
use serde_json::json;

use self::conversation::{Ecu, Heard};
use crate::bench::Bench;
use crate::handler::Handler;

#[async_trait]
impl Handler for UdsRequest {
    async fn run(&self, bench: &dyn Bench) -> Result<UdsAnswer, Failure> {
        let ecu = Ecu::named(bench, bench.resource())?;
        let limit = self.timeout.map_or(Self::DEFAULT_TIMEOUT, |timeout| timeout.0);
        let deadline = bench.now() + limit;
        let group = if self.functional { ecu.group() } else { vec![ecu] };
        let mut turns = Vec::new();
        for ecu in &group {
            turns.push(ecu.take_turn(limit).await?);
        }
        let left = deadline.since(bench.now());
        let heard = match self.unlock {
            _ if self.functional => {
                let heard = ecu.ask_all(&group, &self.bytes(), left).await?;
                return conclude_all(self, &group, heard, limit).await;
            }
            Some(level) => ecu.unlock(level, left).await?,
            None => ecu.ask(&self.bytes(), left).await?,
        };
        conclude(self, &ecu, heard, limit).await
    }
}

/// Judges the answer of the ECU that the call names, or else each answer that has come.
async fn conclude_all(
    request: &UdsRequest,
    group: &[Ecu<'_>],
    heard: Vec<Heard>,
    limit: Duration,
) -> Result<UdsAnswer, Failure> {
    let is_silent = |heard: &Heard| {
        heard.outcome == Outcome::Silence && heard.pending == 0 && heard.gaps.is_empty()
    };
    let has_answers = !heard.iter().all(is_silent);
    let (mut answers, mut results) = (BTreeMap::new(), Vec::new());
    for (ecu, heard) in group.iter().zip(heard) {
        if let Some(bytes) = answer::bytes_of(&heard.outcome, request.bytes()[0]) {
            answers.insert(ecu.name.clone(), hex::encode(bytes));
        }
        let counts =
            request.ecu.as_ref().map_or(!has_answers || !is_silent(&heard), |it| it == ecu.name);
        results.extend(Some(conclude(request, ecu, heard, limit).await).filter(|_| counts));
    }
    let results: Result<Vec<_>, _> = results.into_iter().collect();
    let mut results =
        results.map_err(|failure| failure.with_details(&json!({"answers": answers})))?;
    let summary = Vec::from_iter(results.iter().map(|result| result.summary.as_str())).join("; ");
    Ok(UdsAnswer { summary, answers, ..results.swap_remove(0) })
}

async fn conclude(
    request: &UdsRequest,
    ecu: &Ecu<'_>,
    mut heard: Heard,
    limit: Duration,
) -> Result<UdsAnswer, Failure> {
    let Ecu { bench, name, .. } = *ecu;
    if let Some(lens) = bench.lens() {
        heard.outcome = lens.answer(request, heard.outcome);
    }
    let is_accepted = matches!(heard.outcome, Outcome::Positive(_) | Outcome::Suppressed);
    if is_accepted && request.ends_session() {
        ecu.let_session_go().await;
    }
    let mut answer = answer::of(ecu, request, limit, heard)?;
    if let Some(expected) = &request.expect {
        verdict::judge(name, expected, &answer).map_err(|miss| miss.with_details(&answer))?;
        answer.summary += ", as expected";
    }
    if let Some(session) = request.kept_session().filter(|_| is_accepted) {
        let job = bench.keep_session(name, session)?;
        answer.summary += &format!("; job {} keeps it alive", job.0);
        answer.job = Some(job);
    }
    Ok(answer)
}

/// After this many unanswered tester-presents in a row, the session is taken to be over.
pub const MOST_MISSES: u32 = 2;

/// Returns whether the ECU answers. The caller has the ECU's turn.
pub async fn send_tester_present(bench: &dyn Bench) -> Result<bool, Failure> {
    // It asks for an answer, so that a job does not outlive its session without knowing.
    let request = [service::TESTER_PRESENT, 0];
    let heard =
        Ecu::named(bench, bench.resource())?.ask(&request, UdsRequest::DEFAULT_TIMEOUT).await?;
    Ok(matches!(heard.outcome, Outcome::Positive(_) | Outcome::Negative(_)))
}
