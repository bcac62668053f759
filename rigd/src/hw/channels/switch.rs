//! A switch that programs operate.

use async_trait::async_trait;
use rigd_base::Failure;
use rigd_frames::ChannelValue;
use rigd_rigfile::{Channel, PROGRAM_TIMEOUT, SwitchConfig};

use super::{Driver, ON, Reading};
use crate::hw::child;

pub struct Commands(pub SwitchConfig);

#[async_trait]
impl Driver for Commands {
    async fn set(&mut self, _: &Channel, (value, _): Reading) -> Result<ChannelValue, Failure> {
        let program = if value == ON { &self.0.on } else { &self.0.off };
        let program = program.as_ref().expect("the rig file's check requires both");
        child::run(program, &[], self.0.timeout.unwrap_or(PROGRAM_TIMEOUT), &[0]).await?;
        Ok(value)
    }

    async fn read(&mut self, _: &Channel) -> Result<Option<ChannelValue>, Failure> {
        let Some(status) = &self.0.status else { return Ok(None) };
        let code =
            child::run(status, &[], self.0.timeout.unwrap_or(PROGRAM_TIMEOUT), &[0, 1]).await?;
        Ok(Some(ChannelValue::Switch(code == 0)))
    }
}
