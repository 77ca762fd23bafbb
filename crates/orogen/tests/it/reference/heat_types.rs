//! The page of Heat's resource types, made from their declarations.

use orogen_heat::resource_type::{Implementation, Property, ResourceType, Rule, Shape};
use orogen_openstack::OpenStack;
use orogen_platform::Environment;

use super::{listed, prose, table};
use crate::Result;

const INTRODUCTION: &str = "\
# Heat resource types

A [Heat template](../concepts/heat.md) can use these types. Any other type, property or attribute is refused
before anything is changed. [OpenStack](../openstack.md#types) describes where a type behaves differently than in Heat.

The column *a change* says what a stack update does when that property changes. It either changes the object
*in place*, or *replaces* it with a new one. Groups and nested stacks have no such column, because each of
their members is updated by the rules of its own type.

A row such as `networks[].port` is a key in each item of a list. A property that *names* an object, such as a
`neutron.port`, takes that object's name or id. Every type also has the attribute `show`.
";

pub fn page() -> Result<String> {
    let types = orogen_heat::resource_types(&OpenStack::new(Environment::default(), Vec::new()));
    let family = |kind: &ResourceType| kind.name.rsplit_once("::").map_or("", |(start, _)| start);
    let families = || types.chunk_by(|a, b| family(a) == family(b));
    let mut page = INTRODUCTION.to_owned();
    let index = families().map(|kinds| {
        let links = kinds.iter().map(|kind| {
            let name = &kind.name[family(kind).len() + 2..];
            format!("[{name}](#{})", kind.name.replace("::", "").to_lowercase())
        });
        vec![format!("`{}`", family(kinds[0])), Vec::from_iter(links).join(", ")]
    });
    page += &table(&["prefix", "types"], index);
    page.extend(types.iter().map(|kind| section(kind)));
    Ok(page)
}

fn section(kind: &ResourceType) -> String {
    let mut facts = Vec::new();
    facts.extend(kind.former_name.map(|name| format!("It is also called `{name}`.")));
    let sentences = [
        (
            kind.implementation == Implementation::Placeholder,
            "It takes any property, and every attribute is null.",
        ),
        (kind.is_always_replaced, "Every update of the stack replaces it."),
        (kind.has_snapshots, "Its `deletion_policy` may be `Snapshot`."),
        (kind.has_outputs, "Each output of its `config` is an attribute."),
    ];
    facts.extend(sentences.iter().filter(|(holds, _)| *holds).map(|(_, text)| (*text).to_owned()));
    if !kind.attributes.is_empty() {
        facts.push(format!("Attributes: {}.", listed(kind.attributes)));
    }
    for (name, cure) in kind.refused_attributes {
        facts.push(format!("The attribute `{name}` is refused. {}.", prose(cure)));
    }

    let holds_others = matches!(kind.implementation, Implementation::Container(_));
    let mut rows = Vec::new();
    for property in kind.properties {
        let first = rows.len();
        add_rows(&mut rows, "", property);
        for (at, row) in rows[first..].iter_mut().enumerate().filter(|_| !holds_others) {
            row.insert(2, if at == 0 { change(kind, property) } else { "" }.into());
        }
    }
    let columns: &[_] = match holds_others {
        true => &["property", "type", "notes"],
        false => &["property", "type", "a change", "notes"],
    };
    let facts = if facts.is_empty() { String::new() } else { format!("\n{}\n", facts.join(" ")) };
    format!("\n## {}\n{facts}{}", kind.name, table(columns, rows))
}

fn change(kind: &ResourceType, property: &Property) -> &'static str {
    let policy = format!("{}_update_policy", property.name);
    match property.rule {
        Rule::Refused(_) => "",
        _ if kind.properties.iter().any(|it| it.name == policy) => "as its update policy says",
        _ if property.is_updatable => "in place",
        _ => "replaces",
    }
}

/// Adds the row of a property, and then those of the keys inside it.
fn add_rows(rows: &mut Vec<Vec<String>>, parent: &str, property: &Property) {
    let path = format!("{parent}{}", property.template_name.unwrap_or(property.name));
    let is_refused = matches!(property.rule, Rule::Refused(_));
    let shape = if is_refused { String::new() } else { type_name(property.shape) };
    rows.push(vec![format!("`{path}`"), shape, notes(property)]);
    let (step, keys) = match property.shape {
        Shape::Record(keys) => (".", keys),
        Shape::List(Shape::Record(keys)) => ("[].", *keys),
        _ => return,
    };
    keys.iter().for_each(|key| add_rows(rows, &format!("{path}{step}"), key));
}

fn type_name(shape: Shape) -> String {
    match shape {
        Shape::Any => "any".into(),
        Shape::Boolean => "boolean".into(),
        Shape::Integer => "integer".into(),
        Shape::Number => "number".into(),
        Shape::Text => "string".into(),
        Shape::Map | Shape::Record(_) => "map".into(),
        Shape::List(Shape::Any | Shape::List(_)) => "list".into(),
        Shape::List(item) => format!("list of {}s", type_name(*item)),
    }
}

fn notes(property: &Property) -> String {
    let rule = match property.rule {
        Rule::None | Rule::Range(i64::MIN, i64::MAX) => None,
        Rule::OneOf(values) => Some(format!("One of {}.", listed(values))),
        Rule::Range(least, i64::MAX) => Some(format!("At least {least}.")),
        Rule::Range(least, most) => Some(format!("From {least} to {most}.")),
        Rule::Format(constraint) => Some(format!("Checked as `{constraint}`.")),
        Rule::Names(constraint) => Some(format!("Names a `{constraint}`.")),
        Rule::Refused(cure) => Some(format!("**Refused.** {}.", prose(cure))),
    };
    let notes = [
        property.is_required.then(|| "**Required.**".to_owned()),
        rule,
        property.default.map(|json| format!("Default: `{json}`.")),
        property.old_name.map(|name| format!("Also called `{name}`.")),
        property.is_secret.then(|| "Hidden in plans.".to_owned()),
    ];
    Vec::from_iter(notes.into_iter().flatten()).join(" ")
}
