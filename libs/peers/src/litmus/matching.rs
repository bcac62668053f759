//! Which channel of the rig serves each characteristic of a product, for `match_product`.

use rigd_api::ops::{
    ChannelStatus, MatchProduct, Need, NeededAction, ProductMatch, RigStatus, Status,
};
use rigd_base::Failure;
use rigd_base::text::{counted, printable};
use rigd_client::Bench;
use rigd_frames::Name;
use rigd_measure::{Characteristic, Flow, same_unit};
use rigd_project::{Project, products};

use super::fixture::{Fixture, Wire};

/// A word in the name of a function, and the unit that instruments give it in.
const UNITS: [(&str, &str); 7] = [
    ("voltage", "V"),
    ("current", "A"),
    ("resistance", "ohm"),
    ("capacitance", "F"),
    ("frequency", "Hz"),
    ("dc_power", "W"),
    ("temperature", "degC"),
];

fn need_of(id: &str, characteristic: &Characteristic) -> Need {
    let Characteristic { function, direction, bands, .. } = characteristic;
    // The current that an input draws is the product's doing, and so is measured.
    let is_drawn = function.contains("current") || function.contains("power");
    let is_sourced = *direction == Flow::Input && !is_drawn;
    let ranges =
        bands.iter().filter_map(|band| band.range.as_ref().filter(|_| band.value.is_none()));
    let values =
        bands.iter().map(|band| band.value).chain(ranges.flat_map(|range| [range.min, range.max]));
    let usual =
        UNITS.iter().find(|(word, _)| function.contains(word)).map(|&(_, unit)| unit.to_owned());
    let of_band = bands.iter().find_map(|band| band.unit.clone());
    Need {
        characteristic: id.to_owned(),
        function: function.clone(),
        action: if is_sourced { NeededAction::Source } else { NeededAction::Measure },
        unit: characteristic.unit.clone().or(of_band).or(usual),
        min: values.clone().flatten().reduce(f64::min),
        max: values.flatten().reduce(f64::max),
        connection: None,
        channel: None,
        missing: None,
    }
}

fn split(channel: &Name) -> (&str, &str) {
    channel.rsplit_once('.').unwrap_or((channel, ""))
}

/// The channels at the other end of `wire`. An instrument with one output calls it 1.
fn channels_at<'a>(status: &'a Status, wire: &Wire) -> Result<Vec<&'a ChannelStatus>, String> {
    let Wire { instrument, instrument_channel, .. } = wire;
    let all = Vec::from_iter(
        status.channels.iter().filter(|channel| split(&channel.name).0 == instrument),
    );
    if all.is_empty() {
        return Err(format!("the rig has no instrument `{instrument}`"));
    }
    let Some(wanted) = instrument_channel else { return Ok(all) };
    let those = |fits: &dyn Fn(&str) -> bool| {
        Some(Vec::from_iter(all.iter().copied().filter(|channel| fits(split(&channel.name).1))))
            .filter(|found| !found.is_empty())
    };
    let digits = |text: &str| text.replace(|letter: char| !letter.is_ascii_digit(), "");
    let number = digits(wanted);
    those(&|part| part == wanted)
        .or_else(|| those(&|part| !number.is_empty() && digits(part) == number))
        .or_else(|| (number == "1").then(|| all.clone()))
        .ok_or_else(|| format!("`{instrument}` has no channel `{wanted}`"))
}

fn is_of_kind(channel: &ChannelStatus, need: &Need) -> bool {
    let is_ac = |name: &str| name.split(['_', '.']).any(|word| word == "ac");
    let does_it = channel.read_only == (need.action == NeededAction::Measure);
    if need.function == "digital_io" {
        return does_it && split(&channel.name).1.is_empty();
    }
    let (Some(its), Some(needed)) = (&channel.unit, &need.unit) else { return false };
    does_it && same_unit(its, needed) && is_ac(&channel.name) == is_ac(&need.function)
}

fn objection(channel: &ChannelStatus, need: &Need) -> Option<String> {
    let (name, unit) = (&channel.name, need.unit.as_deref().unwrap_or_default());
    let below = need.min.zip(channel.min).filter(|(ours, its)| ours < its);
    let above = need.max.zip(channel.max).filter(|(ours, its)| ours > its);
    match below.or(above) {
        Some((ours, its)) => {
            Some(format!("it needs {ours} {unit}, and {name} ends at {its} {unit}"))
        }
        None if need.action == NeededAction::Source && !channel.writable => {
            Some(format!("the rig file's `channel_write` does not allow {name}"))
        }
        None => None,
    }
}

