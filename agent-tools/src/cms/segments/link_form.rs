//! Declares which attribute of an element or node is its target.

use super::placeholder::PlaceholderKind;

/// A host's own form of link, image or embed, such as `<a linktype="page" id="42">`.
///
/// ```
/// # use site_agent_tools::cms::segments::{Html, LinkForm, PlaceholderKind, extract_segments};
/// let page_link = LinkForm::new(PlaceholderKind::Link, "a", "id").when("linktype", "page");
/// let format = Html::new().link_form(page_link.prefix(LinkForm::ENTITY_PREFIX));
/// let segments = extract_segments(&format, r#"<a linktype="page" id="42">Rye</a>"#).unwrap();
/// assert_eq!(segments[0].placeholders()[0].target.as_deref(), Some("entity:42"));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LinkForm {
    pub(super) kind: PlaceholderKind,
    pub(super) name: String,
    pub(super) attribute: String,
    pub(super) condition: Option<(String, String)>,
    pub(super) prefix: String,
}

impl LinkForm {
    /// The [`prefix`](Self::prefix) of a target that is an entity's id. The tools refuse a new link
    /// to one that does not exist, and the checks report it.
    pub const ENTITY_PREFIX: &str = "entity:";
    /// The same for the id of a [media item](crate::cms::schema::Collection::Media).
    pub const MEDIA_PREFIX: &str = "media:";

    /// The HTML element, or ProseMirror node or mark, called `name` has its target in `attribute`.
    /// HTML names are lowercase.
    pub fn new(kind: PlaceholderKind, name: &str, attribute: &str) -> Self {
        let prefix = String::new();
        Self { kind, name: name.into(), attribute: attribute.into(), condition: None, prefix }
    }

    /// Applies only where `attribute` has `value`.
    pub fn when(mut self, attribute: &str, value: &str) -> Self {
        self.condition = Some((attribute.into(), value.into()));
        self
    }

    /// The target is `prefix` followed by the attribute's value.
    pub fn prefix(mut self, prefix: &str) -> Self {
        self.prefix = prefix.into();
        self
    }
}

/// Returns the last of `forms` that matches the element `name`, and the element's target.
pub(super) fn resolve_target<'a>(
    forms: &'a [LinkForm],
    name: &str,
    get_attribute: impl Fn(&str) -> Option<String>,
) -> Option<(&'a LinkForm, String)> {
    forms.iter().rev().filter(|form| form.name == name).find_map(|form| {
        let mut conditions = form.condition.iter();
        if !conditions.all(|(attribute, value)| get_attribute(attribute).as_ref() == Some(value)) {
            return None;
        }
        Some((form, format!("{}{}", form.prefix, get_attribute(&form.attribute)?)))
    })
}

/// Returns the form in which to write `target` for an element that has the `current` form: the
/// one with the longest matching prefix, and preferably `current`.
pub(super) fn select_form<'a>(
    forms: &'a [LinkForm],
    current: &LinkForm,
    target: &str,
) -> Option<&'a LinkForm> {
    forms
        .iter()
        .filter(|form| form.name == current.name && form.kind == current.kind)
        .filter(|form| target.starts_with(&form.prefix))
        .max_by_key(|form| (form.prefix.len(), *form == current))
}
