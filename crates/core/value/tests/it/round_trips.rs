//! Seeded properties of the wire forms.

use orogen_value::{Bound, Number, Type, Value, json, msgpack};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn number() -> impl Strategy<Value = Number> {
    prop_oneof![
        any::<i64>().prop_map(Number::from),
        any::<u64>().prop_map(Number::from),
        (any::<i128>(), -40..40)
            .prop_map(|(digits, power)| format!("{digits}e{power}").parse().unwrap()),
        (-1e9..1e9).prop_map(|float| Number::from_f64(float).unwrap()),
    ]
}

fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..6).prop_map(String::from_iter)
}

fn any_type() -> impl Strategy<Value = Type> {
    prop_oneof![Just(Type::String), Just(Type::Number), Just(Type::Bool)].prop_recursive(
        4,
        24,
        4,
        |inner| {
            prop_oneof![
                inner.clone().prop_map(Type::list),
                inner.clone().prop_map(Type::set),
                inner.clone().prop_map(Type::map),
                vec(inner.clone(), 0..4).prop_map(Type::tuple),
                btree_map(text(), inner, 0..4).prop_map(Type::object),
            ]
        },
    )
}

fn unknown(ty: Type) -> impl Strategy<Value = Value> {
    (any::<bool>(), text(), number(), 0..3usize).prop_map(move |(not_null, prefix, min, length)| {
        Value::unknown(ty.clone()).with_prefix(&prefix).refine(|known| {
            known.not_null = not_null;
            known.min = Some(Bound::inclusive(min));
            (known.min_length, known.max_length) = (length, Some(2));
        })
    })
}

fn value_of(ty: Type, unknowns: bool) -> BoxedStrategy<Value> {
    let members: Vec<_> =
        ty.members().iter().map(|member| value_of(member.clone(), unknowns)).collect();
    let known = match ty.clone() {
        Type::Bool => any::<bool>().prop_map(Value::bool).boxed(),
        Type::Number => number().prop_map(Value::number).boxed(),
        Type::String | Type::Dynamic => text().prop_map(Value::string).boxed(),
        Type::List(e) => vec(members[0].clone(), 0..4)
            .prop_map(move |items| Value::list((*e).clone(), items))
            .boxed(),
        Type::Set(e) => vec(members[0].clone(), 0..4)
            .prop_map(move |items| Value::set((*e).clone(), items))
            .boxed(),
        Type::Map(e) => btree_map(text(), members[0].clone(), 0..4)
            .prop_map(move |items| Value::map((*e).clone(), items))
            .boxed(),
        Type::Tuple(_) => members.prop_map(Value::tuple).boxed(),
        Type::Object(shape) => {
            members.prop_map(move |items| Value::object_like(&shape, items)).boxed()
        }
    };
    let null = Just(Value::null(ty.clone()));
    if unknowns {
        prop_oneof![8 => known, 1 => null, 1 => unknown(ty)].boxed()
    } else {
        prop_oneof![8 => known, 1 => null].boxed()
    }
}

fn value(unknowns: bool) -> impl Strategy<Value = Value> {
    any_type().prop_flat_map(move |ty| value_of(ty, unknowns))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn values_survive_msgpack(value in value(true)) {
        for ty in [value.ty(), &Type::Dynamic] {
            prop_assert_eq!(&msgpack::decode(&msgpack::encode(&value, ty)?, ty)?, &value);
        }
    }

    #[test]
    fn values_survive_json(value in value(false)) {
        for ty in [value.ty(), &Type::Dynamic] {
            prop_assert_eq!(&json::decode(json::encode(&value, ty)?, ty)?, &value);
        }
        let plain = json::encode_plain(&value)?;
        prop_assert_eq!(json::encode_plain(&json::decode_plain(&plain)?)?, plain);
    }

    #[test]
    fn damaged_input_never_panics(value in value(true), at in any::<prop::sample::Index>(), byte in any::<u8>()) {
        let packed = msgpack::encode(&value, &Type::Dynamic)?;
        let text = json::encode(&value.unknown_as_null(), &Type::Dynamic)?.into_bytes();
        prop_assert!(msgpack::decode(&packed[..at.index(packed.len())], &Type::Dynamic).is_err());
        prop_assert!(json::decode(&text[..at.index(text.len())], &Type::Dynamic).is_err());
        for mut bytes in [packed, text] {
            *at.get_mut(&mut bytes) = byte;
            let _ = (msgpack::decode(&bytes, &Type::Dynamic), json::decode(&bytes, &Type::Dynamic));
        }
    }

    #[test]
    fn arithmetic_at_53_bits_is_the_machines(a in -1e30..1e30, b in prop_oneof![-1e30..1e30, -9.0..9.0]) {
        let (x, y) = (Number::from_f64(a).unwrap(), Number::from_f64(b).unwrap());
        prop_assert_eq!(x.add(&y)?.to_f64(), a + b);
        prop_assert_eq!(x.mul(&y)?.to_f64(), a * b);
        prop_assert_eq!(x.div(&y)?.to_f64(), a / b);
        prop_assert_eq!(y.to_string().parse::<f64>()?, b);
        prop_assert_eq!(y.to_text('f', Some(3)), format!("{b:.3}"));
    }

    #[test]
    fn every_f64_survives(bits in any::<u64>(), shift in prop_oneof![Just(0), 0..64]) {
        let float = f64::from_bits(bits >> shift);
        prop_assert_eq!(Number::from_f64(float).map(|n| n.to_f64().to_bits()), (!float.is_nan()).then_some(float.to_bits()));
    }
}