fn serve(status: &Status, need: &Need, wire: Option<&Wire>) -> Result<Name, String> {
    let within = wire.map_or("the rig".to_owned(), |wire| format!("`{}`", wire.instrument));
    if need.function == "serial_data" {
        let ports = status.ports.iter().map(|port| &port.name);
        let mut links = ports.chain(status.buses.iter().map(|bus| &bus.name));
        let found = links.find(|name| wire.is_none_or(|wire| wire.instrument == ***name));
        return found.cloned().ok_or_else(|| format!("{within} has no serial port or bus for it"));
    }
    let all = || Ok(status.channels.iter().collect());
    let mut channels = wire.map_or_else(all, |wire| channels_at(status, wire))?;
    channels.retain(|channel| is_of_kind(channel, need));
    // A meter goes before the read-back of a supply or a load.
    channels.sort_by_key(|channel| {
        let device = split(&channel.name).0;
        status.channels.iter().any(|other| split(&other.name).0 == device && !other.read_only)
    });
    if let Some(channel) = channels.iter().find(|channel| objection(channel, need).is_none()) {
        return Ok(channel.name.clone());
    }
    Err(channels.iter().find_map(|channel| objection(channel, need)).unwrap_or_else(|| {
        let verb = if need.action == NeededAction::Source { "sources" } else { "measures" };
        let unit = need.unit.as_ref().map(|unit| format!(" in {unit}")).unwrap_or_default();
        format!("no channel of {within} {verb} {}{unit}", need.function)
    }))
}

pub async fn match_product(
    bench: &Bench,
    project: &Project,
    request: &MatchProduct,
) -> Result<ProductMatch, Failure> {
    let product = products::load(project, &request.product)?;
    let fixture =
        request.fixture.as_ref().map(|typed| Fixture::load(project, typed)).transpose()?;
    let status = bench.call(&RigStatus {}).await?;
    let mut needs = Vec::new();
    for (id, characteristic) in &product.characteristics {
        let need = need_of(id, characteristic);
        let at = |wire: Option<&Wire>| {
            let served = serve(&status, &need, wire);
            let (channel, missing) = (served.clone().ok(), served.err());
            let connection = wire.map(|wire| wire.name.clone());
            Need { connection, channel, missing, ..need.clone() }
        };
        let Some(fixture) = &fixture else {
            needs.push(at(None));
            continue;
        };
        let wires = fixture.wires_of(&product, characteristic);
        let (served, unserved): (Vec<_>, Vec<_>) =
            wires.into_iter().map(|wire| at(Some(wire))).partition(|need| need.channel.is_some());
        // A pin may also be wired to an instrument that is there for something else.
        match (served.is_empty(), unserved.is_empty()) {
            (false, _) => needs.extend(served),
            (true, false) => needs.extend(unserved),
            (true, true) => {
                let missing = format!("the fixture `{}` has no connection to it", fixture.id);
                needs.push(Need { missing: Some(missing), ..need });
            }
        }
    }
    let id = &product.id.0;
    let is_ours =
        |other: &&String| *other == id || product.base.iter().any(|base| base.0 == **other);
    let other =
        fixture.iter().flat_map(|fixture| &fixture.product_id).find(|other| !is_ours(other));
    let lacking =
        needs.iter().filter_map(|need| Some((&need.characteristic, need.missing.as_ref()?)));
    let missing = Vec::from_iter(
        (lacking.map(|(id, why)| format!("{id}: {why}")))
            .chain(other.map(|other| format!("the fixture is for `{other}`"))),
    );
    let summary = match missing.as_slice() {
        [] => {
            let all = counted(product.characteristics.len(), "characteristic");
            format!("{} can test {id}, which has {all}", status.name)
        }
        [only] => format!("{} cannot test {id}: {only}", status.name),
        [first, rest @ ..] => {
            format!("{} cannot test {id}: {first}; and {} more", status.name, rest.len())
        }
    };
    Ok(ProductMatch {
        summary: printable(&summary),
        product_id: id.clone(),
        fixture_id: fixture.map(|fixture| fixture.id),
        compatible: missing.is_empty(),
        needs,
        missing,
    })
}
