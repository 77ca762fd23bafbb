//! Environment files, merged in order: parameters, their defaults, and what types stand for.

use indexmap::IndexMap;
use orogen_syntax::{Diagnostic, Span};
use orogen_yaml::Node;

use crate::codes;
use crate::data::{Data, Text, key_of};
use crate::definition::{Files, Origin, beside, is_template_name};
use crate::error::Violation;
use crate::template::{ParameterType, Template, choices, entries, invalid, only_keys, refuse};

/// A value given for a parameter, and where it was written, if in a file.
#[derive(Clone)]
pub(crate) struct Given {
    pub value: Data,
    pub span: Option<Span>,
}

/// A stack's environment files, merged: parameters, their defaults and the resource registry.
#[derive(Default)]
pub(crate) struct Environment {
    pub parameters: IndexMap<Text, Given>,
    pub defaults: IndexMap<Text, Given>,
    /// The last that fits wins.
    mappings: Vec<Mapping>,
    /// The names of a resource and of those around it, as patterns, with what must not be done to it.
    restricted: Vec<(Vec<Text>, Restrictions)>,
    strategies: IndexMap<Text, Strategy>,
}

/// What an update must not do to a resource.
#[derive(Clone, Copy, Default)]
pub(crate) struct Restrictions {
    pub update: bool,
    pub replace: bool,
}

/// The older names of types, which every Heat service maps as these do.
const OLDER_NAMES: [(&str, &str); 5] = [
    ("OS::Ceilometer::*", "OS::Aodh::*"),
    ("OS::Heat::SoftwareDeployments", "OS::Heat::SoftwareDeploymentGroup"),
    ("OS::Heat::StructuredDeployments", "OS::Heat::StructuredDeploymentGroup"),
    ("OS::Metering::Alarm", "OS::Aodh::Alarm"),
    ("OS::Quantum*", "OS::Neutron*"),
];

struct Mapping {
    /// The names of the resource that it is for and of those around it, outermost first. Empty for all.
    scope: Vec<Text>,
    from: Text,
    /// A type, or the path of a template. `None` undoes an earlier mapping.
    to: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Strategy {
    Overwrite,
    Merge,
    DeepMerge,
}

impl Environment {
    /// Makes the environment that a stack has before any file is added.
    pub fn of_heat() -> Self {
        let mapping = |(from, to): (&str, &str)| Mapping {
            scope: Vec::new(),
            from: from.into(),
            to: Some(to.into()),
        };
        Self { mappings: OLDER_NAMES.map(mapping).into(), ..Self::default() }
    }

    /// What must not be done to the resource with this path.
    pub fn restrictions(&self, path: &[Text]) -> Restrictions {
        let fits = |scope: &[Text]| {
            scope.len() == path.len()
                && scope.iter().zip(path).all(|(pattern, name)| matches(pattern, name))
        };
        let all = self.restricted.iter().filter(|(scope, _)| fits(scope));
        all.fold(Restrictions::default(), |a, (_, b)| Restrictions {
            update: a.update || b.update,
            replace: a.replace || b.replace,
        })
    }

