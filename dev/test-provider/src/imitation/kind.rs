//! A resource type or data source as the oldest SDK declares it, and what that SDK does to its values.

use orogen_value::schema::{Attribute, Block, NestedBlock, Nesting};
use orogen_value::{Type, Value};

use crate::server::Outcome;

/// Gives the computed attributes of an object that has its `id`, in a region.
pub(super) type Complete = fn(object: &Value, region: &str) -> Outcome<Vec<(&'static str, Value)>>;

pub(super) struct Kind {
    pub name: &'static str,
    pub id_prefix: &'static str,
    pub block: Block,
    /// Planned for attributes that are not computed, which the contract forbids.
    pub defaults: Vec<(&'static str, Value)>,
    pub force_new: &'static [&'static str],
    pub conflicts: &'static [(&'static str, &'static str)],
    pub complete: Complete,
}

pub(super) type Field = (&'static str, Attribute);

pub(super) fn required(name: &'static str, ty: Type) -> Field {
    (name, Attribute::required(ty))
}

pub(super) fn optional(name: &'static str, ty: Type) -> Field {
    (name, Attribute::optional(ty))
}

pub(super) fn computed(name: &'static str, ty: Type) -> Field {
    (name, Attribute::computed(ty))
}

/// Optional, and chosen by the cloud if it is left out.
pub(super) fn chosen(name: &'static str, ty: Type) -> Field {
    (name, Attribute { computed: true, ..Attribute::optional(ty) })
}

pub(super) fn secret((name, attribute): Field) -> Field {
    (name, Attribute { sensitive: true, ..attribute })
}

pub(super) fn timeouts() -> (&'static str, NestedBlock) {
    let steps = ["create", "update", "delete"].map(|step| optional(step, Type::String));
    ("timeouts", NestedBlock::new(Nesting::Single, Block::of_attributes(steps)))
}

pub(super) fn strings<'a>(entries: impl IntoIterator<Item = (&'a str, String)>) -> Value {
    Value::map(Type::String, entries.into_iter().map(|(key, text)| (key, text.into())))
}

impl Kind {
    pub fn new(
        name: &'static str,
        id_prefix: &'static str,
        fields: impl IntoIterator<Item = Field>,
        blocks: impl IntoIterator<Item = (&'static str, NestedBlock)>,
    ) -> Self {
        let block = Block::new(fields.into_iter().chain([chosen("id", Type::String)]), blocks);
        let complete: Complete = |_, _| Ok(Vec::new());
        Self {
            name,
            id_prefix,
            block,
            defaults: Vec::new(),
            force_new: &[],
            conflicts: &[],
            complete,
        }
    }

    pub fn ty(&self) -> &Type {
        self.block.implied_type()
    }

    /// The SDK cannot tell null from a zero value, and so keeps whichever the state has.
    pub fn plan(&self, prior: &Value, proposed: &Value) -> Value {
        let defaults =
            self.defaults.iter().filter(|(name, _)| proposed.get(name).is_some_and(Value::is_null));
        let planned =
            defaults.fold(proposed.clone(), |it, (name, value)| it.with_entry(name, value.clone()));
        planned.transform(&mut |path, value| match self.block.attribute_at(path) {
            Some(attribute) if value.is_null() => match path.get(prior) {
                Some(before) if *before == zero(&attribute.ty) => before.clone(),
                None if attribute.computed => Value::unknown(attribute.ty.clone()),
                _ => value,
            },
            _ => value,
        })
    }

    /// What the cloud leaves unset comes back as a zero value: inside lists of blocks at once, and in other
    /// collections from the first refresh on.
    pub fn flatten(&self, object: &Value, is_refresh: bool) -> Value {
        object.transform(&mut |path, value| {
            let is_collection = !matches!(value.ty(), Type::String | Type::Number | Type::Bool);
            let is_zeroed = value.is_null() && (path.len() > 2 || (is_refresh && is_collection));
            match self.block.attribute_at(path) {
                Some(attribute) if value.is_unknown() || is_zeroed => zero(&attribute.ty),
                _ => value,
            }
        })
    }
}

fn zero(ty: &Type) -> Value {
    match ty {
        Type::String => "".into(),
        Type::Number => Value::number(0usize),
        Type::Bool => Value::FALSE,
        Type::Map(_) => strings([]),
        _ => Value::tuple([]).convert(ty).expect("the SDK has only lists and sets besides"),
    }
}
