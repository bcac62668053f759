//! What follows from several tables together.

use rigd_frames::{CanId, Name};
use rigd_signals::Message;
use rigd_signals::protect::{ProtectConfig, Protection};

use super::RigFile;
use crate::restbus::Declared;
use crate::routing::Routing;
use crate::tables::{
    Channel, ConsoleConfig, EcuConfig, RAIL_CHANNEL, RAIL_VOLTAGE, SampledConfig, UartConfig,
    UartDriver,
};

impl RigFile {
    /// Each channel that a table declares, after that table's section.
    pub(crate) fn declared_channels(&self) -> impl Iterator<Item = (&'static str, Channel)> {
        let rails = self.power.iter().map(|(name, config)| {
            ("power", Channel::of_switch(name, RAIL_CHANNEL.parse().ok(), config))
        });
        let voltages = self.power.iter().filter_map(|(name, config)| {
            let mut voltage = config.voltage.clone()?;
            (voltage.unit, voltage.min) = (Some("V".to_owned()), voltage.min.or(Some(0.0)));
            voltage.max = voltage.max.or(voltage.safe);
            Some(("power", Channel::of_number(name, &RAIL_VOLTAGE.parse().ok()?, &voltage)))
        });
        let lines =
            self.gpio.iter().map(|(name, config)| ("gpio", Channel::of_switch(name, None, config)));
        let numbers = self.adapter.iter().flat_map(|(name, adapter)| {
            let channel = move |(part, config)| ("adapter", Channel::of_number(name, part, config));
            adapter.channels.iter().map(channel)
        });
        let of_instruments = self.instrument.iter().flat_map(|(name, config)| {
            config.declared_channels(name).into_iter().map(|channel| ("instrument", channel))
        });
        let sampled = self.target.iter().flat_map(|(name, target)| {
            target.channels.iter().map(move |(part, config)| {
                ("target", Channel::of_number(name, part, &config.as_number()))
            })
        });
        rails.chain(voltages).chain(lines).chain(numbers).chain(of_instruments).chain(sampled)
    }

    /// The variable that a channel samples, if it does.
    pub fn sampled(&self, channel: &str) -> Option<&SampledConfig> {
        let Channel { device, part, .. } = self.channels.get(channel)?;
        self.target.get(device)?.channels.get(part.as_ref()?)
    }

    /// Each `[power]`, and each instrument that is a supply.
    pub fn rails(&self) -> impl Iterator<Item = &Name> + Clone {
        let supplies = self.instrument.iter().filter(|(_, config)| config.model.rail);
        self.power.keys().chain(supplies.map(|(name, _)| name))
    }

    pub fn is_rail(&self, device: &Name) -> bool {
        self.rails().any(|rail| rail == device)
    }

    /// `process`, after all that it needs. `None` if that goes round in a circle.
    pub fn start_order<'a>(&'a self, process: &'a Name) -> Option<Vec<&'a Name>> {
        let mut order = Vec::new();
        self.add_in_order(process, 0, &mut order).map(|()| order)
    }

    fn add_in_order<'a>(
        &'a self,
        name: &'a Name,
        depth: usize,
        order: &mut Vec<&'a Name>,
    ) -> Option<()> {
        if depth > self.process.len() {
            return None;
        } else if !order.contains(&name) {
            for earlier in self.process.get(name).into_iter().flat_map(|config| &config.after) {
                self.add_in_order(earlier, depth + 1, order)?;
            }
            order.push(name);
        }
        Some(())
    }

    /// The ports that exist only through `target`: its RTT channels, and a virtual MCU's UART.
    pub fn ports_of(&self, target: &Name) -> impl Iterator<Item = (&Name, &UartConfig)> {
        self.uart.iter().filter(move |(_, port)| port.target.as_ref() == Some(target))
    }

    /// The port on which `until` is looked for, unless a call names one.
    pub fn console_of(&self, target: &Name) -> Option<&Name> {
        let own_uart = self.ports_of(target).find(|(_, port)| port.driver == UartDriver::Virtual);
        let only_port = self.uart.keys().next().filter(|_| self.uart.len() == 1);
        self.target.get(target)?.console.as_ref().or(own_uart.map(|(name, _)| name)).or(only_port)
    }

    /// The counter and checksum that are declared for a message of `bus`.
    pub fn protection(&self, bus: &Name, message: &Message) -> Protection {
        let config = self.can.get(bus).and_then(|it| ProtectConfig::declared(&it.protect, message));
        config.and_then(|(_, config)| Protection::new(&config, message).ok()).unwrap_or_default()
    }

    /// How the rig sends a message of `bus`, unless a call says otherwise.
    pub fn restbus(&self, bus: &Name, message: &Message) -> Declared {
        self.can.get(bus).and_then(|bus| bus.restbus_of(message).ok()).unwrap_or_default()
    }

    /// As [`Self::protection`], for a message that crosses a gateway. Either bus may declare it.
    pub fn protection_across(&self, buses: &[Name; 2], message: &Message) -> Protection {
        let mut declared = buses.iter().map(|bus| self.protection(bus, message));
        declared.find(|protection| *protection != Protection::default()).unwrap_or_default()
    }

    /// The gateways of `bus` that let frames with `id` through, in whichever direction.
    pub fn gateways_passing<'a>(
        &'a self,
        bus: &'a Name,
        id: CanId,
    ) -> impl Iterator<Item = &'a Routing> {
        let all = self.routings.iter().map(|routing| &**routing);
        all.filter(move |routing| routing.side_of(bus).is_some() && routing.passes(id))
    }

    /// `bus`, and every other to which gateways carry a frame with `id` from there.
    pub fn reached_from<'a>(&'a self, bus: &'a Name, id: CanId) -> Vec<&'a Name> {
        let (mut reached, mut visited) = (vec![bus], 0);
        while let Some(&from) = reached.get(visited) {
            for to in self.gateways_passing(from, id).flat_map(Routing::destinations) {
                if !reached.contains(&to) {
                    reached.push(to);
                }
            }
            visited += 1;
        }
        reached
    }
}

impl EcuConfig {
    pub fn bus_in<'a>(&'a self, rig: &'a RigFile) -> Option<&'a Name> {
        self.bus.as_ref().or(rig.can.keys().next().filter(|_| rig.can.len() == 1))
    }
}

impl ConsoleConfig {
    pub fn port_in<'a>(&'a self, rig: &'a RigFile) -> Option<&'a Name> {
        self.port.as_ref().or(rig.uart.keys().next().filter(|_| rig.uart.len() == 1))
    }
}
