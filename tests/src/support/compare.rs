//! Comparing results with what is expected.

use serde_json::Value;

/// One field of every row.
pub fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

/// The largest difference between two numbers, or two nested lists of one shape.
pub fn largest_gap(a: &Value, b: &Value) -> f64 {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            assert!(!a.is_empty() && a.len() == b.len(), "{a:?} against {b:?}");
            a.iter().zip(b).map(|(a, b)| largest_gap(a, b)).fold(0.0, f64::max)
        }
        _ => (a.as_f64().unwrap() - b.as_f64().unwrap()).abs(),
    }
}

#[track_caller]
pub fn assert_close(actual: &Value, expected: &Value, tolerance: f64, what: &str) {
    let gap = largest_gap(actual, expected);
    println!("{what}: {gap:.1e}");
    assert!(gap <= tolerance, "{what}: off by {gap:e}\n{actual}\n{expected}");
}

/// Every factor's gradient norm must be within `share` of the expected one.
#[track_caller]
pub fn assert_gradient_norms(actual: &Value, expected: &Value, share: f64, what: &str) {
    let expected = expected.as_object().unwrap();
    assert_eq!(actual.as_object().unwrap().len(), expected.len());
    let ratios =
        expected.iter().map(|(name, norm)| actual[name].as_f64().unwrap() / norm.as_f64().unwrap());
    assert_close(&ratios.collect(), &vec![1.0; expected.len()].into(), share, what);
}

/// Over as many tokens as expected, and within `share` of the expected value.
#[track_caller]
pub fn assert_perplexity(actual: &Value, expected: &Value, share: f64, what: &str) {
    assert_eq!(actual["tokens"], expected["tokens"], "{what}");
    let tolerance = share * expected["perplexity"].as_f64().unwrap();
    assert_close(&actual["perplexity"], &expected["perplexity"], tolerance, what);
}

/// Every field of `then` is in `now` too, with a value of the same kind. Of lists, the first items count.
#[track_caller]
pub fn assert_keeps_fields(then: &Value, now: &Value) {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            for (name, value) in then {
                assert_keeps_fields(
                    value,
                    now.get(name).unwrap_or_else(|| panic!("`{name}` is gone")),
                );
            }
        }
        (Value::Array(then), Value::Array(now)) if !then.is_empty() => {
            assert_keeps_fields(&then[0], &now[0])
        }
        (Value::Null, _) => {}
        _ => assert_eq!(std::mem::discriminant(then), std::mem::discriminant(now), "{then}, {now}"),
    }
}
