//! Rewrites a host's own forms of link as standard HTML.

use std::collections::HashMap;

use super::markup::{BARE_LINK, render_start_tag};
use crate::cms::segments::edits::apply_edits;
use crate::cms::segments::link_form::{LinkForm, resolve_target};
use crate::cms::segments::placeholder::PlaceholderKind;
use crate::cms::segments::start_tag::{StartTag, is_void};
use crate::cms::segments::tokenizer::{Tag, tokenize_tags};

/// Replaces each element of `html` that has one of the host's `forms` with `a`, `img` or `embed`.
pub(in crate::cms::segments) fn rewrite_link_forms(html: String, forms: &[LinkForm]) -> String {
    if forms.iter().all(is_standard) {
        return html;
    }
    let mut edits = Vec::new();
    // For each name, whether each of its open elements became a link.
    let mut open_elements = HashMap::<String, Vec<bool>>::new();
    for (range, tag) in tokenize_tags(&html, &html, 0) {
        match tag {
            Tag::Start(tag) => {
                let get_value =
                    |name: &str| tag.get_attribute(name).map(|attribute| attribute.value.clone());
                let resolved = resolve_target(forms, &tag.name, get_value)
                    .filter(|(form, _)| !is_standard(form));
                let is_empty = tag.is_self_closing || is_void(&tag.name);
                let mut is_link = false;
                if let Some((form, target)) = resolved {
                    is_link = form.kind == PlaceholderKind::Link;
                    edits.push((range, render_form(&tag, form, &target, is_empty)));
                }
                if !is_empty {
                    open_elements.entry(tag.name).or_default().push(is_link);
                }
            }
            Tag::End(name) if open_elements.get_mut(&name).and_then(Vec::pop) == Some(true) => {
                edits.push((range, "</a>".into()));
            }
            _ => {}
        }
    }
    apply_edits(&html, 0..html.len(), edits)
}

fn is_standard(form: &LinkForm) -> bool {
    form.prefix.is_empty()
        && matches!(
            (&*form.name, &*form.attribute),
            ("a", "href") | ("img" | "iframe" | "embed" | "video" | "audio", "src")
        )
}

fn render_form(tag: &StartTag, form: &LinkForm, target: &str, is_empty: bool) -> String {
    let (name, target_key) = match form.kind {
        PlaceholderKind::Link => ("a", "href"),
        PlaceholderKind::Image => ("img", "src"),
        _ => ("embed", "src"),
    };
    let kept = tag.attributes.iter().filter(|attribute| attribute.name != form.attribute);
    let kept = kept.map(|attribute| (&*attribute.name, &*attribute.value));
    // Of two attributes with the same name, the first applies.
    let mut attributes = Vec::from_iter([(target_key, target)].into_iter().chain(kept));
    if name == "img" && tag.name != "img" {
        // The host renders this element, and can supply the alt text.
        attributes.push(("alt", ""));
    }
    if name == "a" && is_empty {
        attributes.push((BARE_LINK, ""));
        return render_start_tag(name, attributes) + "</a>";
    }
    render_start_tag(name, attributes)
}
