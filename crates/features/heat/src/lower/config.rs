//! Blocks as the engine's configuration: one root module, with no variables and no outputs.

use std::sync::Arc;

use indexmap::IndexMap;
use orogen_addr::{InstanceAddr, InstanceKey, LocalProvider, Mode, ProviderAddr, Resource};
use orogen_config::{
    Config, IgnoreChanges, Lifecycle, Module, ProviderBlock, RequiredProvider, ResourceBlock,
};
use orogen_syntax::{
    Attribute, Body, Call, Content, Expr, ExprKind, Name, ObjectItem, Span, Step, StepKind,
};
use sha2::{Digest, Sha256};

use super::{Argument, Block, Policy};
use crate::data::{Data, Field, Later, Text, protect};
use crate::resource_type::ResourceType;

/// The provider's local name, which starts the name of each type.
const PROVIDER: &str = "os";
/// The provider's one function. It takes the number of a computation, and the values that this reads.
pub(crate) const EVALUATE: &str = "evaluate";

pub(crate) fn provider_address() -> ProviderAddr {
    ProviderAddr { name: "heat".into(), ..ProviderAddr::built_in() }
}

pub(crate) fn address(name: &Text, kind: &ResourceType) -> Resource {
    Resource { mode: Mode::Managed, type_name: kind.type_name().into(), name: name.clone() }
}

pub(crate) fn instance_address(name: &Text, kind: &ResourceType) -> InstanceAddr {
    let resource = address(name, kind);
    InstanceAddr { module: Default::default(), resource, key: InstanceKey::None }
}

/// Gives a block's name, such as `web` or `group--0--web`. It is stored, so it must never change. A path that this would make
/// ambiguous, or no identifier, gets a digest after three dashes.
pub(crate) fn block_name(path: &[Text]) -> Text {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let is_plain =
        |name: &Text| name.split('-').all(|word| !word.is_empty() && word.chars().all(is_allowed));
    let joined = path.join("--");
    if path.iter().all(is_plain) && !joined.starts_with(|c: char| c.is_ascii_digit()) {
        return joined.into();
    }
    let digest = Sha256::digest(path.join("/"));
    format!("_{}---{}", joined.replace(|c| !is_allowed(c), "_"), crate::types::suffix(&digest))
        .into()
}

/// Builds the configuration, and the computations that it calls by number.
pub(super) fn build(blocks: &IndexMap<Text, Block>) -> (Config, Vec<Data>) {
    let mut writer = ConfigWriter { blocks, computations: Vec::new() };
    let (local, span) = (LocalProvider { name: PROVIDER.into(), alias: None }, Span::default());
    let required = RequiredProvider {
        addr: provider_address(),
        names_host: false,
        constraints: Default::default(),
        aliases: Vec::new(),
        span,
    };
    let provider = ProviderBlock {
        local: local.clone(),
        span,
        body: Body::default(),
        for_each: None,
        version: None,
        is_empty: true,
    };
    let resources = blocks.iter().map(|(name, block)| writer.resource(name, block));
    let module = Module {
        dir: ".".into(),
        resources: resources.map(|block| (block.addr.clone(), block)).collect(),
        required_providers: [(PROVIDER.into(), required)].into(),
        providers: [(local, provider)].into(),
        ..Module::default()
    };
    (Config { module: Arc::new(module), ..Config::default() }, writer.computations)
}

struct ConfigWriter<'a> {
    blocks: &'a IndexMap<Text, Block>,
    computations: Vec<Data>,
}

