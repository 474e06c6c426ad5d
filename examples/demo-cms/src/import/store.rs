//! Saves an import directory's pages, redirects and files.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use sqlx::SqliteConnection;

use super::{ImportDirectory, ImportReport, SkippedFile, SourcePage, assets, routes, translations};
use crate::cms::Draft;
use crate::cms::content_types::BodyFormat;
use crate::cms::paths::{convert_file_path, normalize_path};

enum Outcome {
    Added,
    Updated,
    Unchanged,
    Skipped(String),
}

impl ImportDirectory {
    pub async fn store(mut self, db: &mut SqliteConnection) -> Result<ImportReport> {
        let skipped = std::mem::take(&mut self.skipped);
        let mut report = ImportReport { skipped, ..ImportReport::default() };
        assign_dated_paths(db, &mut self.pages).await?;
        translations::assign_locales(db, &mut self.pages).await?;
        // A translation records its source's revision, so sources are saved first.
        self.pages.sort_by_key(|page| page.locale.is_some());
        let mut files_by_path = HashMap::new();
        let mut bundles = HashMap::new();
        let post_permalink = self.config.get_post_permalink();
        for page in &self.pages {
            let first_file = *files_by_path.entry(&page.path).or_insert(&page.file);
            let outcome = match first_file == &page.file {
                true if let Some(target) = &page.redirect_target => {
                    if !page.draft {
                        insert_route(db, &page.path, Some(target), None).await?;
                        store_aliases(db, page, post_permalink).await?;
                    }
                    Outcome::Skipped(format!("it is a redirect to {target}, not a page"))
                }
                true => store_page(db, page).await?,
                false => Outcome::Skipped(format!("{first_file} also has the path {}", page.path)),
            };
            match outcome {
                Outcome::Added => report.added += 1,
                Outcome::Updated => report.updated += 1,
                Outcome::Unchanged => report.unchanged += 1,
                Outcome::Skipped(reason) => {
                    report.skipped.push(SkippedFile { file: page.file.clone(), reason });
                    continue;
                }
            }
            translations::record_source(db, page, !matches!(outcome, Outcome::Unchanged)).await?;
            store_aliases(db, page, post_permalink).await?;
            bundles.extend(page.get_bundle_directory().map(|directory| (directory, &page.path)));
        }
        for (file, size) in &self.assets {
            // A file beside an `index.md` is served beside that page, wherever the page is.
            let (directory, name) = file.rsplit_once('/').unwrap_or(("", file));
            let file_path = convert_file_path(file);
            let bundle_path = bundles
                .get(directory)
                .map(|page| normalize_path(&format!("{page}{}", convert_file_path(name))));
            if bundle_path.is_some() {
                insert_route(db, &file_path, bundle_path.as_deref(), None).await?;
            }
            let path = bundle_path.as_ref().unwrap_or(&file_path);
            insert_route(db, path, None, Some(i64::try_from(*size)?)).await?;
            if let Some(alias) = routes::strip_html_suffix(path) {
                insert_fallback_redirect(db, &normalize_path(alias), path).await?;
            }
            if let Some((root, media_type)) = self.root.as_ref().zip(assets::get_image_type(file)) {
                match assets::read_image(&root.join(file)) {
                    Ok(bytes) => assets::store_image(db, path, media_type, &bytes).await?,
                    Err(reason) => report.skipped.push(SkippedFile { file: file.clone(), reason }),
                }
            }
            report.media.push(file.clone());
        }
        Ok(report)
    }
}

/// Of the dated files that share a path, all but one keep the date in it. A file stays at the path
/// that an earlier import gave it, so adding an older post overwrites nothing.
async fn assign_dated_paths(
    db: &mut SqliteConnection,
    pages: &mut [SourcePage],
) -> sqlx::Result<()> {
    let mut used_paths = HashSet::new();
    let mut new_pages = Vec::new();
    for page in pages {
        let query =
            sqlx::query_scalar("SELECT target FROM routes WHERE path = ? AND target NOT NULL");
        let previous_path: Option<String> = match page.dated_path {
            Some(_) => query.bind(convert_file_path(&page.file)).fetch_optional(&mut *db).await?,
            None => Some(page.path.clone()),
        };
        match previous_path {
            Some(path) if path == page.path || Some(&path) == page.dated_path.as_ref() => {
                used_paths.insert(path.clone());
                page.path = path;
            }
            _ => new_pages.push(page),
        }
    }
    for page in new_pages {
        if !used_paths.insert(page.path.clone())
            && let Some(dated_path) = page.dated_path.take()
        {
            page.path = dated_path;
        }
    }
    Ok(())
}

