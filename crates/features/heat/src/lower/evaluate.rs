//! Calls a template's functions.
//!
//! An `Err` refuses the template. A call that is well formed and fails gives a failed value instead,
//! which harms only what uses it.

use std::collections::BTreeSet;

use orogen_syntax::{Diagnostic, Diagnostics, Span, Summary};
use orogen_yaml::{Entry, Node, Value};

use super::Traced;
use super::stack::{Stack, undecided};
use crate::codes;
use crate::data::{Data, Map, Text, key_of};
use crate::definition::beside;
use crate::error::Error;
use crate::functions::{Indexes, follow};
use crate::template::{Form, Function, choices, invalid};
use crate::version::Version;

type Evaluated<T = Data> = Result<T, Diagnostics>;

/// Calls the functions in a part of a template, and notes the resources that they use.
pub(super) struct Evaluator<'s, 'a> {
    stack: &'s Stack<'a>,
    /// The blocks that the values so far refer to.
    pub needs: BTreeSet<Text>,
    is_secret: bool,
    in_condition: bool,
}

/// A map of one key that names a function.
#[derive(Clone, Copy)]
struct Call<'n> {
    name: &'n str,
    argument: &'n Node,
    span: Span,
}

impl Call<'_> {
    fn summary(&self) -> Summary {
        codes::INVALID_TEMPLATE_FUNCTION.titled(format!("Invalid {}", self.name))
    }

    fn error(&self, detail: impl Into<String>) -> Diagnostic {
        invalid(self.summary(), detail, self.span)
    }
}

impl<'s, 'a> Evaluator<'s, 'a> {
    pub fn new(stack: &'s Stack<'a>) -> Self {
        Self { stack, needs: BTreeSet::new(), is_secret: false, in_condition: false }
    }

    pub fn traced(&mut self, node: &Node) -> Evaluated<Traced> {
        Ok(self.optional(node)?.unwrap_or_default())
    }

    /// Evaluates a node. Returns `None` for an `if` without a second value whose condition is
    /// false.
    pub fn optional(&mut self, node: &Node) -> Evaluated<Option<Traced>> {
        self.is_secret = false;
        let data = self.item(node)?;
        if data.as_ref().is_some_and(|data| !data.fits_limits()) {
            return Err(
                invalid(codes::VALUE_TOO_LARGE, Error::TooLarge.sentence(), node.span).into()
            );
        }
        Ok(data.map(|data| Traced { data, is_secret: self.is_secret }))
    }

    pub fn is_call(&self, node: &Node) -> bool {
        self.call_in(node).is_some()
    }

