//! `describe_tool`.

use rigd_api::ops::{DescribeTool, Tool, ToolDescription};

use super::prelude::*;

impl Answer for DescribeTool {
    async fn answer(&self, _: &Call<'_>) -> Result<ToolDescription, Failure> {
        let Tool { spec, request_schema } = Tool::named(&self.tool)?;
        Ok(ToolDescription {
            summary: spec.description.to_owned(),
            arguments: request_schema(),
            example: spec.example.to_owned(),
        })
    }
}