async fn store_page(db: &mut SqliteConnection, page: &SourcePage) -> sqlx::Result<Outcome> {
    let saved_at = page.date.map(|date| date.timestamp());
    let note = if page.draft { "Imported as a draft" } else { "Imported" };
    let owner = page.owner.as_deref();
    let SourcePage { title, description, body, path, .. } = page;
    let draft = Draft { title, description, body, owner, note, saved_at, ..Draft::default() };
    let existing: Option<(i64, String, bool, bool)> = sqlx::query_as(
        "SELECT id, kind, latest IS imported AND locked_by IS NULL,
            (title, description, body, saved_at, note, owner) IS (?, ?, ?, ?, ?, coalesce(?, owner))
         FROM pages LEFT JOIN revisions ON page = id AND number = imported WHERE path = ?",
    )
    .bind(title)
    .bind(description)
    .bind(body)
    .bind(saved_at)
    .bind(note)
    .bind(owner)
    .bind(path)
    .fetch_optional(&mut *db)
    .await?;
    let (id, outcome) = match existing {
        None => (draft.create(db, path, page.kind).await?, Outcome::Added),
        Some((id, _, _, true)) => {
            // Version 0.1.0 imported translations without a locale.
            let update = sqlx::query(
                "UPDATE pages SET locale = ?1 WHERE id = ?2 AND locale IS NULL AND ?1 NOT NULL",
            );
            if update.bind(&page.locale).bind(id).execute(&mut *db).await?.rows_affected() > 0 {
                Draft::refresh(db, id).await?;
            }
            return Ok(Outcome::Unchanged);
        }
        Some((_, _, false, false)) => {
            return Ok(Outcome::Skipped(format!(
                "{path} was edited or locked in the CMS, and is kept"
            )));
        }
        // All revisions of a page have one kind, and the published one must stay readable.
        Some((_, kind, ..))
            if page.draft && BodyFormat::from_kind(&kind) != BodyFormat::from_kind(page.kind) =>
        {
            return Ok(Outcome::Skipped(format!("a draft cannot change the format of {path}")));
        }
        Some((id, ..)) => {
            draft.save(db, id).await?;
            (id, Outcome::Updated)
        }
    };
    let update =
        sqlx::query("UPDATE pages SET imported = latest, kind = ?, locale = ? WHERE id = ?");
    update.bind(page.kind).bind(&page.locale).bind(id).execute(&mut *db).await?;
    if !page.draft {
        Draft::publish(db, id, saved_at).await?;
    }
    Ok(outcome)
}

async fn store_aliases(
    db: &mut SqliteConnection,
    page: &SourcePage,
    post_permalink: Option<&str>,
) -> sqlx::Result<()> {
    // Pages often link to each other by the names of their files.
    let file_path = convert_file_path(&page.file);
    for alias in page.redirects.iter().chain([&file_path]) {
        // A self-redirect would replace the route of a `redirect_to` file.
        if *alias != page.path {
            insert_route(db, alias, Some(&page.path), None).await?;
        }
    }
    for alias in routes::list_generated_paths(page, post_permalink) {
        insert_fallback_redirect(db, &alias, &page.path).await?;
    }
    Ok(())
}

async fn insert_route(
    db: &mut SqliteConnection,
    path: &str,
    target: Option<&str>,
    bytes: Option<i64>,
) -> sqlx::Result<()> {
    let insert = sqlx::query("INSERT OR REPLACE INTO routes VALUES (?, ?, ?)");
    insert.bind(path).bind(target).bind(bytes).execute(db).await.map(drop)
}

/// Adds a redirect, unless `path` already has a route.
async fn insert_fallback_redirect(
    db: &mut SqliteConnection,
    path: &str,
    target: &str,
) -> sqlx::Result<()> {
    let insert = sqlx::query("INSERT OR IGNORE INTO routes VALUES (?, ?, NULL)");
    insert.bind(path).bind(target).execute(db).await.map(drop)
}
