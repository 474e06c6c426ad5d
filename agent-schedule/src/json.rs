//! The JSON form of a schedule, and its schema.

use std::borrow::Cow;

use chrono::Weekday;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

use crate::error::quote_input;
use crate::field::{DATE, DAY, DAYS, EVERY, Field, KIND, Kind, START, TIME, UNTIL, WEEK, WEEKDAY};
use crate::schedule::MAX_INTERVAL;
use crate::{Pattern, Schedule, ScheduleError};

/// Parses the same JSON as `Deserialize`, with a typed error that names the invalid field.
impl TryFrom<&Value> for Schedule {
    type Error = ScheduleError;

    fn try_from(value: &Value) -> Result<Self, ScheduleError> {
        let object = ScheduleObject(value.as_object().ok_or_else(|| ScheduleError::Invalid {
            field: "schedule",
            input: quote_input(&to_text(value)),
            expected: r#"an object such as {"kind":"weekly","days":[1],"time":"08:00"}"#,
        })?);
        let pattern = object.parse_pattern()?;
        object.reject_unexpected_fields(pattern)?;
        let mut schedule = Schedule::new(pattern, object.parse_required(&TIME)?)?;
        if let Some(interval) = object.parse_optional(&EVERY)? {
            schedule = schedule.every(interval)?;
        }
        if let Some(date) = object.parse_optional(&START)? {
            schedule = schedule.starting_on(date)?;
        }
        if let Some(date) = object.parse_optional(&UNTIL)? {
            schedule = schedule.until(date)?;
        }
        Ok(schedule)
    }
}

struct ScheduleObject<'a>(&'a Map<String, Value>);

impl ScheduleObject<'_> {
    fn parse_pattern(&self) -> Result<Pattern, ScheduleError> {
        Ok(match self.parse_required(&KIND)? {
            Kind::Once => Pattern::Once(self.parse_required(&DATE)?),
            Kind::Daily => Pattern::Daily,
            Kind::Weekdays => Pattern::Weekdays,
            Kind::Weekly => Pattern::Weekly(self.parse_required(&DAYS)?),
            Kind::Monthly
                if self.get_value(WEEK.name).or(self.get_value(WEEKDAY.name)).is_some() =>
            {
                Pattern::MonthlyOnWeekday(
                    self.parse_required(&WEEK)?,
                    self.parse_required(&WEEKDAY)?,
                )
            }
            Kind::Monthly => Pattern::MonthlyOnDay(self.parse_required(&DAY)?),
            Kind::LastWorkingDay => Pattern::LastWorkingDay,
        })
    }

    /// Ignoring the `days` of a daily schedule would run it on days that nobody asked for.
    fn reject_unexpected_fields(&self, pattern: Pattern) -> Result<(), ScheduleError> {
        let (_, accepted) = get_kind_and_fields(pattern);
        // `every` is validated separately, and accepts 1 for any kind.
        let is_unexpected = |name: &str| name != EVERY.name && !accepted.contains(&name);
        match self.0.iter().find(|(name, value)| is_unexpected(name) && !is_blank(value)) {
            Some((name, _)) => Err(unexpected_field_error(name, pattern)),
            None => Ok(()),
        }
    }

    fn get_value(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !is_blank(value))
    }

    fn parse_optional<T>(&self, field: &Field<T>) -> Result<Option<T>, ScheduleError> {
        self.get_value(field.name).map(|value| field.parse(&to_text(value))).transpose()
    }

    fn parse_required<T>(&self, field: &Field<T>) -> Result<T, ScheduleError> {
        self.parse_optional(field)?.ok_or_else(|| field.missing_error())
    }
}

/// Forms and models send blank values for unused fields.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.iter().all(is_blank),
        _ => false,
    }
}

/// Converts `value` to text, so that `1`, `1.0`, `"1"` and `[1]` share one parser.
fn to_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(to_text).collect::<Vec<_>>().join(", ").into(),
        Value::Number(number) => number.to_string().trim_end_matches(".0").to_owned().into(),
        other => other.to_string().into(),
    }
}

/// Returns the kind of `pattern`, and the names of the fields that it accepts.
fn get_kind_and_fields(pattern: Pattern) -> (Kind, &'static [&'static str]) {
    match pattern {
        Pattern::Once(_) => (Kind::Once, &["kind", "date", "time"]),
        Pattern::Daily => (Kind::Daily, &["kind", "time", "start", "until"]),
        Pattern::Weekdays => (Kind::Weekdays, &["kind", "time", "start", "until"]),
        Pattern::Weekly(_) => (Kind::Weekly, &["kind", "days", "time", "every", "start", "until"]),
        Pattern::MonthlyOnDay(_) => {
            (Kind::Monthly, &["kind", "day", "time", "every", "start", "until"])
        }
        Pattern::MonthlyOnWeekday(..) => {
            (Kind::Monthly, &["kind", "week", "weekday", "time", "every", "start", "until"])
        }
        Pattern::LastWorkingDay => {
            (Kind::LastWorkingDay, &["kind", "time", "every", "start", "until"])
        }
    }
}

