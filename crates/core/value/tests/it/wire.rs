//! The exact bytes that other programs read.

use orogen_value::{Bound, Type, Value, json, msgpack};

fn packed(value: &Value, ty: &Type) -> Vec<u8> {
    msgpack::encode(value, ty).unwrap()
}

#[test]
fn msgpack_numbers_take_the_smallest_exact_form() {
    let number = |text: &str| packed(&Value::string(text), &Type::Number);
    assert_eq!(number("-1"), [0xff]);
    assert_eq!(number("300"), [0xcd, 1, 44]);
    assert_eq!(number("0.5"), [0xcb, 0x3f, 0xe0, 0, 0, 0, 0, 0, 0]);
    assert_eq!(number("0.1"), b"\xa30.1");
    assert_eq!(number("Inf"), [0xcb, 0x7f, 0xf0, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn msgpack_unknowns_are_extensions() {
    let string = Value::unknown(Type::String);
    assert_eq!(packed(&string, &Type::String), [0xd4, 0, 0]);
    assert_eq!(packed(&string, &Type::Dynamic), b"\x92\xc4\x08\"string\"\xd4\0\0");
    assert_eq!(
        packed(&string.not_null().with_prefix("a-"), &Type::String),
        b"\xc7\x07\x0c\x82\x01\xc2\x02\xa2a-"
    );
    let bounded =
        Value::unknown(Type::Number).refine(|known| known.min = Some(Bound::inclusive(1)));
    assert_eq!(packed(&bounded, &Type::Number), b"\xc7\x05\x0c\x81\x03\x92\x01\xc3");
}

#[test]
fn msgpack_skips_refinements_that_it_does_not_know() {
    let decoded = msgpack::decode(b"\xc7\x07\x0c\x82\x63\x92\x01\x02\x01\xc2", &Type::Bool);
    assert_eq!(decoded, Ok(Value::unknown(Type::Bool).not_null()));
}

#[test]
fn json_wraps_dynamic_slots_and_escapes_as_go_does() {
    let value = Value::object([
        ("a", Value::list(Type::String, ["<é\u{2028}\u{1}\n".into()])),
        ("b", Value::NULL),
    ]);
    let ty = Type::object([("a", Type::Dynamic), ("b", Type::Dynamic)]);
    let text = r#"{"a":{"value":["\u003cé\u2028\u0001\n"],"type":["list","string"]},"b":null}"#;
    assert_eq!(json::encode(&value, &ty).unwrap(), text);
    assert_eq!(json::decode(text, &ty), Ok(value));
}

#[test]
fn json_types_keep_optional_attributes() {
    let text = r#"["object",{"a":["tuple",["bool","dynamic"]],"b":["map","number"]},["b"]]"#;
    let ty = json::decode_type(text).unwrap();
    assert_eq!(format!("{ty:?}"), "object({a = tuple([bool, any]), b = optional(map(number))})");
    assert_eq!(json::encode_type(&ty), text);
}

#[test]
fn json_objects_may_lack_attributes_but_not_add_them() {
    let ty = Type::object([("a", Type::String), ("b", Type::Number), ("c", Type::Bool)]);
    let text = r#"{"c": "true", "x": [{}], "a": 1.50}"#;
    assert_eq!(json::decode(text, &ty).unwrap_err().to_string(), "there is no attribute \"x\"");
    assert_eq!(
        format!("{:?}", json::decode_lenient(text, &ty).unwrap()),
        r#"{"a": "1.50", "b": null(number), "c": true}"#
    );
}

#[test]
fn what_is_not_json_is_refused() {
    for text in ["", "[1,]", "{\"a\":1,}", "01", "1.", "\"\n\"", "\"\\x\"", "{a:1}", "nul", "1 2"] {
        assert!(json::decode_plain(text).is_err(), "{text}");
    }
    assert_eq!(json::decode_plain(r#""\ud83d\ude00\ud800""#), Ok("😀\u{fffd}".into()));
    assert!(json::encode_plain(&Value::DYNAMIC).is_err());
}

#[test]
fn stray_bytes_are_refused_except_in_a_string_from_a_provider() {
    assert!(json::decode(b"\"\xff\"", &Type::String).is_err());
    assert!(msgpack::decode(b"\x81\xa1\xff\xc3", &Type::map(Type::Bool)).is_err());
    let stored_by_tofu = "a\u{fffd}\u{fffd}z\u{fffd}";
    assert_eq!(msgpack::decode(b"\xa5a\xe4\xb8z\xff", &Type::String), Ok(stored_by_tofu.into()));
}

#[test]
fn deep_nesting_is_refused() {
    let test = || {
        assert!(json::decode_plain("[".repeat(100_000)).unwrap_err().message.contains("nested"));
        let wrappers = b"\x92\xc4\x09\"dynamic\"".repeat(100_000);
        assert!(msgpack::decode(&wrappers, &Type::Dynamic).unwrap_err().message.contains("nested"));
    };
    std::thread::Builder::new().stack_size(16 << 20).spawn(test).unwrap().join().unwrap();
}
