//! The authoring skills.

use crate::skill::Skill;

macro_rules! include_skills {
    ($($name:literal),* $(,)?) => {
        [$(include_str!(concat!("skills/", $name, "/SKILL.md"))),*]
    };
}

/// The eleven skills for an agent that builds pages. Their facts come from
/// [`Contract::skill_facts`](super::Contract::skill_facts).
///
/// `cms-composition`, `cms-blocks`, `cms-modules` and `cms-seo` hold the rules that calls are
/// checked against, so give at least those to a model with a small context window.
pub fn skills() -> Vec<Skill> {
    let files = include_skills![
        "cms-composition",
        "cms-blocks",
        "cms-modules",
        "cms-seo",
        "cms-theme-kit",
        "cms-page-theme",
        "cms-owner",
        "cms-design",
        "cms-ux",
        "cms-inspiration",
        "cms-member-data",
    ];
    files.map(|file| Skill::parse(file).expect("the built-in SKILL.md files are valid")).into()
}