    /// Merges in one environment file. The `parameters` of an earlier file are left out, since the
    /// stack keeps their values.
    pub fn add(
        &mut self,
        root: &Node,
        path: &str,
        origin: Origin,
        template: &Template,
        files: &Files<'_>,
    ) -> Result<(), Diagnostic> {
        let sections =
            ["parameters", "parameter_defaults", "resource_registry", "parameter_merge_strategies"];
        let section = |name| root.get(name).map_or(Ok(&[][..]), |node| entries(node, name));
        for name in ["event_sinks", "encrypted_param_names"] {
            if let Some(entry) = root.as_mapping().and_then(|it| it.entry(name)) {
                let detail = format!("Remove {name}: it needs the Heat service.");
                return refuse(codes::UNSUPPORTED_IN_TEMPLATE, detail, entry.key_span);
            }
        }
        only_keys(root, &sections, "section", "An environment")?;
        for entry in section("parameter_merge_strategies")? {
            let strategy = match entry.value.text().unwrap_or_default() {
                "overwrite" => Strategy::Overwrite,
                "merge" => Strategy::Merge,
                "deep_merge" => Strategy::DeepMerge,
                other => {
                    let hint = choices(other, ["overwrite", "merge", "deep_merge"]);
                    let summary = codes::INVALID_MERGE.titled("Unknown merge strategy");
                    return refuse(summary, hint.trim(), entry.value.span);
                }
            };
            self.strategies.insert(key_of(entry), strategy);
        }
        let parameters = section("parameters")?;
        let parameters = if origin == Origin::Disk { parameters } else { &[] };
        let defaults = section("parameter_defaults")?;
        for (entries, all) in [(parameters, &mut self.parameters), (defaults, &mut self.defaults)] {
            for entry in entries {
                let (name, mut value) = (key_of(entry), Data::of_node(&entry.value));
                let strategy = self.strategies.get(&name).or(self.strategies.get("default"));
                if let (Some(old), Some(parameter), Some(&strategy)) =
                    (all.get(&name), template.parameters.get(&name), strategy)
                {
                    value = merge(&old.value, value, parameter.ty, strategy).map_err(|clause| {
                        invalid(codes::INVALID_MERGE, format!("{name:?} {clause}."), entry.key_span)
                    })?;
                }
                all.insert(name, Given { value, span: Some(entry.key_span) });
            }
        }
        let base_url = root.get("resource_registry").and_then(|it| it.get("base_url")?.as_str());
        let base = base_url.map_or(path.to_owned(), |url| {
            beside(path, &format!("{}/-", url.trim_end_matches('/')))
        });
        let mut registry = RegistryReader { base: &base, origin, files, environment: self };
        section("resource_registry")?.iter().try_for_each(|entry| match entry.name() {
            "base_url" => Ok(()),
            "resources" => registry.read(&entry.value, &[]),
            _ => registry.add(entry, &[]),
        })
    }

    /// What `type_name` stands for at the resource with this path, after every mapping.
    pub fn resolve(&self, type_name: &str, path: &[Text]) -> Option<String> {
        let mut name = type_name.to_owned();
        let mut seen = Vec::new();
        while !is_template_name(&name) {
            let fits = |mapping: &&Mapping| {
                let is_in_scope = mapping.scope.len() <= path.len()
                    && mapping.scope.iter().zip(path).all(|(pattern, name)| matches(pattern, name));
                let maps_to_itself =
                    mapping.from.ends_with('*') && mapping.to.as_deref() == Some(&name);
                is_in_scope && matches(&mapping.from, &name) && !maps_to_itself
            };
            let rank = |mapping: &&Mapping| {
                (mapping.scope.len(), !mapping.from.ends_with('*'), mapping.from.len())
            };
            let Some(Mapping { from, to: Some(to), .. }) =
                self.mappings.iter().filter(fits).max_by_key(rank)
            else {
                break;
            };
            let next = match (from.strip_suffix('*'), to.strip_suffix('*')) {
                (Some(old), Some(new)) => {
                    format!("{new}{}", name.strip_prefix(old).unwrap_or(&name))
                }
                _ => to.clone(),
            };
            if next == name {
                break;
            }
            seen.push(std::mem::replace(&mut name, next));
            if seen.contains(&name) || seen.len() > 100 {
                return None;
            }
        }
        Some(name)
    }
}

/// Whether `name` fits `pattern`, in which `*` stands for any text.
fn matches<'n>(pattern: &str, name: &'n str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, last) = tail.rsplit_once('*').unwrap_or(("", tail));
    let between = name.strip_prefix(head).and_then(|rest| rest.strip_suffix(last));
    let skip_past = |rest: &'n str, part| Some(rest.split_once(part)?.1);
    between.and_then(|rest| middle.split('*').try_fold(rest, skip_past)).is_some()
}

