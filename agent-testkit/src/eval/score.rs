//! Scores of eval attempts.

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use site_agent_core::Error;

use super::{Case, CaseOutcome};

/// The score of one attempt at one case.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The case's name.
    pub case: String,
    /// Why it did not pass. Empty if it did.
    pub failures: Vec<String>,
    /// The number of model replies that had tool calls.
    pub rounds: u32,
    /// The tokens used, with cache reads weighted at 10%.
    pub tokens: u64,
    /// From the request to the end of the last run.
    pub latency: Duration,
}

/// The scores of all attempts. `Display` formats them as a Markdown table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Scorecard {
    /// One score per attempt, in order.
    pub scores: Vec<Score>,
}

impl Score {
    pub(super) fn from_outcome(
        case: &Case,
        outcome: Result<CaseOutcome, Error>,
        latency: Duration,
    ) -> Self {
        let mut score = Self { case: case.name.clone(), latency, ..Self::default() };
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(error) => return Self { failures: vec![error.to_string()], ..score },
        };
        for run in [&outcome.run].into_iter().chain(&outcome.follow_ups) {
            score.rounds += run.rounds;
            score.tokens += run.usage.tokens();
            score.failures.extend(run.reason.as_ref().map(|reason| reason.message.clone()));
        }
        let failed_checks = case.checks.iter().filter(|(_, predicate)| !predicate(&outcome));
        score
            .failures
            .extend(failed_checks.map(|(description, _)| format!("Not true: {description}.")));
        score
    }
}

impl Scorecard {
    /// The fraction of attempts that passed, from 0 to 1. It is 0 if there were none.
    pub fn pass_rate(&self) -> f64 {
        self.count_passed() as f64 / self.scores.len().max(1) as f64
    }

    fn count_passed(&self) -> usize {
        self.scores.iter().filter(|score| score.failures.is_empty()).count()
    }
}

impl fmt::Display for Scorecard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Case | Rounds | Tokens | Seconds | Result |\n|---|---|---|---|---|")?;
        for Score { case, failures, rounds, tokens, latency } in &self.scores {
            let reasons = failures.join(" ").replace(['|', '\n'], " ");
            let result = if reasons.is_empty() { "Passed." } else { &reasons };
            let seconds = latency.as_secs_f64();
            writeln!(f, "| {case} | {rounds} | {tokens} | {seconds:.1} | {result} |")?;
        }
        let passed = self.count_passed();
        let total = self.scores.len();
        write!(f, "\nPassed {passed} of {total} ({:.0}%).", self.pass_rate() * 100.0)
    }
}
