//! Values for the root module's variables, from every source.
//!
//! A later source wins: a Terragrunt unit's `inputs`, `TF_VAR_name`, `terraform.tfvars`, `terraform.tfvars.json`, the `*.auto.tfvars` and
//! `*.auto.tfvars.json` files by name, then `-var` and `-var-file` as they were written.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;

use orogen_addr::{Flavor, Name};
use orogen_config::{Files, Given, Module, RawValue, RootVariables, Variable, read_variable_file};
use orogen_engine::Inputs;
use orogen_syntax::{Diagnostic, Diagnostics, Sources, Span, did_you_mean};
use orogen_value::Marks;

use crate::memory::with_large_stack;
use crate::{Root, codes};

/// A variable file that is shared between configurations can set hundreds of names that this one lacks.
const MAX_UNDECLARED_WARNINGS: usize = 2;

/// A place that gives values to the root module's variables.
#[derive(Clone, Debug)]
pub enum VariableSource {
    /// One variable, as `-var NAME=TEXT` sets it.
    Value {
        /// The variable's name.
        name: String,
        /// A string as it is, or an expression if the variable has a type that is not primitive.
        text: String,
    },
    /// The path of a `.tfvars` or `.tfvars.json` file.
    File(String),
}

/// The values that one command has been given.
pub struct Variables<'a> {
    root: &'a Root,
    assigned: RefCell<BTreeMap<Name, Assignment>>,
    /// Where files give values, those that lost to a later source included.
    written: Vec<(Name, Span)>,
    may_ask: Cell<bool>,
}

struct Assignment {
    raw: RawValue,
    origin: Origin,
}

#[derive(Clone)]
enum Origin {
    Environment,
    File(String),
    Flag,
    Answer,
}

impl<'a> Variables<'a> {
    /// Reads every source. A required variable that is needed and not set is asked for, once.
    pub fn collect(root: &'a Root) -> Result<Self, Diagnostics> {
        let mut variables = Self {
            root,
            assigned: RefCell::default(),
            written: Vec::new(),
            may_ask: Cell::new(true),
        };
        let mut diagnostics = Diagnostics::new();
        // What follows the prefix keeps its case on Windows too, as with Terraform and OpenTofu.
        for (name, value) in root.environment.with_prefix("TF_VAR_") {
            match value.to_str() {
                Some(text) => variables.assign(name, RawValue::Text(text.into()), Origin::Environment),
                None => diagnostics.push(Diagnostic::error(
                    codes::INVALID_ENVIRONMENT_VARIABLE,
                    format!("TF_VAR_{name} is not valid UTF-8. Check the encoding of your shell or script."),
                )),
            }
        }
        diagnostics.ok(variables.add_folder("."));
        for source in &root.variables {
            match source {
                VariableSource::Value { name, text } => {
                    variables.assign(name, RawValue::Text(text.clone()), Origin::Flag);
                }
                VariableSource::File(path) => _ = diagnostics.ok(variables.add_file(path)),
            }
        }
        diagnostics.into_result(variables)
    }

    /// The same values, for a command that never asks for one.
    pub fn without_asking(self) -> Self {
        self.may_ask.set(false);
        self
    }

    /// Whether a saved plan's value for `name` wins over the one given here. In a Terraform project it does, unless
    /// that was given with `-var` or `-var-file`.
    pub fn yields_to_saved_plan(&self, name: &str) -> bool {
        let root = self.root;
        let is_named = |path: &String| {
            (root.variables.iter())
                .any(|it| matches!(it, VariableSource::File(file) if file == path))
        };
        let is_implicit = match self.assigned.borrow().get(name).map(|it| &it.origin) {
            Some(Origin::Environment) => true,
            Some(Origin::File(path)) => !is_named(path),
            Some(Origin::Flag | Origin::Answer) | None => false,
        };
        is_implicit && !root.is_one_of_many && root.flavor() == Flavor::Terraform
    }

    /// Adds the files in `folder` that are read without being named.
    pub fn add_folder(&mut self, folder: &str) -> Result<(), Diagnostics> {
        let rank = |name: &str| match name {
            "terraform.tfvars" | "terraform.tfvars.json" => Some(0),
            _ => {
                (name.ends_with(".auto.tfvars") || name.ends_with(".auto.tfvars.json")).then_some(1)
            }
        };
        let names = self.root.disk.list(folder).unwrap_or_default();
        let mut files: Vec<_> = names.iter().filter_map(|name| Some((rank(name)?, name))).collect();
        files.sort();
        let mut diagnostics = Diagnostics::new();
        for (_, name) in files {
            diagnostics
                .ok(self.add_file(&orogen_addr::clean_file_path(Path::new(folder).join(name))));
        }
        diagnostics.into_result(())
    }

    fn add_file(&mut self, path: &str) -> Result<(), Diagnostics> {
        let bytes = self.root.disk.read(path).map_err(|error| {
            Diagnostic::error(codes::UNREADABLE_VARIABLE_FILE, format!("{path}: {error}."))
        })?;
        for (name, raw) in
            with_large_stack(|| read_variable_file(&self.root.sources, path, &bytes))?
        {
            if let RawValue::Expression(expression) = &raw {
                self.written.push((name.clone(), expression.span()));
            }
            self.assign(&name, raw, Origin::File(path.to_owned()));
        }
        Ok(())
    }

