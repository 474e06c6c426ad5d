//! Treats the page at `/LOCALE/PATH` as the translation of the page at `/PATH`.

use std::collections::HashSet;

use sqlx::SqliteConnection;

use super::SourcePage;
use crate::cms::LOCALES;

const LANGUAGES: &str = "ar bg bn ca cs da de el es et fa fi fr he hi hr hu id it ja ko lt lv ms nb \
    nl no pl pt ro ru sk sl sr sv sw ta th tr uk ur vi zh";

/// Splits `/pt-br/news` into `pt-br` and `/news`, if the first segment can be a language tag.
fn split_locale(path: &str) -> Option<(&str, &str)> {
    let path = path.strip_prefix('/')?;
    let (locale, rest) = path.find('/').map_or((path, "/"), |index| path.split_at(index));
    let (language, subtag) = locale.split_once('-').unwrap_or((locale, ""));
    let is_subtag = matches!(&*subtag.to_lowercase(), "" | "hans" | "hant")
        || subtag.len() == 2 && subtag.bytes().all(|byte| byte.is_ascii_alphabetic());
    (is_subtag && LANGUAGES.split(' ').any(|known| known == language)).then_some((locale, rest))
}

/// Sets the locale of each translation. A name such as `it` can also be a section's, so it is a
/// locale only if the site has it, or if a page below it has a source.
pub(super) async fn assign_locales(
    db: &mut SqliteConnection,
    pages: &mut [SourcePage],
) -> sqlx::Result<()> {
    let stored_paths = sqlx::query_scalar("SELECT path FROM pages").fetch_all(&mut *db).await?;
    let mut paths: HashSet<String> = stored_paths.into_iter().collect();
    paths.extend(pages.iter().map(|page| page.path.clone()));
    let translations = paths.iter().filter_map(|path| split_locale(path));
    let translations = translations.filter(|(_, source)| *source != "/" && paths.contains(*source));
    let locales: HashSet<_> = translations.map(|(locale, _)| locale).chain(LOCALES).collect();
    for page in pages {
        let locale = split_locale(&page.path).map(|(locale, _)| locale);
        page.locale = locale.filter(|locale| locales.contains(locale)).map(str::to_owned);
    }
    Ok(())
}

/// Records the imported revision of the source of `page`. Unless `has_changed`, an existing record
/// stays, so a translation becomes outdated when only its source changes.
pub(super) async fn record_source(
    db: &mut SqliteConnection,
    page: &SourcePage,
    has_changed: bool,
) -> sqlx::Result<()> {
    let Some((_, source_path)) = page.locale.as_ref().and(split_locale(&page.path)) else {
        return Ok(());
    };
    let upsert = sqlx::query(
        "INSERT INTO translations
         SELECT page.id, source.id, coalesce(source.imported, source.published, source.latest)
         FROM pages AS page, pages AS source WHERE page.path = ?1 AND source.path = ?2
         ON CONFLICT DO UPDATE SET source_revision = excluded.source_revision WHERE ?3",
    );
    upsert.bind(&page.path).bind(source_path).bind(has_changed).execute(db).await.map(drop)
}
