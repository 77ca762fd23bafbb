//! The part of the yaql query language that templates use. `docs/concepts/heat.md` lists it.

mod eval;
mod format;
mod library;
mod maps;
mod operators;
mod parse;
mod queries;
mod strings;
mod value;

use crate::data::{Data, Outcome};

/// Refuses bad syntax, and the functions of yaql that are not implemented here.
pub(crate) fn check(expression: &str) -> Outcome<()> {
    parse::parse(expression).map(drop)
}

pub(crate) fn evaluate(expression: &str, data: &Data) -> Outcome {
    let root = value::Item::from(&Data::map([("data", data.clone())]));
    eval::run(&parse::parse(expression)?, root)?.to_data()
}
