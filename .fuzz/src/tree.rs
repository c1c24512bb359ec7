//! Mutations that leave CBOR or JSON well formed, so that they get past its parser.

use ciborium::Value;
use fastrand::Rng;

#[rustfmt::skip]
const INTEGERS: [u64; 14] = [0, 1, 2, 3, 7, 64, 65, 4096, 1 << 24, (1 << 32) - 1, 1 << 32, 1 << 53, 1 << 63, u64::MAX];
#[rustfmt::skip]
const FLOATS: [f64; 11] = [0.0, 0.5, 1.0, -1.0, 5e-324, 1e-50, 1e19, 1e308, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

/// Changes one value somewhere in `tree`.
pub fn mutate_tree(tree: &mut Value, rng: &mut Rng) {
    let donor = pick(tree, rng).clone();
    let number = |rng: &mut Rng| match rng.bool() {
        true => Value::from(rng.choice(INTEGERS).unwrap()),
        false => Value::from(rng.choice(FLOATS).unwrap()),
    };
    match (pick(tree, rng), rng.u8(..8)) {
        (value, 0) => *value = donor,
        (value, 1) => *value = Value::Null,
        (Value::Bool(flag), _) => *flag = !*flag,
        (Value::Integer(n), 2..5) => {
            *n = (i128::from(*n) + rng.i128(-2..3)).try_into().unwrap_or(*n)
        }
        (Value::Integer(n), 5..7) => *n = rng.choice(INTEGERS).unwrap().into(),
        (Value::Float(x), _) => *x = rng.choice(FLOATS).unwrap(),
        (Value::Array(items), _) => resize(items, rng),
        (Value::Map(entries), _) => resize(entries, rng),
        (Value::Text(text), _) => {
            let mut bytes = text.as_bytes().to_vec();
            bytes.resize(text.len() + 16, 0);
            let length = libfuzzer_sys::fuzzer_mutate(&mut bytes, text.len(), text.len() + 16);
            *text = String::from_utf8_lossy(&bytes[..length]).into_owned();
        }
        (value @ Value::Null, 2..5) => *value = donor,
        (value, _) => *value = number(rng),
    }
}

/// A random walk down from `value`, which long lists do not draw to themselves.
fn pick<'a>(value: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let children = match value {
        Value::Array(items) => items.len(),
        Value::Map(entries) => entries.len(),
        _ => 0,
    };
    if children == 0 || rng.u8(..8) == 0 {
        return value;
    }
    match (value, rng.usize(..children)) {
        (Value::Array(items), at) => pick(&mut items[at], rng),
        (Value::Map(entries), at) => pick(&mut entries[at].1, rng),
        (leaf, _) => leaf,
    }
}

fn resize<T: Clone>(items: &mut Vec<T>, rng: &mut Rng) {
    if items.is_empty() {
        return;
    }
    let at = rng.usize(..items.len());
    match rng.u8(..4) {
        0 => items.truncate(at),
        1 => drop(items.remove(at)),
        2 => items.push(items[at].clone()),
        _ => items.swap(0, at),
    }
}
