//! Rules for records.

use site_agent_core::store::{Change, Expect, Key, Query, Record, Tag, Tags};

use super::support::*;

super::rules![
    get_returns_the_record_as_put,
    put_replaces_all_fields_and_increments_the_revision,
    change_requires_the_expected_revision,
    revisions_are_returned_in_request_order,
    records_are_isolated_by_site_and_kind,
    ids_accept_any_text_and_sort_in_byte_order,
    list_filters_and_paginates,
    due_returns_records_of_all_sites_earliest_first,
    record_bodies_preserve_any_bytes_and_five_megabytes,
];

fn build_tags(agent: &str, parent: &str, owner: &str) -> Tags {
    Tags { agent: Some(agent.into()), parent: Some(parent.into()), owner: Some(owner.into()) }
}

async fn get_returns_the_record_as_put(store: TestStore) {
    assert_eq!(store.get(&build_key("a", "1")).await.unwrap(), None);
    let full = Record {
        tags: build_tags("x", "", "z"),
        at: Some(-5),
        ..build_record(build_key("a", "1"), "one")
    };
    for record in [full, build_record(build_key("", ""), "")] {
        store.save_records([Record { revision: 77, ..record.clone() }]).await;
        assert_eq!(store.get(&record.key).await.unwrap(), Some(Record { revision: 1, ..record }));
    }
}

async fn put_replaces_all_fields_and_increments_the_revision(store: TestStore) {
    let plain = build_record(build_key("a", "1"), "plain");
    let tagged = Record {
        tags: build_tags("x", "y", "z"),
        at: Some(5),
        ..build_record(build_key("a", "1"), "tag")
    };
    store.save_records([tagged.clone()]).await;
    for (record, expect, revision) in [
        (&tagged, Expect::Any, 2),
        (&plain, Expect::Any, 3),
        (&tagged, Expect::Revision(3), 4),
        (&plain, Expect::Revision(4), 5),
    ] {
        assert_eq!(store.commit_changes(&[Change::Put(record.clone(), expect)]).await, COMMITTED);
        assert_eq!(
            store.get(&record.key).await.unwrap(),
            Some(Record { revision, ..record.clone() })
        );
        let by_tag =
            store.list_ids(Query { tag: Some(Tag::Owner("z".into())), ..build_query("a") }).await;
        let due = store.due("run", 5, 10).await.unwrap();
        assert_eq!([by_tag.len(), due.len()], [usize::from(record.at.is_some()); 2]);
    }
}

async fn change_requires_the_expected_revision(store: TestStore) {
    let put_at = |revision| build_put("a", "1", Expect::Revision(revision));
    let delete_at = |revision| Change::Delete(build_key("a", "1"), Expect::Revision(revision));
    let conflict = Err(Rejection::Conflict);
    let delete_any = Change::Delete(build_key("a", "1"), Expect::Any);
    for (change, outcome, revision) in [
        (put_at(1), &conflict, 0),
        (delete_at(1), &conflict, 0),
        (delete_at(0), &COMMITTED, 0),
        (delete_any.clone(), &COMMITTED, 0),
        (put_at(0), &COMMITTED, 1),
        (put_at(0), &conflict, 1),
        (put_at(2), &conflict, 1),
        (put_at(u64::MAX), &conflict, 1),
        (put_at(1), &COMMITTED, 2),
        (delete_at(0), &conflict, 2),
        (delete_at(1), &conflict, 2),
        (delete_at(2), &COMMITTED, 0),
        (put_at(0), &COMMITTED, 1),
        (delete_any, &COMMITTED, 0),
    ] {
        let actual = store.commit_changes(std::slice::from_ref(&change)).await;
        assert_eq!(
            (&actual, store.get_revision("a", "1").await),
            (outcome, revision),
            "{change:?}"
        );
    }
    assert!(store.list_ids(build_query("a")).await.is_empty());
}

async fn revisions_are_returned_in_request_order(store: TestStore) {
    store
        .save_records([
            build_record(build_key("a", "1"), ""),
            build_record(build_key("a", "2"), ""),
        ])
        .await;
    store.save_records([build_record(build_key("a", "2"), "")]).await;
    let keys = [
        build_key("a", "2"),
        build_key("a", "none"),
        build_key("a", "1"),
        build_key("b", "1"),
        build_key("a", "2"),
    ];
    assert_eq!(store.revisions(&keys).await.unwrap(), [2, 0, 1, 0, 2]);
    assert!(store.revisions(&[]).await.unwrap().is_empty());
}

