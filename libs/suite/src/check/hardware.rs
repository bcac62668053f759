//! A manifest's `hardware` and `definitions`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rigd_base::suggest;
use rigd_frames::Name;
use rigd_rigfile::RigFile;
use rigd_signals::protect::{ProtectConfig, Protection};
use rigd_signals::{Database, DbcFile};

use super::Findings;
use super::calls::RESOURCE_ARGUMENTS;
use crate::manifest::node::Node;
use crate::manifest::table::Placed;
use crate::manifest::{Declared, Manifest, OwnDbc, Problems};

/// A bus by its own name, or by that of its interface.
pub(super) fn bus_called<'a>(rig: &'a RigFile, typed: &str) -> Option<&'a Name> {
    let by_interface = || rig.can.iter().find(|(name, bus)| bus.interface(name) == typed);
    rig.can.iter().find(|(name, _)| ***name == *typed).or_else(by_interface).map(|(name, _)| name)
}

fn has(rig: &RigFile, typed: &str) -> bool {
    rig.hardware_names().any(|name| name == typed)
}

/// Why every test is blocked, if the rig lacks hardware that the suite requires.
pub(super) fn lacking(
    manifest: &Manifest,
    rig: &RigFile,
    blocked: &mut Problems,
) -> Option<String> {
    for Placed { text, place } in manifest.required.iter().filter(|needed| !has(rig, &needed.text))
    {
        let guess = suggest::did_you_mean(text, rig.hardware_names());
        blocked.add(place, format!("the suite requires `{text}`, which {} lacks{guess}", rig.name));
    }
    blocked.iter().next().map(ToString::to_string)
}

/// Why `test` is skipped, if its steps name optional hardware that the rig lacks.
pub(super) fn lacking_optional(
    manifest: &Manifest,
    test: &Declared,
    rig: &RigFile,
) -> Option<String> {
    let is_named = |name: &&str| test.all_steps().any(|step| names_resource(&step.arguments, name));
    let optional = manifest.optional.iter().map(|placed| &*placed.text);
    let name = optional.filter(|name| !has(rig, name)).find(is_named)?;
    Some(format!("it needs `{name}`, which is optional and which {} lacks", rig.name))
}

fn names_resource(arguments: &Node, name: &str) -> bool {
    let is_it = |node: &Node| {
        let rest = node.text().and_then(|text| text.strip_prefix(name));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let keys = RESOURCE_ARGUMENTS.iter().map(|(key, _)| *key).chain(["interface", "rail", "pin"]);
    is_it(arguments)
        || keys.filter_map(|key| arguments.get(key)).any(is_it)
        || arguments.get("after").is_some_and(|after| names_resource(after, name))
}

/// The rig as the suite's steps see it. `None` if there is no rig, or a DBC cannot be used.
pub(super) fn with_own_dbcs(
    manifest: &Manifest,
    files: &crate::manifest::Files,
    rig: Option<&Arc<RigFile>>,
    findings: &mut Findings,
) -> Option<Arc<RigFile>> {
    if manifest.dbcs.is_empty() {
        return rig.cloned();
    }
    let (mut by_bus, mut problems) = (BTreeMap::new(), Problems::default());
    let mut seen = BTreeSet::new();
    for dbc in manifest.dbcs.iter().filter(|dbc| seen.insert((&dbc.bus, &dbc.file.paths))) {
        let found = files.find(&dbc.file).and_then(|path| Some((path, files.bytes(path)?)));
        let Some((path, bytes)) = found else {
            problems.add(&dbc.place, dbc.file.missing());
            continue;
        };
        let file = DbcFile { path: path.into(), bytes: bytes.clone() };
        let bus = files.database(&file).and_then(|(database, warnings)| {
            warnings.iter().for_each(|warning| findings.warnings.add(&dbc.place, warning));
            rig.map(|rig| bus_for(manifest, dbc, &database, rig)).transpose()
        });
        match bus {
            Ok(Some(bus)) => by_bus.entry(bus).or_insert((&dbc.place, Vec::new())).1.push(file),
            Ok(None) => {}
            Err(problem) => problems.add(&dbc.place, problem),
        }
    }
    let own = rig.map(|rig| {
        let mut own = RigFile::clone(rig);
        for (bus, (place, files)) in by_bus {
            if let Err(problem) = add(&mut own, bus, files) {
                problems.add(place, problem);
            }
        }
        Arc::new(own)
    });
    findings.mistakes.append(&problems);
    own.filter(|_| problems.is_empty())
}

/// The bus that is named; else the one whose DBCs are most alike, the first that the suite
/// requires, or the rig's first.
fn bus_for<'a>(
    manifest: &Manifest,
    dbc: &OwnDbc,
    database: &Database,
    rig: &'a RigFile,
) -> Result<&'a Name, String> {
    if let Some(typed) = &dbc.bus {
        let guess = || suggest::did_you_mean(typed, rig.can.keys().map(|name| &**name));
        return bus_called(rig, typed)
            .ok_or_else(|| format!("the rig has no bus `{typed}`{}", guess()));
    }
    let names = BTreeSet::from_iter(database.messages().iter().map(|message| &message.name));
    let likeness = |bus: &Name| {
        let shared =
            rig.catalog.messages(Some(bus)).filter(|found| names.contains(&found.message.name));
        std::cmp::Reverse(shared.count())
    };
    let required = manifest.required.iter().filter_map(|placed| bus_called(rig, &placed.text));
    let best = required.chain(rig.can.keys()).min_by_key(|bus| likeness(bus));
    best.ok_or_else(|| "the rig has no CAN bus for this DBC".to_owned())
}

/// Its messages take the place of those with the same id. The rig's others stay, unless that would
/// give one name to two ids.
fn add(rig: &mut RigFile, bus: &Name, own: Vec<DbcFile>) -> Result<(), String> {
    let is_new = |theirs: &&DbcFile| own.iter().all(|file| file.bytes != theirs.bytes);
    let base = rig.catalog.files_of(bus).iter().filter(is_new).cloned().collect();
    let has_twins = |rig: &RigFile| {
        let mut names = BTreeSet::new();
        rig.catalog.messages(Some(bus)).any(|found| !names.insert(&found.message.name))
    };
    let had_twins = has_twins(rig);
    rig.catalog.load_over(bus, base, own.clone()).map_err(|error| error.to_string())?;
    if has_twins(rig) && !had_twins {
        rig.catalog.load(bus, own).map_err(|error| error.to_string())?;
    }
    for found in rig.catalog.messages(Some(bus)) {
        if let Err((name, key, problem)) = rig.can[bus].restbus_of(found.message) {
            return Err(format!(
                "this DBC does not fit the rig's can.{bus}.restbus.{name}.{key}: {problem}"
            ));
        }
        if let Some((name, config)) = ProtectConfig::declared(&rig.can[bus].protect, found.message)
            && let Err((key, problem)) = Protection::new(&config, found.message)
        {
            return Err(format!(
                "this DBC does not fit the rig's can.{bus}.protect.{name}.{key}: {problem}"
            ));
        }
    }
    Ok(())
}
