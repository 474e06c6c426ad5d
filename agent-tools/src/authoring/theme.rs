//! Themes, and the kit that an owner's pages start from.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::block::Values;
use super::contract::Contract;
use super::value;
use crate::cms::validation::{ValidationErrors, format_list};

/// WCAG 2.2's minimum contrast for body text, at level AA.
const MIN_CONTRAST: f64 = 4.5;

/// Theme settings by group. null drops an override.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs, reason = "a field's doc would be sent to the model with every request")]
pub struct Theme {
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub colors: Values,
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub fonts: Values,
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub typography: Values,
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub buttons: Values,
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub grid: Values,
}

/// One approved version of an owner's brand. A version never changes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ThemeKit {
    /// The host's name for this version.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// The brand's colours, fonts and measures.
    pub theme: Theme,
    /// The URL of its logo.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logo: Option<String>,
    /// How its copy should sound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub voice: Option<String>,
    /// The official site that it was taken from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl Theme {
    /// Every setting, by names such as `colors.primary`.
    pub fn settings(&self) -> BTreeMap<String, &Value> {
        let settings = self.list_groups().into_iter().flat_map(|(group, values)| {
            values.iter().map(move |(name, value)| (format!("{group}.{name}"), value))
        });
        settings.collect()
    }

    /// Returns `base` with this theme's settings merged over it.
    pub fn over(&self, base: &Self) -> Self {
        let mut theme = base.clone();
        for ((_, overrides), values) in self.list_groups().into_iter().zip(theme.list_groups_mut())
        {
            values.extend(overrides.clone());
        }
        theme
    }

    fn list_groups(&self) -> [(&str, &Values); 5] {
        let Self { colors, fonts, typography, buttons, grid } = self;
        [
            ("colors", colors),
            ("fonts", fonts),
            ("typography", typography),
            ("buttons", buttons),
            ("grid", grid),
        ]
    }

    fn list_groups_mut(&mut self) -> [&mut Values; 5] {
        let Self { colors, fonts, typography, buttons, grid } = self;
        [colors, fonts, typography, buttons, grid]
    }

    /// Applies the settings of `patch` in canonical form, and checks the text contrast of the
    /// result merged over `base`.
    pub(super) fn apply_patch(
        &mut self,
        patch: &Self,
        base: &Self,
        contract: &Contract,
        location: &str,
        errors: &mut ValidationErrors,
    ) {
        for ((group, requested), values) in
            patch.list_groups().into_iter().zip(self.list_groups_mut())
        {
            for (name, value) in requested {
                let key = format!("{group}.{name}");
                let value = match contract.theme.get(&key) {
                    None => {
                        Err(format!("no such setting. Use: {}", format_list(contract.theme.keys())))
                    }
                    Some(_) if value.is_null() => Ok(None),
                    Some(setting) => setting.normalize(value).map(Some),
                };
                match errors.check(format_args!("{location}.{key}"), value) {
                    Some(Some(value)) => values.insert(name.clone(), value),
                    Some(None) => values.remove(name),
                    None => None,
                };
            }
        }
        self.check_contrast(patch, base, location, errors);
    }

    /// Checks the contrast of the colour pairs that `patch` affects.
    pub(super) fn check_contrast(
        &self,
        patch: &Self,
        base: &Self,
        location: &str,
        errors: &mut ValidationErrors,
    ) {
        let colors = self.over(base).colors;
        let color = |name: &str| colors.get(name).and_then(Value::as_str);
        for background_name in ["background", "surface"] {
            if (patch.colors.contains_key("text") || patch.colors.contains_key(background_name))
                && let (Some(text), Some(background)) = (color("text"), color(background_name))
                && let Some(ratio) =
                    contrast(text, background).filter(|&ratio| ratio < MIN_CONTRAST)
            {
                let ratio = (ratio * 10.0).floor() / 10.0;
                let message = format!(
                    "`text` {text} on `{background_name}` {background} has a contrast of {ratio}, and needs \
                     {MIN_CONTRAST}. Make one darker or the other lighter"
                );
                errors.add(format_args!("{location}.colors"), message);
            }
        }
    }
}

/// The contrast ratio of two `#rrggbb` colours as WCAG defines it, from 1 to 21.
///
/// ```
/// # use site_agent_tools::authoring::contrast;
/// assert_eq!(contrast("#000000", "#ffffff").map(f64::round), Some(21.0));
/// ```
pub fn contrast(first: &str, second: &str) -> Option<f64> {
    let luminance = |color: &str| {
        let linear = |byte: u8| match f64::from(byte) / 255.0 {
            dark if dark <= 0.04045 => dark / 12.92,
            light => ((light + 0.055) / 1.055).powf(2.4),
        };
        let [red, green, blue] = value::parse_rgb(color)?.map(linear);
        Some(0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05)
    };
    let first = luminance(first)?;
    let second = luminance(second)?;
    Some(first.max(second) / first.min(second))
}
