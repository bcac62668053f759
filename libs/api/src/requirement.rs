//! What a call needs of the rig file, and what a raw frame needs as a diagnostic request.

use rigd_diag::UdsConfig;
use rigd_frames::{CanFrame, CanId, Name};
use rigd_rigfile::{Permission, RigFile, uds_permissions};

/// The id on which every ECU of a bus with 11-bit ids takes requests (ISO 15765-4).
const FUNCTIONAL_ID: u32 = 0x7df;
/// In a 29-bit id, these bits tell the kind of addressing, and these the ECU that is meant too. The
/// rest is the priority and the tester's address, of which an ECU may take any.
const FORMAT_BITS: u32 = 0x03ff_0000;
const TARGET_BITS: u32 = 0x03ff_ff00;
const PHYSICAL_FORMAT: u32 = 0x00da_0000;
const FUNCTIONAL_FORMAT: u32 = 0x00db_0000;

/// A permission on a resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement {
    pub permission: Permission,
    pub resource: Name,
    /// Why it is needed, if the call does not make that plain. This is a clause of the refusal.
    pub reason: Option<&'static str>,
}

impl Requirement {
    pub fn new(permission: Permission, resource: &Name) -> Self {
        Self { permission, resource: resource.clone(), reason: None }
    }

    #[must_use]
    pub fn because(self, reason: &'static str) -> Self {
        Self { reason: Some(reason), ..self }
    }

    /// What `frame` needs on `bus` besides `can_write`. The first frame of a request names its
    /// service, so the frames that follow it need only `uds_read`.
    pub fn of_frame(rig: &RigFile, bus: &Name, frame: &CanFrame) -> Vec<Self> {
        let reason = "the frame is a diagnostic request that needs it";
        let needs = ecus_addressed_by(rig, bus, frame.id()).flat_map(|ecu| {
            let further = start_of_request(&rig.uds[ecu], frame).map_or(&[][..], uds_permissions);
            Self::on_ecu(ecu, further, reason)
        });
        needs.collect()
    }

    /// What frames with this id need on `bus` if their content can be anything.
    pub fn of_any_content(rig: &RigFile, bus: &Name, id: CanId) -> Vec<Self> {
        let reason = "the message could carry any diagnostic request";
        let ecus = ecus_addressed_by(rig, bus, id);
        ecus.flat_map(|ecu| Self::on_ecu(ecu, uds_permissions(&[]), reason)).collect()
    }

    /// What `request` needs if it goes to the functional address of `ecu`.
    pub fn of_functional(rig: &RigFile, ecu: &Name, request: &[u8]) -> Vec<Self> {
        let Some(config) = rig.uds.get(ecu) else { return Vec::new() };
        let on_can = config.bus.iter().zip(config.functional());
        let addressed =
            on_can.flat_map(|(bus, functional)| ecus_addressed_by(rig, bus, functional.id));
        let sharing = rig.uds.iter().filter(|(_, other)| other.shares_functional_with(config));
        let ecus = addressed.chain(sharing.map(|(name, _)| name));
        let reason = "a functional request reaches that ECU too";
        ecus.flat_map(|ecu| Self::on_ecu(ecu, uds_permissions(request), reason)).collect()
    }

    fn on_ecu(ecu: &Name, further: &[Permission], reason: &'static str) -> Vec<Self> {
        let permissions = [&Permission::UdsRead].into_iter().chain(further);
        permissions.map(|&permission| Self::new(permission, ecu).because(reason)).collect()
    }
}

