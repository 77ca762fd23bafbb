//! The schema of a type's properties, and values held to it.

use crate::data::{Data, Map, Outcome, parse_integer, parse_number};
use crate::error::{Violation, with_full_stop};
use crate::template::{address, choices};

/// The schema of one property of a resource type.
#[derive(Clone, Copy)]
pub struct Property {
    pub name: &'static str,
    pub shape: Shape,
    pub rule: Rule,
    /// The default value, in JSON.
    pub default: Option<&'static str>,
    pub old_name: Option<&'static str>,
    /// Its name in templates, where the state uses that name for something else.
    pub template_name: Option<&'static str>,
    pub is_required: bool,
    pub is_updatable: bool,
    pub is_secret: bool,
    /// Whether null and the empty string say "none", which differs from leaving it out.
    pub(crate) may_be_blank: bool,
    /// The attributes that an update of it may change, besides its namesake.
    pub(crate) affects: &'static [&'static str],
}

/// The type of a property's value.
#[derive(Clone, Copy)]
pub enum Shape {
    Any,
    Boolean,
    Integer,
    Number,
    Text,
    /// The property's rule is for each item.
    List(&'static Shape),
    /// A map with any keys.
    Map,
    Record(&'static [Property]),
}

/// A constraint on a property's value, beyond its shape.
#[derive(Clone, Copy)]
pub enum Rule {
    None,
    OneOf(&'static [&'static str]),
    Range(i64, i64),
    /// A custom constraint that needs no cloud, such as `ip_addr`.
    Format(&'static str),
    /// The name or id of an object, with the custom constraint that finds it.
    Names(&'static str),
    /// Heat has the property and we do not. This says what to do.
    Refused(&'static str),
}

impl Property {
    /// Makes an optional property whose change replaces the object.
    pub const fn new(name: &'static str, shape: Shape) -> Self {
        Self {
            name,
            shape,
            rule: Rule::None,
            default: None,
            old_name: None,
            template_name: None,
            is_required: false,
            is_updatable: false,
            is_secret: false,
            may_be_blank: false,
            affects: &[],
        }
    }

    /// Makes a property that is a string.
    pub const fn text(name: &'static str) -> Self {
        Self::new(name, Shape::Text)
    }

    /// Makes a property that is a boolean.
    pub const fn flag(name: &'static str) -> Self {
        Self::new(name, Shape::Boolean)
    }

    /// Makes a property that is an integer from `least` to `most`.
    pub const fn integer(name: &'static str, least: i64, most: i64) -> Self {
        Self { rule: Rule::Range(least, most), ..Self::new(name, Shape::Integer) }
    }

    /// Makes a property that is a map with any keys.
    pub const fn map(name: &'static str) -> Self {
        Self::new(name, Shape::Map)
    }

    /// Makes a property that is a list of strings.
    pub const fn texts(name: &'static str) -> Self {
        Self::new(name, Shape::List(&Shape::Text))
    }

    /// Makes a property that is a list of values of this shape.
    pub const fn list(name: &'static str, item: &'static Shape) -> Self {
        Self::new(name, Shape::List(item))
    }

    /// Makes a property that Heat has and orogen refuses. `cure` tells the user what to do instead.
    pub const fn refused(name: &'static str, cure: &'static str) -> Self {
        Self { rule: Rule::Refused(cure), ..Self::new(name, Shape::Any) }
    }

    /// Allows only these values.
    pub const fn one_of(self, values: &'static [&'static str]) -> Self {
        Self { rule: Rule::OneOf(values), ..self }
    }

    /// Holds the value to a custom constraint that needs no cloud, such as `ip_addr`.
    pub const fn format(self, constraint: &'static str) -> Self {
        Self { rule: Rule::Format(constraint), ..self }
    }

    /// Says that the value is the name or id of an object, which this custom constraint finds.
    pub const fn names(self, constraint: &'static str) -> Self {
        Self { rule: Rule::Names(constraint), ..self }
    }

    /// Sets the default, which is written in JSON.
    pub const fn default(self, json: &'static str) -> Self {
        Self { default: Some(json), ..self }
    }

    /// Accepts the property under an older name too.
    pub const fn once_called(self, name: &'static str) -> Self {
        Self { old_name: Some(name), ..self }
    }

    /// Gives the name that templates use for it, if that is `id` or `attributes`. Every object has
    /// those of its own in the state.
    pub const fn written_as(self, name: &'static str) -> Self {
        Self { template_name: Some(name), ..self }
    }

    /// Makes the property required.
    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    /// Lets the property change without replacing the object.
    pub const fn updatable(self) -> Self {
        Self { is_updatable: true, ..self }
    }

    /// Makes null and the empty string say "none", which differs from leaving the property out.
    pub const fn or_blank(self) -> Self {
        Self { may_be_blank: true, ..self }
    }

    /// Keeps the property's value from being shown.
    pub const fn secret(self) -> Self {
        Self { is_secret: true, ..self }
    }

    /// Names the attributes that an update of the property may change, besides its namesake.
    pub const fn affects(self, affects: &'static [&'static str]) -> Self {
        Self { affects, is_updatable: true, ..self }
    }

    /// Whether it is a map to which others may add keys of their own.
    pub(crate) fn has_free_keys(&self) -> bool {
        matches!(self.shape, Shape::Map)
    }

    /// Its name, and then its older name if it has one.
    pub(crate) fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.old_name)
    }

