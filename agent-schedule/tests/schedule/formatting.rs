use serde_json::{Value, json};
use site_agent_schedule::{Schedule, Zone};

use crate::{parse_schedule, parse_utc, parse_zone};

#[test]
fn display_and_rrule_cover_every_pattern() {
    let table = json!([
        [{"kind": "once", "date": "2027-03-04"},
            "Once on 4 March 2027 at 8:00", "FREQ=DAILY;COUNT=1"],
        [{"kind": "daily"}, "Every day at 8:00", "FREQ=DAILY"],
        [{"kind": "weekdays"}, "Every weekday at 8:00", "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR"],
        [{"kind": "weekly", "days": [1]}, "Every Monday at 8:00", "FREQ=WEEKLY;BYDAY=MO"],
        [{"kind": "weekly", "days": [7, 1, 3], "every": 2, "start": "2027-02-01"},
            "Every 2 weeks on Monday, Wednesday and Sunday at 8:00, from 1 February 2027",
            "FREQ=WEEKLY;BYDAY=MO,WE,SU;INTERVAL=2"],
        [{"kind": "monthly", "day": 22},
            "Every month on the 22nd at 8:00", "FREQ=MONTHLY;BYMONTHDAY=22"],
        [{"kind": "monthly", "day": 11, "every": 3},
            "Every 3 months on the 11th at 8:00", "FREQ=MONTHLY;BYMONTHDAY=11;INTERVAL=3"],
        [{"kind": "monthly", "day": 30},
            "Every month on the 30th (or February's last day) at 8:00",
            "FREQ=MONTHLY;BYMONTHDAY=30,-1;BYSETPOS=1"],
        [{"kind": "monthly", "day": 31},
            "Every month on the last day at 8:00", "FREQ=MONTHLY;BYMONTHDAY=-1"],
        [{"kind": "monthly", "week": -1, "weekday": 5, "until": "2027-07-01"},
            "Every month on the last Friday at 8:00, until 1 July 2027",
            "FREQ=MONTHLY;BYDAY=-1FR;UNTIL=20270701T060000Z"],
        [{"kind": "last_working_day"},
            "Every month on the last working day at 8:00",
            "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1"],
    ]);
    let table: Vec<(Value, String, String)> = serde_json::from_value(table).unwrap();
    for (mut json, expected_description, expected_rule) in table {
        json["time"] = json!("08:00");
        let schedule = parse_schedule(json);
        assert_eq!(schedule.to_string(), expected_description);
        let lines =
            schedule.rrule(parse_utc("2027-01-01 00:00"), &parse_zone("Europe/Berlin")).unwrap();
        assert_eq!(lines.split_once("\nRRULE:").unwrap().1, expected_rule);
    }
}

#[test]
fn rrule_keeps_local_time_when_first_run_is_in_gap() {
    let daily = Schedule::daily("02:30").unwrap();
    let lines =
        daily.rrule(parse_utc("2027-03-14 00:00"), &parse_zone("America/New_York")).unwrap();
    assert_eq!(lines, "DTSTART;TZID=America/New_York:20270314T023000\nRRULE:FREQ=DAILY");
}

#[test]
fn rrule_starts_at_next_run_or_returns_none() {
    let once = Schedule::once("2027-03-04".parse().unwrap(), "08:00").unwrap();
    let lines = once.rrule(parse_utc("2027-03-04 07:59"), &Zone::UTC).unwrap();
    assert_eq!(lines, "DTSTART:20270304T080000Z\nRRULE:FREQ=DAILY;COUNT=1");
    assert_eq!(once.rrule(parse_utc("2027-03-04 08:00"), &Zone::UTC), None);
}
