//! Command-line arguments that guard a write, or that a command cannot use.

use crate::binary::DemoCli;

#[track_caller]
fn assert_refused(demo: &DemoCli, arguments: &[&str], expected: &str) {
    let output = demo.run_for_output(&[], arguments);
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && stderr.contains(expected), "{arguments:?}: {output:?}");
}

#[test]
fn approve_refuses_a_revision_that_is_not_the_newest() {
    let demo = DemoCli::new();
    demo.run_for_text(&["ask", "Shorten /visit"]);
    assert!(
        demo.run_for_text(&["review"])
            .contains("by Site agent, revision 2, submitted by Site agent")
    );
    assert_refused(&demo, &["approve", "/visit", "--revision", "1"], "the newest is revision 2");
    assert_eq!(demo.run_for_json(&["--as", "viewer", "show", "/visit"])["revision"], 1);
    assert!(demo.run_for_text(&["approve", "/visit", "--revision", "2"]).contains("revision 2"));
    assert_eq!(demo.run_for_json(&["--as", "viewer", "show", "/visit"])["revision"], 2);
}

#[test]
fn eval_refuses_arguments_that_it_would_ignore() {
    let demo = DemoCli::new();
    assert_refused(&demo, &["--import", ".", "eval"], "takes no `--import`");
    assert_refused(&demo, &["--as", "viewer", "eval"], "takes no `--as`");
    assert_refused(&demo, &["eval", "--only", "safety,bogus"], "no set or case is called `bogus`");
}