/// Reads the `resource_registry` of one environment file.
struct RegistryReader<'a, 'f> {
    /// The file that the names of templates are relative to.
    base: &'a str,
    origin: Origin,
    files: &'a Files<'f>,
    environment: &'a mut Environment,
}

impl RegistryReader<'_, '_> {
    /// A later file replaces what an earlier one says of the same resource, so an empty list lifts a restriction.
    fn restrict(&mut self, actions: &Node, scope: &[Text]) -> Result<(), Diagnostic> {
        let mut restrictions = Restrictions::default();
        let listed = actions.as_sequence().unwrap_or(std::slice::from_ref(actions));
        for action in listed.iter().filter(|it| !it.is_null()) {
            match action.text() {
                Some("update") => restrictions.update = true,
                Some("replace") => restrictions.replace = true,
                _ => {
                    return refuse(
                        codes::INVALID_MAPPING,
                        "Choose from: update, replace.",
                        action.span,
                    );
                }
            }
        }
        self.environment.restricted.retain(|(other, _)| other != scope);
        self.environment.restricted.push((scope.to_vec(), restrictions));
        Ok(())
    }

    fn read(&mut self, node: &Node, scope: &[Text]) -> Result<(), Diagnostic> {
        entries(node, "This")?.iter().try_for_each(|entry| match entry.value.as_mapping() {
            Some(_) => self.read(&entry.value, &[scope, &[key_of(entry)]].concat()),
            None => self.add(entry, scope),
        })
    }

    fn add(&mut self, entry: &orogen_yaml::Entry, scope: &[Text]) -> Result<(), Diagnostic> {
        let (name, span) = (entry.name(), entry.value.span);
        match name {
            "restricted_actions" if !scope.is_empty() => return self.restrict(&entry.value, scope),
            "restricted_actions" | "base_url" => {
                let detail = match name {
                    "base_url" => "Put base_url directly under resource_registry.",
                    _ => "Put restricted_actions under the name of a resource, under `resources`.",
                };
                return refuse(codes::INVALID_MAPPING, detail, entry.key_span);
            }
            "hooks" => {
                let detail =
                    "hooks is not implemented. Remove it, and read a --dry-run before the change.";
                return refuse(codes::UNSUPPORTED_IN_TEMPLATE, detail, entry.key_span);
            }
            _ => {}
        }
        let to = match entry.value.as_str() {
            Some(file) if is_template_name(file) => {
                let path = beside(self.base, file);
                self.files.read_template(&path, self.origin, span)?;
                Some(path)
            }
            Some(type_name) => Some(type_name.to_owned()),
            None if entry.value.is_null() => None,
            None => {
                let detail = "Give the name of a type or of a template file.";
                return refuse(codes::INVALID_MAPPING, detail, span);
            }
        };
        self.environment.mappings.push(Mapping { scope: scope.to_vec(), from: key_of(entry), to });
        Ok(())
    }
}

fn merge(old: &Data, new: Data, ty: ParameterType, strategy: Strategy) -> Result<Data, Violation> {
    match ty {
        _ if strategy == Strategy::Overwrite => Ok(new),
        ParameterType::Number | ParameterType::Boolean => {
            Err("is of a type that cannot be merged".into())
        }
        _ => Ok(combine(&ty.convert(old)?, &ty.convert(&new)?, strategy)),
    }
}

fn combine(old: &Data, new: &Data, strategy: Strategy) -> Data {
    match (old, new) {
        (Data::Text(old), Data::Text(new)) => format!("{old}{new}").into(),
        (Data::List(old), Data::List(new)) => Data::list(old.iter().chain(new.iter()).cloned()),
        (Data::Map(old), Data::Map(new)) => {
            let mut all = (**old).clone();
            for (key, value) in new.iter().filter(|(_, value)| !value.is_null()) {
                let earlier = old.get(key).filter(|_| strategy == Strategy::DeepMerge);
                let value = earlier.map_or(value.clone(), |it| combine(it, value, strategy));
                all.insert(key.clone(), value);
            }
            all.into()
        }
        _ => new.clone(),
    }
}
