//! The provider's schemas, and their messages.

use std::collections::BTreeMap;

use bytes::Bytes;
use orogen_plugin::wire::{self, Protocol};
use orogen_value::schema::{Attribute, Block, NestedBlock, Nesting};
use orogen_value::{Type, json};
use prost::Message;

use crate::Flavor;

pub(crate) const OBJECT: &str = "test_object";
pub(crate) const COMMAND: &str = "test_command";
pub(crate) const NOTE: &str = "test_note";

pub(crate) struct Schemas {
    pub provider: Block,
    pub object: Block,
    pub note: Block,
    pub data: Block,
    /// The same data source, with an argument that makes it look like one that runs a program.
    pub command: Block,
    pub lease: Block,
    pub log: Block,
    pub search: Block,
    pub identity: Type,
}

impl Schemas {
    pub fn new(flavor: Flavor) -> Self {
        let name = || ("name", Attribute::required(Type::String));
        let optional = |name| (name, Attribute::optional(Type::String));
        let computed = |name| (name, Attribute::computed(Type::String));
        let defaulted = |name| {
            let attribute = Attribute { computed: true, ..Attribute::optional(Type::Number) };
            (name, attribute)
        };
        let with = |(name, mut attribute): (_, Attribute), set: fn(&mut Attribute)| {
            set(&mut attribute);
            (name, attribute)
        };

        let note = [name(), computed("id"), optional("content"), optional("fault")];
        let mut object = note.to_vec();
        object.extend([
            defaulted("size"),
            ("revision", Attribute::computed(Type::Number)),
            ("tags", Attribute::optional(Type::map(Type::String))),
            ("extra", Attribute::optional(Type::Dynamic)),
            with(optional("secret"), |it| it.sensitive = true),
            with(optional("token"), |it| it.write_only = true),
        ]);
        if flavor == Flavor::Protocol6 {
            let settings = Block::of_attributes([optional("mode"), defaulted("level")]);
            let settings = ("settings", Attribute::nested(Nesting::Single, settings));
            object.push(with(settings, |it| it.optional = true));
        }
        let rule =
            Block::of_attributes([("port", Attribute::required(Type::Number)), computed("id")]);
        let member = Block::of_attributes([name(), computed("id")]);
        let blocks = [
            ("rule", NestedBlock::new(Nesting::List, rule)),
            ("member", NestedBlock::new(Nesting::Set, member)),
        ];
        let renew = ("renew", Attribute::optional(Type::Bool));
        Self {
            provider: Block::of_attributes([optional("folder")]),
            object: Block::new(object, blocks),
            note: Block::of_attributes(note),
            data: Block::of_attributes([name(), computed("content")]),
            command: Block::of_attributes([name(), optional("command"), computed("content")]),
            lease: Block::of_attributes([name(), renew, computed("value")]),
            log: Block::of_attributes([
                name(),
                optional("fault"),
                with(optional("token"), |it| it.write_only = true),
            ]),
            search: Block::of_attributes([optional("prefix")]),
            identity: Type::object([("name", Type::String)]),
        }
    }

    pub fn response(&self, flavor: Flavor) -> wire::SchemaResponse {
        let schema =
            |version, it| wire::Schema { version, block: Some(block(it, flavor.protocol())) };
        let entry =
            |name: &str, version, it| (name.into(), schema(version, it).encode_to_vec().into());
        let parameter = |name: &str, ty| wire::Parameter {
            name: name.into(),
            type_json: type_json(ty),
            ..wire::Parameter::default()
        };
        let repeat = wire::Function {
            parameters: vec![parameter("text", &Type::String), parameter("count", &Type::Number)],
            result: Some(wire::FunctionResult { type_json: type_json(&Type::String) }),
            ..wire::Function::default()
        };
        let log = wire::ActionSchema { schema: schema(0, &self.log).encode_to_vec().into() };
        wire::SchemaResponse {
            actions: [("test_log".into(), log)].into(),
            lists: [entry(OBJECT, 0, &self.search)].into(),
            provider: Some(schema(0, &self.provider)),
            managed: [entry(OBJECT, 1, &self.object), entry(NOTE, 0, &self.note)].into(),
            data: [entry(OBJECT, 0, &self.data), entry(COMMAND, 0, &self.command)].into(),
            ephemeral: [entry("test_lease", 0, &self.lease)].into(),
            functions: [("repeat".into(), repeat)].into(),
            capabilities: (flavor != Flavor::OldSdk).then_some(wire::ServerCapabilities {
                plan_destroy: true,
                schema_call_optional: true,
                move_state: true,
                generate_config: false,
            }),
            ..wire::SchemaResponse::default()
        }
    }
}

/// The functions that the provider has once it is configured.
pub(crate) fn configured_functions() -> wire::FunctionsResponse {
    let result = Some(wire::FunctionResult { type_json: type_json(&Type::String) });
    let folder = wire::Function { result, ..wire::Function::default() };
    wire::FunctionsResponse {
        functions: [("folder".into(), folder)].into(),
        diagnostics: Vec::new(),
    }
}

pub(crate) fn identities() -> wire::IdentitySchemasResponse {
    let schema = wire::IdentitySchema {
        version: 0,
        attributes: vec![wire::IdentityAttribute {
            name: "name".into(),
            type_json: type_json(&Type::String),
            required_for_import: true,
            ..wire::IdentityAttribute::default()
        }],
    };
    wire::IdentitySchemasResponse {
        schemas: BTreeMap::from([(OBJECT.into(), schema.encode_to_vec().into())]),
        diagnostics: Vec::new(),
    }
}

fn type_json(ty: &Type) -> Bytes {
    json::encode_type(ty).into()
}

pub(crate) fn block(schema: &Block, protocol: Protocol) -> wire::Block {
    let blocks = schema.blocks().iter().map(|(name, nested)| wire::NestedBlock {
        name: name.into(),
        block: Some(block(&nested.block, protocol)),
        nesting: nesting(nested.nesting),
        ..wire::NestedBlock::default()
    });
    wire::Block {
        attributes: (schema.attributes().iter())
            .map(|(name, it)| attribute(name, it, protocol))
            .collect(),
        blocks: blocks.collect(),
        ..wire::Block::default()
    }
}

fn attribute(name: &str, schema: &Attribute, protocol: Protocol) -> Bytes {
    let common = wire::Attribute {
        name: name.into(),
        type_json: if schema.nested.is_some() { Bytes::new() } else { type_json(&schema.ty) },
        required: schema.required,
        optional: schema.optional,
        computed: schema.computed,
        sensitive: schema.sensitive,
        ..wire::Attribute::default()
    };
    let write_only = schema.write_only;
    let nested = schema.nested.as_ref().map(|nested| wire::NestedType {
        attributes: block(&nested.block, protocol).attributes,
        nesting: nesting(nested.nesting),
    });
    let rest = match protocol {
        Protocol::V5 => wire::Attribute5 { write_only }.encode_to_vec(),
        Protocol::V6 => wire::Attribute6 { nested, write_only }.encode_to_vec(),
    };
    [common.encode_to_vec(), rest].concat().into()
}

fn nesting(nesting: Nesting) -> i32 {
    match nesting {
        Nesting::Single => wire::NESTING_SINGLE,
        Nesting::Group => wire::NESTING_GROUP,
        Nesting::List => wire::NESTING_LIST,
        Nesting::Set => wire::NESTING_SET,
        Nesting::Map => wire::NESTING_MAP,
    }
}
