//! What a template says of one resource, before its type is looked at.

use std::collections::BTreeSet;
use std::slice::from_ref;

use orogen_syntax::{Diagnostic, Diagnostics, Span};
use orogen_yaml::{Entry, Node};

use super::evaluate::Evaluator;
use super::stack::Stack;
use super::{Argument, Lowering, MarkedData, Policy};
use crate::codes;
use crate::data::{Data, Text, key_of};
use crate::resource_type::{Fault, ResourceType};
use crate::template::{entries, invalid, refuse};
use crate::version::Version;

/// A resource as its template declares it, with its functions called.
#[derive(Default)]
pub(super) struct Declaration {
    pub name: Text,
    pub span: Span,
    /// The template that it is written in.
    pub file: String,
    pub type_name: String,
    pub type_span: Span,
    pub arguments: Vec<Argument>,
    /// Where its properties are written, if they are.
    pub written: Option<Node>,
    pub metadata: MarkedData,
    pub policy: Option<(Policy, Span)>,
    pub update_policy: Option<(Data, Span)>,
    pub is_frozen: bool,
    pub external_id: Option<String>,
    pub has_secret_external_id: bool,
    pub needs: BTreeSet<Text>,
    /// Whether not even the names of its properties are known, which happens only while guessing.
    pub is_vague: bool,
}

impl Declaration {
    pub fn read(stack: &Stack<'_>, name: &Text, entry: &Entry) -> Result<Self, Diagnostics> {
        let part = |key| stack.template.part(entry, key);
        let mut evaluator = Evaluator::new(stack);
        let mut declaration = Self {
            name: name.clone(),
            span: entry.key_span,
            file: stack.template.path.clone(),
            type_name: part("type").and_then(Node::text).unwrap_or_default().to_owned(),
            type_span: part("type").map_or(entry.key_span, |it| it.span),
            written: part("properties").cloned(),
            ..Self::default()
        };
        match part("properties") {
            Some(node) if evaluator.is_call(node) => {
                declaration.take_arguments(stack.run, evaluator.marked(node)?)?
            }
            Some(node) => {
                for entry in entries(node, "The properties")? {
                    let Some(MarkedData { data, is_secret }) = evaluator.optional(&entry.value)?
                    else {
                        continue;
                    };
                    let (name, span) = (key_of(entry), entry.key_span);
                    declaration.arguments.push(Argument { name, value: data, span, is_secret });
                }
            }
            None => {}
        }
        if let Some(node) = part("metadata") {
            entries(node, "The metadata")?;
            declaration.metadata = evaluator.marked(node)?;
        }
        if let Some(node) = part("update_policy").filter(|it| Data::of_node(it).is_truthy()) {
            declaration.update_policy = Some((evaluator.marked(node)?.data, node.span));
        }
        let mut text = |node: &Node| -> Result<Option<(String, bool)>, Diagnostics> {
            let MarkedData { data, is_secret } = evaluator.marked(node)?;
            match stack.run.decide(&data, node.span)? {
                Data::Later(_) | Data::Null => Ok(None),
                data => Ok(Some((data.to_python(), is_secret))),
            }
        };
        if let Some(node) = part("deletion_policy")
            && let Some((written, _)) = text(node)?
        {
            let takes_lower_case = stack.template.version >= Version::Newton;
            let is_meant = |it: &Policy| {
                let name = it.to_string();
                written == name || takes_lower_case && written == name.to_lowercase()
            };
            let Some(policy) =
                [Policy::Delete, Policy::Retain, Policy::Snapshot].into_iter().find(is_meant)
            else {
                let detail = "Choose from: Delete, Retain, Snapshot.";
                return refuse(codes::INVALID_DELETION_POLICY, detail, node.span);
            };
            declaration.policy = Some((policy, node.span));
        }
        if let Some(node) = part("external_id") {
            let (id, is_secret) = text(node)?.unzip();
            declaration.external_id = id.or(stack.run.is_guessing().then(String::new));
            declaration.has_secret_external_id = is_secret == Some(true);
        }
        declaration.needs = evaluator.needs;
        let depends_on = part("depends_on").map(|it| it.as_sequence().unwrap_or(from_ref(it)));
        for node in depends_on.unwrap_or_default() {
            let Some(name) = node.text() else {
                let detail = "Give a resource's key, or a list of keys.";
                return refuse(codes::INVALID_DEPENDENCY, detail, node.span);
            };
            let (name, entry) = stack.declared(name, node.span)?;
            if stack.is_lowered(entry)? {
                declaration.needs.insert(stack.resource(name, node.span)?.block.clone());
            }
        }
        Ok(declaration)
    }

    /// Takes its properties from one value.
    pub fn take_arguments(
        &mut self,
        run: &Lowering<'_>,
        all: MarkedData,
    ) -> Result<(), Diagnostic> {
        let span = self.written.as_ref().map_or(self.span, |it| it.span);
        all.data.check()?;
        let data = run.decide_shape(&all.data, span)?;
        self.is_vague = data.is_later();
        let entries = match &data {
            Data::Null | Data::Later(_) => return Ok(()),
            Data::Map(entries) => entries,
            other => {
                let detail = format!("They must be a map, not {}.", other.kind());
                return refuse(codes::INVALID_PROPERTIES, detail, span);
            }
        };
        let argument = |(name, value): (&Text, &Data)| Argument {
            name: name.clone(),
            value: value.clone(),
            span: self.locate(&[name]),
            is_secret: all.is_secret,
        };
        self.arguments = entries.iter().map(argument).collect();
        Ok(())
    }

    /// The deepest place that is written out on the way to a part of the properties.
    pub fn locate(&self, path: &[impl AsRef<str>]) -> Span {
        let (mut span, mut node) = (self.span, self.written.as_ref());
        for step in path.iter().map(AsRef::as_ref) {
            let entry =
                node.and_then(|it| it.as_mapping()?.entry(step)).map(|it| (it.key_span, &it.value));
            let item =
                || node?.as_sequence()?.get(step.parse::<usize>().ok()?).map(|it| (it.span, it));
            let Some(found) = entry.or_else(item) else { break };
            (span, node) = (found.0, Some(found.1));
        }
        span
    }

    pub fn is_secret(&self) -> bool {
        self.arguments.iter().any(|it| it.is_secret)
    }

    pub fn properties(&self, kind: &ResourceType) -> Result<Data, Diagnostic> {
        let given = Data::map(self.arguments.iter().map(|it| (it.name.clone(), it.value.clone())));
        given.check()?;
        kind.accept(&given).map_err(|fault| self.fault(kind, &fault))
    }

    pub fn fault(&self, kind: &ResourceType, fault: &Fault) -> Diagnostic {
        invalid(codes::INVALID_PROPERTY, fault.sentence(kind.name), self.locate(&fault.path))
    }
}
