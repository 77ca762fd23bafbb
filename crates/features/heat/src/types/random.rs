//! The type `OS::Heat::RandomString`.

use serde_json::Value;

use crate::data::Data;
use crate::resource_type::{Fault, Implementation, Property, ResourceType, Shape};

const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const DIGITS: &str = "0123456789";
const CLASSES: &[&str] =
    &["lettersdigits", "letters", "lowercase", "uppercase", "digits", "hexdigits", "octdigits"];
const LEAST: Property = Property::integer("min", 1, 512).default("1");
const CLASS: Shape = Shape::Record(&[Property::text("class").one_of(CLASSES), LEAST]);
const SEQUENCE: Shape = Shape::Record(&[Property::text("sequence").required(), LEAST]);

pub(super) static RANDOM_STRING: ResourceType = ResourceType {
    name: "OS::Heat::RandomString",
    implementation: Implementation::RandomString,
    attributes: &["value"],
    has_secret_attributes: true,
    check,
    properties: &[
        Property::integer("length", 1, 512).default("32"),
        Property::text("sequence").one_of(CLASSES),
        Property::list("character_classes", &CLASS),
        Property::list("character_sequences", &SEQUENCE),
        Property::text("salt"),
    ],
    ..ResourceType::DEFAULT
};

fn check(properties: &Data) -> Result<(), Fault> {
    let (classes, sequences) =
        (properties.get("character_classes"), properties.get("character_sequences"));
    if sequences.items().iter().any(|it| it.get("sequence").as_str() == Some("")) {
        return Err(Fault::new("character_sequences", "cannot have an empty sequence"));
    }
    let given =
        classes.items().iter().chain(sequences.items()).filter_map(|it| it.get("min").as_integer());
    let least = given.sum::<i128>() + i128::from(classes.is_null());
    match properties.get("length").as_integer() {
        Some(length) if length < least => {
            Err(Fault::new("length", format!("must be at least {least}, the sum of the minimums")))
        }
        _ => Ok(()),
    }
}

fn class(name: &Value) -> Vec<char> {
    let parts: &[&str] = match name.as_str().unwrap_or_default() {
        "letters" => &[LOWER, UPPER],
        "lowercase" => &[LOWER],
        "uppercase" => &[UPPER],
        "digits" => &[DIGITS],
        "hexdigits" => &[DIGITS, "ABCDEF"],
        "octdigits" => &["01234567"],
        _ => &[LOWER, UPPER, DIGITS],
    };
    parts.concat().chars().collect()
}

pub(super) fn generate(properties: &Value) -> String {
    let each = |name: &str| properties[name].as_array().into_iter().flatten();
    let least = |item: &Value| item["min"].as_u64().unwrap_or(1);
    let mut pools: Vec<_> =
        each("character_classes").map(|it| (class(&it["class"]), least(it))).collect();
    let sequence = |item: &Value| item["sequence"].as_str().unwrap_or_default().chars().collect();
    pools.extend(each("character_sequences").map(|it| (sequence(it), least(it))));
    if properties["character_classes"].is_null() || pools.is_empty() {
        pools.push((class(&properties["sequence"]), 1));
    }
    let mut all: Vec<char> = pools.iter().flat_map(|(pool, _)| pool.clone()).collect();
    all.sort_unstable();
    all.dedup();
    let promised = pools.iter().flat_map(|(pool, least)| (0..*least).map(move |_| pool));
    let length = properties["length"].as_u64().unwrap_or_default() as usize;
    let pools = promised.chain(std::iter::repeat(&all)).take(length);
    let mut letters: Vec<char> = pools.map(|pool| pool[below(pool.len())]).collect();
    for index in 1..letters.len() {
        letters.swap(index, below(index + 1));
    }
    letters.into_iter().collect()
}

/// Returns a random number below `limit`, from the system's secure source. A UUID's last 62 bits
/// are random, which leaves no bias that matters.
pub(super) fn below(limit: usize) -> usize {
    let bits = uuid::Uuid::new_v4().as_u64_pair().1 & (u64::MAX >> 2);
    (bits % limit as u64) as usize
}

/// The twelve characters that end a name made by Heat, taken from the given bytes.
pub(crate) fn suffix(bytes: &[u8]) -> String {
    let letter =
        |byte: &u8| char::from(b"abcdefghijklmnopqrstuvwxyz234567"[usize::from(byte % 32)]);
    bytes.iter().rev().take(12).map(letter).collect()
}
