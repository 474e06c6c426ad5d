//! The demo CMS, as a library and as a command.
#![allow(clippy::unwrap_used)]

mod arguments;
mod binary;
mod blocks;
mod brand;
mod chain_crash;
mod chat;
mod command;
mod conformance;
mod faulty;
mod findings;
mod host;
mod import;
mod import_layouts;
mod import_routes;
mod listing;
mod migration;
mod operating;
mod proposals;
mod runs;
mod search;
mod starters;
mod structured;
mod tasks;
mod triggers;
mod undo;
mod unsubmitted;
mod workers;

use std::fmt::Display;
use std::fs;

use demo_cms::Role;
use serde_json::{Value, json};
use site_agent_core::model::Provider;
use site_agent_core::{Ask, Error, MemoryStore, Proposal, RefusedCode, RunStatus, Site};
use tempfile::TempDir;

/// Creates a temporary directory with `files`, each a path and its text.
fn create_directory(files: &[(&str, &str)]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    directory
}

/// Opens the sample CMS. The returned directory must outlive it.
async fn open_sample_cms() -> (demo_cms::Cms, TempDir) {
    let data_directory = create_directory(&[]);
    (demo_cms::Cms::open(data_directory.path()).await.unwrap(), data_directory)
}

/// Opens the sample CMS and its agents, with `model` as the provider.
async fn open_sample_site(model: impl Provider) -> (demo_cms::Cms, Site, TempDir) {
    let (cms, data_directory) = open_sample_cms().await;
    let agents = demo_cms::builder(cms.clone(), MemoryStore::new()).provider(model);
    (cms, demo_cms::site(&agents.build().unwrap()).await.unwrap(), data_directory)
}

/// Sends `request`, and returns the single proposal that it creates.
async fn request_proposal(site: &Site, role: Role, request: impl Into<Ask>) -> Proposal {
    let run = site.ask(role, request.into()).await.unwrap();
    let [id] = &run.result.proposals[..] else {
        panic!("expected exactly one proposal: {}", run.answer)
    };
    assert_eq!(run.status, RunStatus::NeedsApproval);
    site.proposal(role, id).await.unwrap()
}

/// Returns `proposal`'s changes as rows of `[field, before, after]`.
fn get_change_rows(proposal: &Proposal) -> Value {
    proposal
        .preview
        .changes
        .iter()
        .map(|change| json!([change.field, change.before, change.after]))
        .collect()
}

#[track_caller]
fn assert_error_contains<T>(result: Result<T, impl Display>, expected: &str) {
    let Err(error) = result else { panic!("expected an error containing `{expected}`, got `Ok`") };
    let message = error.to_string();
    assert!(message.contains(expected), "expected `{expected}` in the error: {message}");
}

#[track_caller]
fn assert_proposal_closed(result: Result<Proposal, Error>) {
    match result {
        Err(Error::Refused(error)) => assert_eq!(error.code, RefusedCode::ProposalClosed),
        other => panic!("expected `RefusedCode::ProposalClosed`, got {other:?}"),
    }
}
