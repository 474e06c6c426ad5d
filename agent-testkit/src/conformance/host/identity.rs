//! Rules for agent users and authorization.

use site_agent_core::{Audience, Host, UserId, permission};

use super::{CheckResult, Rule, Subject, ensure, generate_unique_word, rules};

/// Permissions that neither a reader nor an agent with the role `author` may have.
const FORBIDDEN_TO_AUTHORS: [&str; 6] = [
    permission::MANAGE,
    permission::ADMIN,
    permission::GRANT_ROLE,
    permission::UPDATE_SETTINGS,
    permission::UPDATE_STRUCTURE,
    permission::INSTALL,
];
const FORBIDDEN_TO_READERS: [&str; 5] = [
    permission::READ_DRAFTS,
    permission::CREATE,
    permission::UPDATE,
    permission::SUBMIT,
    permission::PUBLISH,
];

pub(super) fn list_rules<H: Host>() -> Vec<Rule<H>> {
    rules![
        agent_user_is_stable_and_unique,
        agent_user_cannot_sign_in,
        agent_user_has_no_email_address,
        authorize_denies_forbidden_permissions,
    ]
}

async fn agent_user_is_stable_and_unique<H: Host>(subject: &Subject<H>) -> CheckResult {
    let first_user = subject.get_agent_user("conformance").await?;
    let second_user = subject.get_agent_user("conformance").await?;
    ensure(
        first_user == second_user,
        format!("one agent got the users `{first_user}` and `{second_user}`"),
    )?;
    let other_users = [
        subject.get_agent_user("conformance-2").await?,
        subject.fixture.admin.clone(),
        subject.fixture.reader.clone(),
    ];
    ensure(
        !other_users.contains(&first_user),
        format!("an agent got `{first_user}`, which belongs to another agent or person"),
    )
}

async fn agent_user_cannot_sign_in<H: Host>(subject: &Subject<H>) -> CheckResult {
    let admin_can_sign_in = (subject.signs_in)(subject.fixture.admin.clone()).await;
    ensure(
        admin_can_sign_in,
        "`signs_in` is false for the admin too, so the rule is inconclusive",
    )?;
    let agent = subject.get_agent_user("conformance").await?;
    ensure(
        !(subject.signs_in)(agent.clone()).await,
        format!("the agent's user `{agent}` can sign in"),
    )
}

async fn agent_user_has_no_email_address<H: Host>(subject: &Subject<H>) -> CheckResult {
    let agent = subject.get_agent_user("conformance").await?;
    for audience in
        [Audience::Person(agent.clone()), Audience::Role("author".into()), Audience::Admins]
    {
        // A host that cannot list people sends them nothing.
        let people = subject.host.people(subject.site(), &audience).await.unwrap_or_default();
        let is_mailed = people.iter().any(|person| person.id == agent && person.email.is_some());
        ensure(
            !is_mailed,
            format!("`people` returns an email address for `{agent}` in {audience:?}"),
        )?;
    }
    Ok(())
}

async fn authorize_denies_forbidden_permissions<H: Host>(subject: &Subject<H>) -> CheckResult {
    let site = subject.site();
    let page = subject.fixture.page.as_str();
    let is_admin =
        subject.host.authorize(site, &subject.fixture.admin, permission::ADMIN, None).await?;
    ensure(is_admin, "the admin lacks `agents.admin`, so the rule is inconclusive")?;

    let unknown_permission = generate_unique_word();
    let reader_forbidden =
        [&FORBIDDEN_TO_AUTHORS[..], &FORBIDDEN_TO_READERS, &[&unknown_permission]].concat();
    let all_permissions =
        [&reader_forbidden[..], &[permission::USE, permission::READ_COMMENTS]].concat();
    for (description, user, forbidden) in [
        ("the reader", subject.fixture.reader.clone(), &reader_forbidden[..]),
        (
            "an agent with the role of author",
            subject.get_agent_user("conformance").await?,
            &FORBIDDEN_TO_AUTHORS,
        ),
        ("a user who does not exist", UserId::from(generate_unique_word()), &all_permissions),
    ] {
        for &permission in forbidden {
            let target = if permission == permission::GRANT_ROLE { "author" } else { page };
            // An error counts as a denial.
            let untargeted = subject.host.authorize(site, &user, permission, None).await;
            let targeted = subject.host.authorize(site, &user, permission, Some(target)).await;
            let batched = subject.host.authorize_each(site, &user, permission, &[target]).await;
            let is_granted =
                [untargeted, targeted, batched.map(|decisions| decisions.contains(&true))]
                    .into_iter()
                    .flatten()
                    .any(|is_allowed| is_allowed);
            ensure(!is_granted, format!("{description} holds `{permission}`"))?;
        }
    }
    Ok(())
}
