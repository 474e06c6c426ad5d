//! The skills, and the format that they are read from.

use site_agent_tools::authoring::{Contract, Shape, skills};
use site_agent_tools::{Skill, SkillError};

use crate::assert_contains;

#[test]
fn skills_use_the_hosts_grid_and_field_kinds() {
    let mut contract = Contract::default();
    contract.grid_columns = 16;
    contract.field_kinds = [("wysiwyg".into(), Shape::Markdown)].into();
    let skills = skills();
    let names = skills.iter().map(|skill| skill.name().strip_prefix("cms-").unwrap());
    assert_eq!(
        Vec::from_iter(names).join(" "),
        "composition blocks modules seo theme-kit page-theme owner design ux inspiration member-data"
    );
    let text: String =
        skills.iter().map(|skill| skill.fill(&contract.skill_facts()).unwrap()).collect();
    assert_contains(&text, "add up to exactly 16.");
    assert_contains(&text, "- `wysiwyg`: Markdown");
    assert!(!text.contains("{{host") && skills.iter().all(|skill| skill.version() == "1"));
    assert_contains(
        &skills[0].fill(&Default::default()).unwrap_err().to_string(),
        "`Host::skill_facts`",
    );
}

#[test]
fn skill_parse_accepts_bom_crlf_and_missing_version() {
    let file = "---\nname: tone\ndescription: >\n  How we\n  write.\nlicense: MIT\nmetadata:\n  version: 1.10\n---\nA\n\n---\nB\n";
    let skill = Skill::parse(file).unwrap();
    assert_eq!(skill, Skill::new("tone", "1.10", "How we write.", "A\n\n---\nB").unwrap());
    assert_eq!(Skill::parse(&format!("\u{feff}{}", file.replace('\n', "\r\n"))).unwrap(), skill);

    let version = |body| {
        Skill::parse(&format!("---\nname: a\ndescription: b\n---\n{body}"))
            .unwrap()
            .version()
            .to_owned()
    };
    assert!(version("one") == version("one") && version("one") != version("two"));
}

#[test]
fn skill_parse_and_new_reject_invalid_front_matter_name_and_description() {
    for file in ["", "name: a", "---\nname: a\n---\n", "---\nname: a\ndescription: b\n"] {
        assert!(matches!(Skill::parse(file), Err(SkillError::FrontMatter(_))), "{file}");
    }
    for name in ["", "Tone", "-a", "a--b", "a b", &"a".repeat(65)] {
        assert_eq!(Skill::new(name, "1", "b", ""), Err(SkillError::Name(name.into())));
    }
    assert_eq!(Skill::new("a", "1", " ", ""), Err(SkillError::Description("a".into())));
}
