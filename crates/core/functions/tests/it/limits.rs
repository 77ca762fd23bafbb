use orogen_value::{Type, Value};

use crate::{call, refusal};

#[test]
fn absurd_results_are_refused() {
    let thousand = Value::list(Type::Number, (0..1000).map(Value::from));
    let megabyte = Value::from("x".repeat(1 << 20));
    let megabytes = Value::list(Type::String, vec![megabyte.clone(); 1000]);
    let cases: [(&str, Vec<Value>); 10] = [
        ("setproduct", vec![thousand.clone(); 4]),
        ("setproduct", vec![thousand.clone(); 40]),
        ("range", vec![i64::MAX.into()]),
        ("indent", vec![i64::MAX.into(), "a\nb".into()]),
        ("format", vec!["%99999999999999999999999s".into(), "a".into()]),
        ("format", vec!["%.9999999999f".into(), 1.into()]),
        ("join", vec![megabyte.clone(), thousand]),
        ("replace", vec![megabyte.clone(), "x".into(), megabyte]),
        ("concat", vec![megabytes.clone(); 10_000]),
        ("jsonencode", vec![megabytes]),
    ];
    for (name, arguments) in cases {
        assert!(refusal(name, &arguments).contains("the limit of"), "{name}");
    }
}

#[test]
fn yaml_aliases_cannot_grow_without_bound() {
    let levels = (1..40).map(|n| format!("l{n}: &l{n} [*l{0}, *l{0}]\n", n - 1));
    let text = format!("l0: &l0 x\n{}", levels.collect::<String>());
    assert!(refusal("yamldecode", &[text.into()]).contains("too large"));
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let nested =
        |open: &str, close: &str| Value::from(open.repeat(100_000) + &close.repeat(100_000));
    assert!(call("yamldecode", &[nested("[", "]")]).is_err());
    assert!(call("yamldecode", &[nested("- ", "")]).is_err());
    assert!(call("jsondecode", &[nested("[", "]")]).is_err());
    assert!(call("regex", &[nested("(", ")"), "".into()]).is_err());
}

#[test]
fn glob_alternatives_cannot_grow_without_bound() {
    assert!(refusal("fileset", &[".".into(), "{a,b}".repeat(64).into()]).contains("too many"));
}
