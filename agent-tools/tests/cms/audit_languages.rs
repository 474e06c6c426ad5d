//! The checks of banned words, link texts and SEO lengths, in several languages.

use serde_json::json;
use site_agent_tools::cms::{Entity, Rules, check};
use site_agent_tools::{Effect, Finding};

use crate::fake::{Fake, build_page};

const BANNED_PHRASES: &str = "class,leverage,synergy,universe,obviously,ship,new,don't,.net,billig,\
    Straße,café,مشروع,京都,激安,ドリル,最好,ตา,ฟรี,คอลเลกชัน,лучший";

async fn list_findings(entity: Entity, check: &str) -> Vec<Finding> {
    let cms = Fake::with_revisions([entity]);
    cms.state().rules = Some(|| Rules::default().ban(BANNED_PHRASES.split(',')));
    let outcome = cms.call("audit_site", json!({})).await;
    let findings = outcome.effects.into_iter().find_map(|effect| match effect {
        Effect::Found(findings) if findings.check == check => Some(findings.items),
        _ => None,
    });
    findings.unwrap()
}

fn build_localized_page(locale: Option<&str>, body: &str) -> Entity {
    let mut entity = build_page(1, "/page", body);
    entity.locale = locale.map(Into::into);
    entity
}

async fn list_banned_words(locale: Option<&str>, body: &str) -> Vec<String> {
    let findings = list_findings(build_localized_page(locale, body), check::BANNED_WORD).await;
    findings.into_iter().map(|finding| finding.key).collect()
}

#[tokio::test]
async fn banned_word_matches_inflections_and_other_spellings() {
    for (locale, body, expected) in [
        (None, "Evening classes.", "class"),
        (None, "We are leveraging it.", "leverage"),
        (None, "Many Synergies.", "synergy"),
        (None, "It has shipped.", "ship"),
        (None, "Don’t go.", "don't"),
        (None, "It uses .NET too.", ".net"),
        (None, "A cafe\u{301}.", "café"),
        (None, "新しいＣＬＡＳＳです。", "class"),
        (None, "ที่class", "class"),
        (Some("de"), "Ein bil\u{ad}liges Angebot.", "billig"),
        (Some("de"), "DIE STRASSEN", "straße"),
        (None, "ساهم بالمَشْرُوع الآن", "مشروع"),
        (None, "ЛУЧШИЙ выбор", "лучший"),
        (None, "来週は京都に行きます。", "京都"),
        (None, "（ＡＢＣ）`コード`激安です。", "激安"),
        (None, "電動ﾄﾞﾘﾙを借りる。", "ドリル"),
        (None, "这是最好的产品。", "最好"),
        (None, "เลือกคอลเลกชันของคุณ", "คอลเลกชัน"),
        (None, "สมาชิกยืมฟรีทุกวัน", "ฟรี"),
    ] {
        assert_eq!(list_banned_words(locale, body).await, [expected], "{body}");
    }
}

#[tokio::test]
async fn banned_word_ignores_other_words_and_code() {
    for (locale, body) in [
        (None, "A classic subclass in the classroom."),
        (None, "The university has obvious news about a shipment."),
        (None, "It uses ASP.NET at a cafe."),
        (Some("de"), "Die Billigung der Straßenbahn."),
        (None, "東京都に住んでいます。"),
        (None, "กรุณาทำตามขั้นตอน"),
        (None, "（ＡＢＣＤＥＦ）`激安`です。"),
    ] {
        assert_eq!(list_banned_words(locale, body).await, [""; 0], "{body}");
    }
}

#[tokio::test]
async fn banned_word_is_found_outside_code_after_random_text() {
    let alphabet: Vec<_> = "aÉ İẞ…ﷺＡｶﾞ語\u{301}\u{ad}\u{a0}َ".chars().collect();
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..40 {
        let prefix: String = (0..20).map(|_| *rng.choice(&alphabet).unwrap()).collect();
        assert_eq!(list_banned_words(None, &format!("x{prefix} `a`。激安`b`")).await, ["激安"]);
        assert_eq!(list_banned_words(None, &format!("x{prefix} 。`激安`。")).await, [""; 0]);
    }
}

#[tokio::test]
async fn vague_link_text_is_found_in_each_language() {
    let count_findings = async |locale, text: &str| {
        let entity = build_localized_page(locale, &format!("[{text}](https://example.com/)"));
        list_findings(entity, check::VAGUE_LINK_TEXT).await.len()
    };
    let vague_texts = "Hier klicken|¡Haz clic aquí!|Plus d’infos »|詳しくはこちら。|点击这里|Saiba mais|\
        Подробнее…|Leggi di più|Lees meer|Czytaj więcej|اقرأ المزيد|यहाँ|আরও পড়ুন|ที่นี่|Read\u{a0}more";
    for text in vague_texts.split('|') {
        assert_eq!(count_findings(None, text).await, 1, "{text}");
    }
    assert_eq!(count_findings(Some("nl-BE"), "Meer").await, 1);
    assert_eq!(count_findings(Some("de"), "Meer").await, 0);
    assert_eq!(count_findings(None, "利用料金はこちらの表").await, 0);
}

#[tokio::test]
async fn seo_title_is_measured_by_display_width() {
    for (title, expected) in [
        ("料".repeat(5), None),
        ("料".repeat(30), None),
        ("料".repeat(31), Some("The title is as wide as 62 Latin characters; use 10 to 60")),
        ("ที่".repeat(60), None),
        ("e\u{301}".repeat(60), None),
        ("é".repeat(61), Some("The title has 61 characters; use 10 to 60")),
    ] {
        let entity = build_page(1, "/page", "").field("seo_title", &title);
        let findings = list_findings(entity, check::SEO_TITLE).await;
        assert_eq!(findings.first().map(|finding| &*finding.message), expected, "{title}");
    }
}
