//! Calls a template's functions.
//!
//! An `Err` refuses the template. A call that is well formed and fails gives a failed value instead,
//! which harms only what uses it.

use std::collections::BTreeSet;

use itertools::Itertools;
use orogen_syntax::{Diagnostic, Diagnostics, Span, Summary};
use orogen_yaml::{Entry, Node, Value};

use super::MarkedData;
use super::stack::Stack;
use crate::codes;
use crate::data::{Data, Map, Text, key_of};
use crate::definition::beside;
use crate::error::Error;
use crate::functions::{Indexes, PureFunction, follow};
use crate::template::{Form, Function, choices, invalid, refuse};
use crate::version::Version;

type Evaluated<T = Data> = Result<T, Diagnostics>;

/// Calls the functions in a part of a template, and notes the resources that they use.
pub(super) struct Evaluator<'s, 'a> {
    stack: &'s Stack<'a>,
    /// The blocks that the values so far refer to.
    pub needs: BTreeSet<Text>,
    is_secret: bool,
    in_condition: bool,
    in_output: bool,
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

    fn refuse<T>(&self, detail: impl Into<String>) -> Evaluated<T> {
        Err(self.error(detail).into())
    }

    fn failed(&self, detail: impl Into<String>) -> Data {
        Data::failed(self.error(detail))
    }
}

impl<'s, 'a> Evaluator<'s, 'a> {
    pub fn new(stack: &'s Stack<'a>) -> Self {
        Self {
            stack,
            needs: BTreeSet::new(),
            is_secret: false,
            in_condition: false,
            in_output: false,
        }
    }

    pub fn of_output(stack: &'s Stack<'a>) -> Self {
        Self { in_output: true, ..Self::new(stack) }
    }

    pub fn marked(&mut self, node: &Node) -> Evaluated<MarkedData> {
        Ok(self.optional(node)?.unwrap_or_default())
    }

    /// Evaluates a node. Returns `None` for an `if` without a second value whose condition is
    /// false.
    pub fn optional(&mut self, node: &Node) -> Evaluated<Option<MarkedData>> {
        self.is_secret = false;
        let data = self.item(node)?;
        if data.as_ref().is_some_and(|data| !data.fits_limits()) {
            return refuse(codes::VALUE_TOO_LARGE, Error::TooLarge.sentence(), node.span);
        }
        Ok(data.map(|data| MarkedData { data, is_secret: self.is_secret }))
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
                items.iter().filter_map(|item| self.item(item).transpose()).try_collect()?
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
        let summary = codes::INVALID_TEMPLATE_FUNCTION.titled("Invalid condition");
        let holds = value?.then_at_depth(1, summary, node.span, |it| match it {
            Data::Bool(_) => Ok(it.clone()),
            _ => {
                Err(format!("A condition must be true or false, but this is {}", it.kind()).into())
            }
        });
        if !is_call {
            holds.check()?;
        }
        Ok(holds)
    }

    /// The value that is not chosen is never looked at.
    fn choose(&mut self, call: Call<'_>) -> Evaluated<Option<Data>> {
        let (condition, then, otherwise) = match call.argument.as_sequence().unwrap_or_default() {
            [condition, then, otherwise] => (condition, then, Some(otherwise)),
            [condition, then] if self.stack.template.version >= Version::Wallaby => {
                (condition, then, None)
            }
            _ => return call.refuse("Write [CONDITION, VALUE IF TRUE, VALUE IF FALSE]."),
        };
        let was_secret = self.is_secret;
        let holds = self.condition(condition)?;
        self.is_secret = was_secret;
        match self.stack.decide(&holds, condition.span)? {
            Some(true) => self.item(then),
            Some(false) => otherwise.map_or(Ok(None), |node| self.item(node)),
            None if self.stack.run.is_validating() => {
                self.stack.untried.borrow_mut().extend(otherwise.cloned());
                self.item(then).map(|_| Some(Data::unknown()))
            }
            None => Ok(Some(Data::unknown())),
        }
    }

