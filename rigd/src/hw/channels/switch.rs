//! A switch that programs operate.

use std::time::Duration;

use async_trait::async_trait;
use rigd_base::Failure;
use rigd_frames::ChannelValue;
use rigd_rigfile::{Channel, PROGRAM_TIMEOUT, Program, SwitchConfig};
use tokio::sync::watch;

use super::{Driver, ON, Reading};
use crate::hw::child;

/// How long the safe state waits for a program that is under way. One that ends by itself leaves no
/// request behind which its device might carry out later.
const GRACE: Duration = Duration::from_secs(1);

pub struct Commands {
    pub config: SwitchConfig,
    /// Whether the safe state is waiting for its turn.
    pub is_wanted_safe: watch::Receiver<bool>,
}

impl Commands {
    async fn run(
        &self,
        program: &Program,
        expected: &[i32],
        gives_way: bool,
    ) -> Result<i32, Failure> {
        let mut is_wanted_safe = self.is_wanted_safe.clone();
        let overdue = async move {
            if !gives_way || is_wanted_safe.wait_for(|&is_wanted| is_wanted).await.is_err() {
                return std::future::pending().await;
            }
            tokio::time::sleep(GRACE).await;
        };
        let timeout = self.config.timeout.unwrap_or(PROGRAM_TIMEOUT);
        child::run_until(program, &[], timeout, expected, overdue).await
    }
}

#[async_trait]
impl Driver for Commands {
    async fn set(
        &mut self,
        channel: &Channel,
        (value, _): Reading,
    ) -> Result<ChannelValue, Failure> {
        let program = if value == ON { &self.config.on } else { &self.config.off };
        let program = program.as_ref().expect("the rig file's check requires both");
        self.run(program, &[0], Some(value) != channel.safe).await?;
        Ok(value)
    }

    async fn read(&mut self, _: &Channel) -> Result<Option<ChannelValue>, Failure> {
        let Some(status) = &self.config.status else { return Ok(None) };
        Ok(Some(ChannelValue::Switch(self.run(status, &[0, 1], true).await? == 0)))
    }
}
