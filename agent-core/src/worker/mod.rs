//! Maintenance: claiming, scheduling, retention and erasure.

pub(crate) mod claim;
pub(crate) mod clock_correction;
pub(crate) mod due_work;
pub(crate) mod erasure;
pub(crate) mod health;
pub(crate) mod migration;
pub(crate) mod precheck;
pub(crate) mod retention;
pub(crate) mod scheduler;
pub(crate) mod site_removal;
pub(crate) mod thread_retention;
pub(crate) mod tick;
