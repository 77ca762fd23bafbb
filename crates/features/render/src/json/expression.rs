//! Expressions, as far as the JSON of a configuration tells of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_config::{Reference, Referent};
use orogen_lang::{CompiledBlock, Expression};
use orogen_syntax::{Body, Key, Traversal};
use orogen_value::Value;
use orogen_value::schema::{Block, Nesting};
use serde::{Serialize, Serializer};

use super::value::Plain;

/// An expression's value if that is constant, and what it refers to.
#[derive(Serialize)]
pub(super) struct Summary {
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "plain")]
    constant_value: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    references: Vec<String>,
}

fn plain<S: Serializer>(value: &Option<Value>, to: S) -> Result<S::Ok, S::Error> {
    value.as_ref().map(Plain).serialize(to)
}

impl Summary {
    pub fn of(expression: &Expression) -> Self {
        Self {
            constant_value: expression
                .constant()
                .ok()
                .filter(|value| orogen_value::json::encode_plain(value).is_ok()),
            references: expression.references().iter().flat_map(with_prefixes).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.constant_value.is_none() && self.references.is_empty()
    }
}

/// A reference, and then each shorter one down to the object that it is about.
fn with_prefixes(reference: &Traversal) -> Vec<String> {
    let is_index = |step: usize| {
        reference.steps.get(step).is_some_and(|step| !matches!(step.key, Key::Attr(_)))
    };
    let shortest = match Reference::parse(reference) {
        Ok(Reference { referent: Referent::ModuleCall(_), .. })
            if is_index(1) && reference.attr(2).is_some() =>
        {
            2
        }
        parsed => parsed.map_or(1, |parsed| parsed.name_steps),
    };
    let mut text = reference.root.to_string();
    let mut prefixes = vec![text.clone()];
    for step in &reference.steps {
        text += &step.key.to_string();
        prefixes.push(text.strip_prefix("resource.").unwrap_or(&text).to_owned());
    }
    prefixes.into_iter().skip(shortest).rev().collect()
}

/// The arguments of a block. Dynamic blocks are left out, as in OpenTofu.
#[derive(Default, Serialize)]
pub(super) struct Arguments(BTreeMap<String, Argument>);

#[derive(Serialize)]
#[serde(untagged)]
enum Argument {
    Expression(Summary),
    Block(Arguments),
    Blocks(Vec<Arguments>),
    Labelled(BTreeMap<String, Arguments>),
}

impl Arguments {
    pub fn of_body(body: &Body, schema: &Arc<Block>) -> Self {
        Self::of_block(&CompiledBlock::compile(body, schema).0)
    }

    /// Describes a body that has no nested blocks.
    pub fn of_attributes(body: &Body) -> Self {
        let attributes = body.items().attributes;
        let expressions: Vec<_> =
            attributes.iter().map(|attribute| Expression::compile(&attribute.expr)).collect();
        attributes.iter().map(|attribute| attribute.name.as_str()).zip(&expressions).collect()
    }

    fn of_block(block: &CompiledBlock) -> Self {
        let Self(mut arguments) = block.attributes().collect();
        for written in block.blocks().filter(|written| !written.dynamic) {
            let Some(nested) = block.schema().blocks().get(written.kind) else {
                continue;
            };
            let inner = Self::of_block(written.body);
            let empty = || match nested.nesting {
                Nesting::Single | Nesting::Group => Argument::Block(Self::default()),
                Nesting::List | Nesting::Set => Argument::Blocks(Vec::new()),
                Nesting::Map => Argument::Labelled(BTreeMap::new()),
            };
            match arguments.entry(written.kind.to_owned()).or_insert_with(empty) {
                Argument::Blocks(blocks) => blocks.push(inner),
                Argument::Labelled(blocks) => {
                    drop(blocks.insert(written.label.unwrap_or_default().to_owned(), inner))
                }
                single => *single = Argument::Block(inner),
            }
        }
        Self(arguments)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'a> FromIterator<(&'a str, &'a Expression)> for Arguments {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a Expression)>>(attributes: I) -> Self {
        let entry = |(name, expression): (&str, _)| {
            (name.to_owned(), Argument::Expression(Summary::of(expression)))
        };
        Self(attributes.into_iter().map(entry).collect())
    }
}
