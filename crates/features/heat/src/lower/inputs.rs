//! The values of a template's parameters.

use indexmap::IndexMap;
use itertools::Itertools;
use orogen_syntax::{Diagnostic, Diagnostics, Span};

use super::{Argument, Lowering, MarkedData};
use crate::data::{Data, Map, Text};
use crate::definition::shown;
use crate::environment::Given;
use crate::error::Error;
use crate::template::{Parameter, ParameterType, Template, choices, invalid, refuse};
use crate::{codes, record};

pub(super) type Values = IndexMap<Text, MarkedData>;

/// The values of a template's parameters, as they are worked out.
#[derive(Default)]
pub(super) struct Inputs {
    pub values: Values,
    pub given: Map,
    pub listed: Vec<record::Parameter>,
}

pub(super) fn of_root(
    run: &Lowering<'_>,
    template: &Template,
    whole: Span,
) -> Result<Inputs, Diagnostics> {
    let given = given(run, template, Span { end: whole.start, ..whole })?;
    let (mut inputs, mut errors) = (Inputs::default(), Diagnostics::new());
    for (name, parameter) in &template.parameters {
        let given = given.get(name);
        inputs.given.extend(given.map(|given| (name.clone(), given.value.clone())));
        let value = match given {
            Some(Given { value, span }) if !value.has_json_form() => {
                let detail = format!(
                    "{name:?} has an infinity or a NaN, which cannot be stored with the stack. Put it in quotes."
                );
                Err(invalid(codes::INVALID_PARAMETER_VALUE, detail, span.unwrap_or(parameter.span)))
            }
            Some(given) => accept(parameter, given).map(Some),
            None => default(run, parameter),
        };
        let value = value.and_then(|value| match value {
            Some(value) => Ok(value),
            None if run.is_validating() => Ok(Data::unknown()),
            None => {
                let detail = format!(
                    "{name:?} has no default. Give it a value, as in `--parameter {name}=VALUE`."
                );
                Err(invalid(codes::MISSING_PARAMETER, detail, parameter.span))
            }
        });
        let Some(value) = errors.ok(value) else { continue };
        let before = run.request.stack.parameters.iter().find(|it| it.name == name.as_str());
        if parameter.is_immutable && before.is_some_and(|before| before.value != value) {
            let detail =
                format!("{name:?} cannot change. Give its earlier value, or use --existing.");
            errors.push(invalid(codes::IMMUTABLE_PARAMETER, detail, parameter.span));
        }
        inputs.listed.push(record::Parameter {
            name: name.to_string(),
            type_name: parameter.ty.cfn_name().into(),
            label: parameter.label.clone(),
            description: parameter.description.clone(),
            default: parameter.default.clone(),
            is_hidden: parameter.is_hidden,
            value: value.clone(),
        });
        let value = errors.ok(finish(run, None, parameter, value.into()));
        inputs.values.extend(value.map(|it| (name.clone(), it)));
    }
    errors.into_result(inputs)
}

/// Gathers the values that were given: earlier ones, then flags, then environments: in Heat a file beats a flag.
fn given(
    run: &Lowering<'_>,
    template: &Template,
    start: Span,
) -> Result<IndexMap<Text, Given>, Diagnostics> {
    let (earlier, changes) = (run.request.earlier, run.request.changes);
    let kept = earlier.parameters.iter().filter(|(name, _)| {
        template.parameters.contains_key(*name)
            && !changes.cleared.iter().any(|it| it == name.as_str())
    });
    let mut all: IndexMap<_, _> = kept
        .map(|(name, value)| (name.clone(), Given { value: value.clone(), span: None }))
        .collect();
    for flag in &changes.parameters {
        let Some((name, value)) = flag.split_once('=') else {
            // A word that names no parameter may be a value, and so a secret.
            let declared = template.parameters.get(flag.as_str());
            let name = declared.map_or("NAME", |it| &it.name);
            let detail =
                format!("Join the parameter and its value with an equals sign: `{name}=VALUE`.");
            let span = declared.map_or(start, |it| it.span);
            return refuse(codes::PARAMETER_WITHOUT_VALUE, detail, span);
        };
        if let Some(winner) = run.environment.parameters.get(name) {
            let detail = format!(
                "{name:?} is set by a flag and by an environment file. As in Heat, the file wins."
            );
            run.warn(codes::USELESS_PARAMETER_FLAG, detail, winner.span);
        }
        all.insert(name.into(), Given { value: value.into(), span: None });
    }
    all.extend(run.environment.parameters.clone());
    let undeclared = all.iter().filter(|(name, _)| !template.parameters.contains_key(*name));
    let errors = undeclared.map(|(name, given)| {
        let hint = choices(name, template.parameters.keys().map(Text::as_str));
        let detail = format!("{} has no parameter {name:?}.{hint}", shown(&template.path));
        let first = template.parameters.values().next().map(|it| it.span);
        invalid(codes::UNKNOWN_PARAMETER, detail, given.span.or(first).unwrap_or(start))
    });
    errors.collect::<Diagnostics>().into_result(())?;
    all.retain(|_, given| !given.value.is_null());
    Ok(all)
}

