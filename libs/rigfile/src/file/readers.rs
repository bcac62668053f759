//! Readers of a rig's messages and signals, which know the counters and checksums that it declares.

use rigd_base::Failure;
use rigd_signals::catalog::{FoundMessage, FoundSignal};
use rigd_signals::reader::{Admitted, MessageReader};

use super::RigFile;

impl RigFile {
    pub fn message_reader(
        &self,
        found: FoundMessage<'_>,
        admitted: Admitted,
    ) -> Result<MessageReader, Failure> {
        let protection = self.protection(found.bus, found.message);
        MessageReader::of_message(&self.catalog, found, protection, admitted)
    }

    pub fn signal_reader(
        &self,
        found: FoundSignal<'_>,
        admitted: Admitted,
    ) -> Result<MessageReader, Failure> {
        let protection = self.protection(found.owner.bus, found.owner.message);
        MessageReader::of_signal(&self.catalog, found, protection, admitted)
    }
}
