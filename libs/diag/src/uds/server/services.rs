//! The services that every virtual ECU has, and what they keep.

use std::collections::BTreeMap;

use rigd_base::limits;

use super::config::{DidConfig, DtcConfig};
use super::programming::Programming;
use super::{P2, P2_STAR};
use crate::uds::dtc::{JUST_FAILED, TEST_FAILED};
use crate::uds::service::{
    CLEAR_DTCS, DTCS_BY_STATUS, ECU_RESET, POSITIVE, READ_DATA, READ_DTCS, SESSION_CONTROL,
    TESTER_PRESENT, WRITE_DATA,
};
use crate::uds::{Did, Dtc, Nrc, Session};

const ACTIVE_SESSION: Did = Did(0xf186);
const COUNT_BY_STATUS: u8 = 0x01;
const ALL_SUPPORTED: u8 = 0x0a;
const EVERY_STATUS_BIT: u8 = 0xff;
const ISO_14229_FORMAT: u8 = 0x01;
const EVERY_CODE: Dtc = Dtc([0xff; 3]);

#[derive(Clone, Debug)]
struct Record {
    value: Vec<u8>,
    writable: bool,
}

#[derive(Clone, Debug)]
pub struct Services {
    session: Session,
    pub reset_asked: bool,
    records: BTreeMap<Did, Record>,
    statuses: BTreeMap<Dtc, u8>,
    programming: Programming,
}

impl Services {
    pub fn new(
        dids: &BTreeMap<Did, DidConfig>,
        dtcs: &BTreeMap<Dtc, DtcConfig>,
        programming: Programming,
    ) -> Self {
        let records = dids.iter().map(|(&did, config)| {
            (did, Record { value: config.bytes().to_vec(), writable: config.writable })
        });
        Self {
            session: Session::DEFAULT,
            reset_asked: false,
            records: records.collect(),
            statuses: dtcs.iter().map(|(&code, config)| (code, config.status)).collect(),
            programming,
        }
    }

    pub fn restart(&mut self) {
        self.enter(Session::DEFAULT);
        self.reset_asked = false;
    }

    pub fn enter(&mut self, session: Session) {
        self.session = session;
        self.programming.lock();
    }

    pub fn report(&mut self, code: Dtc, failing: bool) {
        let status = self.statuses.entry(code).or_default();
        *status = if failing { *status | JUST_FAILED } else { *status & !TEST_FAILED };
    }

    /// The positive response to a request whose suppress bit has been cleared.
    pub fn answer(&mut self, request: &[u8]) -> Result<Vec<u8>, Nrc> {
        let body = match (request[0], &request[1..]) {
            (SESSION_CONTROL, &[session @ 1..=4]) => {
                self.enter(Session(session));
                let (p2, p2_star) = (P2.as_millis() as u16, (P2_STAR.as_millis() / 10) as u16);
                [&[session][..], &p2.to_be_bytes(), &p2_star.to_be_bytes()].concat()
            }
            (ECU_RESET, &[kind @ 1..=3]) => {
                self.enter(Session::DEFAULT);
                self.reset_asked = true;
                vec![kind]
            }
            (TESTER_PRESENT, [0]) => vec![0],
            (SESSION_CONTROL | ECU_RESET | TESTER_PRESENT, [_]) => {
                return Err(Nrc::SUB_FUNCTION_NOT_SUPPORTED);
            }
            (READ_DATA, dids) => self.read(dids)?,
            (WRITE_DATA, _) if self.session == Session::DEFAULT => {
                return Err(Nrc::NOT_IN_THIS_SESSION);
            }
            (WRITE_DATA, &[high, low, ref value @ ..]) => {
                self.write(Did(u16::from_be_bytes([high, low])), value)?;
                vec![high, low]
            }
            (READ_DTCS, &[report, ref parameters @ ..]) => self.list(report, parameters)?,
            (CLEAR_DTCS, &[a, b, c]) => {
                self.clear(Dtc([a, b, c]))?;
                Vec::new()
            }
            (
                SESSION_CONTROL | ECU_RESET | TESTER_PRESENT | WRITE_DATA | READ_DTCS | CLEAR_DTCS,
                _,
            ) => return Err(Nrc::INCORRECT_LENGTH),
            (service, parameters) => self.programming.answer(service, parameters, self.session)?,
        };
        Ok([&[request[0] + POSITIVE], &body[..]].concat())
    }

    fn read(&self, dids: &[u8]) -> Result<Vec<u8>, Nrc> {
        let (dids @ [_, ..], []) = dids.as_chunks() else { return Err(Nrc::INCORRECT_LENGTH) };
        let (mut body, session) = (Vec::new(), [self.session.0]);
        for &bytes in dids {
            let did = Did(u16::from_be_bytes(bytes));
            let stored = self.records.get(&did).map(|record| &record.value[..]);
            if let Some(value) = stored.or((did == ACTIVE_SESSION).then_some(&session)) {
                body.extend(bytes.iter().chain(value));
            }
            if body.len() >= limits::UDS_BYTES {
                return Err(Nrc::RESPONSE_TOO_LONG);
            }
        }
        if body.is_empty() { Err(Nrc::OUT_OF_RANGE) } else { Ok(body) }
    }

    fn write(&mut self, did: Did, value: &[u8]) -> Result<(), Nrc> {
        let record = self.records.get_mut(&did).filter(|record| record.writable);
        let record = record.ok_or(Nrc::OUT_OF_RANGE)?;
        if value.len() != record.value.len() {
            return Err(Nrc::INCORRECT_LENGTH);
        }
        record.value.copy_from_slice(value);
        Ok(())
    }

    fn list(&self, report: u8, parameters: &[u8]) -> Result<Vec<u8>, Nrc> {
        let all = self.statuses.iter().map(|(&Dtc([a, b, c]), &status)| [a, b, c, status]);
        let matching = |mask: u8| all.clone().filter(move |[.., status]| status & mask != 0);
        let mut body = vec![report, EVERY_STATUS_BIT];
        match (report, parameters) {
            (COUNT_BY_STATUS, &[mask]) => {
                body.push(ISO_14229_FORMAT);
                body.extend((matching(mask).count() as u16).to_be_bytes());
            }
            (DTCS_BY_STATUS, &[mask]) => body.extend(matching(mask).flatten()),
            (ALL_SUPPORTED, []) => body.extend(all.flatten()),
            (COUNT_BY_STATUS | DTCS_BY_STATUS | ALL_SUPPORTED, _) => {
                return Err(Nrc::INCORRECT_LENGTH);
            }
            _ => return Err(Nrc::SUB_FUNCTION_NOT_SUPPORTED),
        }
        Ok(body)
    }

    fn clear(&mut self, code: Dtc) -> Result<(), Nrc> {
        if code == EVERY_CODE {
            self.statuses.values_mut().for_each(|status| *status = 0);
        } else {
            *self.statuses.get_mut(&code).ok_or(Nrc::OUT_OF_RANGE)? = 0;
        }
        Ok(())
    }
}
