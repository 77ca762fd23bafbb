//! The arguments that would give an object, which of them are left out, and their text.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use orogen_addr::{LocalProvider, Name, Resource, string_literal};
use orogen_lang::tfvars::encode_expr;
use orogen_lang::{CompiledBlock, Context};
use orogen_syntax::{Diagnostics, Sources, is_identifier, parse_file};
use orogen_value::schema::{Attribute, Block, Nesting};
use orogen_value::{Marks, Str, Type, Value, View, json};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::walk::InstanceScope;

/// A resource block in the making.
pub(in crate::plan) struct Draft {
    body: Vec<Argument>,
    /// The resource's own arguments that have no value.
    unset: Vec<Str>,
    pub(super) fields: Vec<Field>,
    edits: FxHashSet<(FieldId, Edit)>,
}

pub(super) type FieldId = usize;

/// One argument of the schema. An edit holds for it in all the nested blocks that have it, so the number of
/// edits to try does not grow with the object.
#[derive(Default)]
pub(super) struct Field {
    /// Its name, after those of the blocks around it.
    pub path: Vec<Str>,
    pub is_required: bool,
    pub is_computed: bool,
    pub is_deprecated: bool,
    pub is_secret: bool,
    pub is_nested: bool,
    pub has_blank: bool,
    pub has_document: bool,
    /// The value that it has most often, blanks aside, with the count.
    pub commonest: Option<(usize, Value)>,
    counts: FxHashMap<Value, usize>,
}

/// A way to write a field other than with its stored value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Edit {
    Omit,
    /// Leaves it out where it is empty, zero or false.
    OmitBlank,
    OmitCommonest,
    /// Writes a JSON document with `jsonencode`.
    Encode,
}

struct Argument {
    name: Str,
    field: FieldId,
    content: Content,
}

enum Content {
    Plain(Value),
    Secret(Value),
    /// Nested blocks, each with its label if it has one.
    Blocks(Vec<Member>),
    /// An attribute whose objects have a schema.
    Objects(Nesting, Vec<Member>),
}

type Member = (Option<Str>, Vec<Argument>);

/// Gives the expression to write in place of a string, from the name of its argument and the string.
pub(in crate::plan) type Refer<'r> = dyn FnMut(&str, &str) -> Option<String> + 'r;

impl Draft {
    /// Starts with every argument that `object` has a value for.
    pub(super) fn new(schema: &Block, object: &Value) -> Self {
        let mut reader = Reader::default();
        // The schema says which parts are sensitive. The mark would lie on a whole set for the sake of one.
        let body = reader.body(schema, &object.remove_marks_deep(Marks::SENSITIVE), &[], false);
        let unset = (schema.attributes().iter())
            .filter(|(_, it)| {
                it.optional && !(it.computed || it.deprecated || it.sensitive || it.write_only)
            })
            .filter(|(name, _)| object.get(name).is_some_and(Value::is_null))
            .map(|(name, _)| name.clone())
            .collect();
        Self { body, unset, fields: reader.fields, edits: FxHashSet::default() }
    }

    pub(super) fn has(&self, field: FieldId, edit: Edit) -> bool {
        self.edits.contains(&(field, edit))
    }

    /// Makes an edit, or takes it back.
    pub(super) fn toggle(&mut self, field: FieldId, edit: Edit) {
        if !self.edits.remove(&(field, edit)) {
            self.edits.insert((field, edit));
        }
    }

    /// Returns the configuration that the text stands for once its variables hold the object's secrets.
    pub(super) fn evaluate(&self, env: InstanceScope<'_>, schema: &Arc<Block>) -> Option<Value> {
        let text = self.text(&mut |_, _| None, &mut |_, secret| literal(secret, &mut |_| None));
        // This text has the secrets in it, so neither it nor its errors may reach anyone.
        let (sources, mut errors) = (Sources::new(), Diagnostics::new());
        let body = parse_file(&sources, "generated", text.as_bytes(), &mut errors);
        let (compiled, found) = CompiledBlock::compile(&body, schema);
        errors.extend(found);
        let context = Context::new(&env, env.walk.engine.setup.host, &sources);
        errors.into_result(compiled).ok()?.evaluate(&context).ok()
    }

