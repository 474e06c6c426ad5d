//! Links to screens, and passages of the manual.

use serde_json::json;
use site_agent_tools::cms::{self, Manual, Screen, Screens};
use site_agent_tools::{HostError, SiteId, async_trait};

use crate::fake::Fake;

#[async_trait]
impl Screens for Fake {
    async fn screens(&self, _: &SiteId) -> Result<Vec<Screen>, HostError> {
        Ok(vec![
            Screen::new("Brand", "/admin/brand").about("logo and colours"),
            Screen::new("Forms", "/admin?at=forms#list").about("submissions").filters(["since"]),
            Screen::new("Media", "/admin?v=2#/media").filters(["type"]),
        ])
    }
}

#[tokio::test]
async fn open_screen_links_to_listed_screen_and_accepts_only_its_filters() {
    let cms = Fake::with_revisions([]);
    cms.add_tools(cms::screens());
    let open = async |screen, filters| {
        cms.call("open_screen", json!({"screen": screen, "filters": filters})).await
    };
    let brand = open("Where do I change the logo?", "").await;
    assert_eq!(brand.json(), json!({"label": "Brand", "link": "/admin/brand"}));
    let link = site_agent_tools::EntityRef::new("/admin/brand", "Brand").link("/admin/brand");
    assert_eq!(brand.effects, [site_agent_tools::Effect::Linked(link)]);
    let special_characters = open("form submissions", "Since=a%26b=c)#//x.example").await;
    assert_eq!(
        special_characters.json()["link"],
        "/admin?at=forms&since=a%26b%3Dc%29%23%2F%2Fx.example#list"
    );
    assert_eq!(open("media", "type=png").await.json()["link"], "/admin?v=2#/media?type=png");
    assert!(open("Forms", "delete=all").await.error().contains("It takes: since"));
    assert!(open("https://x.example", "").await.error().contains("Brand, Forms, Media"));
}

const PAGE: &str = "---\ntitle: Zebra\n---\n# Forms\nForms collect answers.\n\n## Spam `filter`!\n\
    Turn it on to stop spam.\n```sh\n# not a heading\n```\n### Notes\nFirst.\n## Export {#csv}\n\
    Download the answers.\n### Notes\nSecond.\n";

#[tokio::test]
async fn search_manual_returns_best_passage_first_with_headings_and_anchor() {
    for page in [PAGE.to_owned(), format!("\u{feff}{}", PAGE.replace('\n', "\r\n"))] {
        let cms = Fake::with_revisions([]);
        cms.add_tools(cms::manual(Manual::new([("/help", page)])));
        let find_best_passage = async |query| {
            cms.call("search_manual", json!({"query": query})).await.json()["items"][0].clone()
        };
        let spam = json!({
            "heading": "Forms › Spam filter!",
            "link": "/help#spam-filter",
            "text": "Turn it on to stop spam.\n# not a heading",
        });
        assert_eq!(find_best_passage("How do I stop SPAM?").await, spam);
        assert_eq!(find_best_passage("downloading answers").await["link"], "/help#csv");
        assert_eq!(find_best_passage("second").await["link"], "/help#notes-1");
        assert!(find_best_passage("Where is the zebra?").await.is_null());
    }
}

#[test]
fn manual_search_respects_limit_and_max_bytes_for_random_input() {
    let fragments =
        ["# ", "\n\n", "é語", " word ", "`", "- ", "|", "{#", "+++\n", "long".repeat(90).leak()];
    let mut rng = fastrand::Rng::with_seed(7);
    let mut text = |length| (0..length).map(|_| rng.choice(fragments).unwrap()).collect::<String>();
    for _ in 0..200 {
        let passages = Manual::new([("/", text(40))]).search(&text(3), 3, 100);
        assert!(
            passages.len() <= 3
                && passages.iter().all(|passage| passage.text.len() <= 100 + "…".len())
        );
    }
}
