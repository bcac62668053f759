//! `list_specifications`, `get_specification` and `save_specification`.

use rigd_api::ops::{
    GetSpecification, ListSpecifications, SaveSpecification, SpecificationList,
    SpecificationOutline, SpecificationRead, SpecificationSaved,
};
use rigd_suite::manifest::product::{self, FOLDERS};
use serde_json::Map;

use crate::prelude::*;
use crate::products;

pub fn list(project: &Project, request: &ListSpecifications) -> Result<SpecificationList, Failure> {
    let files = products::all_files(project)?;
    let offset = request.offset.unwrap_or(0);
    let limit = request.limit.unwrap_or(ListSpecifications::DEFAULT_LIMIT);
    let items =
        Vec::from_iter(files.iter().skip(offset).take(limit).map(|file| outline(project, file)));
    let next_offset = Some(offset.saturating_add(limit)).filter(|&next| next < files.len());
    let mut summary = format!("{} in products/ and parts/", counted(files.len(), "specification"));
    match items.iter().filter(|item| item.problem.is_some()).count() {
        0 => {}
        wrong => summary += &format!(", {wrong} with mistakes"),
    }
    if let Some(next) = next_offset {
        summary += &format!("; the list is cut, and goes on with `offset` {next}");
    }
    Ok(SpecificationList { summary, count: files.len(), items, next_offset })
}

fn outline(project: &Project, file: &Path) -> SpecificationOutline {
    let path = files::name_in_project(file);
    match products::read(project, file) {
        Ok(product) => SpecificationOutline {
            id: product.id.0.clone(),
            path,
            name: Some(product.name.0.clone()),
            revision: product.revision.clone().map(|revision| revision.0),
            characteristics: product.characteristics.keys().cloned().collect(),
            problem: None,
        },
        Err(failure) => SpecificationOutline {
            id: file.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            path,
            problem: failure.summary.lines().next().map(str::to_owned),
            ..SpecificationOutline::default()
        },
    }
}

pub fn get(project: &Project, request: &GetSpecification) -> Result<SpecificationRead, Failure> {
    let file = products::find(project, &request.id)?;
    let product = products::read(project, &file)?;
    let path = files::name_in_project(&file);
    let characteristics = counted(product.characteristics.len(), "characteristic");
    Ok(SpecificationRead {
        summary: printable(&format!("{} in {path} has {characteristics}", product.id.0)),
        id: product.id.0.clone(),
        path,
        content: project.read_text(&file)?,
        data: (*product).clone(),
    })
}

pub fn save(project: &Project, request: &SaveSpecification) -> Result<SpecificationSaved, Failure> {
    // Even a person's `hilctl call` saves only into the project.
    let project = &project.confined()?;
    let content = match &request.content {
        Value::Object(fields) => {
            let mut all = Map::from_iter(request.id.clone().map(|id| ("id".into(), id.into())));
            all.extend(fields.clone());
            yaml(&all, 0)
        }
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    let checked =
        |name: &str| products::parse(project, name, content.clone().into())?.into_product();
    let file = match &request.path {
        Some(path) => PathBuf::from(path),
        None => place_of(project, &checked("content")?.id.0)?,
    };
    let real = project.resolve(&file)?;
    let path = files::name_in_project(&file);
    let id = checked(&path)?.id.0.clone();
    let shown = printable(&path);
    if let Some(other) = request.id.as_ref().filter(|given| given.trim() != id) {
        let summary =
            format!("`id` is `{}`, and that in `content` is `{id}`", shortened(other, 64));
        return Err(Failure::invalid_argument(printable(&summary), "leave `id` out"));
    }
    let is_one = |old: &str| product::is_meant_by(old) || products::read(project, &file).is_ok();
    let replaces = files::check_yaml_destination(
        &real,
        &shown,
        &content,
        request.overwrite,
        ("specification", &is_one),
    )?;
    let summary = if request.dry_run {
        format!("{id} is valid, and would be saved as {shown}; nothing was written")
    } else {
        files::save(&real, &path, &content)?;
        format!("saved {id} as {shown}")
    };
    Ok(SpecificationSaved { summary, id, path, written: !request.dry_run, replaces })
}

fn place_of(project: &Project, id: &str) -> Result<PathBuf, Failure> {
    let is_plain = |character: char| character.is_alphanumeric() || "-_.+".contains(character);
    if !id.chars().all(is_plain) || id.starts_with('.') || product::is_path(id) {
        return Err(Failure::invalid_argument(
            printable(&format!("the id `{}` cannot be the name of a file", shortened(id, 64))),
            "use letters, digits, `-` and `_`, or give `path`",
        ));
    }
    let folder =
        FOLDERS.into_iter().find(|folder| Path::new(folder).is_dir()).unwrap_or(FOLDERS[0]);
    Ok(products::find(project, id).unwrap_or_else(|_| format!("{folder}/{id}.yaml").into()))
}

/// Writes maps as blocks, a list with an entry to a line, and the rest as JSON, which is YAML too.
fn yaml(fields: &Map<String, Value>, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    let line = |(key, value): (&String, &Value)| {
        let is_word = key.starts_with(|character: char| character.is_ascii_alphabetic())
            && key.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
            && !key.eq_ignore_ascii_case("null");
        let key = if is_word { key.clone() } else { Value::from(&**key).to_string() };
        match value {
            Value::Object(inner) if !inner.is_empty() => {
                format!("{indent}{key}:\n{}", yaml(inner, depth + 1))
            }
            Value::Array(items) if items.iter().any(Value::is_object) => {
                let items = items.iter().map(|item| format!("{indent}  - {item}\n"));
                format!("{indent}{key}:\n{}", String::from_iter(items))
            }
            other => format!("{indent}{key}: {other}\n"),
        }
    };
    fields.iter().map(line).collect()
}
