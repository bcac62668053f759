//! Every link of the manual, and every page that the source names, exists.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;
use rigd_testkit::workspace;
use walkdir::{DirEntry, WalkDir};

/// The files of the checkout, without those of builds and tools.
fn files() -> impl Iterator<Item = PathBuf> {
    let is_made = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_at_top = entry.depth() == 1;
        (name.starts_with('.') && entry.depth() > 0 && name != ".ci")
            || (is_at_top && ["target", "dist"].contains(&&*name))
    };
    let entries = WalkDir::new(workspace()).into_iter().filter_entry(move |entry| !is_made(entry));
    entries.map(Result::unwrap).filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path)
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let root = workspace();
    files().filter(move |path| {
        is_markdown(path) && (path.starts_with(root.join("docs")) || path.parent() == Some(&root))
    })
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

fn relative_links(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let links = Parser::new_ext(&text, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    links.filter(|link| !link.contains("://")).map(|link| link.to_string()).collect()
}

/// The anchors of the page's headings, as GitHub and GitLab spell them.
fn anchors(page: &Path) -> Vec<String> {
    let mut anchors = Vec::new();
    let mut heading = String::new();
    for event in Parser::new(&fs::read_to_string(page).unwrap()) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                heading.retain(|letter| letter.is_alphanumeric() || " -_".contains(letter));
                anchors.push(heading.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

/// Whether `link` leads somewhere. A link with no path is within `page`.
fn exists(folder: &Path, page: &Path, link: &str) -> bool {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let file = if path.is_empty() { page.to_owned() } else { folder.join(path) };
    file.exists() && (anchor.is_empty() || anchors(&file).iter().any(|other| other == anchor))
}

#[test]
fn every_link_of_the_manual_leads_somewhere() {
    let mut checked = 0;
    let mut broken = Vec::new();
    for page in pages() {
        for link in relative_links(&page) {
            checked += 1;
            if !exists(page.parent().unwrap(), &page, &link) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(checked > 100, "only {checked} links were found");
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_lists_every_page() {
    let docs = workspace().join("docs");
    let index = docs.join("README.md");
    let listed: Vec<_> = relative_links(&index).iter().map(|link| docs.join(link)).collect();
    let mut missing: Vec<_> = pages().filter(|page| page.starts_with(&docs)).collect();
    assert!(missing.len() > 1);
    missing.retain(|page| *page != index && !listed.contains(page));
    assert!(missing.is_empty(), "{missing:#?}");
}

#[test]
fn every_page_that_the_source_names_exists() {
    let mention = Regex::new(r"\bdocs/[\w/-]+\.md(#[\w-]+)?").unwrap();
    let root = workspace();
    let mut checked = 0;
    let mut broken = Vec::new();
    for file in files() {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        for path in mention.find_iter(&text).map(|found| found.as_str()) {
            checked += 1;
            if !exists(&root, &file, path) {
                broken.push(format!("{}: {path}", file.display()));
            }
        }
    }
    assert!(checked > 10, "only {checked} paths were found");
    assert!(broken.is_empty(), "{broken:#?}");
}