impl ConfigWriter<'_> {
    fn resource(&mut self, name: &Text, block: &Block) -> ResourceBlock {
        let span = block.span;
        let policy = (block.policy != Policy::Delete).then(|| block.policy.to_string());
        let settings = [
            ("resource", Some(block.path.join("/")), false),
            ("cloud_region", block.region.clone(), false),
            ("deletion_policy", policy, false),
            ("external_id", block.external_id.clone(), block.has_secret_external_id),
        ];
        let settings = settings.into_iter().filter_map(|(name, text, is_secret)| {
            Some(Argument { name: name.into(), value: text?.into(), span, is_secret })
        });
        let settings: Vec<_> = settings.collect();
        let attributes =
            settings.iter().chain(&block.arguments).map(|it| self.attribute(it)).collect();
        let needs =
            block.needs.iter().filter_map(|it| self.reference(it, &[], span).as_traversal());
        let frozen = block.kind.properties.iter().filter(|_| block.is_frozen);
        let ignored = frozen
            .filter_map(|it| Expr::new(ExprKind::Variable(it.name.into()), span).as_traversal());
        let body = Body::new(Content { attributes, blocks: Vec::new() }, span);
        ResourceBlock {
            depends_on: needs.collect(),
            lifecycle: Lifecycle {
                create_before_destroy: Some(true),
                ignore_changes: IgnoreChanges::Paths(ignored.collect()),
                ..Lifecycle::default()
            },
            ..ResourceBlock::new(address(name, block.kind), span, span, body)
        }
    }

    fn attribute(&mut self, argument: &Argument) -> Attribute {
        let (mut expr, span) = (self.expression(&argument.value, argument.span), argument.span);
        if argument.is_secret {
            expr = call("sensitive", vec![expr], span);
        }
        Attribute { name: Name { text: argument.name.as_str().into(), span }, expr }
    }

    fn reference(&self, name: &Text, steps: &[&str], span: Span) -> Expr {
        // Only a template that is being validated has values that come from no block.
        let Some(block) = self.blocks.get(name) else {
            return Expr::new(ExprKind::Null, span);
        };
        let base = Arc::new(Expr::new(ExprKind::Variable(block.kind.type_name().into()), span));
        let steps = [name.as_str()].into_iter().chain(steps.iter().copied());
        let steps = steps.map(|name| Step { kind: StepKind::Attr(name.into()), span }).collect();
        Expr::new(ExprKind::Traversal { base, steps }, span)
    }

    fn read(&self, name: &Text, field: &Field, span: Span) -> Expr {
        match field {
            Field::Id => self.reference(name, &["id"], span),
            Field::Attribute(attribute) => self.reference(name, &["attributes", attribute], span),
        }
    }

    fn expression(&mut self, data: &Data, span: Span) -> Expr {
        let string = |text: &Text| Expr::new(ExprKind::String(protect(text)), span);
        let kind = match data {
            Data::Null => ExprKind::Null,
            Data::Bool(value) => ExprKind::Bool(*value),
            Data::Float(value) if !value.is_finite() => ExprKind::String(data.to_json().into()),
            Data::Int(_) | Data::Float(_) => ExprKind::Number(data.to_json().into()),
            Data::Text(text) => return string(text),
            Data::List(items) => {
                ExprKind::Tuple(items.iter().map(|it| self.expression(it, span)).collect())
            }
            Data::Map(entries) => {
                let item = |(key, value)| ObjectItem {
                    key: string(key),
                    value: self.expression(value, span),
                };
                ExprKind::Object(entries.iter().map(item).collect())
            }
            Data::Later(later) if let Later::Read { resource, field } = &**later => {
                return self.read(resource, field, span);
            }
            Data::Later(_) => {
                let number = ExprKind::Number(self.computations.len().to_string().into());
                self.computations.push(data.clone());
                let reads =
                    data.reads().iter().map(|(name, field)| self.read(name, field, span)).collect();
                let arguments = [number, ExprKind::Tuple(reads)].map(|kind| Expr::new(kind, span));
                return call(&format!("provider::{PROVIDER}::{EVALUATE}"), arguments.into(), span);
            }
        };
        Expr::new(kind, span)
    }
}

fn call(name: &str, args: Vec<Expr>, span: Span) -> Expr {
    let call =
        Call { name: Name { text: name.into(), span }, args, expand_last: false, args_span: span };
    Expr::new(ExprKind::Call(Arc::new(call)), span)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_path_has_a_name_of_its_own() {
        let name = |path: &str| block_name(&path.split('/').map(Text::from).collect::<Vec<_>>());
        assert_eq!([name("web-1"), name("group/0/web")], ["web-1", "group--0--web"]);
        let names = ["a/b", "a--b", "a-/b", "a/-b", "a b", "a.b", "0", "_0"].map(name);
        assert!(names.iter().all(|name| orogen_syntax::is_identifier(name)));
        assert_eq!(std::collections::BTreeSet::from(names).len(), 8);
    }
}
