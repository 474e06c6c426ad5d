//! A `SKILL.md`.
#![no_main]

use libfuzzer_sys::fuzz_target;
use site_agent_tools::Skill;

/// YAML for `text`, with every character escaped.
fn quote_yaml(text: &str) -> String {
    format!(
        "\"{}\"",
        String::from_iter(text.chars().map(|character| format!("\\U{:08x}", character as u32)))
    )
}

fuzz_target!(|file: &str| {
    let skill = match Skill::parse(file) {
        Ok(skill) => skill,
        Err(error) => return assert!(error.to_string().len() < 1_000, "{error}"),
    };
    if !file.contains('\r') {
        let with_bom_and_crlf = format!("\u{feff}{}\r\n", file.replace('\n', "\r\n"));
        assert_eq!(Skill::parse(&with_bom_and_crlf).as_ref(), Ok(&skill));
    }

    let [name, version, description] =
        [skill.name(), skill.version(), skill.description()].map(quote_yaml);
    let front_matter =
        format!("name: {name}\ndescription: {description}\nmetadata: {{version: {version}}}");
    let reparsed = Skill::parse(&format!("---\n{front_matter}\n---\nBody"));
    assert_eq!(reparsed, Skill::new(skill.name(), skill.version(), skill.description(), "Body"));

    // A substituted value that looks like a placeholder is not expanded again.
    if let Ok(body) = skill.fill(&[("a".into(), "{{host.b}}".into())].into()) {
        assert!(body.len() <= file.len());
    }
});
