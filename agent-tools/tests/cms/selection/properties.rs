//! A paged host, a host that implements only `list`, and a naive oracle agree on random queries.

use std::cmp::Reverse;

use chrono::DateTime;
use fastrand::Rng;
use serde_json::{Value, json};
use site_agent_tools::cms::{Entity, Status};
use site_agent_tools::permission::{READ, READ_DRAFTS};

use super::host::{ListHost, PagedHost, Site, build_entity};

const WORDS: [&str; 4] = ["rye", "oat", "malt", "spelt"];
const TAGS: [(&str, &str); 2] = [("t1", "Bread"), ("t4", "Merger")];

/// The facts from which one revision is generated, and against which the oracle matches.
struct Revision {
    id: String,
    kind: &'static str,
    section: &'static str,
    locale: Option<&'static str>,
    status: Status,
    /// Days after 2026-01-01.
    day: i64,
    words: Vec<&'static str>,
    tag_id: Option<&'static str>,
    link: Option<&'static str>,
    has_venue: bool,
}

impl Revision {
    fn generate(rng: &mut Rng, id: usize, status: Status) -> Self {
        Self {
            id: id.to_string(),
            kind: rng.choice(["event", "article"]).unwrap(),
            section: rng.choice(["/news", "/newsletter"]).unwrap(),
            locale: rng.choice([None, Some("fr")]).unwrap(),
            status,
            day: rng.i64(0..9),
            words: (0..rng.usize(..8)).map(|_| rng.choice(WORDS).unwrap()).collect(),
            tag_id: rng.choice([None, Some(TAGS[0].0), Some(TAGS[1].0)]).unwrap(),
            link: rng.choice([None, Some("/a"), Some("/b")]).unwrap(),
            has_venue: rng.bool(),
        }
    }

    fn build_entity(&self, rng: &mut Rng) -> Entity {
        let path = format!("{}/{}", self.section, self.id);
        let mut entity = build_entity(&self.id, self.kind, &path);
        entity.status = self.status;
        entity.locale = self.locale.map(Into::into);
        // Noon in UTC is the same day in the site's zone.
        entity.updated = DateTime::from_timestamp_secs(1_767_268_800 + self.day * 86_400);
        let words = self.words.iter().map(|word| match rng.u8(..3) {
            0 => word.to_uppercase(),
            1 => format!("{}<b>{}</b>", &word[..1], &word[1..]),
            _ => word.to_string(),
        });
        let mut text = Vec::from_iter(words).join(" ");
        if let Some(link) = self.link {
            let prefix = rng.choice(["", "..", "https://example.org"]).unwrap();
            text += &format!(" <a href='{prefix}{link}'>link</a>");
        }
        let tags = json!(self.tag_id.as_slice());
        if self.kind == "event" {
            let venue = if self.has_venue { "Hall" } else { "" };
            return entity.field("body", text).field("venue", venue).json_field("tags", &tags);
        }
        let card = json!({"type": "card", "value": {"tags": tags}});
        entity.json_field("body", &json!([{"type": "text", "value": text}, card]))
    }

    fn count_matches(&self, phrase: &str) -> usize {
        self.words.join(" ").matches(phrase).count()
    }

    fn meets_condition(&self, name: &str, value: &str) -> bool {
        match name {
            "kind" => self.kind == value,
            "locale" => self.locale.unwrap_or("en") == value,
            "section" => self.section == value,
            "since" => self.day >= 3,
            "before" => self.day < 6,
            "term" => TAGS.iter().any(|&(id, name)| self.tag_id == Some(id) && name == value),
            "missing" => self.kind == "event" && !self.has_venue,
            "contains" => self.count_matches(value) > 0,
            "links_to" => self.link == Some(value),
            _ => match value {
                "draft" => self.status != Status::Published,
                "in_review" => self.status == Status::InReview,
                _ => true,
            },
        }
    }
}

