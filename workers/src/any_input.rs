//! Seeded inputs for the property tests of all that reads an agent's bytes.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Texts made mostly of the pieces that a reader looks for. `marks` has them with `|` between them.
pub fn text(marks: &str) -> impl Strategy<Value = String> + use<> {
    let awkward = " |\n|\r\n|é|世|\u{feff}|\x1b[|\x1b]|\x07|\0|0|7|99999999999999999999999|-|'|\"";
    let pieces = |all: &str| prop::sample::select(all.split('|').map(str::to_owned).collect::<Vec<_>>());
    prop::collection::vec(prop_oneof![5 => pieces(marks), 3 => pieces(awkward), 1 => ".{0,3}"], 0..30)
        .prop_map(|pieces| pieces.concat())
}

/// Sequences of real frames, in which some values are replaced by others of any type.
pub fn frames(real: Value) -> impl Strategy<Value = Vec<Value>> {
    let odd = [
        json!(null),
        json!(true),
        json!(-1),
        json!(u64::MAX),
        json!(i64::MIN),
        json!(1e308),
        json!([]),
        json!({}),
        json!([[]]),
    ];
    let other = prop_oneof![prop::sample::select(odd.to_vec()), text("/|..|*|%s").prop_map(Value::from)];
    let changes = prop::collection::vec((any::<prop::sample::Index>(), other), 0..3);
    let frame = (prop::sample::select(real.as_array().unwrap().clone()), changes).prop_map(|(mut frame, changes)| {
        for (index, other) in changes {
            let place = index.get(&places_in(&frame)).clone();
            *frame.pointer_mut(&place).unwrap() = other;
        }
        frame
    });
    prop::collection::vec(frame, 1..16)
}

/// The JSON pointer of each value, the whole included.
fn places_in(value: &Value) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, value)| (index.to_string(), value)).collect(),
        _ => Vec::new(),
    };
    let below = inner
        .into_iter()
        .flat_map(|(key, value)| places_in(value).into_iter().map(move |rest| format!("/{key}{rest}")));
    [String::new()].into_iter().chain(below).collect()
}
