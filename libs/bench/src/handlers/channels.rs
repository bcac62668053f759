//! `channel_read` and `channel_set`.

use async_trait::async_trait;
use rigd_api::ops::{ChannelRead, ChannelReading, ChannelSet};
use rigd_base::Failure;
use rigd_frames::Name;
use rigd_rigfile::RigFile;

use crate::bench::Bench;
use crate::handler::Handler;

#[async_trait]
impl Handler for ChannelRead {
    async fn run(&self, bench: &dyn Bench) -> Result<ChannelReading, Failure> {
        let name = &self.channel;
        let channel = bench.rig().channel(name)?;
        let (value, unit) = bench.read_channel(name).await?;
        let value = bench.lens().map_or(value, |lens| lens.read(name, channel, value));
        Ok(ChannelReading::new(name, value, channel.unit.clone().or(unit), bench.cursor()))
    }
}

#[async_trait]
impl Handler for ChannelSet {
    fn check_offline(&self, rig: &RigFile, channel: &Name) -> Result<(), Failure> {
        self.value_for(rig.channel(channel)?).map(drop)
    }

    async fn run(&self, bench: &dyn Bench) -> Result<ChannelReading, Failure> {
        let name = &self.channel;
        let channel = bench.rig().channel(name)?;
        let wanted = self.value_for(channel)?;
        let (value, unit) = bench.set_channel(self, wanted).await?;
        Ok(ChannelReading::new(name, value, channel.unit.clone().or(unit), bench.cursor()))
    }
}
