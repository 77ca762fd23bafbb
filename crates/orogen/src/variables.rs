//! Values for the root module's variables, from every source.
//!
//! A later source wins: `TF_VAR_name`, `terraform.tfvars`, `terraform.tfvars.json`, the `*.auto.tfvars` and
//! `*.auto.tfvars.json` files by name, then `-var` and `-var-file` as they were written.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;

use orogen_addr::Name;
use orogen_config::{
    Disk, Files, Given, Module, RawValue, RootVariables, Variable, read_variable_file,
};
use orogen_syntax::{Diagnostic, Diagnostics, Span, did_you_mean};

use crate::codes;
use crate::context::Context;
use crate::flags::{VariableFlag, VariableFlags};
use crate::terminal::Question;

/// A variable file that is shared between configurations can set hundreds of names that this one lacks.
const MAX_UNDECLARED_WARNINGS: usize = 2;

pub struct Variables<'a> {
    cx: &'a Context,
    assigned: RefCell<BTreeMap<Name, Assignment>>,
    /// Where files give values, those that lost to a later source included.
    written: Vec<(Name, Span)>,
    may_ask: Cell<bool>,
}

struct Assignment {
    raw: RawValue,
    origin: Origin,
}

enum Origin {
    Environment,
    File(String),
    Flag,
    Answer,
}

impl<'a> Variables<'a> {
    /// With `may_ask`, a required variable that is needed and not set is asked for, once.
    pub fn collect(
        flags: &VariableFlags,
        may_ask: bool,
        cx: &'a Context,
    ) -> Result<Self, Diagnostics> {
        let mut variables = Self {
            cx,
            assigned: RefCell::default(),
            written: Vec::new(),
            may_ask: Cell::new(may_ask),
        };
        for (name, value) in std::env::vars_os() {
            if let Some(name) = name.to_str().and_then(|name| name.strip_prefix("TF_VAR_")) {
                variables.assign(
                    name,
                    RawValue::Text(value.to_string_lossy().into()),
                    Origin::Environment,
                );
            }
        }
        let mut diagnostics = Diagnostics::new();
        diagnostics.ok(variables.add_folder("."));
        for flag in &flags.0 {
            diagnostics.ok(match flag {
                VariableFlag::Assignment(text) => variables.add_flag(text).map_err(Into::into),
                VariableFlag::File(path) => variables.add_file(path),
            });
        }
        diagnostics.into_result(variables)
    }

    /// Adds the files in `folder` that are read without being named.
    pub fn add_folder(&mut self, folder: &str) -> Result<(), Diagnostics> {
        let rank = |name: &str| match name {
            "terraform.tfvars" | "terraform.tfvars.json" => Some(0),
            _ => {
                (name.ends_with(".auto.tfvars") || name.ends_with(".auto.tfvars.json")).then_some(1)
            }
        };
        let names = Disk.list(folder).unwrap_or_default();
        let mut files: Vec<_> = names.iter().filter_map(|name| Some((rank(name)?, name))).collect();
        files.sort();
        let mut diagnostics = Diagnostics::new();
        for (_, name) in files {
            let path = Path::new(folder).join(name);
            diagnostics
                .ok(self.add_file(&path.strip_prefix(".").unwrap_or(&path).to_string_lossy()));
        }
        diagnostics.into_result(())
    }

    fn add_file(&mut self, path: &str) -> Result<(), Diagnostics> {
        let bytes = Disk.read(path).map_err(|error| {
            Diagnostic::error(codes::UNREADABLE_VARIABLE_FILE, format!("{path}: {error}."))
        })?;
        for (name, raw) in read_variable_file(&self.cx.sources, path, &bytes)? {
            if let RawValue::Expression(expression) = &raw {
                self.written.push((name.clone(), expression.span()));
            }
            self.assign(&name, raw, Origin::File(path.to_owned()));
        }
        Ok(())
    }

    fn add_flag(&self, text: &str) -> Result<(), Diagnostic> {
        let invalid =
            |detail: String| Diagnostic::error(codes::USAGE.titled("Invalid -var option"), detail);
        match text.split_once('=') {
            // The text is not shown: it may be a secret that has lost its name.
            None => Err(invalid(
                "A -var option has no equals sign. Write it as -var 'NAME=VALUE'.".into(),
            )),
            Some((name, _)) if name.ends_with(' ') => Err(invalid(format!(
                "Remove the space between {:?} and the equals sign.",
                name.trim_end()
            ))),
            Some((name, value)) => {
                self.assign(name, RawValue::Text(value.into()), Origin::Flag);
                Ok(())
            }
        }
    }

    fn assign(&self, name: &str, raw: RawValue, origin: Origin) {
        self.assigned.borrow_mut().insert(name.into(), Assignment { raw, origin });
    }

    /// The values for `module`'s variables, after asking for those that are required and not set.
    /// A `-var` for a name that it lacks is an error, and such a name in a file is a warning.
    pub fn for_module(&self, module: &Module) -> Result<BTreeMap<Name, Given>, Diagnostics> {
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
        self.cx.check(diagnostics)?;
        Ok(values)
    }

    /// What `name` is set to, whether or not any module declares it.
    pub fn raw(&self, name: &str) -> Option<RawValue> {
        Some(self.assigned.borrow().get(name)?.raw.clone())
    }

    /// About the names that are set, and that `module` does not declare.
    pub fn undeclared(&self, module: &Module) -> Diagnostics {
        let mut diagnostics = Diagnostics::new();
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
        let answer = self.cx.terminal.ask(&Question {
            title: &format!("var.{}", variable.name),
            description: variable.description.as_deref().unwrap_or(""),
            secret: variable.sensitive || variable.ephemeral,
        });
        match answer {
            Ok(text) => self.assign(&variable.name, RawValue::Text(text), Origin::Answer),
            Err(_) => self.may_ask.set(false),
        }
    }
}

impl RootVariables for Variables<'_> {
    fn value(&self, variable: &Variable) -> Result<Option<Given>, Diagnostics> {
        if variable.sensitive || variable.ephemeral {
            for (_, span) in self.written.iter().filter(|(name, _)| *name == variable.name) {
                self.cx.conceal(*span);
            }
        }
        let is_missing =
            variable.default.is_none() && !self.assigned.borrow().contains_key(&variable.name);
        if is_missing && self.may_ask.get() {
            self.ask_for(variable);
        }
        let assigned = self.assigned.borrow();
        assigned.get(&variable.name).map(|it| variable.read(&it.raw, &self.cx.sources)).transpose()
    }
}