pub(crate) fn unexpected_field_error(name: &str, pattern: Pattern) -> ScheduleError {
    let (_, accepted) = get_kind_and_fields(pattern);
    ScheduleError::Unexpected { field: quote_input(name), accepted: accepted.join(", ") }
}

impl<'de> Deserialize<'de> for Schedule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Schedule::try_from(&Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl Serialize for Schedule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry(KIND.name, get_kind_and_fields(self.pattern()).0.name())?;
        match self.pattern() {
            Pattern::Once(date) => map.serialize_entry(DATE.name, &date)?,
            Pattern::Weekly(days) => {
                let days: Vec<_> =
                    days.iter(Weekday::Mon).map(|day| day.number_from_monday()).collect();
                map.serialize_entry(DAYS.name, &days)?;
            }
            Pattern::MonthlyOnDay(day) => map.serialize_entry(DAY.name, &day)?,
            Pattern::MonthlyOnWeekday(week, weekday) => {
                map.serialize_entry(WEEK.name, &(week as i8))?;
                map.serialize_entry(WEEKDAY.name, &weekday.number_from_monday())?;
            }
            Pattern::Daily | Pattern::Weekdays | Pattern::LastWorkingDay => {}
        }
        map.serialize_entry(TIME.name, &self.time().format("%H:%M").to_string())?;
        if self.interval() > 1 {
            map.serialize_entry(EVERY.name, &self.interval())?;
        }
        if let Some(date) = self.start() {
            map.serialize_entry(START.name, &date)?;
        }
        if let Some(date) = self.end() {
            map.serialize_entry(UNTIL.name, &date)?;
        }
        map.end()
    }
}

/// One flat object, inlined wherever it is used, because model APIs differ on `oneOf` and `$ref`.
/// Ranges are in the descriptions for the same reason; reading the value enforces them.
impl JsonSchema for Schedule {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Schedule".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "description": "When to run, at most once a day. Leave out fields that the kind does \
                not use. Example: {\"kind\":\"weekly\",\"days\":[1,4],\"time\":\"08:00\"}",
            "properties": {
                "kind": {
                    "type": "string",
                    "enum": Kind::ALL.map(Kind::name),
                    "description": "once needs date. weekly needs days. monthly needs either day, \
                        or week and weekday. weekdays is Monday to Friday. last_working_day is \
                        each month's last day from Monday to Friday.",
                },
                "time": {
                    "type": "string",
                    "description": "24-hour HH:MM in the site's own time zone, such as 17:30. Do \
                        not convert to UTC.",
                },
                "date": {"type": "string", "description": "Only for once: the date, YYYY-MM-DD."},
                "days": {
                    "type": "array",
                    "items": {"type": "integer"},
                    "description": "Only for weekly: 1 Monday, 2 Tuesday, 3 Wednesday, \
                        4 Thursday, 5 Friday, 6 Saturday, 7 Sunday.",
                },
                "day": {
                    "type": "integer",
                    "description": "Only for monthly: day of the month, 1 to 31. Use 31 for the \
                        last day of every month.",
                },
                "week": {
                    "type": "integer",
                    "description": "Only for monthly, with weekday and without day: 1 to 4 for \
                        the first to fourth such weekday, -1 for the last.",
                },
                "weekday": {
                    "type": "integer",
                    "description": "Only for monthly, with week: 1 (Monday) to 7 (Sunday).",
                },
                "every": {
                    "type": "integer",
                    "description": format!(
                        "Every N weeks (weekly) or N months (monthly, last_working_day), 1 to \
                         {MAX_INTERVAL}. Default 1. Quarterly is 3; yearly is 12, with start in \
                         the month wanted."
                    ),
                },
                "start": {
                    "type": "string",
                    "description": "Only if asked for, and not for once: the earliest date to \
                        run, YYYY-MM-DD. every counts from the first run.",
                },
                "until": {
                    "type": "string",
                    "description": "Only if asked for, and not for once: the last date to run, \
                        inclusive, YYYY-MM-DD.",
                },
            },
            "required": ["kind", "time"],
            "additionalProperties": false,
        })
    }
}
