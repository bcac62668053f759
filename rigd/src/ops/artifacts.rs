//! `artifact_upload`.

use rigd_api::ops::ArtifactUpload;

use super::prelude::*;

answers! { |request, call|
    ArtifactUpload => call.hw.artifacts.upload(&call.setup.file.artifacts, request),
}
