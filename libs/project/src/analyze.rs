//! `analyze_component`

pub mod contract;
mod corpus;

use rigd_api::ops::{AnalyzeComponent, Operation};
use rigd_base::contract::ComponentAnalysis;

use crate::files::name_in_project;

use crate::prelude::*;

/// `bench` is asked for its DBCs only if the request names none.
pub async fn analyze_component(
    bench: Option<&Bench>,
    project: &Project,
    request: &AnalyzeComponent,
) -> Result<ComponentAnalysis, Failure> {
    request.check()?;
    let source = place(project, &request.source_path)?;
    let others = request.dependencies.iter().chain(&request.repo_root);
    let dependencies = others.map(|typed| place(project, typed)).collect::<Result<Vec<_>, _>>()?;
    let mut warnings = Vec::new();
    let dbcs = corpus::gather(bench, project, request, &mut warnings).await?;
    let component = request.component_name.trim().to_owned();
    let defines = request.defines.clone();
    let readable = project.clone();
    let analysing = tokio::task::spawn_blocking(move || {
        rigd_analysis::analyze(&rigd_analysis::Request {
            component: &component,
            source: &source,
            dependencies: &dependencies,
            defines: &defines,
            dbcs: &dbcs,
            may_read: &|path| readable.resolve(path).is_ok(),
        })
    });
    let mut analysis = analysing.await.expect("the analysis is never cancelled")?;
    analysis.warnings.append(&mut warnings);
    if request.ai_provider.is_some() {
        analysis.warnings.push("the AI provider was not asked: the analysis needs no model".into());
    }
    if !request.dry_run {
        contract::save(project, request, &mut analysis)?;
    }
    Ok(analysis)
}

/// Gives the path as the user would name it, once it is known to be in the roots.
fn place(project: &Project, typed: &str) -> Result<PathBuf, Failure> {
    let real = project.resolve(Path::new(typed))?;
    let short = PathBuf::from(name_in_project(&real));
    Ok(if short.exists() && real.is_absolute() && Path::new(typed).is_relative() {
        short
    } else {
        real
    })
}
