//! `artifact_upload`.

use rigd_api::ops::{ArtifactUpload, Uploaded};
use rigd_base::Failure;

use super::handler::{Answer, Call};

impl Answer for ArtifactUpload {
    async fn answer(&self, call: &Call<'_>) -> Result<Uploaded, Failure> {
        call.hw.artifacts.upload(&call.setup.file.artifacts, self).await
    }
}
