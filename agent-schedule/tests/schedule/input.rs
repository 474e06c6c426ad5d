use chrono::NaiveTime;
use serde_json::{Value, json};
use site_agent_schedule::{Pattern, Schedule, ScheduleError};

use crate::parse_schedule;

/// A valid schedule that uses `field`, with that field set to `value`.
fn create_json_with(field: &str, value: Value) -> Value {
    let mut json = match field {
        "date" => json!({"kind": "once", "time": "08:00"}),
        "day" => json!({"kind": "monthly", "time": "08:00"}),
        "week" | "weekday" => json!({"kind": "monthly", "week": 1, "weekday": 1, "time": "08:00"}),
        _ => json!({"kind": "weekly", "days": [1], "time": "08:00"}),
    };
    json[field] = value;
    json
}

fn get_error_message(json: Value) -> String {
    serde_json::from_value::<Schedule>(json).unwrap_err().to_string()
}

#[test]
fn deserialize_normalizes_alternative_spellings() {
    let table = json!([
        ["kind", "weekly", ["Weekly", " WEEKLY "]],
        ["time", "08:00", ["8:00", "08:00:00", "08:00:00.000", "8am", "8 A.M.", "8.00", "8", 8]],
        ["time", "17:30", ["5:30pm", "5:30\u{202f}PM", " 17:30\r\n"]],
        ["time", "00:00", ["12am", "Midnight", "0:00"]],
        ["time", "12:00", ["12pm", "noon"]],
        ["days", [1, 4], [[4, 1, 4], ["Mon", "THURSDAY"], ["1", 4.0], "Mondays and Thurs."]],
        ["days", [1, 6, 7], ["Sat-Mon", "sa, su, mo"]],
        ["days", [2], [2, "Tues"]],
        ["day", 31, ["last", -1, "31st"]],
        ["week", 2, ["Second", "2nd", "2"]],
        ["week", -1, ["last"]],
        ["weekday", 7, ["sun", [7]]],
        ["every", 2, ["2", 2.0]],
        ["date", "2027-08-04", ["2027-8-4", "2027/08/04", "4.8.2027", "4 Aug 2027"]],
        ["until", "2027-08-04", ["August 4th, 2027", "4th AUGUST 2027"]],
    ]);
    let table: Vec<(String, Value, Vec<Value>)> = serde_json::from_value(table).unwrap();
    for (field, canonical, spellings) in table {
        for input in spellings {
            assert_eq!(
                json!(parse_schedule(create_json_with(&field, input))),
                create_json_with(&field, canonical.clone())
            );
        }
    }
}

#[test]
fn try_from_rejects_invalid_values_and_names_the_field() {
    let table = json!([
        ["kind", ["hourly", 1]],
        ["time", ["24:00", "8:60", "13pm", "0am", "08:00:30", "8.5", "08:00Z", "08:00+02:00"]],
        ["time", [800, true, ["08:00", "17:00"], "8 apples", "+8", "８"]],
        ["days", [[0], [8], [1.5], [-1], "T", "Mon-", "Montag"]],
        ["day", [0, 32, 300, -2]],
        ["week", [0, 5, -2]],
        ["weekday", [0, [1, 2]]],
        ["every", [0, 53, -1, 1e30]],
        ["date", ["2027-02-29", "03/04/2027", "27-03-14", "4.8.27", "1969-12-31", "tomorrow"]],
        ["until", ["+10000-01-01", "2027-03-14T08:00:00Z"]],
    ]);
    let table: Vec<(String, Vec<Value>)> = serde_json::from_value(table).unwrap();
    for (name, values) in table {
        for value in values {
            let json = create_json_with(&name, value);
            let result = Schedule::try_from(&json);
            let names_field =
                matches!(result, Err(ScheduleError::Invalid { field, .. }) if field == name);
            assert!(names_field, "{json} gave {result:?}");
        }
    }
}

#[test]
fn error_message_quotes_input_and_lists_valid_values() {
    assert_eq!(
        get_error_message(create_json_with("week", json!(5))),
        "`week` cannot be `5`; use 1 to 4, or -1 for the last (not every month has a fifth)"
    );
    assert_eq!(
        get_error_message(create_json_with("days", json!([]))),
        "`days` is missing; use a list of weekdays, by name or from 1 (Monday) to 7 (Sunday)"
    );
    assert!(get_error_message(json!("0 8 * * 1")).contains("`0 8 * * 1`; use an object such as"));
}

#[test]
fn error_message_truncates_and_escapes_long_input() {
    let message = get_error_message(create_json_with("time", json!("é\n".repeat(100_000))));
    assert!(message.len() < 300 && !message.contains('\n'), "{message}");
}

#[test]
fn deserialize_rejects_inapplicable_fields() {
    assert_eq!(
        get_error_message(json!({"kind": "daily", "time": "08:00", "days": [1]})),
        "`days` does not belong in this schedule, which takes only kind, time, start, until"
    );
    let mut both = create_json_with("week", json!(1));
    both["day"] = json!(3);
    assert!(get_error_message(both).starts_with("`day` does not belong"));
    assert!(
        get_error_message(create_json_with("zone", json!("UTC")))
            .starts_with("`zone` does not belong")
    );
    assert!(
        get_error_message(json!({"kind": "daily", "time": "8", "every": 2})).starts_with("`every`")
    );
}

#[test]
fn deserialize_treats_blank_fields_as_absent() {
    let filled = json!({
        "kind": "daily", "time": "08:00", "date": "", "days": [], "day": null, "week": null,
        "weekday": " ", "every": 1, "start": null, "until": "",
    });
    assert_eq!(json!(parse_schedule(filled)), json!({"kind": "daily", "time": "08:00"}));
}

#[test]
fn deserialize_rejects_date_range_without_runs() {
    let mut mondays = create_json_with("start", json!("2027-03-02"));
    mondays["until"] = json!("2027-03-07");
    assert!(
        get_error_message(mondays)
            .contains("never run: no day from 2027-03-02 to 2027-03-07 matches")
    );
}

#[test]
fn constructors_reject_invalid_values() {
    let date = "2027-03-14".parse().unwrap();
    for (result, expected) in [
        (Schedule::weekly([], "08:00"), "`days` is missing"),
        (Schedule::monthly(0, "08:00"), "`day` cannot be"),
        (Schedule::weekdays("25:00"), "`time` cannot be"),
        (
            Schedule::new(Pattern::Daily, NaiveTime::from_hms_opt(8, 0, 1).unwrap()),
            "`time` cannot be",
        ),
        (Schedule::once(chrono::NaiveDate::MAX, "08:00"), "`date` cannot be"),
        (Schedule::once(date, "08:00").unwrap().until(date), "`until` does not belong"),
        (
            Schedule::daily("08:00").unwrap().starting_on(chrono::NaiveDate::MIN),
            "`start` cannot be",
        ),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn json_schema_is_flat_and_described_when_nested() {
    #[derive(schemars::JsonSchema)]
    #[expect(dead_code, reason = "only its schema is used")]
    struct Arguments {
        when: Schedule,
    }
    let schema = json!(schemars::schema_for!(Arguments));
    for keyword in ["$ref", "$defs", "oneOf", "anyOf", "allOf", "const", "format"] {
        assert!(!schema.to_string().contains(&format!("\"{keyword}\"")), "{keyword}");
    }
    let properties = schema["properties"]["when"]["properties"].as_object().unwrap();
    assert_eq!(properties.len(), 10);
    for (name, property) in properties {
        assert!(property["type"].is_string() && property["description"].is_string(), "{name}");
    }
}