    fn accepted_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.spellings().chain(self.template_name)
    }
}

/// What is wrong with a part of a resource's properties.
#[derive(Debug)]
pub struct Fault {
    /// The keys and indexes that lead to the part. It is empty for the properties as a whole.
    pub path: Vec<String>,
    /// What follows the part's name in a sentence. It never quotes a value.
    pub clause: String,
}

impl Fault {
    /// Makes a fault of one property.
    pub fn new(property: &str, clause: impl Into<String>) -> Self {
        Self::here(clause).within(property)
    }

    /// Makes a fault of the value that is being checked, as a whole.
    pub fn here(clause: impl Into<String>) -> Self {
        Self { path: Vec::new(), clause: clause.into() }
    }

    /// Returns the same fault, seen from the value one `step` further out.
    pub fn within(mut self, step: impl ToString) -> Self {
        self.path.insert(0, step.to_string());
        self
    }

    pub(crate) fn sentence(&self, kind: &str) -> String {
        with_full_stop(match self.path.join(".") {
            path if path.is_empty() => format!("The properties of {kind} {}", self.clause),
            path => format!("The property {path} of {kind} {}", self.clause),
        })
    }
}

/// The properties under their current names, converted, with defaults, and without those that are not set.
/// What is not yet known passes as it is.
pub(crate) fn normalize(schema: &[Property], given: &Data) -> Result<Data, Fault> {
    let empty = Map::new();
    let given = match given {
        Data::Null => &empty,
        _ => given.as_map().ok_or_else(|| mismatch("a map", given))?,
    };
    let is_declared =
        |key: &str| schema.iter().flat_map(Property::accepted_names).any(|name| name == key);
    if let Some(key) = given.keys().find(|key| !is_declared(key)) {
        let hint = choices(key, schema.iter().map(|it| it.template_name.unwrap_or(it.name)));
        return Err(Fault::new(key, format!("does not exist.{hint}")));
    }
    let mut all = Map::new();
    for property in schema {
        let name = property.name;
        // Templates pass an empty string for what they leave out, unless the text itself is the point.
        let keeps_empty =
            matches!((property.shape, property.rule), (Shape::Any | Shape::Text, Rule::None));
        let keeps_null = property.is_required && matches!(property.shape, Shape::Any);
        let is_set = |value: &&Data| match value {
            Data::Null => keeps_null,
            _ => keeps_empty || property.may_be_blank || value.as_str() != Some(""),
        };
        let mut written = property
            .accepted_names()
            .filter_map(|key| given.get(key).filter(is_set).map(|value| (key, value)));
        let value = match (written.next(), written.next()) {
            (_, Some((old, _))) => {
                return Err(Fault::new(old, format!("is an older name of {name}. Keep one")));
            }
            (Some((key, value)), _) => {
                Some(convert(property.shape, property.rule, value).map_err(|it| it.within(key))?)
            }
            (None, _) if property.is_required => {
                return Err(Fault::new(name, "is required. Give it a value"));
            }
            (None, _) => property.default.and_then(Data::from_json),
        };
        all.extend(value.map(|value| (name.into(), value)));
    }
    Ok(all.into())
}