    /// Calls `refer` with each string that could be a reference.
    pub(super) fn visit_strings(&self, refer: &mut Refer<'_>) {
        self.text(refer, &mut |_, _| String::new());
    }

    /// Writes the block, followed by a variable for each secret that it needs. `variables` has the names that are taken.
    pub(in crate::plan) fn resource_block(
        &self,
        Resource { type_name, name, .. }: &Resource,
        provider: Option<&LocalProvider>,
        variables: &mut BTreeSet<Name>,
        refer: &mut Refer<'_>,
    ) -> String {
        let (mut declarations, mut number) = (String::new(), 1);
        let body = self.text(refer, &mut |argument, secret| {
            let stem = format!("{name}_{argument}");
            let mut variable = stem.clone();
            while !variables.insert(variable.as_str().into()) {
                number += 1;
                variable = format!("{stem}_{number}");
            }
            let ty = if secret.ty().is_primitive() { secret.ty().keyword() } else { "any" };
            declarations += &format!(
                "\n\nvariable \"{variable}\" {{\ndescription = \"The {argument} of {type_name}.{name}\"\ntype = {ty}\nsensitive = true\n}}"
            );
            format!("var.{variable}")
        });
        let provider = provider.map(|it| format!("provider = {it}\n")).unwrap_or_default();
        format!("resource \"{type_name}\" \"{name}\" {{\n{provider}{body}}}{declarations}")
    }

    fn text(&self, refer: &mut Refer<'_>, hide: &mut dyn FnMut(&str, &Value) -> String) -> String {
        // A block that needed no edit is written as OpenTofu writes it, with its nulls.
        let unset = if self.edits.is_empty() { &self.unset[..] } else { &[] };
        Writer { draft: self, refer, hide }.body(&self.body, unset)
    }
}

/// Whether a value may stand for nothing. A `false` that the cloud would otherwise choose for itself does not.
fn is_blank(value: &Value, field: &Field) -> bool {
    match value.view() {
        View::Bool(is_true) => !is_true && !field.is_computed,
        View::Number(number) => number.is_zero(),
        View::String(text) => text.is_empty(),
        _ => value.children().is_empty(),
    }
}

fn document(value: &Value) -> Option<Value> {
    json::decode_plain(value.as_str()?).ok().filter(|it| !it.ty().is_primitive() && !it.is_null())
}

#[derive(Default)]
struct Reader {
    fields: Vec<Field>,
    by_path: FxHashMap<Vec<Str>, FieldId>,
}

impl Reader {
    fn field(&mut self, around: &[Str], name: &Str, new: Field) -> (FieldId, Vec<Str>) {
        let path = [around, std::slice::from_ref(name)].concat();
        let id = *self.by_path.entry(path.clone()).or_insert(self.fields.len());
        self.fields.extend((id == self.fields.len()).then(|| Field { path: path.clone(), ..new }));
        (id, path)
    }

    fn body(
        &mut self,
        schema: &Block,
        object: &Value,
        around: &[Str],
        is_secret: bool,
    ) -> Vec<Argument> {
        let (mut body, is_secret) = (Vec::new(), is_secret || object.is_marked());
        for (name, attribute) in schema.attributes() {
            let value = &object.get(name).cloned().unwrap_or(Value::NULL);
            // The older SDKs declare an object's own id as an argument, and then refuse or ignore it.
            let is_own =
                around.is_empty() && matches!(name.as_str(), "id" | "arn") && attribute.computed;
            if attribute.required || attribute.optional && !is_own && !value.is_null() {
                body.push(self.attribute(schema, (name, attribute), value, around, is_secret));
            }
        }
        for (name, nested) in schema.blocks() {
            let Some(value) = object.get(name).filter(|it| {
                !it.children().is_empty() || nested.nesting.is_single() && !it.is_null()
            }) else {
                continue;
            };
            let (is_required, is_deprecated) = (nested.min_items > 0, nested.block.deprecated);
            let new = Field { is_required, is_deprecated, is_nested: true, ..Field::default() };
            let (field, path) = self.field(around, name, new);
            let members = self.members(nested.nesting, &nested.block, value, &path, is_secret);
            body.push(Argument { name: name.clone(), field, content: Content::Blocks(members) });
        }
        body
    }

