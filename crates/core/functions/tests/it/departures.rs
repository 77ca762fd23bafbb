//! Where Terraform and OpenTofu crash or give nonsense, and we do not.

use orogen_value::{Number, Type, Value};

use crate::{call, refusal};

#[test]
fn a_power_with_no_real_result_is_a_plain_error() {
    let half = Number::parse("0.5").unwrap();
    assert!(refusal("pow", &[(-8).into(), half.into()]).contains("no real number"));
}

#[test]
fn a_typed_null_merges_as_nothing() {
    let null = Value::null(Type::object([("k", Type::Number)]));
    assert_eq!(call("merge", &[null]), Ok(Value::empty_object()));
}

#[test]
fn a_yaml_merge_key_takes_a_list_whose_first_mapping_wins() {
    let merged = call("yamldecode", &["<<: [{x: 1}, {x: 2, z: 3}]".into()]);
    assert_eq!(merged, Ok(Value::object([("x", 1.into()), ("z", 3.into())])));
}

#[test]
fn no_address_is_given_outside_the_prefix() {
    let beyond = || Value::from(Number::parse("18446744073709551616").unwrap());
    assert!(
        refusal("cidrsubnet", &["10.0.0.0/16".into(), 8.into(), (-1).into()])
            .contains("cannot hold")
    );
    assert!(
        refusal("cidrsubnet", &["2001:db8::/32".into(), 64.into(), beyond()])
            .contains("cannot hold")
    );
    assert!(refusal("cidrhost", &["::/64".into(), beyond()]).contains("no host"));
    assert_eq!(call("cidrhost", &["::ffff:10.0.0.0/120".into(), 1.into()]), Ok("10.0.0.1".into()));
}

#[test]
fn no_string_holds_bytes_that_are_not_utf8() {
    assert!(refusal("urldecode", &["%ff".into()]).contains("not UTF-8"));
    let packed = "H4sIAAAAAAAA//oPAAAA//8BAAD//wAAAP8BAAAA";
    assert!(refusal("base64gunzip", &[packed.into()]).contains("not UTF-8"));
}
