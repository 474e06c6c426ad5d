//! Agents: identity, proposals, chat, specialists, triggers, audit and privacy.

mod audit;
mod builtin_proposals;
mod chat;
mod crashes;
mod delegation;
mod direct_calls;
mod events;
mod fetch;
mod invoke;
mod limits;
mod management;
mod privacy;
mod proposals;
mod quotas;
mod races;
mod random_operations;
mod templates;
mod undo;
