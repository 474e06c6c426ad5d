//! Rules of `Installs` and `Structure`.

use site_agent_core::Host;
use site_agent_tools::cms::{Installs, Structure, StructureChange, WriteError};

use super::{CheckResult, Subject, ensure, generate_unique_word};

pub(super) async fn install_is_idempotent<H: Host + Installs>(
    subject: &Subject<H>,
    name: String,
) -> CheckResult {
    let is_rejected = async |name: &str| {
        matches!(
            subject.host.plan_install(subject.site(), name).await,
            Err(WriteError::Rejected(_))
        )
    };
    ensure(is_rejected(&generate_unique_word()).await, "an unknown package was not rejected")?;
    let plan = subject.host.plan_install(subject.site(), &name).await?;
    let is_stable = subject
        .host
        .plan_install(subject.site(), &name)
        .await
        .is_ok_and(|second_plan| second_plan == plan);
    ensure(is_stable, "`plan_install` returned a different plan on the second call")?;

    let write = subject.build_admin_write().await?;
    let first_receipt = subject.host.install(&write, &plan).await?;
    let retried_receipt = subject.retry_write(&write, subject.host.install(&write, &plan)).await?;
    ensure(retried_receipt == Some(first_receipt), "`install` ignored the idempotency key")?;
    ensure(is_rejected(&name).await, "a package that is installed was not rejected")
}

pub(super) async fn change_structure_is_idempotent_and_rejects_a_stale_plan<H: Host + Structure>(
    subject: &Subject<H>,
    change: StructureChange,
) -> CheckResult {
    let plan = subject.host.plan_structure(subject.site(), &change).await?;
    let is_stable = subject
        .host
        .plan_structure(subject.site(), &change)
        .await
        .is_ok_and(|second_plan| second_plan == plan);
    ensure(is_stable, "`plan_structure` returned a different plan on the second call")?;

    let write = subject.build_admin_write().await?;
    let first_receipt = subject.host.change_structure(&write, &change, &plan).await?;
    let retried_receipt =
        subject.retry_write(&write, subject.host.change_structure(&write, &change, &plan)).await?;
    ensure(
        retried_receipt == Some(first_receipt),
        "`change_structure` ignored the idempotency key",
    )?;
    let stale_result =
        subject.host.change_structure(&subject.build_admin_write().await?, &change, &plan).await;
    ensure(
        matches!(stale_result, Err(WriteError::Stale | WriteError::Rejected(_))),
        format!("`change_structure` gave {stale_result:?} for a plan that no longer holds"),
    )
}