fn generate_query(rng: &mut Rng) -> Value {
    let options: [(&str, &[&str]); 9] = [
        ("kind", &["event", "article"]),
        ("locale", &["en", "fr"]),
        ("section", &["/news"]),
        ("since", &["2026-01-04"]),
        ("before", &["2026-01-07"]),
        ("term", &["Bread", "Merger"]),
        ("missing", &["venue"]),
        ("contains", &["rye", "oat malt", "t s"]),
        ("links_to", &["/a", "/b"]),
    ];
    let mut query = json!({"status": rng.choice(["published", "draft", "in_review", "latest"])});
    for (name, values) in options {
        if rng.u8(..5) == 0 {
            query[name] = json!(rng.choice(values));
        }
    }
    if query["missing"].is_string() && query["kind"].is_string() {
        query["kind"] = "event".into();
    }
    query
}

/// Returns the id, status and match count of each expected row, in order.
fn run_oracle(histories: &[Vec<Revision>], denied: &[(&str, &str)], query: &Value) -> Vec<Value> {
    let visible = histories.iter().filter_map(|history| {
        let is_denied = |permission| denied.contains(&(permission, &history[0].id));
        let reads_drafts = query["status"] != "published" && !is_denied(READ_DRAFTS);
        let is_visible =
            |revision: &&Revision| reads_drafts || revision.status == Status::Published;
        history.iter().rfind(is_visible).filter(|_| !is_denied(READ))
    });
    let mut matches = Vec::from_iter(visible.filter(|revision| {
        let mut conditions = query.as_object().unwrap().iter();
        conditions.all(|(name, value)| revision.meets_condition(name, value.as_str().unwrap()))
    }));
    matches.sort_by_key(|revision| (Reverse(revision.day), &revision.id));
    let build_row = |revision: &Revision| {
        let status = Some(revision.status).filter(|status| *status != Status::Published);
        let match_count = query["contains"].as_str().map(|phrase| revision.count_matches(phrase));
        json!([revision.id, status, match_count])
    };
    matches.into_iter().map(build_row).collect()
}

async fn list_all_rows(site: &Site, mut query: Value, expected_total: usize) -> Vec<Value> {
    let mut rows = Vec::new();
    loop {
        let result = site.list(query.clone()).await.json();
        assert_eq!(result["total"], expected_total, "{query}");
        let items = result["items"].as_array().unwrap().iter();
        rows.extend(items.map(|item| json!([item["id"], item["status"], item["matches"]])));
        if result["next_offset"].is_null() {
            return rows;
        }
        query["offset"] = result["next_offset"].clone();
    }
}

#[tokio::test]
async fn list_entities_equals_the_oracle_on_paged_and_list_only_hosts() {
    use Status::{Draft, InReview, Published};
    let mut row_count = 0;
    for seed in 0..6 {
        let rng = &mut Rng::with_seed(seed);
        let mut histories = Vec::new();
        let mut denied = Vec::new();
        for id in 0..[1, 40, 220][seed as usize % 3] {
            let options: [&[Status]; 4] =
                [&[Published], &[Published, Draft], &[Published, InReview], &[Draft]];
            let statuses = rng.choice(options).unwrap().iter();
            histories
                .push(Vec::from_iter(statuses.map(|&status| Revision::generate(rng, id, status))));
            if rng.u8(..3) == 0 {
                denied.push((rng.choice([READ, READ_DRAFTS]).unwrap(), &*id.to_string().leak()));
            }
        }
        let inner = ListHost::new(histories.iter().flatten().map(|item| item.build_entity(rng)));
        let page_size = if seed < 3 { rng.usize(1..9) } else { 500 };
        let paged_host = PagedHost { inner: inner.clone(), page_size, ignores_cursor: false };
        let sites = [Site::new(paged_host), Site::new(inner)];
        sites.iter().for_each(|site| site.run.state().denied.clone_from(&denied));
        for _ in 0..40 {
            let query = generate_query(rng);
            let expected = run_oracle(&histories, &denied, &query);
            row_count += expected.len();
            for site in &sites {
                let actual = list_all_rows(site, query.clone(), expected.len()).await;
                assert_eq!(actual, expected, "seed {seed}: {query}");
            }
        }
    }
    assert!(row_count > 1_000, "the queries matched only {row_count} rows");
}
