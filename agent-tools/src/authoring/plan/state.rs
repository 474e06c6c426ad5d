//! The site state that operations are applied to.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::authoring::block::{BlockType, Field, Shape, TypeUsage, Values};
use crate::authoring::contract::Contract;
use crate::authoring::page::BlockPage;
use crate::authoring::theme::ThemeKit;
use crate::id::SiteId;

/// The data that operations read and change.
#[derive(Clone)]
pub(in crate::authoring) struct State {
    pub site: SiteId,
    pub contract: Contract,
    pub owner: String,
    pub kit: Option<ThemeKit>,
    pub palette: BTreeMap<String, BlockType>,
    /// For each type that an operation changes or deletes.
    pub usage: BTreeMap<String, TypeUsage>,
    pub page: Option<BlockPage>,
}

impl State {
    pub(in crate::authoring) fn list_used_types(&self) -> Vec<&BlockType> {
        let modules = self.page.iter().flat_map(|page| page.layout.modules());
        let ids: BTreeSet<_> = modules.map(|module| &module.block_type).collect();
        ids.into_iter().filter_map(|id| self.palette.get(id)).collect()
    }

    /// The ids of the images that the page uses.
    pub(in crate::authoring) fn list_used_media(&self) -> BTreeSet<String> {
        let Some(page) = &self.page else { return BTreeSet::new() };
        let mut ids = BTreeSet::from_iter(page.seo.social_image.clone());
        for module in page.layout.modules() {
            let Some(block_type) = self.palette.get(&module.block_type) else { continue };
            visit_strings(
                &self.contract,
                &block_type.fields,
                &module.content,
                &mut |_, shape, text| {
                    ids.extend((shape == Shape::Image).then(|| text.to_owned()));
                },
            );
        }
        ids
    }
}

/// Calls `visitor` with every text in `values`, those in lists included.
pub(super) fn visit_strings(
    contract: &Contract,
    fields: &[Field],
    values: &Values,
    visitor: &mut impl FnMut(&Field, Shape, &str),
) {
    for field in fields {
        match (contract.get_shape(&field.kind), values.get(&field.name)) {
            (Some(shape), Some(Value::String(text))) => visitor(field, shape, text),
            (_, Some(Value::Array(items))) => {
                for item in items.iter().filter_map(Value::as_object) {
                    visit_strings(contract, &field.fields, item, visitor);
                }
            }
            _ => {}
        }
    }
}
