//! `analyze_component`

pub mod contract;
mod corpus;

use std::path::{Path, PathBuf};

use rigd_api::ops::{AnalyzeComponent, ComponentAnalysis, Operation};
use rigd_base::Failure;

use crate::roots::Roots;
use crate::suites::name_in_project;
use crate::target::Target;

/// `target` is asked for its DBCs only if the request names none.
pub async fn analyze_component(
    target: Option<&Target>,
    roots: &Roots,
    request: &AnalyzeComponent,
) -> Result<ComponentAnalysis, Failure> {
    request.check()?;
    let source = place(roots, &request.source_path)?;
    let others = request.dependencies.iter().chain(&request.repo_root);
    let dependencies = others.map(|it| place(roots, it)).collect::<Result<Vec<_>, _>>()?;
    let mut warnings = Vec::new();
    let dbcs = corpus::gather(target, roots, request, &mut warnings).await?;
    let (component, defines) = (request.component_name.trim().to_owned(), request.defines.clone());
    let readable = roots.clone();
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
        analysis.warnings.push("`ai_provider` was not asked: the analysis needs no model".into());
    }
    if !request.dry_run {
        contract::save(roots, request, &mut analysis)?;
    }
    Ok(analysis)
}

/// As the user would name it, once it is known to be in the roots.
fn place(roots: &Roots, typed: &str) -> Result<PathBuf, Failure> {
    let real = roots.resolve(Path::new(typed))?;
    let short = PathBuf::from(name_in_project(&real));
    Ok(if short.exists() && real.is_absolute() && Path::new(typed).is_relative() {
        short
    } else {
        real
    })
}
