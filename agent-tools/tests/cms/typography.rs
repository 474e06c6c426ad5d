//! `update_entity`'s `find`, where it differs from the page's text.

use serde_json::json;

use crate::fake::{Fake, build_page};

async fn edit_field(name: &str, text: &str, find: &str, replace: &str) -> Result<String, String> {
    let cms = Fake::with_revisions([build_page(1, "/a", "").field(name, text)]);
    let edit = json!({"field": name, "find": find, "replace": replace});
    let arguments = json!({"id": "/a", "revision": "1", "edits": [edit]});
    let outcome = cms.call("update_entity", arguments).await;
    if outcome.result.is_err() {
        assert!(!outcome.vouched);
        return Err(outcome.error().to_owned());
    }
    let state = cms.state();
    Ok(state.revisions.last().unwrap().fields[name].clone())
}

#[tokio::test]
async fn update_entity_matches_typographic_variants_and_preserves_them() {
    for (text, find, replace, expected) in [
        ("Prix 20\u{a0}€ par an.", "20 € par an", "25 € par an", "Prix 25\u{a0}€ par an."),
        (
            "Prix 20\u{a0}€ par an.",
            "20 € par an",
            "libre pour vos amis",
            "Prix libre pour vos amis.",
        ),
        ("L’atelier ouvre", "L'atelier ouvre", "L'atelier ferme", "L’atelier ferme"),
        ("Un l’été à 9–5 ici", "Un l'été à 9-5 ici", "Le l'été à 9-5 là", "Le l’été à 9–5 là"),
        ("“Wait…” he said", "\"Wait...\" he", "\"Stop...\" she", "“Stop…” she said"),
        ("It's open", "It’s open", "It’s shut", "It's shut"),
        ("Werk\u{ad}statt auf", "Werkstatt auf", "Werkstatt zu", "Werk\u{ad}statt zu"),
        ("It’s\r\nopen", "It's\nopen", "It's\nopen\nnow", "It’s\r\nopen\r\nnow"),
        ("a l’été b", "l'été ", "", "a b"),
        // An exact match takes precedence.
        ("it’s, it's", "it's", "it is", "it’s, it is"),
    ] {
        assert_eq!(edit_field("body", text, find, replace).await.as_deref(), Ok(expected));
    }
}

#[tokio::test]
async fn update_entity_rejects_an_ambiguous_or_invisible_find() {
    let error = edit_field("body", "it’s, it‘s", "it's", "x").await.unwrap_err();
    assert!(error.contains("more than once"), "{error}");
    let error = edit_field("body", "text", "\u{200b}", "x").await.unwrap_err();
    assert!(error.contains("is not in"), "{error}");
}

#[tokio::test]
async fn update_entity_quotes_the_nearest_text() {
    let filler = "Members borrow ladders and drills. ".repeat(3_000);
    let text = format!("{filler}We open at **nine** on Saturdays. {filler}");
    let error = edit_field("body", &text, "we open at nine on Saturdays", "x").await.unwrap_err();
    assert!(error.contains("We open at **nine** on Saturdays.") && error.len() < 250, "{error}");

    let long_find = format!("{0}We open at ten on Saturdays. {0}", &filler[..3_500]);
    let error = edit_field("body", &text, &long_find, "x").await.unwrap_err();
    assert!(error.contains("**nine**") && error.len() < 500, "{error}");

    let error = edit_field("body", &text, "Quiz jukebox", "x").await.unwrap_err();
    assert!(!error.contains("nearest"), "{error}");
}

#[tokio::test]
async fn update_entity_does_not_quote_a_field_with_a_secret() {
    for (name, text) in
        [("api_key", "the value abc123"), ("body", r#"{"password": "the value abc123"}"#)]
    {
        let error = edit_field(name, text, "the value abd", "x").await.unwrap_err();
        assert!(!error.contains("abc123"), "{error}");
    }
}

#[tokio::test]
async fn update_entity_changes_only_the_replaced_word_in_random_text() {
    let separators =
        [("\u{a0}", " "), ("’", "'"), ("—", "-"), ("”", "\""), ("…", "..."), (" ", " ")];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..30 {
        let mut text = "début’".to_owned();
        let mut find = "début'".to_owned();
        let word_count = rng.usize(1..20);
        for index in 0..word_count {
            let (original, plain) = rng.choice(separators).unwrap();
            text += &format!("w{index}é{original}");
            find += &format!("w{index}é{plain}");
        }
        let word = format!("w{}é", rng.usize(..word_count));
        let replace_words = |text: &str| text.replace(&word, "new").replace("début", "start");
        let actual = edit_field("body", &text, &find, &replace_words(&find)).await;
        assert_eq!(actual, Ok(replace_words(&text)));
    }
}