    fn call(&mut self, function: Function, call: Call<'_>) -> Evaluated {
        let (stack, Call { name, argument, span }) = (self.stack, call);
        let template = stack.template;
        Ok(match function {
            Function::Pure(pure) => {
                let (argument, version) = (self.value(argument)?, template.version);
                let is_computed = |key: Option<&str>| {
                    key.map_or(Some(call.argument), |key| call.argument.get(key))
                        .is_some_and(|it| self.is_call(it))
                };
                pure.check_form(&argument, version, &is_computed)
                    .map_err(|why| call.error(why.sentence()))?;
                if pure == PureFunction::Equals && compares_id_with_nothing(argument.items()) {
                    return Ok(false.into());
                }
                let step = move |it: &Data| pure.call(it, version);
                argument.then_at_depth(pure.depth(), call.summary(), span, step)
            }
            Function::And | Function::Or | Function::Not => self.logic(function, call)?,
            Function::GetParam => self.parameter(call)?,
            Function::Ref
                if argument.text().is_none_or(|it| !template.resources.contains_key(it)) =>
            {
                let value = self.parameter(call)?;
                value.check().map(|()| value)?
            }
            Function::GetResource | Function::Ref => {
                let name = stack.run.decide(&self.value(argument)?, span)?;
                if name.is_later() {
                    return Ok(Data::unknown());
                }
                let name =
                    name.as_str().ok_or_else(|| call.error("Give the key of a resource."))?;
                // As in Heat, this makes only the output null.
                if let Some(error) = stack.absence(name, span)?.filter(|_| self.in_output) {
                    return Ok(Data::failed(error));
                }
                let resource = stack.resource(name, span)?;
                self.needs.insert(resource.block.clone());
                self.take(&resource.reference)
            }
            Function::GetAttr => self.attribute(call)?,
            Function::GetFile => {
                let Some(path) = argument.as_str() else {
                    return call.refuse("Give a file's path, written out.");
                };
                let path = beside(&template.path, path);
                stack.run.files.text(&path, stack.run.origin, Some(span))?.into()
            }
            Function::Facade => {
                let keys = ["metadata", "deletion_policy", "update_policy"];
                let form = if name == "resource_facade" { Form::Hot } else { Form::Aws };
                let spelled = keys.map(|key| form.key(key));
                let Some(index) = spelled.iter().position(|it| Some(*it) == argument.text()) else {
                    return call.refuse(format!("Choose from: {}.", spelled.join(", ")));
                };
                match &stack.facade {
                    Some(facade) => self.take(facade).get(keys[index]).clone(),
                    None => call.failed("Only a nested template has a resource around it."),
                }
            }
            Function::FindInMap => {
                let (path, mappings) = (self.value(argument)?, template.mappings.clone());
                if path.items().len() != 3 {
                    return call.refuse("Write [MAP, KEY, SECOND KEY].");
                }
                path.then(call.summary(), span, move |path| {
                    let mut keys = path.items().iter();
                    let found =
                        keys.try_fold(&mappings, |it, key| it.as_map()?.get(&key.to_key()?));
                    found.cloned().ok_or_else(|| "The Mappings section has no such entry".into())
                })
            }
            Function::Zones if stack.run.is_validating() => Data::unknown(),
            Function::Zones => match stack
                .run
                .with_cloud(stack.parent.region.as_deref(), |it| it.availability_zones())
            {
                Ok(zones) => Data::list(zones.into_iter().map(Data::from)),
                Err(why) => call.failed(why.sentence()),
            },
            Function::If => self.choose(call)?.unwrap_or_default(),
            Function::Removed(_) if self.in_condition => {
                return call.refuse(format!("{name} cannot be used in a condition."));
            }
            Function::Removed(cure) => {
                let detail = format!("This template's version no longer has {name}. Use {cure}.");
                return call.refuse(detail);
            }
        })
    }

