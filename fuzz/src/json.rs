//! Mutations that keep a line valid JSON, which most byte-level mutations would not.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::{Value, json};

/// Mutates one value in one line or, one time in four, delegates to libFuzzer.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|_| rng.u8(..4) > 0);
    match text.and_then(|text| mutate_line(text, &mut rng)) {
        Some(text) if text.len() <= max_size => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        _ => fuzzer_mutate(data, size, max_size),
    }
}

fn mutate_line(text: &str, rng: &mut Rng) -> Option<String> {
    let mut lines: Vec<_> = text.split('\n').map(str::to_owned).collect();
    let json_line_indexes = (0..lines.len()).filter(|&index| lines[index].contains('{'));
    let json_line_indexes: Vec<_> = json_line_indexes.collect();
    let parse_line = |line: &str| {
        let start = line.find(['{', '['])?;
        Some((start, serde_json::from_str::<Value>(&line[start..]).ok()?))
    };
    let (_, mut donor) = parse_line(&lines[*rng.choice(&json_line_indexes)?])?;
    let line = &mut lines[*rng.choice(&json_line_indexes)?];
    let (start, mut value) = parse_line(line)?;
    mutate_value(pick_value(&mut value, rng), pick_value(&mut donor, rng).take(), rng);
    line.replace_range(start.., &value.to_string());
    Some(lines.join("\n"))
}

fn pick_value<'a>(value: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len()));
    let Some(count) = count.filter(|count| *count > 0 && rng.u8(..10) > 0) else { return value };
    let index = rng.usize(..count);
    match value {
        Value::Array(items) => pick_value(&mut items[index], rng),
        Value::Object(fields) => pick_value(fields.values_mut().nth(index).unwrap(), rng),
        _ => unreachable!(),
    }
}

fn mutate_value(value: &mut Value, donor: Value, rng: &mut Rng) {
    match (rng.u8(..8), &mut *value) {
        (0, _) => *value = donor,
        (1, _) => {
            let edge_values = json!([null, true, 0, -1, u64::MAX, 0.5, 1e99, "", [], {}]);
            *value = rng.choice(edge_values.as_array().unwrap()).unwrap().clone();
        }
        (_, Value::String(text)) => *text = mutate_text(text),
        (_, Value::Number(number)) => {
            let delta = rng.i64(..) >> rng.u8(24..64);
            *value = number.as_i64().unwrap_or(0).wrapping_add(delta).into();
        }
        (_, Value::Bool(flag)) => *flag = !*flag,
        (2..4, Value::Array(items)) if !items.is_empty() => {
            items.remove(rng.usize(..items.len()));
        }
        (4..6, Value::Array(items)) if !items.is_empty() => {
            items.push(items[rng.usize(..items.len())].clone());
            rng.shuffle(items);
        }
        (_, Value::Array(items)) => items.insert(rng.usize(..=items.len()), donor),
        (2..4, Value::Object(fields)) => fields.retain(|_, _| rng.u8(..4) > 0),
        (_, Value::Object(fields)) => match donor {
            Value::Object(donor_fields) => {
                fields.extend(donor_fields.into_iter().filter(|_| rng.bool()))
            }
            donor => drop(fields.insert(mutate_text(""), donor)),
        },
        (_, Value::Null) => *value = donor,
    }
}

fn mutate_text(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    let capacity = text.len() + 64;
    bytes.resize(capacity, 0);
    let size = fuzzer_mutate(&mut bytes, text.len(), capacity);
    String::from_utf8_lossy(&bytes[..size]).into_owned()
}
