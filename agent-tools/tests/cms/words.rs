//! Keywords, search terms, snippets and the manual's search, in several languages.

use serde_json::json;
use site_agent_tools::cms::{Manual, extract_search_terms, keywords};

use crate::fake::{Fake, build_page};

/// A locale, a sentence, and a query that must match it.
const MATCHES: [(&str, &str, &str); 16] = [
    ("en", "Evening classes start in May.", "class"),
    ("en", "Meet us at the Repair Café.", "CAFE"),
    ("en", "Announcing Rust 1.45.2 today.", "1.45"),
    ("en", "It runs on Node.js too.", "node"),
    ("de", "Die Häuser stehen am Fluss.", "Haus"),
    ("de-CH", "Die Werkstatt liegt an der Hauptstrasse.", "Hauptstraße"),
    ("de", "Wir verleihen Bohr\u{ad}maschinen.", "Bohrmaschine"),
    ("es", "Prestamos herramientas eléctricas.", "electrica"),
    ("en", "Мы выдаём инструменты бесплатно.", "инструмент"),
    ("en", "ساهم في الكتابة وبالمَشْرُوع.", "مشروع"),
    ("en", "会員は電動ドリルを一週間借りられます。", "ﾄﾞﾘﾙ"),
    ("en", "最新のＬｉｎｕｘを使います。", "linuxについて"),
    ("en", "会员可以免费借用梯子一个星期。", "我可以借梯子吗？"),
    ("en", "工房里有一只猫。", "猫"),
    ("en", "สมาชิกสามารถยืมสว่านไฟฟ้าได้หนึ่งสัปดาห์", "ขอยืมสว่านได้ไหม"),
    ("en", "회원은 사다리를 빌릴 수 있습니다.", "사다리"),
];

#[test]
fn keywords_splits_unspaced_text_and_omits_stop_words() {
    for (query, expected) in [
        ("What is it?", &["what", "is", "it"][..]),
        ("Rustのドリル", &["rustのドリル", "rust", "ドリル"]),
        ("延滞料金", &["延滞料金", "延滞", "料金"]),
        ("の", &["の"]),
        ("ยืมสว่าน", &["ยืมสว่าน", "ยืม", "สว่าน"]),
        ("हिन्दी Bohr\u{ad}maschine", &["हिन्दी", "bohrmaschine"]),
    ] {
        assert_eq!(keywords(query), expected);
    }
}

#[test]
fn keywords_limits_count_and_length() {
    let keywords = keywords(&"梯子会员".repeat(10_000));
    assert_eq!(keywords.len(), 32);
    assert_eq!(keywords[0].len(), 198);
}

#[test]
fn extract_search_terms_stems_words_and_splits_unspaced_text() {
    assert_eq!(extract_search_terms("Café classes ⑴", None), ["cafe", "class", "1"]);
    assert_eq!(extract_search_terms("Häuser 梯子", Some("de-CH")), ["haus", "梯", "子"]);
}

#[test]
fn extract_search_terms_keeps_words_with_a_common_prefix_distinct() {
    for text in ["contact contain", "สว่าน สวาน", "カキ ガキ"] {
        let (first, second) = text.split_once(' ').unwrap();
        assert_ne!(extract_search_terms(first, None), extract_search_terms(second, None));
    }
}

#[test]
fn manual_search_finds_only_the_matching_page() {
    for (locale, sentence, query) in MATCHES {
        // The other page has letters of the queries, in other words.
        let other_text = "Nothing else: 45 or 1. 子供 梯 リド ไฟ";
        let manual = Manual::with_locale(locale, [("/other", other_text), ("/match", sentence)]);
        let passages = manual.search(query, 3, 500);
        let links: Vec<_> = passages.iter().map(|passage| passage.link.as_str()).collect();
        assert_eq!(links, ["/match"], "{query}");
    }
}

#[test]
fn manual_search_without_locale_falls_back_to_a_common_prefix() {
    let manual = Manual::new([("/a", "Öffnen Sie die Einstellungen."), ("/b", "Eine Seite.")]);
    let passages = manual.search("Einstellung", 3, 500);
    assert_eq!(Vec::from_iter(passages.iter().map(|passage| &*passage.link)), ["/a"]);
}

#[tokio::test]
async fn search_site_snippet_starts_at_the_matching_sentence() {
    let filler = "Lorem ipsum dolor sit amet. ".repeat(40);
    for (locale, sentence, query) in MATCHES {
        let mut entity = build_page(1, "/page", &format!("{filler}\n\n{sentence}\n\n{filler}"));
        entity.locale = (locale != "en").then(|| locale.to_owned());
        let cms = Fake::with_revisions([entity]);
        let result = cms.call("search_site", json!({"query": query})).await.json();
        let snippet = result["items"][0]["snippet"].as_str().unwrap();
        let offset = snippet.find(sentence);
        assert!(offset.is_some_and(|offset| offset < 300), "{query}: {snippet}");
    }
}

#[test]
fn manual_search_finds_every_substring_of_unspaced_text() {
    let letters = ["東", "京", "都", "の", "ド", "リ", "ル", "ー", "ที่", "น", "า", "ม"];
    let mut rng = fastrand::Rng::with_seed(11);
    for _ in 0..300 {
        let text: Vec<_> = (0..20).map(|_| rng.choice(letters).unwrap()).collect();
        let query = text[rng.usize(..15)..][..rng.usize(1..=5)].concat();
        let manual = Manual::new([("/", text.concat())]);
        assert_eq!(manual.search(&query, 1, 500).len(), 1, "{query} in {}", text.concat());
    }
}

#[test]
fn keywords_and_terms_of_random_text_contain_no_query_syntax() {
    let alphabet: Vec<_> =
        "aZ9 .\"'*\0é\u{301}\u{ad}\u{200b}İßς½⑴ﷺـالَ語ｶﾞー่ำกя्한😀".chars().collect();
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..2_000 {
        let text: String = (0..rng.usize(..12)).map(|_| *rng.choice(&alphabet).unwrap()).collect();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || !(c.is_ascii() || c.is_whitespace());
        for term in extract_search_terms(&text, rng.choice([None, Some("de")]).unwrap()) {
            assert!(!term.is_empty() && term.chars().all(is_plain), "{term:?} of {text:?}");
        }
        for keyword in keywords(&text) {
            assert!(keyword.chars().all(|c| c == '.' || is_plain(c)), "{keyword:?} of {text:?}");
        }
    }
}

#[test]
fn extract_search_terms_gives_one_term_for_any_word_in_any_locale() {
    let alphabets =
        ["aeinrstlmkdgjyøłæß", "اأآئؤبتةسفكلمنهوىيя", "аеийямстьёвшaا", "कनतरयसमहलािीें्a"];
    let locales = ["en", "de", "es", "fr", "id", "it", "nl", "pl", "pt", "sv", "tr", "xx", ""];
    let mut rng = fastrand::Rng::with_seed(9);
    for _ in 0..20_000 {
        let letters: Vec<_> = rng.choice(alphabets).unwrap().chars().collect();
        let suffix: String = (0..rng.usize(..9)).map(|_| *rng.choice(&letters).unwrap()).collect();
        let word = format!("{}{suffix}", letters[rng.usize(..letters.len().min(9))]);
        let term_count = extract_search_terms(&word, rng.choice(locales)).len();
        assert_eq!(term_count, 1, "{word}");
    }
}
