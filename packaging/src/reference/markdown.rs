//! Templates, tables and links.

const NOTICE: &str = "<!-- Generated from the code and packaging/src/reference. To update it: \
                      cargo run -p rigd-manuals -- --update . -->";

/// The names between `{{` and `}}` in `template`.
pub fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    template.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0))
}

/// Makes a page of `template`. `part` gives the text of each placeholder, or `None` for a name
/// that it does not know.
pub fn fill(template: &str, part: &dyn Fn(&str) -> Option<String>) -> String {
    let mut page = template.replacen("\n\n", &format!("\n\n{NOTICE}\n\n"), 1);
    for name in placeholders(template) {
        let text = part(name).unwrap_or_else(|| panic!("nothing fills the placeholder `{name}`"));
        page = page.replacen(&format!("{{{{{name}}}}}"), text.trim_end(), 1);
    }
    page
}

/// A table with no rows is left out.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let line = |row: [String; N]| {
        let cells = row.map(|cell| cell.replace('\n', " ").replace('|', "\\|"));
        format!("| {} |\n", cells.join(" | "))
    };
    let lines: String = rows.into_iter().map(line).collect();
    if lines.is_empty() {
        return lines;
    }
    format!("| {} |\n|{}\n{lines}", header.join(" | "), " --- |".repeat(N))
}

/// Joins the parts that are not empty, with a blank line between them.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    let parts = parts.into_iter().filter(|part| !part.is_empty());
    parts.map(|part| part.trim_end().to_owned()).collect::<Vec<_>>().join("\n\n")
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}

pub fn code(text: impl std::fmt::Display) -> String {
    format!("`{text}`")
}

pub fn tool_link(name: &str) -> String {
    format!("[`{name}`](tools.md#{name})")
}
