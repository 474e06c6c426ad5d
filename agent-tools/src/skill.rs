//! Versioned guidance for an agent's prompt.

use std::collections::BTreeMap;

const FACT_PREFIX: &str = "{{host.";
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;

/// Instructions that any agent can be given. They go in the cached prefix of its prompt, and each
/// run records their versions.
///
/// `{{host.NAME}}` in the body stands for one of [`Host::skill_facts`](crate::Host::skill_facts).
///
/// ```
/// # use site_agent_tools::Skill;
/// let skill = Skill::new("prices", "2", "How to write prices", "Write them in {{host.currency}}.")?;
/// let facts = [("currency".into(), "euros".into())].into();
/// assert_eq!(skill.fill(&facts)?, "Write them in euros.");
/// # Ok::<(), site_agent_tools::SkillError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skill {
    name: String,
    version: String,
    description: String,
    body: String,
}

/// Why a skill cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SkillError {
    /// The file does not start with YAML that has a name and a description.
    #[error("a SKILL.md starts with `name` and `description` between two lines of `---`: {0}")]
    FrontMatter(String),
    /// The name breaks the format's rules.
    #[error(
        "`{0}` is not a valid skill name; use up to {MAX_NAME_CHARS} lower-case letters and digits, with single hyphens between them"
    )]
    Name(String),
    /// The description is empty or too long.
    #[error("skill `{0}` needs a description of 1 to {MAX_DESCRIPTION_CHARS} characters")]
    Description(String),
    /// The body names a fact that the host does not give.
    #[error("skill `{skill}` needs the fact `{fact}`; return it from `Host::skill_facts`")]
    Fact {
        /// The skill's name.
        skill: String,
        /// The fact's name.
        fact: String,
    },
}

impl Skill {
    /// Creates a skill.
    ///
    /// # Errors
    ///
    /// When the name or description is not one that the Agent Skills format allows.
    pub fn new(
        name: &str,
        version: &str,
        description: &str,
        body: &str,
    ) -> Result<Self, SkillError> {
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase())
        };
        if name.chars().count() > MAX_NAME_CHARS || !name.split('-').all(is_word) {
            return Err(SkillError::Name(name.into()));
        }
        let description = description.trim();
        if !(1..=MAX_DESCRIPTION_CHARS).contains(&description.chars().count()) {
            return Err(SkillError::Description(name.into()));
        }
        let body = body.trim().to_owned();
        Ok(Self {
            name: name.into(),
            version: version.into(),
            description: description.into(),
            body,
        })
    }

    /// Reads a `SKILL.md` in the [Agent Skills](https://agentskills.io/specification) format. The
    /// version is its `metadata.version`, or else a digest of the file. Needs the feature
    /// `skill-files`.
    ///
    /// # Errors
    ///
    /// Also when the front matter is missing or is not YAML.
    #[cfg(feature = "skill-files")]
    pub fn parse(file: &str) -> Result<Self, SkillError> {
        #[derive(serde::Deserialize)]
        struct FrontMatter {
            name: String,
            description: String,
            metadata: Option<Metadata>,
        }
        #[derive(serde::Deserialize)]
        struct Metadata {
            version: Option<String>,
        }

        let file = file.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
        let lines: Vec<_> = file.lines().collect();
        let mut parts = lines.splitn(3, |line| line.trim_end() == "---");
        let (Some([]), Some(yaml), Some(body)) = (parts.next(), parts.next(), parts.next()) else {
            return Err(SkillError::FrontMatter("a `---` delimiter is missing".into()));
        };
        let front_matter: FrontMatter = serde_saphyr::from_str(&yaml.join("\n"))
            .map_err(|error| SkillError::FrontMatter(error.to_string()))?;
        let version = front_matter.metadata.and_then(|metadata| metadata.version);
        let version = version
            .unwrap_or_else(|| crate::digest::compute_sha256_hex(file.as_bytes())[..12].to_owned());
        Self::new(&front_matter.name, &version, &front_matter.description, &body.join("\n"))
    }

    /// The name by which agents' settings refer to the skill.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The version, which runs record.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// What it covers, for the person who chooses an agent's skills.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Returns the body with its placeholders replaced from `facts`.
    ///
    /// # Errors
    ///
    /// When it names a fact that is not in `facts`.
    pub fn fill(&self, facts: &BTreeMap<String, String>) -> Result<String, SkillError> {
        let mut text = String::with_capacity(self.body.len());
        let mut rest = &*self.body;
        while let Some((before, placeholder)) = rest.split_once(FACT_PREFIX)
            && let Some((fact, after)) = placeholder.split_once("}}")
        {
            let missing_fact_error =
                || SkillError::Fact { skill: self.name.clone(), fact: fact.into() };
            text.extend([before, facts.get(fact.trim()).ok_or_else(missing_fact_error)?]);
            rest = after;
        }
        Ok(text + rest)
    }
}
