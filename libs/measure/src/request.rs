//! The arguments of `measure`.

use rigd_base::values::Span;
use rigd_frames::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::limit::Limit;
use crate::measurement::{Conditions, conditions_in_words};
use crate::product::Product;
use crate::table::table;

table! {
    #[derive(Default)]
    Measure {
        ;
        /// The channel to read, such as "dmm.voltage". Give this, `signal` or `value`.
        channel: Option<Name>,
        /// `Message.Signal`: its latest value since the last driving call if that is valid and
        /// fresh, or else its next valid one.
        signal: Option<String>,
        /// A value that the caller has read or computed.
        value: Option<f64>,
        /// The unit of `value`.
        #[serde(alias = "units")]
        unit: Option<String>,
        /// The channel that `value` was read from, whose instrument is recorded with it.
        read_from: Option<Name>,
        /// Needed only if several buses have the signal.
        bus: Option<Name>,
        /// Take a frame that the rig itself sent too. Default false.
        own: Option<bool>,
        /// Take an invalid frame too, such as one with a wrong checksum. Default false.
        invalid: Option<bool>,
        /// How long a signal's frame may take to come. Default "1s".
        within: Option<Span>,
        /// How old a signal's frame may be. Default: three periods, and at most `within`.
        max_interval: Option<Span>,
        /// What it is recorded as. Default: the characteristic, signal or channel.
        name: Option<String>,
        /// Such as {"low": 4.5, "high": 5.5} or {"nominal": 5, "tolerance_pct": 10}. Default: the
        /// product's characteristic.
        limit: Option<Box<Limit>>,
        /// The product's characteristic that it is of. Default: the one called `name`.
        characteristic: Option<String>,
        /// The product's specification. Through hilctl, its id or its file in the project.
        #[serde(alias = "part")]
        #[schemars(with = "Option<Map<String, Value>>")]
        product: Option<std::sync::Arc<Product>>,
        /// What it is taken under, such as {"load": 0.5}. They choose the band, and are recorded.
        conditions: Conditions,
        /// The guard band, for a limit that has none of its own.
        guardband_pct: Option<f64>,
        /// Record the value without judging it.
        record_only: bool,
    }
}

pub(crate) fn name_of(request: &Measure) -> String {
    let of_limit = request.limit.as_ref().and_then(|limit| limit.characteristic.as_ref());
    let named =
        [request.name.as_ref(), request.characteristic.as_ref(), of_limit, request.signal.as_ref()];
    let channel = request.channel.as_ref().or(request.read_from.as_ref()).map(ToString::to_string);
    named.into_iter().flatten().next().cloned().or(channel).unwrap_or_else(|| "value".to_owned())
}

/// The measurement's name with its conditions, such as `rail at load=0.5, vin=12`.
pub(crate) fn title_of(request: &Measure) -> String {
    match conditions_in_words(&request.conditions) {
        none if none.is_empty() => name_of(request),
        conditions => format!("{} at {conditions}", name_of(request)),
    }
}
