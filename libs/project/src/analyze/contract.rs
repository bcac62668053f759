//! Writing a contract, without losing what somebody has corrected in the last one.

use std::time::SystemTime;

use rigd_api::ops::AnalyzeComponent;
use rigd_base::contract::{ComponentAnalysis, Contract};
use sha2::{Digest, Sha256};

use crate::files::read_text;

use crate::prelude::*;

pub fn default_path(component: &str) -> PathBuf {
    let plain = |character: char| {
        if character.is_alphanumeric() || character == '-' { character } else { '_' }
    };
    format!("contracts/{}.json", String::from_iter(component.chars().map(plain))).into()
}

/// Gives the file's text, with its checksum.
pub fn text(analysis: &ComponentAnalysis) -> String {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let contract = analysis.contract(now);
    let checksum = Some(checksum(&contract));
    serde_json::to_string_pretty(&Contract { checksum, ..contract }).expect("it is plain data")
        + "\n"
}

/// Says whether `file` is missing, or is a contract of `component` that is still as it was written.
pub fn is_replaceable(file: &Path, component: &str) -> bool {
    let unedited = |text: String| {
        let mut old: Contract = serde_json::from_str(&text).ok()?;
        let as_written = serde_json::to_string_pretty(&old).ok()? == text.replace('\r', "").trim();
        Some(as_written && old.component == component && old.checksum.take()? == checksum(&old))
    };
    !file.exists() || read_text(file).ok().and_then(unedited).unwrap_or(false)
}

pub fn save(
    project: &Project,
    request: &AnalyzeComponent,
    analysis: &mut ComponentAnalysis,
) -> Result<(), Failure> {
    let typed = request.output_path.as_ref().map(PathBuf::from);
    let path = typed.clone().unwrap_or_else(|| default_path(&analysis.component));
    let shown = printable(&path.display().to_string());
    let refuse = |cause: &dyn std::fmt::Display| {
        Failure::invalid_argument(
            format!("the contract was not written to {shown}: {cause}"),
            "name another .json file with `output_path`",
        )
    };
    let write = || {
        let real = project.resolve(&path)?;
        let is_json =
            real.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        if !is_json && project.is_confined() {
            return Err(refuse(&"it is not a .json file"));
        } else if !request.overwrite && !is_replaceable(&real, &analysis.component) {
            return Err(refuse(
                &"that file has been edited, or is something else; `overwrite` replaces it",
            ));
        }
        files::write_text(&real, &text(analysis), 0o666).map_err(|cause| refuse(&cause))
    };
    match write() {
        Ok(()) => {
            analysis.summary += &format!("; the contract is {shown}");
            analysis.contract_path = Some(path.display().to_string());
        }
        Err(failure) if typed.is_some() => return Err(failure),
        // Nobody asked for this file, and the analysis is of use without it.
        Err(failure) => {
            analysis.summary += "; no contract was written";
            analysis.warnings.push(failure.summary);
        }
    }
    Ok(())
}

fn checksum(contract: &Contract) -> String {
    hex::encode(&Sha256::digest(serde_json::to_vec(contract).expect("it is plain data"))[..8])
}
