//! The DBCs that an analysis matches names to.

use rigd_analysis::Dbc;
use rigd_api::ops::{AnalyzeComponent, RigStatus};
use rigd_signals::{Database, DbcFile};

use crate::files::read_text;
use crate::prelude::*;
use crate::rig_file;

const CAN: &str = "CAN";
const REMEDY: &str = "name the firmware's DBC file with `dbc_paths`";

pub async fn gather(
    bench: Option<&Bench>,
    project: &Project,
    request: &AnalyzeComponent,
    warnings: &mut Vec<String>,
) -> Result<Vec<Dbc>, Failure> {
    let mut files = Vec::new();
    for typed in &request.dbc_paths {
        files.push((read(project, Path::new(typed))?, CAN));
    }
    if let Some(typed) = &request.rig_toml_path {
        files.extend(of_rig_file(project, Path::new(typed))?);
    } else if let Some(bench) = bench.filter(|_| files.is_empty()) {
        let mut connection = bench.connect().await.map_err(|failure| failure.or_cause(REMEDY))?;
        let buses = connection.call(&RigStatus {}).await?.buses;
        let names = Vec::from_iter(buses.into_iter().map(|bus| bus.name));
        files
            .extend(connection.dbcs(&names).await?.into_values().flatten().map(|file| (file, CAN)));
    }
    let mut dbcs = Vec::new();
    for (at, (file, interface)) in files.iter().enumerate() {
        if files[..at].iter().any(|(earlier, _)| earlier.bytes == file.bytes) {
            continue;
        }
        let (database, skipped) = Database::parse(&file.bytes, &file.path).map_err(refusal)?;
        if let Some(first) = skipped.first() {
            warnings
                .push(format!("{} about a DBC, first {first}", counted(skipped.len(), "warning")));
        }
        let path = file.path.display().to_string();
        dbcs.push(Dbc::new(path, interface, database, &file.bytes));
    }
    if dbcs.iter().flat_map(|dbc| dbc.database.messages()).all(|message| message.signals.is_empty())
    {
        return Err(refusal("there is no DBC with signals to match the code to"));
    }
    Ok(dbcs)
}

fn of_rig_file(project: &Project, typed: &Path) -> Result<Vec<(DbcFile, &'static str)>, Failure> {
    let (rig, _) = rig_file::load_virtual(project, typed)?;
    let of_buses = rig.can.keys().flat_map(|bus| rig.catalog.files_of(bus));
    let mut files = Vec::from_iter(of_buses.map(|file| (file.clone(), CAN)));
    // CruciHiL's may also have DBCs that belong to no CAN bus.
    let table = read_text(typed).ok().and_then(|text| text.parse::<toml::Table>().ok());
    for (key, interface) in [("can_dbc", CAN), ("eth_dbc", "ETH")] {
        let named = table
            .as_ref()
            .and_then(|table| table.get("rig")?.get("definitions")?.get(key)?.as_str());
        let Some(named) = named.filter(|named| !named.is_empty()) else { continue };
        let starts = [Path::new("")].into_iter().chain(typed.ancestors().skip(1).take(2));
        let mut places = starts.map(|start| start.join(named));
        let found = places.find(|place| project.resolve(place).is_ok_and(|real| real.is_file()));
        files.push((read(project, &found.unwrap_or(named.into()))?, interface));
    }
    Ok(files)
}

fn read(project: &Project, typed: &Path) -> Result<DbcFile, Failure> {
    let file = DbcFile::read(&project.resolve(typed)?).map_err(refusal)?;
    Ok(DbcFile { path: typed.to_owned(), ..file })
}

fn refusal(cause: impl ToString) -> Failure {
    Failure::invalid_argument(printable(&cause.to_string()), REMEDY)
}