fn mismatch(wanted: &str, found: &Data) -> Fault {
    Fault::here(format!("must be {wanted}, but it is {}", found.kind()))
}

fn convert(shape: Shape, rule: Rule, value: &Data) -> Result<Data, Fault> {
    match rule {
        Rule::Refused(_) if !value.is_later() && !value.is_truthy() => return Ok(Data::Null),
        Rule::Refused(cure) => return Err(Fault::here(format!("is not supported. {cure}"))),
        _ => {}
    }
    let converted = match (shape, value) {
        (Shape::Any, _) | (_, Data::Later(_)) | (Shape::Map, Data::Map(_)) => {
            return Ok(value.clone());
        }
        (Shape::Map, _) => return Err(mismatch("a map", value)),
        (Shape::Record(schema), _) => return normalize(schema, value),
        (Shape::List(shape), _) => {
            let items = value.as_list().ok_or_else(|| mismatch("a list", value))?;
            let item = |(index, item)| convert(*shape, rule, item).map_err(|it| it.within(index));
            return items.iter().enumerate().map(item).collect();
        }
        (Shape::Boolean, _) => match value.to_python().to_lowercase().as_str() {
            "true" => true.into(),
            "false" => false.into(),
            _ => return Err(mismatch("true or false", value)),
        },
        (Shape::Integer, _) => {
            Data::Int(parse_integer(value).ok_or_else(|| mismatch("an integer", value))?)
        }
        (Shape::Number, _) => parse_number(value).ok_or_else(|| mismatch("a number", value))?,
        (Shape::Text, Data::Text(_) | Data::Int(_) | Data::Bool(_)) => value.to_python().into(),
        (Shape::Text, Data::Null) => "".into(),
        (Shape::Text, _) => return Err(mismatch("a string", value)),
    };
    hold_to(rule, &converted).map_err(|Violation(clause)| Fault::here(clause)).map(|()| converted)
}

fn hold_to(rule: Rule, value: &Data) -> Result<(), Violation> {
    let is_within = |least: i64, most: i64| {
        value.as_integer().is_none_or(|it| it >= least.into() && it <= most.into())
    };
    match rule {
        Rule::OneOf(values) if !values.contains(&value.to_python().as_str()) => {
            Err(format!("must be one of: {}", values.join(", ")).into())
        }
        Rule::Range(least, i64::MAX) if !is_within(least, i64::MAX) => {
            Err(format!("must be at least {least}").into())
        }
        Rule::Range(least, most) if !is_within(least, most) => {
            Err(format!("must be from {least} to {most}").into())
        }
        Rule::Format(_) if value.as_str() == Some("") => Ok(()),
        Rule::Format(name) => {
            address::check_named(name).map_or(Ok(()), |check| check(&value.to_python()))
        }
        _ => Ok(()),
    }
}

/// Replaces each name in a property's normalized value by the id that `find` gives for it.
pub(crate) fn with_ids(
    property: &Property,
    value: &Data,
    find: &mut dyn FnMut(&'static str, &str) -> Outcome<String>,
) -> Outcome {
    match (property.shape, property.rule, value) {
        (_, Rule::Names(constraint), Data::Text(name)) => find(constraint, name).map(Data::from),
        (Shape::List(shape), _, Data::List(items)) => {
            let each = Property { shape: *shape, ..*property };
            items.iter().map(|item| with_ids(&each, item, find)).collect()
        }
        (Shape::Record(schema), _, Data::Map(entries)) => {
            let mut all = (**entries).clone();
            for property in schema {
                if let Some(value) = all.get_mut(property.name) {
                    *value = with_ids(property, value, find)?;
                }
            }
            Ok(all.into())
        }
        _ => Ok(value.clone()),
    }
}
