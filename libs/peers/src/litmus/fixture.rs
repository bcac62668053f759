//! A fixture file: which instrument each pin of a product is wired to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rigd_base::Failure;
use rigd_base::text::{printable, shortened};
use rigd_measure::{Characteristic, Product};
use rigd_project::Project;
use rigd_suite::manifest::product::is_path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{mistake, read_file};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fixture {
    pub id: String,
    name: Option<String>,
    #[serde(alias = "part_id")]
    pub product_id: Option<String>,
    #[serde(alias = "part_family")]
    product_family: Option<String>,
    #[serde(alias = "part_revision")]
    product_revision: Option<String>,
    #[serde(default)]
    station_types: Vec<String>,
    #[serde(alias = "uut_resource")]
    dut_resource: Option<String>,
    description: Option<String>,
    #[serde(default)]
    pub connections: BTreeMap<String, Wire>,
    #[serde(alias = "sites")]
    slots: Option<Value>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Wire {
    /// Left out, it is the connection's key.
    #[serde(default)]
    pub name: String,
    pub instrument: String,
    pub instrument_channel: Option<String>,
    instrument_terminal: Option<String>,
    #[serde(alias = "uut_pin")]
    dut_pin: Option<String>,
    net: Option<String>,
    function: Option<String>,
    description: Option<String>,
    route: Option<Value>,
}

impl Fixture {
    /// `typed` is an id or a path.
    pub fn load(project: &Project, typed: &str) -> Result<Self, Failure> {
        let by_id =
            ["yaml", "yml"].map(|extension| PathBuf::from(format!("fixtures/{typed}.{extension}")));
        let found =
            by_id.into_iter().find(|path| project.resolve(path).is_ok_and(|real| real.exists()));
        let path = is_path(typed).then(|| typed.into()).or(found).ok_or_else(|| {
            Failure::invalid_argument(
                printable(&format!("there is no fixture `{}`", shortened(typed, 64))),
                "an id means fixtures/ID.yaml in the working folder; or give a path",
            )
        })?;
        let mut fixture: Self = read_file(project, &path)?;
        if fixture.slots.is_some() {
            let problem = "a rig tests one unit at a time: give each of `slots` a file of its own";
            return Err(mistake(path.display(), problem));
        }
        for (key, wire) in &mut fixture.connections {
            if wire.route.is_some() {
                let problem =
                    format!("`{key}`: rigd closes no `route`; set the switch in the test");
                return Err(mistake(path.display(), &problem));
            }
            if wire.name.is_empty() {
                wire.name.clone_from(key);
            }
        }
        Ok(fixture)
    }

    /// The connections at the pins or the net of `characteristic`.
    pub fn wires_of(&self, product: &Product, characteristic: &Characteristic) -> Vec<&Wire> {
        let listed = match &characteristic.pins {
            Some(Value::Array(pins)) => pins.as_slice(),
            other => other.as_slice(),
        };
        let text = |pin: &Value| pin.as_str().map_or_else(|| pin.to_string(), str::to_owned);
        let group =
            characteristic.signal_group.iter().filter_map(|name| product.signal_groups.get(name));
        let labels = group
            .flat_map(|group| &group.signals)
            .map(|signal| &signal.pin)
            .chain(&characteristic.pin);
        let pins =
            Vec::from_iter(labels.map(|label| label.0.clone()).chain(listed.iter().map(text)));
        let net_of = |pin: &String| Some(&product.pins.get(pin)?.net.as_ref()?.0);
        let own_net = characteristic.net.as_ref().map(|net| &net.0);
        let is_there = |wire: &&Wire| {
            let is_at_pin = match (&wire.dut_pin, &wire.net) {
                (Some(pin), _) => pins.contains(pin),
                (None, net) => {
                    pins.iter().filter_map(net_of).any(|of_pin| Some(of_pin) == net.as_ref())
                }
            };
            let net = wire.net.as_ref().or_else(|| net_of(wire.dut_pin.as_ref()?));
            (is_at_pin || (own_net.is_some() && own_net == net))
                && wire.function.iter().all(|function| *function == characteristic.function)
        };
        self.connections.values().filter(is_there).collect()
    }
}