    fn attribute(
        &mut self,
        schema: &Block,
        (name, attribute): (&Str, &Attribute),
        value: &Value,
        around: &[Str],
        is_secret: bool,
    ) -> Argument {
        let Attribute {
            required: is_required,
            computed: is_computed,
            deprecated: is_deprecated,
            ..
        } = *attribute;
        let new = Field { is_required, is_computed, is_deprecated, ..Field::default() };
        let (field, path) = self.field(around, name, new);
        let has_members = !attribute.sensitive && !value.children().is_empty();
        let content = if let Some(nested) = attribute.nested.as_ref().filter(|_| has_members) {
            let members = self.members(nested.nesting, &nested.block, value, &path, is_secret);
            Content::Objects(nested.nesting, members)
        } else if let Some(block) = as_block(schema, &attribute.ty).filter(|_| has_members) {
            Content::Blocks(self.members(Nesting::List, &block, value, &path, is_secret))
        } else if !value.is_null() && (is_secret || attribute.sensitive || value.contains_marks()) {
            Content::Secret(value.without_marks_deep())
        } else {
            Content::Plain(value.clone())
        };
        let noted = &mut self.fields[field];
        match &content {
            Content::Plain(value) | Content::Secret(value) if is_blank(value, noted) => {
                noted.has_blank = true
            }
            Content::Plain(value) => {
                noted.has_document |= document(value).is_some();
                let count = noted.counts.entry(value.clone()).or_default();
                *count += 1;
                if noted.commonest.as_ref().is_none_or(|(most, _)| *count > *most) {
                    noted.commonest = Some((*count, value.clone()));
                }
            }
            Content::Secret(_) => noted.is_secret = true,
            Content::Blocks(_) | Content::Objects(..) => noted.is_nested = true,
        }
        Argument { name: name.clone(), field, content }
    }

    fn members(
        &mut self,
        nesting: Nesting,
        schema: &Block,
        value: &Value,
        path: &[Str],
        is_secret: bool,
    ) -> Vec<Member> {
        let mut body = |object| self.body(schema, object, path, is_secret || value.is_marked());
        match value.as_entries() {
            _ if nesting.is_single() => vec![(None, body(value))],
            Some(entries) => {
                entries.iter().map(|(key, it)| (Some(key.clone()), body(it))).collect()
            }
            None => value.children().iter().map(|it| (None, body(it))).collect(),
        }
    }
}

/// The schema of the blocks that an attribute may be written as. That holds for a list or set of objects, if the
/// block around it has only the types of the older SDKs.
fn as_block(around: &Block, ty: &Type) -> Option<Block> {
    let is_old = |Attribute { ty, nested, .. }: &Attribute| {
        let is_simple =
            |it: &Type| it.is_primitive() || ty.is_sequence() && it.as_object().is_some();
        nested.is_none() && ty.element().map_or(ty.is_primitive(), is_simple)
    };
    let object = ty.element()?.as_object().filter(|_| around.attributes().values().all(is_old))?;
    Some(Block::of_attributes(
        object.iter().map(|(name, ty)| (name.clone(), Attribute::optional(ty.clone()))),
    ))
}

struct Writer<'w, 'r> {
    draft: &'w Draft,
    refer: &'w mut Refer<'r>,
    /// Gives what to write for a secret, from the name of its argument and its value.
    hide: &'w mut dyn FnMut(&str, &Value) -> String,
}