    fn call_in<'n>(&self, node: &'n Node) -> Option<(Function, Call<'n>)> {
        let [entry]: &[Entry; 1] = node.as_mapping()?.entries[..].try_into().ok()?;
        let (template, name) = (self.stack.template, entry.name());
        let usual = template.form.function(template.version, name);
        let function = match template.form.condition_function(template.version, name) {
            Some(function) if self.in_condition => function,
            _ if self.in_condition => usual.map(|_| Function::Removed(""))?,
            _ => usual?,
        };
        Some((function, Call { name, argument: &entry.value, span: entry.key_span }))
    }

    fn value(&mut self, node: &Node) -> Evaluated {
        Ok(self.item(node)?.unwrap_or_default())
    }

    fn item(&mut self, node: &Node) -> Evaluated<Option<Data>> {
        match self.call_in(node) {
            Some((Function::If, call)) => return self.choose(call),
            Some((function, call)) => return self.call(function, call).map(Some),
            None => {}
        }
        Ok(Some(match &node.value {
            Value::Scalar(_) => Data::of_node(node),
            Value::Sequence(items) => {
                let items = items.iter().filter_map(|item| self.item(item).transpose());
                Data::list(items.collect::<Evaluated<Vec<_>>>()?)
            }
            Value::Mapping(mapping) => {
                let mut all = Map::new();
                for entry in &mapping.entries {
                    all.extend(self.item(&entry.value)?.map(|value| (key_of(entry), value)));
                }
                all.into()
            }
        }))
    }

    /// A boolean, a condition's name, or a call of a condition's functions.
    pub fn condition(&mut self, node: &Node) -> Evaluated {
        if let Some(name) = node.as_str() {
            return self.stack.condition(name, node.span);
        }
        let outer = std::mem::replace(&mut self.in_condition, true);
        let (is_call, value) = (self.is_call(node), self.value(node));
        self.in_condition = outer;
        let holds = value?.then(
            1,
            codes::INVALID_TEMPLATE_FUNCTION.titled("Invalid condition"),
            node.span,
            |value| match value {
                Data::Bool(_) => Ok(value.clone()),
                _ => {
                    Err(format!("A condition must be true or false, but this is {}", value.kind())
                        .into())
                }
            },
        );
        match holds.failure() {
            Some(error) if !is_call => Err(error.clone().into()),
            _ => Ok(holds),
        }
    }

    /// The value that is not chosen is never looked at.
    fn choose(&mut self, call: Call<'_>) -> Evaluated<Option<Data>> {
        let (condition, then, otherwise) = match call.argument.as_sequence().unwrap_or_default() {
            [condition, then, otherwise] => (condition, then, Some(otherwise)),
            [condition, then] if self.stack.template.version >= Version::Wallaby => {
                (condition, then, None)
            }
            _ => {
                return Err(call.error("Write [CONDITION, VALUE IF TRUE, VALUE IF FALSE].").into());
            }
        };
        let was_secret = self.is_secret;
        let holds = self.condition(condition)?;
        self.is_secret = was_secret;
        match holds {
            Data::Bool(true) => self.item(then),
            Data::Bool(false) => otherwise.map_or(Ok(None), |node| self.item(node)),
            _ if let Some(error) = holds.failure() => Err(error.clone().into()),
            _ if self.stack.run.is_validating() => {
                // Either may go with a disabled resource, so only the first is sure to be sound.
                self.item(then).map(|_| Some(Data::unknown()))
            }
            _ => Err(undecided(condition.span).into()),
        }
    }

    fn call(&mut self, function: Function, call: Call<'_>) -> Evaluated {
        let (stack, Call { name, argument, span }) = (self.stack, call);
        let (template, request) = (stack.template, stack.run.request);
        Ok(match function {
            Function::Pure(pure) => {
                let (argument, version) = (self.value(argument)?, template.version);
                let is_computed = |key: Option<&str>| {
                    key.map_or(Some(call.argument), |key| call.argument.get(key))
                        .is_some_and(|it| self.is_call(it))
                };
                pure.check_form(&argument, version, &is_computed)
                    .map_err(|why| call.error(why.sentence()))?;
                argument.then(pure.depth(), call.summary(), span, move |it| pure.call(it, version))
            }
            Function::And | Function::Or | Function::Not => self.logic(function, call)?,
            Function::GetParam => {
                let argument = self.value(argument)?;
                self.parameter(&argument, call)
            }
            Function::Ref
                if argument.text().is_none_or(|it| !template.resources.contains_key(it)) =>
            {
                let argument = self.value(argument)?;
                let value = self.parameter(&argument, call);
                value.failure().cloned().map_or(Ok(value), Err)?
            }
            Function::GetResource | Function::Ref => {
                let name = self.value(argument)?;
                let name =
                    name.as_str().ok_or_else(|| call.error("Give the key of a resource."))?;
                let resource = stack.resource(name, span)?;
                self.needs.insert(resource.block.clone());
                self.take(&resource.reference)
            }
            Function::GetAttr => self.attribute(call)?,
            Function::GetFile => {
                let path = argument
                    .as_str()
                    .ok_or_else(|| call.error("Give a file's path, written out."))?;
                stack
                    .run
                    .files
                    .text(&beside(&template.path, path), stack.run.origin, Some(span))?
                    .into()
            }
            Function::Facade => {
                let keys = ["metadata", "deletion_policy", "update_policy"];
                let spelled = keys
                    .map(|key| if name == "resource_facade" { key } else { Form::Aws.key(key) });
                let index = spelled.iter().position(|key| Some(*key) == argument.text());
                let key = keys[index
                    .ok_or_else(|| call.error(format!("Choose from: {}.", spelled.join(", "))))?];
                match &stack.facade {
                    Some(facade) => self.take(facade).get(key).clone(),
                    None => {
                        Data::failed(call.error("Only a nested template has a resource around it."))
                    }
                }
            }
            Function::FindInMap => {
                let (path, mappings) = (self.value(argument)?, template.mappings.clone());
                if path.items().len() != 3 {
                    return Err(call.error("Write [MAP, KEY, SECOND KEY].").into());
                }
                path.then(usize::MAX, call.summary(), span, move |path| {
                    let found = path
                        .items()
                        .iter()
                        .try_fold(&mappings, |map, key| map.as_map()?.get(&key.to_key()?));
                    found.cloned().ok_or_else(|| "The Mappings section has no such entry".into())
                })
            }
            Function::Zones if stack.run.is_validating() => Data::unknown(),
            Function::Zones => match request.cloud.availability_zones() {
                Ok(zones) => Data::list(zones.into_iter().map(Data::from)),
                Err(why) => Data::failed(call.error(why.sentence())),
            },
            Function::If => self.choose(call)?.unwrap_or_default(),
            Function::Removed(_) if self.in_condition => {
                return Err(call.error(format!("{name} cannot be used in a condition.")).into());
            }
            Function::Removed(cure) => {
                return Err(call
                    .error(format!("This template's version no longer has {name}. Use {cure}."))
                    .into());
            }
        })
    }

    fn logic(&mut self, function: Function, call: Call<'_>) -> Evaluated {
        let is_hot = self.stack.template.form == Form::Hot;
        let operands = match (function, call.argument.as_sequence()) {
            (Function::Not, None) if is_hot => std::slice::from_ref(call.argument),
            (Function::Not, Some(one @ [_])) if !is_hot => one,
            (Function::And | Function::Or, Some(several @ [_, _, ..])) => several,
            (Function::Not, _) => return Err(call.error("Give one condition.").into()),
            _ => return Err(call.error("Give a list of two conditions or more.").into()),
        };
        let values = operands.iter().map(|it| self.condition(it)).collect::<Evaluated<Vec<_>>>()?;
        // The first operand that is not this decides.
        let neutral = Data::from(function != Function::Or);
        let result = values.into_iter().find(|it| *it != neutral).unwrap_or(neutral);
        Ok(match function {
            Function::Not => {
                result.then(1, call.summary(), call.span, |it| Ok((!it.is_truthy()).into()))
            }
            _ => result,
        })
    }

    fn take(&mut self, value: &Traced) -> Data {
        self.is_secret |= value.is_secret;
        value.data.clone()
    }

    fn parameter(&mut self, argument: &Data, call: Call<'_>) -> Data {
        let all = argument.as_list().unwrap_or(std::slice::from_ref(argument));
        let Some((Data::Text(name), path)) = all.split_first() else {
            return match argument.failure() {
                Some(error) => Data::failed(error.clone()),
                None if !argument.is_known() && self.stack.run.is_validating() => Data::unknown(),
                None => Data::failed(
                    call.error("Give a parameter's name, or a list of that and a path."),
                ),
            };
        };
        let Stack { parameters, template, .. } = self.stack;
        let value = match parameters.get(name) {
            Some(value) => self.take(value),
            None => self.pseudo_parameter(name, call).unwrap_or_else(|| {
                let hint = match template.resources.contains_key(name) {
                    true => " That is a resource: use get_resource.".into(),
                    false => choices(name, parameters.keys().map(Text::as_str)),
                };
                let detail = format!("This template has no parameter {name:?}.{hint}");
                Data::failed(invalid(codes::UNKNOWN_PARAMETER, detail, call.span))
            }),
        };
        at_path(value, path, Indexes::NumbersOrText, call.span)
    }

    fn pseudo_parameter(&self, name: &str, call: Call<'_>) -> Option<Data> {
        let Stack { place, template, run, .. } = self.stack;
        let project = || match run.is_validating() {
            true => Data::unknown(),
            false => match run.request.cloud.project_id() {
                Ok(id) => id.unwrap_or_else(|| "0".repeat(32)).into(),
                Err(why) => Data::failed(call.error(why.sentence())),
            },
        };
        Some(match (template.form == Form::Hot, name) {
            (true, "OS::stack_name") | (false, "AWS::StackName") => {
                place.stack_name.as_str().into()
            }
            (true, "OS::stack_id") => place.stack_id.as_str().into(),
            (true, "OS::project_id") => project(),
            (false, "AWS::Region") => "ap-southeast-1".into(),
            (false, "AWS::StackId") => {
                let stack = format!("stacks/{}/{}", place.stack_name, place.stack_id);
                project().then(1, call.summary(), call.span, move |project| {
                    Ok(format!("arn:openstack:heat::{}:{stack}", project.to_python()).into())
                })
            }
            _ => return None,
        })
    }

    fn attribute(&mut self, call: Call<'_>) -> Evaluated {
        let template = self.stack.template;
        let argument = self.value(call.argument)?;
        if let Some(error) = argument.failure() {
            return Ok(Data::failed(error.clone()));
        }
        let usage = || call.error("Write [RESOURCE, ATTRIBUTE], with the resource's key.");
        let (name, rest) = argument.items().split_first().ok_or_else(usage)?;
        let is_undecided = argument.items().iter().take(2).any(Data::is_later);
        if is_undecided && self.stack.run.is_validating() {
            return Ok(Data::unknown());
        }
        let resource = self.stack.resource(name.as_str().ok_or_else(usage)?, call.span)?;
        self.needs.insert(resource.block.clone());
        let found = match rest {
            [] if template.version >= Version::Liberty => resource.all_attributes(call.span),
            [Data::Text(attribute), path @ ..] if template.form == Form::Hot || path.is_empty() => {
                resource.attribute(attribute, path, call.span)?
            }
            _ => return Err(usage().into()),
        };
        Ok(self.take(&found))
    }
}

/// The part of `value` at a path whose steps may wait for resources too.
pub(super) fn at_path(value: Data, path: &[Data], indexes: Indexes, span: Span) -> Data {
    if path.iter().all(Data::is_known) {
        return follow(&value, path, indexes, span);
    }
    let both = Data::list(std::iter::once(value).chain(path.iter().cloned()));
    both.then(
        usize::MAX,
        codes::INVALID_TEMPLATE_FUNCTION.titled("Invalid path"),
        span,
        move |both| {
            Ok(both
                .items()
                .split_first()
                .map_or(Data::Null, |(value, path)| follow(value, path, indexes, span)))
        },
    )
}
