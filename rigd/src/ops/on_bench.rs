//! The operations that also run simulated.
// SHIM: this file goes when these have one handler for both benches.

use rigd_api::ops::{
    CanSend, CanSent, ChannelRead, ChannelReading, ChannelSet, Expect, FaultClear, FaultInject,
    FaultInjected, FaultsCleared, JobStop, JobsStopped, Judgement, Measure, SignalSet,
    SignalWasSet, SimStart, SimStarted, UartWrite, UartWritten, UdsAnswer, UdsRequest,
};
use rigd_base::Failure;

use super::handler::{Answer, Call, Drive};
use super::{can, channels, expect, faults, jobs, measure, restbus, uart, uds};
use crate::gate::Permit;

impl Drive for CanSend {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<CanSent, Failure> {
        can::send(call.setup, self, permit).await
    }
}

impl Drive for UartWrite {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<UartWritten, Failure> {
        uart::write(call.setup, self, permit).await
    }
}

impl Drive for SimStart {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<SimStarted, Failure> {
        restbus::start(call.setup, self, permit).await
    }
}

impl Drive for SignalSet {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<SignalWasSet, Failure> {
        restbus::set(call.setup, self, permit).await
    }
}

impl Drive for ChannelSet {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<ChannelReading, Failure> {
        channels::set(call.setup, self, permit).await
    }
}

impl Drive for FaultInject {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<FaultInjected, Failure> {
        faults::inject(call.setup, self, permit).await
    }
}

impl Drive for FaultClear {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<FaultsCleared, Failure> {
        faults::clear(call.setup, self, permit).await
    }
}

impl Drive for JobStop {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<JobsStopped, Failure> {
        jobs::stop(call.setup, self, permit).await
    }
}

impl Drive for UdsRequest {
    async fn drive(&self, call: &Call<'_>, permit: &Permit<'_>) -> Result<UdsAnswer, Failure> {
        uds::request(call.setup, self, permit).await
    }
}

impl Answer for ChannelRead {
    async fn answer(&self, call: &Call<'_>) -> Result<ChannelReading, Failure> {
        channels::read(call.control, call.setup, self, call.token).await
    }
}

impl Answer for Expect {
    async fn answer(&self, call: &Call<'_>) -> Result<Judgement, Failure> {
        expect::judge(call.control, call.setup, self, call.token).await
    }
}

impl Answer for Measure {
    async fn answer(&self, call: &Call<'_>) -> Result<rigd_measure::Measurement, Failure> {
        measure::measure(call.control, call.setup, self, call.token).await
    }
}
