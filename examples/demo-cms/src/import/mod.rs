//! Importing a directory of pages and their files.

mod assets;
mod config;
mod date;
mod document;
mod front_matter;
mod routes;
mod source;
mod store;
mod translations;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use walkdir::{DirEntry, WalkDir};

pub(crate) use assets::get_image_type;
use config::{CONFIG_FILE, SiteConfig};
pub(crate) use source::SourcePage;
use source::Syntax;

const MAX_FILE_BYTES: u64 = 5_000_000;
const NOT_A_PLAIN_FILE: &str = "it is a link or a special file, and only plain files are read";
/// Directories of templates, dependencies and build output.
const NON_CONTENT_DIRECTORIES: [&str; 5] =
    ["_includes", "_layouts", "_sass", "_site", "node_modules"];

/// The result of an import.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ImportReport {
    /// How many pages are new.
    pub added: usize,
    /// How many got a new revision.
    pub updated: usize,
    /// How many files are as they were at the last import.
    pub unchanged: usize,
    /// The files that were not imported.
    pub skipped: Vec<SkippedFile>,
    /// The files that are not pages, by their paths relative to the import directory.
    pub media: Vec<String>,
}

/// A file that was not imported.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SkippedFile {
    /// Its path relative to the import directory.
    pub file: String,
    /// Why, and how to fix it.
    pub reason: String,
}

/// The contents of a directory, ready to store.
#[derive(Default)]
pub(crate) struct ImportDirectory {
    name: String,
    config: SiteConfig,
    pages: Vec<SourcePage>,
    /// Where to read images from. The sample site has none.
    root: Option<PathBuf>,
    /// The path and size of each file that is not a page.
    assets: Vec<(String, u64)>,
    skipped: Vec<SkippedFile>,
}

impl ImportDirectory {
    pub fn new(pages: Vec<SourcePage>, assets: Vec<(String, u64)>) -> Self {
        Self { pages, assets, ..Self::default() }
    }

    pub fn read(source_directory: &Path) -> Result<Self> {
        let root = source_directory
            .canonicalize()
            .with_context(|| format!("cannot read {}", source_directory.display()))?;
        ensure!(root.is_dir(), "{} is not a directory", source_directory.display());
        let name = root.file_name().unwrap_or_default().to_string_lossy().into();
        let mut directory = Self { name, root: Some(root.clone()), ..Self::default() };
        directory.load_config(&root);
        let to_relative_path = |path: &Path| {
            let parts = path.strip_prefix(&root).unwrap_or(path).iter();
            parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
        };
        let is_visible = |entry: &DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let mut entries =
            WalkDir::new(&root).sort_by_file_name().into_iter().filter_entry(is_visible);
        while let Some(entry) = entries.next() {
            match entry {
                Ok(entry)
                    if entry.depth() > 0
                        && directory.config.is_excluded(&to_relative_path(entry.path())) =>
                {
                    if entry.file_type().is_dir() {
                        entries.skip_current_dir();
                    }
                    let reason = format!("it matches `exclude` in {CONFIG_FILE}");
                    directory
                        .skipped
                        .push(SkippedFile { file: to_relative_path(entry.path()), reason });
                }
                Ok(entry) if !entry.file_type().is_dir() => {
                    directory.add_file(to_relative_path(entry.path()), &entry);
                }
                Ok(entry) => {
                    if entry.depth() > 0
                        && NON_CONTENT_DIRECTORIES.iter().any(|name| entry.file_name() == *name)
                    {
                        entries.skip_current_dir();
                        let reason = "the directory holds templates or build files".into();
                        directory
                            .skipped
                            .push(SkippedFile { file: to_relative_path(entry.path()), reason });
                    }
                }
                Err(error) => {
                    let file = to_relative_path(error.path().unwrap_or(&root));
                    directory.skipped.push(SkippedFile { file, reason: error.to_string() });
                }
            }
        }
        let lines =
            directory.skipped.iter().map(|file| format!("\n{}: {}", file.file, file.reason));
        let reasons: String = lines.collect();
        let source_directory = source_directory.display();
        ensure!(
            !directory.pages.is_empty(),
            "{source_directory} has no Markdown file or other page that can be imported{reasons}"
        );
        Ok(directory)
    }

    /// An invalid configuration is reported, and the import continues without it.
    fn load_config(&mut self, root: &Path) {
        let entries = WalkDir::new(root.join(CONFIG_FILE)).follow_root_links(false);
        let Some(Ok(entry)) = entries.into_iter().next() else { return };
        match read_text(&entry).and_then(|text| SiteConfig::parse(&text)) {
            Ok(config) => self.config = config,
            Err(reason) => self.skipped.push(SkippedFile { file: CONFIG_FILE.into(), reason }),
        }
    }

    fn add_file(&mut self, file: String, entry: &DirEntry) {
        let syntax = Syntax::from_file_name(&file);
        let page = match syntax {
            None if !entry.path().is_dir() => Ok(None),
            _ => read_text(entry).and_then(|text| SourcePage::parse(&file, &text)),
        };
        match page {
            Ok(Some(mut page)) => {
                if page.path == "/" && page.has_fallback_title {
                    page.title = self.config.get_site_title().unwrap_or("Home").to_owned();
                }
                return self.pages.push(page);
            }
            Ok(None) => {}
            Err(reason) => {
                self.skipped.push(SkippedFile { file: file.clone(), reason });
                // Unreadable HTML or JSON can still be a download that pages link to.
                if !matches!(syntax, Some(Syntax::Html | Syntax::Json)) {
                    return;
                }
            }
        }
        self.assets.push((file, entry.metadata().map_or(0, |metadata| metadata.len())));
    }

    /// The title of the home page, or else the directory's name.
    pub fn get_site_name(&self) -> String {
        let home = self.pages.iter().find(|page| page.path == "/");
        home.map_or(&self.name, |page| &page.title).clone()
    }
}

fn read_text(entry: &DirEntry) -> Result<String, String> {
    if !entry.file_type().is_file() {
        return Err(NOT_A_PLAIN_FILE.into());
    }
    if entry.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
        return Err(format!("it is larger than {MAX_FILE_BYTES} bytes"));
    }
    std::fs::read_to_string(entry.path()).map_err(|error| error.to_string())
}
