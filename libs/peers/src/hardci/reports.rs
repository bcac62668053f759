//! This client's latest result, and its latest failure.

use rigd_base::Failure;
use rigd_base::text::counted;
use serde_json::{Value, json};

use super::{Call, Nothing, Outcome, Refusal};

#[derive(Default)]
pub struct Reports {
    latest: Option<Value>,
    /// The latest failure outlasts the calls that tidy up after it.
    failure: Option<Value>,
    successes_since: u64,
}

impl Reports {
    pub fn keep(&mut self, result: &Value) {
        self.successes_since += 1;
        if result["ok"] == false {
            self.failure = Some(result.clone());
            self.successes_since = 0;
        }
        self.latest = Some(result.clone());
    }
}

pub(super) async fn last_report(call: &mut Call<'_>, _: Nothing) -> Outcome {
    let report = call.reports().latest.clone().ok_or_else(|| {
        let cause = "reports last only as long as this server";
        let failure = Failure::invalid_argument("there has been no call yet", cause);
        Refusal::named("report_not_found", failure)
    })?;
    let summary = format!("the latest call was {}", report["tool"].as_str().unwrap_or_default());
    Ok(json!({"summary": summary, "report": report}))
}

pub(super) async fn last_error(call: &mut Call<'_>, _: Nothing) -> Outcome {
    let reports = call.reports();
    let Some(failure) = &reports.failure else {
        let summary = "no call has failed";
        return Ok(json!({"summary": summary, "error_type": null, "likely_causes": []}));
    };
    let mut summary = failure["summary"].as_str().unwrap_or_default().to_owned();
    if reports.successes_since > 0 {
        summary += &format!(" ({} succeeded since)", counted(reports.successes_since, "call"));
    }
    let mut fields = json!({
        "summary": summary,
        "failed_tool": failure["tool"],
        "successes_since": reports.successes_since,
    });
    for key in ["error_type", "rigd_error_type", "likely_causes", "backend_error_type"] {
        if let Some(value) = failure.get(key) {
            fields[key] = value.clone();
        }
    }
    Ok(fields)
}