/// The ECUs of the rig file that take a frame with this id on `bus` for a diagnostic request.
pub fn ecus_addressed_by<'a>(
    rig: &'a RigFile,
    bus: &'a Name,
    id: CanId,
) -> impl Iterator<Item = &'a Name> {
    let listens = move |own: CanId| {
        let (own_number, number) = (own.number(), id.number());
        match (own.is_extended(), id.is_extended()) {
            (false, false) => number == own_number || number == FUNCTIONAL_ID,
            (true, true) if own_number & FORMAT_BITS == PHYSICAL_FORMAT => {
                number & TARGET_BITS == own_number & TARGET_BITS
                    || number & FORMAT_BITS == FUNCTIONAL_FORMAT
            }
            _ => own == id,
        }
    };
    let reached = rig.reached_from(bus, id);
    let on_bus = rig
        .uds
        .iter()
        .filter(move |(_, ecu)| ecu.bus.as_ref().is_some_and(|bus| reached.contains(&bus)));
    on_bus
        .filter(move |(_, ecu)| {
            listens(ecu.ids()[0]) || ecu.functional().is_some_and(|functional| functional.id == id)
        })
        .map(|(name, _)| name)
}

/// The data of a frame to `ecu`, without the byte of extended or mixed addressing.
pub fn after_address<'a>(ecu: &UdsConfig, frame: &'a CanFrame) -> &'a [u8] {
    frame.data().get(ecu.request_address.as_slice().len()..).unwrap_or_default()
}

/// The bytes from the service on, if `frame` is a single or first frame of ISO-TP. Its length is not
/// trusted, since an ECU may be more lenient than the standard.
pub fn start_of_request<'a>(ecu: &UdsConfig, frame: &'a CanFrame) -> Option<&'a [u8]> {
    match after_address(ecu, frame) {
        [0x00, _, request @ ..] if frame.is_fd() => Some(request),
        [0x00..=0x0f, request @ ..]
        | [0x10, 0x00, _, _, _, _, request @ ..]
        | [0x10..=0x1f, _, request @ ..] => Some(request),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use rigd_frames::FrameFormat;

    use super::*;

    const RIG: &str = "can.a.driver = 'virtual'
        can.b.driver = 'virtual'
        uds.door = { bus = 'a', request_id = 0x7e0, response_id = 0x7e8 }
        uds.truck = { bus = 'a', request_id = 0x18da10f1, response_id = 0x18daf110 }
        uds.seat = { bus = 'a', request_id = 0x18000006, response_id = 6, request_address = 3 }";

    fn needs(bus: &str, id: u32, data: &str) -> String {
        let rig = RigFile::parse(RIG, Path::new("rig.toml")).unwrap();
        let data = hex::decode(data).unwrap();
        let fd = FrameFormat::Fd { brs: false, esi: false };
        let format = if data.len() > 8 { fd } else { FrameFormat::Classic };
        let frame = CanFrame::new(CanId::new(id, id > 0x7ff).unwrap(), format, &data).unwrap();
        let needs = Requirement::of_frame(&rig, &bus.parse().unwrap(), &frame);
        let shown = needs.iter().map(|need| format!("{}:{}", need.resource, need.permission));
        Vec::from_iter(shown).join(" ")
    }

    #[test]
    fn a_frame_needs_what_the_request_that_it_begins_needs() {
        let reset = "door:uds_read door:uds_reset";
        assert_eq!(needs("a", 0x7e0, "021101"), reset);
        assert_eq!(needs("a", 0x7df, "021101"), reset);
        assert_eq!(needs("a", 0x7e0, "000211010000000000000000"), reset);
        assert_eq!(needs("a", 0x7e0, "1000000010001101"), reset);
        assert_eq!(needs("a", 0x7e0, "10142ef190000000"), "door:uds_read door:uds_write");
        assert_eq!(needs("a", 0x7e0, "0322f190"), "door:uds_read");
        assert_eq!(needs("a", 0x7e0, "211101"), "door:uds_read");
        assert_eq!(needs("a", 0x1800_0006, "03021101"), "seat:uds_read seat:uds_reset");
        assert_eq!(needs("a", 0x7e8, "021101"), "");
        assert_eq!(needs("b", 0x7e0, "021101"), "");
    }

    #[test]
    fn another_priority_or_tester_reaches_the_same_ecu() {
        for id in [0x18da_10f1, 0x1cda_10f2, 0x18db_33f1] {
            assert_eq!(needs("a", id, "021002"), "truck:uds_read truck:uds_program");
        }
        assert_eq!(needs("a", 0x18da_11f1, "021002"), "");
    }
}