async fn records_are_isolated_by_site_and_kind(store: TestStore) {
    let keys = [
        build_key("a", "1"),
        build_key("A", "1"),
        build_key("", "1"),
        Key { kind: "task", ..build_key("a", "1") },
    ];
    let build = |key: &Key| Record {
        revision: 1,
        tags: build_tags("x", "y", "z"),
        ..build_record(key.clone(), &format!("{key:?}"))
    };
    store.save_records(keys.iter().map(build)).await;
    for key in &keys {
        assert_eq!(store.get(key).await.unwrap(), Some(build(key)));
        for tag in [None, Some(Tag::Agent("x".into()))] {
            let query = Query { kind: key.kind, tag, ..build_query(key.site.as_str()) };
            assert_eq!(store.list(&query).await.unwrap(), [build(key)]);
        }
    }
    assert_eq!(
        store.commit_changes(&[Change::Delete(build_key("a", "1"), Expect::Any)]).await,
        COMMITTED
    );
    assert_eq!(store.revisions(&keys).await.unwrap(), [0, 1, 1, 1]);
}

async fn ids_accept_any_text_and_sort_in_byte_order(store: TestStore) {
    let longest = "é".repeat(127) + "x";
    let mut ids = vec!["", " ", "a", "a ", "B", "b", "a-b", "ab", "10", "9", "09", "é", "e\u{301}"];
    ids.extend(["\u{ffff}", "😀", "%", "_", "'; --", "\\", "$1", "\n", "NULL", &longest]);
    let build = |id: &&str| Record {
        tags: build_tags(id, id, id),
        ..build_record(build_key(&longest, id), "")
    };
    store.save_records(ids.iter().map(build)).await;
    ids.sort_by(|left, right| right.cmp(left));
    assert_eq!(store.list_ids(build_query(&longest)).await, ids);
    for (index, &id) in ids.iter().enumerate() {
        let before_query = Query { before: Some(id.into()), ..build_query(&longest) };
        assert_eq!(store.list_ids(before_query).await, ids[index + 1..]);
        let tagged = Query { tag: Some(Tag::Parent(id.into())), ..build_query(&longest) };
        assert_eq!(store.list_ids(tagged).await, [id]);
    }
}

async fn list_filters_and_paginates(store: TestStore) {
    let build = |id, tags| Record { tags, ..build_record(build_key("a", id), "") };
    store
        .save_records([
            build("2", build_tags("x", "y", "y")),
            build("4", build_tags("x", "x", "y")),
        ])
        .await;
    store.save_records([build("1", build_tags("x", "y", "x")), build("3", Tags::default())]).await;

    for (tag, before, limit, expected) in [
        (None, None, 10, &["4", "3", "2", "1"][..]),
        (None, None, 2, &["4", "3"]),
        (None, None, 0, &[]),
        (None, Some("3"), 10, &["2", "1"]),
        (None, Some("35"), 1, &["3"]),
        (Some(Tag::Agent("x".into())), None, 2, &["4", "2"]),
        (Some(Tag::Agent("x".into())), Some("4"), 10, &["2", "1"]),
        (Some(Tag::Parent("x".into())), None, 10, &["4"]),
        (Some(Tag::Owner("x".into())), None, 10, &["1"]),
        (Some(Tag::Owner("".into())), None, 10, &[]),
    ] {
        let query = Query { tag, before: before.map(Into::into), limit, ..build_query("a") };
        assert_eq!(store.list_ids(query.clone()).await, expected, "{query:?}");
    }
}

async fn due_returns_records_of_all_sites_earliest_first(store: TestStore) {
    let build = |site, id, at| Record { at, revision: 1, ..build_record(build_key(site, id), id) };
    let records = [
        build("b", "1", Some(i64::MIN)),
        build("a", "3", Some(9)),
        build("", "2", Some(10)),
        build("a", "0", Some(i64::MAX)),
    ];
    let task =
        Record { key: Key { kind: "task", ..build_key("a", "1") }, ..build("a", "1", Some(0)) };
    store
        .save_records(
            records.iter().rev().cloned().chain([task.clone(), build("a", "never", None)]),
        )
        .await;
    for (until, limit, count) in [(i64::MAX, usize::MAX, 4), (10, 9, 3), (9, 9, 2), (10, 1, 1)] {
        assert_eq!(store.due("run", until, limit).await.unwrap(), records[..count]);
    }
    assert_eq!(store.due("run", 10, 0).await.unwrap(), []);
    assert_eq!(store.due("task", 10, 9).await.unwrap(), [task]);
}

async fn record_bodies_preserve_any_bytes_and_five_megabytes(store: TestStore) {
    let mut large = vec![0; 5 << 20];
    fastrand::Rng::with_seed(1).fill(&mut large);
    for body in [vec![0], (0..=255).collect(), large] {
        store
            .save_records([Record {
                body: body.clone().into(),
                ..build_record(build_key("a", "1"), "")
            }])
            .await;
        let actual = store.get(&build_key("a", "1")).await.unwrap().unwrap();
        assert!(actual.body == body, "a body of {} bytes was changed by a round trip", body.len());
    }
}