fn accept(parameter: &Parameter, given: &Given) -> Result<Data, Diagnostic> {
    let span = given.span.unwrap_or(parameter.span);
    let refused = |why: Error| invalid(codes::INVALID_PARAMETER_VALUE, why.sentence(), span);
    parameter.accept(&given.value).map_err(refused)
}

fn default(run: &Lowering<'_>, parameter: &Parameter) -> Result<Option<Data>, Diagnostic> {
    match run.environment.defaults.get(&parameter.name).filter(|given| !given.value.is_null()) {
        Some(given) => accept(parameter, given).map(Some),
        None => Ok(parameter.default.clone()),
    }
}

/// Has the cloud check what only it can, and notes a secret.
fn finish(
    run: &Lowering<'_>,
    region: Option<&str>,
    parameter: &Parameter,
    value: MarkedData,
) -> Result<MarkedData, Diagnostic> {
    let texts = value.data.one_or_many().iter().filter_map(Data::as_str);
    let is_secret = value.is_secret || parameter.is_hidden;
    for constraint in &parameter.constraints {
        let Some(name) = constraint.remote() else { continue };
        if !run.request.cloud.can_find(name) {
            let detail =
                format!("The custom constraint {name} is not implemented, so any value passes.");
            run.warn(codes::CONSTRAINT_NOT_CHECKED, detail, Some(constraint.span));
            continue;
        }
        for text in texts.clone().filter(|text| !text.is_empty() && !run.is_validating()) {
            run.with_cloud(region, |cloud| cloud.find(name, text)).map_err(|why| {
                let why = why.to_string();
                let why = if is_secret { why.replace(text, "******") } else { why };
                let detail = format!("{:?} must satisfy {name}. {why}.", parameter.name);
                invalid(codes::INVALID_PARAMETER_VALUE, detail, constraint.span)
            })?;
        }
    }
    if parameter.is_hidden {
        run.secrets.borrow_mut().extend(value.data.texts());
    }
    Ok(MarkedData { is_secret, ..value })
}

/// A nested template's parameters are the properties of the resource that names it.
pub(super) fn of_nested(
    run: &Lowering<'_>,
    region: Option<&str>,
    template: &Template,
    arguments: &[Argument],
    resource: Span,
) -> Result<Values, Diagnostics> {
    let mut errors = Diagnostics::new();
    for argument in arguments.iter().filter(|it| !template.parameters.contains_key(&it.name)) {
        let hint = choices(&argument.name, template.parameters.keys().map(Text::as_str));
        let detail =
            format!("{} has no parameter {:?}.{hint}", shown(&template.path), argument.name);
        errors.push(invalid(codes::UNKNOWN_PROPERTY, detail, argument.span));
    }
    let value_of = |parameter: &Parameter| {
        let default = default(run, parameter)?;
        let Some(argument) = arguments.iter().find(|it| it.name == parameter.name) else {
            let (path, name) = (shown(&template.path), &parameter.name);
            let detail = format!("{path} needs the property {name:?}. Give it a value.");
            let missing = || invalid(codes::MISSING_PROPERTY, detail, resource);
            return default.map(MarkedData::from).ok_or_else(missing);
        };
        let data = pass(parameter, default, &argument.value, argument.span);
        data.check().map(|()| MarkedData { data, is_secret: argument.is_secret })
    };
    let values = template.parameters.iter().filter_map(|(name, parameter)| {
        let value = value_of(parameter).and_then(|it| finish(run, region, parameter, it));
        Some((name.clone(), errors.ok(value)?))
    });
    let values = values.collect();
    errors.into_result(values)
}

fn pass(parameter: &Parameter, default: Option<Data>, value: &Data, span: Span) -> Data {
    // What needs no conversion keeps its known parts, and an id stays recognisable as one.
    let is_plain = |item: &Data| item.is_id() || item.as_str().is_some_and(|it| !it.contains(','));
    let is_ready = match parameter.ty {
        ParameterType::String => value.is_id(),
        ParameterType::List => value.as_list().is_some_and(|items| items.iter().all(is_plain)),
        ParameterType::Json => value.is_collection(),
        ParameterType::Number | ParameterType::Boolean => false,
    };
    if is_ready && !value.is_known() && parameter.constraints.iter().all(|it| it.remote().is_some())
    {
        return value.clone();
    }
    let parameter = parameter.clone();
    value.clone().then(codes::INVALID_PARAMETER_VALUE, span, move |value| {
        match (parameter.ty, value) {
            (_, Data::Null) => Ok(default.clone().unwrap_or_else(|| parameter.ty.empty())),
            (ParameterType::String, _) if value.is_collection() => {
                let (name, found) = (&parameter.name, value.kind());
                Err(format!("The property {name:?} must be a string, but it is {found}").into())
            }
            // A list reaches a nested template as text.
            (ParameterType::List, Data::List(items)) => {
                parameter.accept(&items.iter().map(Data::to_python).join(",").into())
            }
            _ => parameter.accept(value),
        }
    })
}
