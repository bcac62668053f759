//! The lease that calls to a bench carry: one that is inherited, or one that a [`Keeper`] holds.

mod held;
mod keeper;

use std::sync::Arc;

use rigd_api::ops::{LeaseToken, Tool};
use rigd_base::{Failure, Reply};
use serde_json::Value;

pub(crate) use self::held::call_with;
use self::held::with_token;
pub use self::held::{Lease, USUAL_TTL};
pub use self::keeper::{Keeper, KeeperOptions, Loan};
use crate::Session;

#[derive(Clone, Default)]
pub struct LeaseSource {
    /// This is a token that whoever started this client has handed down. It wins over the keeper.
    pub inherited: Option<LeaseToken>,
    pub keeper: Option<Arc<Keeper>>,
}

impl LeaseSource {
    /// Gives the token that a driving call would carry now.
    pub fn token(&self) -> Option<LeaseToken> {
        self.inherited.clone().or_else(|| self.keeper.as_ref()?.token())
    }

    /// Makes a call with this lease, unless the call brings its own or needs none.
    pub(crate) async fn call(
        &self,
        session: &mut Session,
        tool: &str,
        arguments: &Value,
    ) -> Result<Reply, Failure> {
        let own = arguments[LeaseToken::ARGUMENT].as_str().map(str::trim);
        let own = own.filter(|token| !token.is_empty()).map(|token| LeaseToken(token.to_owned()));
        // An inherited lease may be a trial, which decides what every read sees.
        let token = own.or_else(|| self.inherited.clone());
        let Some(keeper) = &self.keeper else {
            return session.call(tool, &with_token(arguments, token.as_ref())).await;
        };
        if needs_lease(tool) && (token.is_none() || token == keeper.token()) {
            return keeper.call(session, tool, arguments).await;
        }
        let arguments = with_token(&keeper.with_short_ttl(tool, arguments), token.as_ref());
        session.call(tool, &arguments).await
    }
}

/// A tool that we do not know may be a later daemon's, and may drive.
fn needs_lease(tool: &str) -> bool {
    Tool::named(tool).map_or(true, |tool| !tool.spec.only_reads() || tool.spec.reads_under_lease)
}
