//! The benches of a lab, in the same terms as those that the user has named.

use futures::future::join_all;
use rigd_api::ops::{
    GetLabStatus, InLab, LabBench, LeaseStatus, ListedRig, RegisterRig, RegisteredRig, RigConfig,
    Rigs,
};
use rigd_base::text::counted;
use rigd_base::{ErrorType, Failure};
use rigd_frames::Name;

use super::query::{config_of, described, status_of};
use crate::Bench;
use crate::lab::{LabClient, no_such_bench};

pub async fn list_rigs(lab: &LabClient, current: Option<Name>) -> Result<Rigs, Failure> {
    let mut queries = Vec::new();
    for bench in benches(lab).await? {
        queries.push(query(lab, bench, current.as_ref()));
    }
    let rigs = join_all(queries).await;
    let connected = rigs.iter().filter(|rig| rig.state.connected).count();
    let summary = match rigs.len() {
        0 => "The lab has no bench; `riglab add DIR bench NAME -o FILE` adds one.".to_owned(),
        all => format!("The lab has {}, and {connected} connected.", counted(all, "bench")),
    };
    Ok(Rigs { summary, rigs })
}

pub async fn get_rig_config(
    lab: &LabClient,
    name: Option<&Name>,
    current: &Bench,
) -> Result<RigConfig, Failure> {
    if name.is_none() {
        // A bench that is chosen by its labels has a name only once it has been reached.
        let _ = current.connect().await;
    }
    let current = current.connector().lab_bench();
    let name = name.or(current.as_ref()).ok_or_else(|| {
        Failure::invalid_argument("no bench of the lab is named", "give `rig_name` from list_rigs")
    })?;
    let mut all = benches(lab).await?;
    let Some(index) = all.iter().position(|bench| bench.name == *name) else {
        return Err(no_such_bench(name, all.iter().map(|bench| &bench.name)));
    };
    let rig = query(lab, all.swap_remove(index), current.as_ref()).await;
    Ok(config_of(name.to_string(), Some(rig.id), rig.state, rig.extra_meta))
}

pub async fn register_rig(request: RegisterRig, bench: &Bench) -> Result<RegisteredRig, Failure> {
    let lab = bench.connector().lab().ok_or_else(|| {
        Failure::invalid_argument(
            "register_rig adds a bench to a lab, and no lab is named",
            "give hilctl --lab FILE; without a lab, `hilctl rigs add NAME HOST` names a bench",
        )
    })?;
    let name = request.rig_name;
    Ok(RegisteredRig {
        api_key: lab.register(name.clone()).await?,
        summary: format!("Added the bench {name}. Its key is shown only this once."),
        next_steps: vec![
            format!("Save `api_key` on the bench as {name}.lab, where nobody else can read it."),
            format!("Beside its rigd, run `riglab join --lab {name}.lab`."),
        ],
        rig_id: name.clone(),
        rig_name: name,
    })
}

async fn benches(lab: &LabClient) -> Result<Vec<LabBench>, Failure> {
    Ok(lab.leader().call(&GetLabStatus::default()).await?.benches)
}

async fn query(lab: &LabClient, bench: LabBench, current: Option<&Name>) -> ListedRig {
    let LabBench { name, connected, state: known, unavailable, queued, run_id } = bench;
    let status = if connected {
        status_of(&lab.bench(name.clone())).await
    } else {
        Err(Failure::new(
            ErrorType::DaemonUnreachable,
            unavailable.as_deref().unwrap_or("it is not connected"),
            "it is off or cut off, or `riglab join` or rigd does not run on it",
        ))
    };
    let (mut state, extra_meta) = described(status.as_ref(), current == Some(&name));
    let lease = status.as_ref().ok().and_then(|status| status.lease.as_ref());
    state.in_lab = Some(InLab {
        labels: known.labels,
        health: known.health,
        // Only the lab knows its own id of a run that it has placed.
        holder: run_id.and(known.holder).or_else(|| lease.map(LeaseStatus::who)),
        queue: queued + lease.map_or(0, |lease| lease.queue.len()),
        firmware: known.firmware,
        unavailable,
    });
    ListedRig { id: name.clone(), name, state, extra_meta }
}
