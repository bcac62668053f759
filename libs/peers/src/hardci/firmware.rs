//! Uploading, probing, flashing and resetting.

use std::path::Path;
use std::time::SystemTime;

use rigd_api::ops::{
    ArtifactId, Base64, FlashFirmware, ProbeTarget, ResetMode, ResetTarget, Uploaded,
};
use rigd_base::text::shortened;
use rigd_base::{ErrorType, Failure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Call, Nothing, Outcome, Refusal, joined, times};

const GIVE_A_PATH: &str = r#"give "image_path": "build/app.elf""#;

arguments! {
    pub struct Upload {
        /// A file under the project's allowed roots.
        image_path: Option<String>,
        /// With `data_base64`, in place of `image_path`.
        filename: Option<String>,
        data_base64: Option<Base64>,
    }

    pub struct Flash {
        /// A file under the project's allowed roots.
        image_path: Option<String>,
        /// From hardci_artifact_upload, in place of `image_path`.
        artifact_id: Option<String>,
        #[serde(default)]
        reset_after_flash: bool,
    }

    pub struct Reset {
        /// `init` is the same as `halt`.
        #[serde(default)]
        mode: Mode,
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Run,
    Halt,
    Init,
}

/// A file that the rig has.
pub struct Image {
    pub id: ArtifactId,
    is_raw: bool,
    /// The image as a result's `artifact` describes it.
    pub described: Value,
}

impl Image {
    pub(super) async fn of(
        call: &mut Call<'_>,
        image_path: Option<String>,
        artifact_id: Option<String>,
    ) -> Result<Self, Failure> {
        let (id, is_raw, source, path) = match (image_path, artifact_id) {
            (Some(path), None) => {
                let uploaded = upload_file(call, &path).await?;
                (uploaded.artifact, uploaded.format.as_deref() == Some("bin"), "path", path)
            }
            (None, Some(typed)) => {
                let (digest, extension) = typed.split_once('.').unwrap_or((&typed, ""));
                let id = digest.parse().map_err(|_| {
                    Failure::invalid_argument(
                        format!("{:?} is not an `artifact_id`", shortened(&typed, 80)),
                        "hardci_artifact_upload returns one; give a file as `image_path`",
                    )
                })?;
                (id, extension == "bin", "upload", typed)
            }
            _ => {
                let summary = "the call takes either `image_path` or `artifact_id`";
                return Err(Failure::invalid_argument(summary, GIVE_A_PATH));
            }
        };
        Ok(Self { id, is_raw, described: json!({"source": source, "path": path, "sha256": id}) })
    }
}

async fn upload_file(call: &mut Call<'_>, path: &str) -> Result<Uploaded, Failure> {
    let project = &call.dialect.project;
    project.upload(call.connection().await?, Path::new(path)).await
}

pub(super) async fn upload(call: &mut Call<'_>, arguments: Upload) -> Outcome {
    let (uploaded, source_path) = match arguments {
        Upload { image_path: Some(path), filename: None, data_base64: None } => {
            (upload_file(call, &path).await?, Some(path))
        }
        Upload { image_path: None, filename: Some(name), data_base64: Some(Base64(bytes)) } => {
            (rigd_client::upload::bytes(call.connection().await?, &name, &bytes).await?, None)
        }
        _ => {
            let summary = "the call takes either `image_path`, or `filename` and `data_base64`";
            return Err(Failure::invalid_argument(summary, GIVE_A_PATH).into());
        }
    };
    let format = uploaded.format.unwrap_or_default();
    let artifact_id = format!("{}.{format}", uploaded.artifact);
    let parsed = match &*format {
        "elf" => "elf_header",
        "hex" => "hex_parseable",
        _ => "bin_size_plausible",
    };
    // A file that fails one of these is refused above.
    let passed = ["path_traversal_safe", "exists", "allowed_root", "allowed_extension"];
    let passed = passed.into_iter().chain(["sha256_computed", "require_allowed_root", parsed]);
    let validation = Value::from_iter(passed.map(|check| (check, true)));
    Ok(json!({
        "summary": uploaded.summary,
        "artifact_id": artifact_id,
        "validation": validation,
        "artifact": {
            "source": "upload",
            "path": null,
            "resolved_path": null,
            "sha256": uploaded.artifact,
            "size_bytes": uploaded.received,
            "validation": validation,
            "artifact_id": artifact_id,
            "original_filename": uploaded.name,
            "source_path": source_path,
        },
    }))
}

/// The result of an action on the target that has succeeded.
fn confirmed(summary: &str, backend: &str, started: SystemTime, own: Value) -> Value {
    let common = json!({"summary": summary, "backend": backend, "success_confirmed": true});
    joined(joined(common, own), times(started))
}

pub(super) async fn debugger_info(call: &mut Call<'_>, _: Nothing) -> Outcome {
    let status = call.status().await?;
    let [target] = status.targets.as_slice() else {
        let summary =
            format!("the rig has {} targets, and these tools need one", status.targets.len());
        let cause = "the bench's owner can put one [target.NAME] in the rig file";
        return Err(Failure::new(ErrorType::UnknownResource, summary, cause).into());
    };
    if let Some(problem) = &target.problem {
        let ours = ErrorType::ProbeUnavailable;
        return Err(Refusal::of_problem("debugger_not_found", ours, problem));
    }
    Ok(json!({
        "summary": format!("rigd {} drives {}, and knows of no problem", status.version, target.name),
        "backend": target.driver,
        "executable": null,
        "probe_id": null,
        "version": format!("rigd {}", status.version),
    }))
}

pub(super) async fn probe(call: &mut Call<'_>, _: Nothing) -> Outcome {
    let started = SystemTime::now();
    let probed = call.ask(ProbeTarget::default()).await?;
    Ok(confirmed(&probed.summary, &probed.backend, started, json!({"target_detected": true})))
}

pub(super) async fn flash(call: &mut Call<'_>, arguments: Flash) -> Outcome {
    let Flash { image_path, artifact_id, reset_after_flash } = arguments;
    call.check_interlock("flashing").await?;
    let started = SystemTime::now();
    let image = Image::of(call, image_path, artifact_id).await?;
    let address = call.dialect.flash_address.filter(|_| image.is_raw);
    if image.is_raw && address.is_none() {
        let remedy =
            "flash an ELF or a HEX, or have the user add `--flash-address` to `hilctl mcp`";
        let summary = "a raw binary does not say where it goes";
        return Err(Failure::invalid_argument(summary, remedy).into());
    }
    let flashed = call.ask(FlashFirmware {
        artifact: image.id,
        target: None,
        address,
        verify: None,
        reset: Some(reset_after_flash),
        until: None,
        wait: None,
        port: None,
        mass_erase: None,
    });
    let flashed = flashed.await?;
    call.sessions().note_reset(flashed.cursor);
    let own = json!({
        "artifact": image.described,
        "verify": flashed.verified,
        "reset_after_flash": reset_after_flash,
    });
    Ok(confirmed(&flashed.summary, &flashed.backend, started, own))
}

pub(super) async fn reset(call: &mut Call<'_>, Reset { mode }: Reset) -> Outcome {
    let started = SystemTime::now();
    let ours = if matches!(mode, Mode::Run) { ResetMode::Run } else { ResetMode::Halt };
    let reset = call.ask(ResetTarget { mode: Some(ours), ..ResetTarget::default() }).await?;
    call.sessions().note_reset(reset.cursor);
    Ok(confirmed(&reset.summary, &reset.backend, started, json!({"mode": mode})))
}