    fn assign(&self, name: &str, raw: RawValue, origin: Origin) {
        self.assigned.borrow_mut().insert(name.into(), Assignment { raw, origin });
    }

    /// The values for `module`'s variables, after asking for those that are required and not set.
    /// A `-var` for a name that it lacks is an error, and such a name in a file is a warning.
    pub fn inputs(&self, module: &Module) -> Result<Inputs, Diagnostics> {
        let mut diagnostics = self.undeclared(module);
        if diagnostics.has_errors() {
            self.may_ask.set(false);
        }
        let mut values = BTreeMap::new();
        for (name, variable) in &module.variables {
            if let Some(Some(given)) = diagnostics.ok(self.value(variable)) {
                values.insert(name.clone(), given);
            }
        }
        self.root.check(diagnostics)?;
        Ok(values)
    }

    /// What `name` is set to, whether or not any module declares it.
    pub fn raw(&self, name: &str) -> Option<RawValue> {
        Some(self.assigned.borrow().get(name)?.raw.clone())
    }

    /// About the names that are set, and that `module` does not declare.
    pub fn undeclared(&self, module: &Module) -> Diagnostics {
        let mut diagnostics = Diagnostics::new();
        // Many roots are given the same values, and each takes those that it declares.
        if self.root.is_one_of_many {
            return diagnostics;
        }
        let mut in_files = 0;
        for (name, assignment) in
            self.assigned.borrow().iter().filter(|(name, _)| !module.variables.contains_key(*name))
        {
            let detail = |source: &str| {
                let guess = did_you_mean(name, module.variables.keys());
                format!(
                    "{source} sets \"{name}\", but the root module has no `variable` block of that name.{guess}"
                )
            };
            match &assignment.origin {
                Origin::Environment | Origin::Answer => {}
                Origin::Flag => diagnostics
                    .push(Diagnostic::error(codes::UNDECLARED_VARIABLE, detail("A -var option"))),
                Origin::File(path) => {
                    in_files += 1;
                    if in_files <= MAX_UNDECLARED_WARNINGS {
                        diagnostics
                            .push(Diagnostic::warning(codes::UNDECLARED_VARIABLE, detail(path)));
                    }
                }
            }
        }
        if in_files > MAX_UNDECLARED_WARNINGS {
            let detail = format!(
                "Variable files set {} more that the root module does not declare.",
                in_files - MAX_UNDECLARED_WARNINGS
            );
            diagnostics.push(Diagnostic::warning(
                codes::UNDECLARED_VARIABLE.titled("Values for undeclared variables"),
                detail,
            ));
        }
        diagnostics
    }

    /// Without an answer the variable stays unset, which is reported where it is needed.
    fn ask_for(&self, variable: &Variable) {
        match self.root.prompt.variable(variable) {
            Some(text) => self.assign(&variable.name, RawValue::Text(text), Origin::Answer),
            None => self.may_ask.set(false),
        }
    }
}

impl RootVariables for Variables<'_> {
    fn value(&self, variable: &Variable) -> Result<Option<Given>, Diagnostics> {
        if variable.sensitive || variable.ephemeral {
            for (_, span) in self.written.iter().filter(|(name, _)| *name == variable.name) {
                self.root.sources.conceal(*span);
            }
        }
        let origin = self.assigned.borrow().get(&variable.name).map(|it| it.origin.clone());
        let is_assigned = origin.is_some();
        let input = self.root.unit.as_ref().and_then(|unit| unit.input(&variable.name));
        // Terragrunt puts a null in a file, which wins over the environment.
        let is_from_environment = matches!(origin, Some(Origin::Environment));
        if let Some(input) = input.filter(|it| !is_assigned || it.is_null() && is_from_environment)
        {
            let value = orogen_terragrunt::variable_value(variable, input, &self.root.sources)?;
            // Terragrunt passes a secret as plain text, so it must be allowed wherever that is.
            let secrets = value.paths_marked(Marks::SENSITIVE);
            let value =
                value.remove_marks_deep(Marks::SENSITIVE).with_marks_at(&secrets, Marks::CONCEALED);
            return Ok(Some(Given { value, span: None }));
        }
        if let Some(value) =
            self.root.planned_variables.get(&variable.name).filter(|_| !is_assigned)
        {
            return Ok(Some(Given { value: value.clone(), span: None }));
        }
        if variable.default.is_none() && !is_assigned && self.may_ask.get() {
            self.ask_for(variable);
        }
        let assigned = self.assigned.borrow();
        let Some(assignment) = assigned.get(&variable.name) else { return Ok(None) };
        if !self.root.concealed_variables.iter().any(|it| variable.name == it.as_str()) {
            return variable.read(&assignment.raw, &self.root.sources).map(Some);
        }
        // The text goes into sources of its own, so that no diagnostic can quote it.
        let given = variable.read(&assignment.raw, &Sources::new()).map_err(|_| {
            let detail = format!(
                "The secret that the unit gives to var.{} does not fit its type.",
                variable.name
            );
            Diagnostic::error(orogen_config::codes::INVALID_VARIABLE_VALUE, detail)
                .at(variable.span)
        })?;
        Ok(Some(Given { value: given.value.with_marks(Marks::CONCEALED), span: None }))
    }
}
