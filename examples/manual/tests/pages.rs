//! Checks that the manual's samples are compiled and its links resolve.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

fn get_repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The README and the pages under `docs/`, as paths from the root.
fn list_pages() -> Vec<String> {
    let docs = fs::read_dir(get_repository_root().join("docs")).unwrap();
    let names = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    names.filter(|name| name.ends_with(".md")).chain(["README.md".into()]).collect()
}

fn parse_markdown(file: &Path) -> Vec<Event<'static>> {
    let text = fs::read_to_string(file).unwrap();
    Parser::new_ext(&text, Options::ENABLE_TABLES).map(Event::into_static).collect()
}

fn list_links(page: &str) -> impl Iterator<Item = String> {
    parse_markdown(&get_repository_root().join(page)).into_iter().filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => Some(dest_url.to_string()),
        _ => None,
    })
}

/// The anchors that GitHub generates for the headings in `file`.
fn list_anchors(file: &Path) -> Vec<String> {
    let mut anchors = Vec::new();
    let mut heading = String::new();
    for event in parse_markdown(file) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                heading
                    .retain(|character| character.is_alphanumeric() || " -_".contains(character));
                anchors.push(heading.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_rust_sample_is_a_doctest() {
    for page in list_pages() {
        for event in parse_markdown(&get_repository_root().join(&page)) {
            if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info_string))) = event
                && info_string.starts_with("rust")
            {
                assert!(!info_string.contains("ignore"), "{page} has a sample that is ignored");
                assert!(include_str!("../src/lib.rs").contains(&page), "add {page} to src/lib.rs");
            }
        }
    }
}

#[test]
fn every_relative_link_resolves() {
    let mut broken_links = Vec::new();
    for page in list_pages() {
        let page_path = get_repository_root().join(&page);
        for link in list_links(&page).filter(|link| !link.contains("://")) {
            let (path, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let file =
                if path.is_empty() { page_path.clone() } else { page_path.with_file_name(path) };
            if !file.exists()
                || !(anchor.is_empty()
                    || list_anchors(&file).iter().any(|candidate| candidate == anchor))
            {
                broken_links.push(format!("{page}: {link}"));
            }
        }
    }
    assert!(broken_links.is_empty(), "{broken_links:#?}");
}

#[test]
fn the_readme_lists_every_page() {
    for page in list_pages().into_iter().filter(|page| page != "README.md") {
        assert!(
            list_links("README.md").any(|link| link == page),
            "the README does not list {page}"
        );
    }
}
