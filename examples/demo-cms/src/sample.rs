//! The sample site: a fictional tool library, with at least one defect for each built-in check.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};
use sqlx::SqliteConnection;

use crate::cms::content_types::{EVENT, STARTS, TAGS, VENUE};
use crate::cms::records::{self, FORM, MENU, SETTING};
use crate::cms::{Draft, Role};
use crate::import::{ImportDirectory, SourcePage};

macro_rules! files {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../sample/", $name)))),*] };
}

const PAGES: [(&str, &str); 8] = files![
    "index.md",
    "membership.md",
    "visit.md",
    "catalogue.md",
    "volunteer.md",
    "contact.md",
    "news/2026-11-14-repair-cafe.md",
    "news/2025-03-02-seed-swap.md",
];

pub(crate) const NAME: &str = "Wrenfold Tool Library";
pub(crate) const URL: &str = "https://wrenfold.example.org";

const ASSETS: [(&str, u64); 5] = [
    ("files/terms.pdf", 84_000),
    ("images/divider.svg", 600),
    ("images/map.png", 142_000),
    ("images/repair-bench.jpg", 310_000),
    ("images/shed.jpg", 2_400_000),
];

/// Generates ten weeks of visits and submissions, ending on the day the site is created.
const ACTIVITY_SQL: &str = "
    CREATE TEMP TABLE days AS WITH RECURSIVE ago(n) AS
        (SELECT 1 UNION ALL SELECT n + 1 FROM ago WHERE n < 70) SELECT n FROM ago;
    INSERT INTO visits
    SELECT date('now', -n || ' days'), path, column1, (n * 7 + id * 3) % 5 + 24 / (id + column2 + n / 30),
        (n * 7 + id * 3) % 5 + 40 / (id + column2 + n / 30)
    FROM days, pages, (VALUES ('', 0), ('search.example', 2), ('town-forum.example', 9))
    WHERE published IS NOT NULL;
    INSERT INTO submissions (form, received_at, answers)
    SELECT 'volunteer', unixepoch('now', -n || ' days'),
        json_object('name', 'Visitor ' || n, 'message', 'I can help on Saturdays.')
    FROM days WHERE n % 9 = 0;
    INSERT INTO vitals VALUES ('/', 'lcp', 3400), ('/', 'cls', 0.02), ('/visit', 'lcp', 1200);
    DROP TABLE days;";

fn list_initial_records() -> [(&'static str, &'static str, Value); 5] {
    let menu = json!([
        {"label": "Membership", "path": "/membership"},
        {"label": "Visit", "path": "/visit"},
    ]);
    [
        (SETTING, "tagline", json!("Borrow more, buy less")),
        (SETTING, "brand_voice", json!("Plain, friendly and short, in British English.")),
        (SETTING, "banned_words", json!("world-class, cutting-edge, synergy")),
        (MENU, "main", menu),
        (FORM, "volunteer", json!({"title": "Volunteer", "fields": ["name", "message"]})),
    ]
}

const ARTICLES: [(&str, &str); 1] = files!["choosing-a-saw.json"];

async fn import_files(
    db: &mut SqliteConnection,
    files: &[(&str, &str)],
    assets: &[(&str, u64)],
) -> Result<()> {
    let pages = files.iter().filter_map(|(file, text)| SourcePage::parse(file, text).transpose());
    let directory = ImportDirectory::new(
        pages.collect::<Result<_, _>>().map_err(|error| anyhow!(error))?,
        assets.iter().map(|&(file, bytes)| (file.into(), bytes)).collect(),
    );
    let report = directory.store(db).await?;
    ensure!(report.skipped.is_empty(), "the sample site is broken: {:?}", report.skipped);
    Ok(())
}

async fn add_event(db: &mut SqliteConnection) -> sqlx::Result<()> {
    let fields = [
        (STARTS, "2027-03-13T10:00:00+00:00"),
        (VENUE, "Wrenfold village hall"),
        (TAGS, r#"["workshop","families"]"#),
    ];
    let fields = BTreeMap::from(fields.map(|(name, value)| (name.into(), value.into())));
    let draft = Draft {
        title: "Build a bird box",
        description: "A morning of sawing and nailing for children aged six and up, with an adult.",
        body: "We supply the timber and the nails. Each child takes a bird box home.",
        fields: Some(&fields),
        note: "Imported",
        ..Draft::default()
    };
    let page_id = draft.create(db, "/bird-box", EVENT).await?;
    Draft::publish(db, page_id, None).await
}

pub(crate) async fn add_content(db: &mut SqliteConnection) -> Result<()> {
    import_files(db, &PAGES, &ASSETS).await?;
    let draft = Draft {
        title: "A van for hire",
        body: "From next spring, members may be able to hire the library's van by the hour.",
        author: Some(Role::Author.name()),
        note: "Waiting for the insurance quote",
        ..Draft::default()
    };
    draft.create(db, "/van", "page").await?;
    let comment = sqlx::query(
        "INSERT INTO comments (page, visitor, text)
         SELECT id, 'A member', 'Is there anywhere to lock a bicycle?' FROM pages WHERE path = '/visit'",
    );
    comment.execute(&mut *db).await?;
    for (kind, name, value) in list_initial_records() {
        records::put_record(db, kind, name, &value, None).await?;
    }
    sqlx::raw_sql(ACTIVITY_SQL).execute(&mut *db).await?;
    import_files(db, &ARTICLES, &[]).await?;
    Ok(add_event(db).await?)
}
