use orogen_value::{Marks, Path, Type, Value};

fn secret() -> Value {
    Value::string("hunter2").with_marks(Marks::SENSITIVE)
}

#[test]
fn marks_come_off_by_path_and_go_back_on() {
    let list = Value::list(Type::String, ["a".into(), secret()]).with_marks(Marks::EPHEMERAL);
    let value =
        Value::object([("list", list), ("map", Value::map(Type::String, [("k", secret())]))]);
    let (bare, paths) = (value.without_marks_deep(), value.marked_paths());
    assert!(!bare.contains_marks());
    let shown: Vec<String> =
        paths.iter().map(|(path, marks)| format!("{path} {marks:?}")).collect();
    assert_eq!(shown, ["list ephemeral", "list[1] sensitive", "map[\"k\"] sensitive"]);
    assert_eq!(bare.with_marked_paths(&paths), value);
    assert_eq!(Path::new().attr("list").key(0).apply(&value).unwrap().marks(), Marks::EPHEMERAL);
}

#[test]
fn a_set_takes_over_the_marks_of_its_members() {
    let set = Value::set(Type::String, [secret()]);
    assert!(set.is_sensitive() && !set.children()[0].is_marked());
    assert_eq!(
        set.without_marks_deep().with_marks_at([&Path::new().key("hunter2")], Marks::SENSITIVE),
        set
    );
    let missing = Path::new().key("other");
    assert!(!set.without_marks_deep().with_marks_at([&missing], Marks::SENSITIVE).is_marked());
}

#[test]
fn formatting_hides_secrets() {
    let value = Value::tuple([secret(), Value::string("token").with_marks(Marks::EPHEMERAL)]);
    assert_eq!(format!("{value:?}"), "[(sensitive value), (ephemeral value)]");
    assert_eq!(value.to_string(), "[\n  (sensitive value),\n  (ephemeral value),\n]");
}

#[test]
fn unknowns_become_nulls_with_their_marks() {
    let value = Value::tuple([Value::unknown(Type::Bool).with_marks(Marks::SENSITIVE)]);
    assert_eq!(
        value.unknown_as_null(),
        Value::tuple([Value::null(Type::Bool).with_marks(Marks::SENSITIVE)])
    );
}

#[test]
fn a_failed_conversion_names_no_key_of_a_marked_value() {
    let keyed = Value::object([("hunter2", Value::empty_tuple())]);
    let list_of = |item: Value| Value::list(Type::Dynamic, [item]);
    let refusal =
        |list: Value| list.convert(&Type::list(Type::map(Type::String))).unwrap_err().to_string();
    assert_eq!(
        refusal(list_of(keyed.clone())),
        "at [...].hunter2: expected a string, but found a tuple"
    );
    let hidden = "somewhere in this hidden value, expected a string, but found a tuple";
    assert_eq!(refusal(list_of(keyed.clone()).with_marks(Marks::SENSITIVE)), hidden);
    assert_eq!(refusal(list_of(keyed.with_marks(Marks::EPHEMERAL))), hidden);
}
