//! A stack that something else has made, in the form that Heat's `stack abandon` prints.

use std::collections::HashSet;

use indexmap::IndexMap;
use orogen_syntax::Diagnostic;

use crate::codes;
use crate::data::{Data, Map};
use crate::definition::{Definition, beside};
use crate::record::{Entry, NestedIdentity, Record};
use crate::scaling::Group;

const TEMPLATE: &str = "adopted-template.json";
const ENVIRONMENT: &str = "adopted-environment.json";

/// A stack that is to be adopted: what it was made from, and the object of each resource.
pub struct Inventory {
    stack: Data,
    definition: Definition,
    /// By their paths, with the members of each group from the oldest on.
    pub(crate) resources: IndexMap<String, Found>,
}

/// One resource of a stack that is to be adopted.
pub(crate) struct Found {
    pub id: String,
    pub attributes: Data,
    /// What orogen had noted of the object, if it made it.
    pub notes: Data,
    nested: Option<NestedIdentity>,
}

fn refusal(detail: impl Into<String>) -> Diagnostic {
    Diagnostic::error(codes::CANNOT_ADOPT, detail)
}

impl Inventory {
    /// Reads the description of a stack. It fails unless the stack and all its resources are whole.
    pub fn read(stack: Data) -> Result<Self, Diagnostic> {
        if stack.get("resources").as_map().is_none() || stack.get("template").as_map().is_none() {
            return Err(refusal(
                "This is not what `stack abandon` or `stack export` gives: it lacks a template or resources.",
            ));
        }
        let mut resources = IndexMap::new();
        check_status("The stack", &stack)?;
        collect(&stack, "", &mut resources)?;
        let definition = match stack.get("definition") {
            Data::Null => definition_of(&stack),
            own => serde_json::from_str(&own.to_json())
                .map_err(|_| refusal("Its definition is damaged."))?,
        };
        Ok(Self { stack, definition, resources })
    }

    /// Makes the record from which the stack is lowered, so that it gets the names and members that it has.
    ///
    /// Templates can read the stack's name and id, so it keeps the id, and `name` should be its own.
    pub fn record(&self, name: &str) -> Record {
        let (stack, mut record) = (&self.stack, Record::new(name));
        let text = |key| stack.get(key).as_str().map(str::to_owned);
        record.id = text("id").unwrap_or(record.id);
        record.created = text("creation_time").unwrap_or(record.created);
        record.rolls_back = *stack.get("disable_rollback") == Data::Bool(false);
        record.timeout_minutes =
            stack.get("timeout_mins").as_integer().and_then(|it| it.try_into().ok());
        record.tags = stack.get("tags").items().iter().map(Data::to_python).collect();
        record.definition = self.definition.clone();
        for (path, found) in &self.resources {
            let (id, nested) = (found.id.clone(), found.nested.clone());
            record.resources.push(Entry { path: path.clone(), id, nested, ..Entry::default() });
            if found.nested.is_some() {
                record.groups.insert(path.clone(), Group::default());
            }
            let Some((outer, name)) = path.rsplit_once('/') else { continue };
            record.groups.entry(outer.into()).or_default().members.push(name.into());
        }
        for (path, group) in &mut record.groups {
            // A resource group skips the indexes that it has removed.
            let indexes: HashSet<u16> =
                group.members.iter().filter_map(|it| it.parse().ok()).collect();
            let gaps =
                (0..indexes.iter().copied().max().unwrap_or(0)).filter(|it| !indexes.contains(it));
            record.removed.insert(path.clone(), gaps.map(|it| it.to_string()).collect());
            // No later member may get a name that the stack has used, if it came from orogen.
            group.named = u64::from(uuid::Uuid::new_v4().as_fields().0);
        }
        record
    }

    /// The stack's name.
    pub fn name(&self) -> Option<&str> {
        self.stack.get("name").as_str()
    }

    /// Fails if the stack has a resource that `record` lacks, since nothing would keep track of its object.
    pub fn check_all_taken(&self, record: &Record) -> Result<(), Diagnostic> {
        let taken: HashSet<_> = record.resources.iter().map(|it| &it.path).collect();
        let left: Vec<_> =
            self.resources.keys().filter(|it| !taken.contains(it)).map(String::as_str).collect();
        if left.is_empty() {
            return Ok(());
        }
        Err(refusal(format!(
            "The stack has resources that its template does not give here: {}.",
            left.join(", ")
        )))
    }
}

fn check_status(subject: &str, it: &Data) -> Result<(), Diagnostic> {
    let (action, status) = (it.get("action").to_python(), it.get("status").to_python());
    match status == "COMPLETE" && !matches!(action.as_str(), "DELETE" | "INIT" | "SUSPEND") {
        true => Ok(()),
        false => Err(refusal(format!(
            "{subject} is {action}_{status}. Bring the stack to a complete state first."
        ))),
    }
}

fn collect(
    stack: &Data,
    prefix: &str,
    all: &mut IndexMap<String, Found>,
) -> Result<(), Diagnostic> {
    for (name, it) in stack.get("resources").as_map().into_iter().flatten() {
        let path = format!("{prefix}{name}");
        check_status(&path, it)?;
        let text = |key| it.get(key).as_str().unwrap_or_default().to_owned();
        // A nested stack stands in the place of its resource.
        let nested = it
            .get("resources")
            .as_map()
            .map(|_| NestedIdentity { name: text("name"), id: text("id") });
        let id = nested.as_ref().map_or(text("resource_id"), |it| it.id.clone());
        // Heat keeps what it has generated, such as a random string or a private key, as a resource's data.
        let parts = ["attributes", "resource_data"]
            .map(|key| it.get(key).as_map().cloned().unwrap_or_default());
        let attributes = Map::from_iter(parts.into_iter().flatten()).into();
        all.insert(path.clone(), Found { id, attributes, notes: it.get("notes").clone(), nested });
        collect(it, &format!("{path}/"), all)?;
    }
    Ok(())
}

fn definition_of(stack: &Data) -> Definition {
    let environment = stack.get("environment");
    let kept =
        ["parameter_defaults", "resource_registry"].map(|key| (key, environment.get(key).clone()));
    let files = stack.get("files").as_map().into_iter().flatten();
    let text = |file: &Data| file.as_str().map_or_else(|| file.to_json(), str::to_owned);
    let own = [(TEMPLATE, stack.get("template").clone()), (ENVIRONMENT, Data::map(kept))];
    // With a line for each key, an error can point at its place.
    let own = own
        .map(|(name, it)| (name.to_owned(), serde_json::to_string_pretty(&it).unwrap_or_default()));
    Definition {
        template: TEMPLATE.into(),
        environments: vec![ENVIRONMENT.into()],
        parameters: environment.get("parameters").as_map().cloned().unwrap_or_default(),
        files: files.map(|(name, file)| (beside("", name), text(file))).chain(own).collect(),
    }
}
