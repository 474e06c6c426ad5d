//! Records of dismissed findings, and of a site's index of them.

use std::sync::Arc;

use crate::domain::dismissal::{Dismissal, DismissalIndex};
use crate::repository::stored_record::StoredRecord;

impl StoredRecord for Dismissal {
    const KIND: &'static str = "dismissal";

    fn id(&self) -> Arc<str> {
        self.id.as_str().into()
    }
}

impl StoredRecord for DismissalIndex {
    const KIND: &'static str = "dismissal_index";

    fn id(&self) -> Arc<str> {
        "".into()
    }
}