impl Writer<'_, '_> {
    /// Writes the attributes in the order of their names, and then the blocks.
    fn body(&mut self, body: &[Argument], unset: &[Str]) -> String {
        let mut attributes =
            BTreeMap::from_iter(unset.iter().map(|name| (name, format!("{name} = null\n"))));
        let mut blocks = String::new();
        for Argument { name, field: id, content } in body {
            let draft = self.draft;
            let (field, has) = (&draft.fields[*id], |edit| draft.has(*id, edit));
            let expression = match content {
                Content::Plain(value) | Content::Secret(value)
                    if has(Edit::OmitBlank) && is_blank(value, field) =>
                {
                    continue;
                }
                Content::Secret(_) if has(Edit::Omit) => {
                    attributes
                        .insert(name, format!("# {name} is a secret, and is left as it is.\n"));
                    continue;
                }
                _ if has(Edit::Omit) => continue,
                Content::Secret(value) => (self.hide)(name, value),
                Content::Plain(value) if value.is_null() => {
                    "null # required, but the provider does not give it".into()
                }
                Content::Plain(value) => {
                    if has(Edit::OmitCommonest)
                        && field.commonest.as_ref().is_some_and(|it| it.1 == *value)
                    {
                        continue;
                    }
                    let refer = &mut |text: &str| (self.refer)(name, text);
                    match has(Edit::Encode).then(|| document(value)).flatten() {
                        Some(document) => format!("jsonencode({})", literal(&document, refer)),
                        None => literal(value, refer),
                    }
                }
                Content::Blocks(members) | Content::Objects(_, members) => {
                    let bodies =
                        Vec::from_iter(members.iter().map(|(key, it)| (key, self.body(it, &[]))));
                    if has(Edit::OmitBlank) && bodies.iter().all(|(_, body)| body.is_empty()) {
                        continue;
                    }
                    let each = |join: &str| {
                        Vec::from_iter(bodies.iter().map(|(key, body)| {
                            let key =
                                key.as_ref().map(|it| format!("{}{join}", string_literal(it)));
                            let gap = if body.is_empty() { "" } else { "\n" };
                            format!("{}{{{gap}{body}}}", key.unwrap_or_default())
                        }))
                    };
                    match content {
                        Content::Objects(Nesting::Map, _) => {
                            format!("{{\n{}\n}}", each(" = ").join("\n"))
                        }
                        Content::Objects(Nesting::List | Nesting::Set, _) => {
                            format!("[\n{},\n]", each("").join(",\n"))
                        }
                        Content::Objects(..) => each("").concat(),
                        _ => {
                            blocks.extend(
                                each(" ").iter().map(|block| format!("\n{name} {block}\n")),
                            );
                            continue;
                        }
                    }
                }
            };
            attributes.insert(name, format!("{name} = {expression}\n"));
        }
        let attributes = String::from_iter(attributes.into_values());
        if attributes.is_empty() { blocks.trim_start().to_owned() } else { attributes + &blocks }
    }
}

fn literal(value: &Value, refer: &mut dyn FnMut(&str) -> Option<String>) -> String {
    match value.view() {
        View::String(text) => refer(text).unwrap_or_else(|| string_literal(text).to_string()),
        View::List(items) | View::Set(items) | View::Tuple(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(|it| literal(it, refer))).join(", "))
        }
        View::Map(entries) | View::Object(entries) if !entries.is_empty() => {
            let line = |(key, value): (&Str, &Value)| match is_identifier(key) && key != "for" {
                true => format!("{key} = {}\n", literal(value, refer)),
                false => format!("{} = {}\n", string_literal(key), literal(value, refer)),
            };
            format!("{{\n{}}}", String::from_iter(entries.iter().map(line)))
        }
        _ => encode_expr(value).unwrap_or_else(|_| "null".into()),
    }
}