    fn logic(&mut self, function: Function, call: Call<'_>) -> Evaluated {
        let is_hot = self.stack.template.form == Form::Hot;
        let operands = match (function, call.argument.as_sequence()) {
            (Function::Not, None) if is_hot => std::slice::from_ref(call.argument),
            (Function::Not, Some(one @ [_])) if !is_hot => one,
            (Function::And | Function::Or, Some(several @ [_, _, ..])) => several,
            (Function::Not, _) => return call.refuse("Give one condition."),
            _ => return call.refuse("Give a list of two conditions or more."),
        };
        let values = operands.iter().map(|it| self.condition(it)).collect::<Evaluated<Vec<_>>>()?;
        // The first operand that is not this decides.
        let neutral = Data::from(function != Function::Or);
        let settled = Data::from(function == Function::Or);
        let open: Vec<_> = values.into_iter().filter(|it| *it != neutral).collect();
        let result = match open.first() {
            None => neutral,
            Some(first) if open.len() == 1 || first.failure().is_some() => first.clone(),
            _ if open.contains(&settled) => settled,
            _ => Data::list(open).then(call.summary(), call.span, move |all| {
                Ok(if all.items().contains(&settled) { &settled } else { &neutral }.clone())
            }),
        };
        Ok(match function {
            Function::Not => {
                result.then(call.summary(), call.span, |it| Ok((!it.is_truthy()).into()))
            }
            _ => result,
        })
    }

    fn take(&mut self, value: &MarkedData) -> Data {
        self.is_secret |= value.is_secret;
        value.data.clone()
    }

    /// Gives a call's argument, of which the first `count` items name what it reads, and so must be known.
    fn with_known_start(&mut self, call: Call<'_>, count: usize) -> Evaluated {
        let argument = self.value(call.argument)?;
        let waits = argument.one_or_many().iter().take(count).any(Data::is_later);
        match waits && argument.failure().is_none() {
            true => Ok(self.stack.run.decide(&argument, call.span)?),
            false => Ok(argument),
        }
    }

    fn parameter(&mut self, call: Call<'_>) -> Evaluated {
        let argument = self.with_known_start(call, 1)?;
        let Some((Data::Text(name), path)) = argument.one_or_many().split_first() else {
            return Ok(match argument.failure() {
                Some(error) => Data::failed(error.clone()),
                None if !argument.is_known() => Data::unknown(),
                None => call.failed("Give a parameter's name, or a list of that and a path."),
            });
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
        Ok(follow(&value, path, Indexes::NumbersOrText, call.span))
    }

    fn pseudo_parameter(&self, name: &str, call: Call<'_>) -> Option<Data> {
        let Stack { parent, template, run, .. } = self.stack;
        let project = || match run.is_validating() {
            true => Data::unknown(),
            false => match run.request.cloud.project_id() {
                Ok(id) => id.unwrap_or_else(|| "0".repeat(32)).into(),
                Err(why) => call.failed(why.sentence()),
            },
        };
        Some(match (template.form == Form::Hot, name) {
            (true, "OS::stack_name") | (false, "AWS::StackName") => {
                parent.stack_name.as_str().into()
            }
            (true, "OS::stack_id") => parent.stack_id.as_str().into(),
            (true, "OS::project_id") => project(),
            (false, "AWS::Region") => "ap-southeast-1".into(),
            (false, "AWS::StackId") => {
                let stack = format!("stacks/{}/{}", parent.stack_name, parent.stack_id);
                project().then(call.summary(), call.span, move |project| {
                    Ok(format!("arn:openstack:heat::{}:{stack}", project.to_python()).into())
                })
            }
            _ => return None,
        })
    }

    fn attribute(&mut self, call: Call<'_>) -> Evaluated {
        let template = self.stack.template;
        let argument = self.with_known_start(call, 2)?;
        if let Some(error) = argument.failure() {
            return Ok(Data::failed(error.clone()));
        }
        let usage = || call.error("Write [RESOURCE, ATTRIBUTE], with the resource's key.");
        if argument.one_or_many().iter().take(2).any(Data::is_later) {
            return Ok(Data::unknown());
        }
        let (name, rest) = argument.items().split_first().ok_or_else(usage)?;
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

/// No id is empty, so "unless one is passed in" is decided without waiting for it.
fn compares_id_with_nothing(pair: &[Data]) -> bool {
    pair.iter().any(Data::is_id) && pair.iter().any(|it| it.is_null() || it.as_str() == Some(""))
}
