//! Where a hidden element ends. Some end tags are optional, and minifiers drop them.

/// An open element whose content is hidden.
pub(super) struct HiddenElement {
    pub name: String,
    /// The number of open [tracked](Self::tracks_element) elements inside it.
    pub open_count: usize,
}

impl HiddenElement {
    /// Whether an element inside it must be closed before it can end.
    pub(super) fn tracks_element(&self, name: &str) -> bool {
        if has_optional_end_tag(&self.name) {
            !has_optional_end_tag(name)
        } else {
            name == self.name
        }
    }

    /// Whether the start tag `name` implicitly closes the hidden element.
    pub(super) fn ends_before(&self, name: &str) -> bool {
        match &*self.name {
            "head" => !belongs_in_head(name),
            "p" => closes_paragraph(name),
            _ if self.open_count > 0 => false,
            "dt" | "dd" => matches!(name, "dt" | "dd"),
            "td" | "th" => matches!(name, "td" | "th" | "tr"),
            "li" | "tr" | "option" => name == self.name,
            _ => false,
        }
    }

    /// Whether the end tag `name` closes the hidden element, when no tracked element is open.
    pub(super) fn ends_at(&self, name: &str) -> bool {
        name == self.name || has_optional_end_tag(&self.name) && !has_optional_end_tag(name)
    }
}

fn has_optional_end_tag(name: &str) -> bool {
    matches!(name, "p" | "li" | "dt" | "dd" | "td" | "th" | "tr" | "option")
}

fn closes_paragraph(name: &str) -> bool {
    matches!(name, "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "p" | "div" | "pre" | "hr" | "table")
        || matches!(name, "ul" | "ol" | "dl" | "li" | "dt" | "dd" | "td" | "th" | "tr" | "form")
        || matches!(name, "section" | "article" | "aside" | "blockquote" | "figure" | "details")
        || matches!(name, "header" | "footer" | "main" | "nav" | "address" | "fieldset")
}

fn belongs_in_head(name: &str) -> bool {
    matches!(
        name,
        "base" | "link" | "meta" | "noscript" | "script" | "style" | "template" | "title"
    )
}
