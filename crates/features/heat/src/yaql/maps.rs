//! Functions of maps.

use super::eval::Call;
use super::value::{Item, NULL};
use crate::data::Outcome;
use crate::error::Error;

pub(super) fn call(call: &Call<'_>, entries: &[(Item, Item)]) -> Outcome<Option<Item>> {
    let this = call.first()?;
    let (mut keys, mut values) = (entries.iter().map(|it| &it.0), entries.iter().map(|it| &it.1));
    let without = |unwanted: &[Item]| {
        Item::dict(entries.iter().filter(|it| !unwanted.contains(&it.0)).cloned())
    };
    Ok(Some(match call.name {
        "len" => Item::count(entries.len()),
        "keys" => Item::list(keys.cloned()),
        "values" => Item::list(values.cloned()),
        "items" => {
            Item::list(entries.iter().map(|(key, value)| Item::list([key.clone(), value.clone()])))
        }
        "get" => match this.lookup(&call.required(1, "key")?) {
            Some(value) => value,
            None => call.optional(2, "default")?.unwrap_or(NULL),
        },
        "containsKey" => call.required(1, "key").map(|key| keys.any(|it| *it == key))?.into(),
        "containsValue" => {
            call.required(1, "value").map(|value| values.any(|it| *it == value))?.into()
        }
        "delete" => without(&call.rest(1)?),
        "deleteAll" => without(&call.required(1, "keys")?.items()?),
        "set" => {
            let changes = match &call.rest(1)?[..] {
                [key, value] => vec![(key.clone(), value.clone())],
                [changes] => changes.entries()?.to_vec(),
                _ => call.pairs()?,
            };
            Item::dict([entries, &changes].concat())
        }
        "mergeWith" => {
            merge(call, this, &call.required(1, "another")?, call.integer_or(4, "maxLevels", 0)?)?
        }
        _ => return Ok(None),
    }))
}

pub(super) fn from_pairs(pairs: &[Item]) -> Outcome<Item> {
    let entry = |pair: &Item| match &*pair.items()? {
        [key, value, ..] => Ok((key.clone(), value.clone())),
        _ => Err(Error::operand("each item must be a key and a value")),
    };
    Ok(Item::dict(pairs.iter().map(entry).collect::<Outcome<Vec<_>>>()?))
}

/// Maps are merged in depth, lists are joined without repeats, and otherwise the second wins.
fn merge(call: &Call<'_>, first: &Item, second: &Item, levels: i128) -> Outcome<Item> {
    let mut entries = first.entries()?.to_vec();
    for (key, new) in second.entries()?.iter() {
        let merged = match (first.lookup(key), new) {
            (None, _) => new.clone(),
            (Some(old), Item::Dict(_)) if levels != 1 => merge(call, &old, new, levels.max(1) - 1)?,
            (Some(old), Item::List(items)) if levels != 1 => match call.node(2, "listMerger") {
                Some(_) => call.lambda(2, "listMerger")(&[old, new.clone()])?,
                None => Item::List(Item::set([old.items()?, items.clone()].concat()).items()?),
            },
            (Some(old), _) if call.node(3, "itemMerger").is_some() => {
                call.lambda(3, "itemMerger")(&[old, new.clone()])?
            }
            _ => new.clone(),
        };
        entries.push((key.clone(), merged));
    }
    Ok(Item::dict(entries))
}
