//! `hilctl init --project`

use rigd_project::files;
use rigd_project::shell::shell_word;

use crate::prelude::*;

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../../templates/", $name)))),*] };
}

const TEMPLATES: [(&str, &str); 8] = templates![
    "README.md",
    "rig.toml",
    "pytest.ini",
    "products/regulator.yaml",
    "fixtures/regulator.yaml",
    "suites/regulator.yaml",
    "tests/test_regulator.py",
    "tests/test_regulator.yaml"
];

pub fn lay_out(folder: &Path, json: bool) -> Result<()> {
    let (kept, new): (Vec<_>, Vec<_>) =
        TEMPLATES.into_iter().partition(|(name, _)| folder.join(name).symlink_metadata().is_ok());
    for (name, text) in &new {
        files::write_chosen(&folder.join(name), text, 0o666, "name a folder that you may write")?;
    }
    let [new, kept] = [new, kept].map(|files| Vec::from_iter(files.into_iter().map(|file| file.0)));
    let mut summary = format!("wrote {} in {}", counted(new.len(), "file"), folder.display());
    if !kept.is_empty() {
        summary += &format!(", and left what was there: {}", kept.join(", "));
    }
    let enter = (folder != Path::new(".")).then(|| format!("cd {}", shell_word(folder)));
    let runs = ["hilctl --rig rig.toml run suites", "pytest"].map(str::to_owned);
    let next = Vec::from_iter(enter.into_iter().chain(runs));
    let result = json!({
            "summary": summary,
            "project_root": std::path::absolute(folder).unwrap_or_default().to_string_lossy(),
            "created_files": new,
            "kept_files": kept,
            "next": next,
    });
    let steps = next.iter().map(|step| format!("  {step}"));
    let lines = [summary, "Try it on its virtual rig:".to_owned()].into_iter().chain(steps);
    output::print_result(&result, lines, json)
}
