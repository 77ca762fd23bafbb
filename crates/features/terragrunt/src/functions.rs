//! The functions that Terragrunt adds to the language.

use std::path::{Path, PathBuf};

use orogen_addr::{Constraints, Version};
use orogen_config::{RawValue, read_variable_file};
use orogen_lang::{CallFailure, ScopeFunctions};
use orogen_syntax::{Diagnostic, Diagnostics, Span};
use orogen_value::{Marks, Type, Value, json};

use crate::codes;
use crate::config::OWN;
use crate::paths::{self, to_value};
use crate::reader::{Sharing, UNIT_FILES, located, unit_file};
use crate::scope::FileScope;

/// Terragrunt has these, and orogen does not.
const REFUSED: [&str; 9] = [
    "get_aws_account_alias",
    "get_aws_account_id",
    "get_aws_caller_identity_arn",
    "get_aws_caller_identity_user_id",
    "get_default_retryable_errors",
    "get_terraform_cli_args",
    "deep_merge",
    "mark_glob_as_read",
    "sops_decrypt_file",
];

type Outcome<T = Value> = Result<T, Diagnostics>;
type Body = fn(&Call) -> Outcome;

/// Each function, with the least and the most arguments that it takes.
const FUNCTIONS: [(&str, usize, usize, Body); 23] = [
    ("find_in_parent_folders", 0, 2, find_in_parent_folders),
    ("path_relative_to_include", 0, 1, |call| {
        Ok(to_value(paths::relative(call.included_dir()?, call.dir())))
    }),
    ("path_relative_from_include", 0, 1, |call| {
        Ok(to_value(paths::relative(call.dir(), call.included_dir()?)))
    }),
    ("get_terragrunt_dir", 0, 0, |call| Ok(to_value(call.dir()))),
    ("get_parent_terragrunt_dir", 0, 1, |call| call.included_dir().map(to_value)),
    ("get_original_terragrunt_dir", 0, 0, |call| Ok(to_value(&call.scope.config.reading.unit_dir))),
    ("get_working_dir", 0, 0, |call| {
        let folder = call.scope.config.working_folder()?;
        Ok(folder.map_or(Value::unknown(Type::String), |folder| to_value(folder.path)))
    }),
    ("get_repo_root", 0, 0, |call| call.repo_root().map(to_value)),
    ("get_path_from_repo_root", 0, 0, |call| {
        Ok(to_value(paths::relative(call.repo_root()?, call.dir())))
    }),
    ("get_path_to_repo_root", 0, 0, |call| {
        Ok(to_value(paths::relative(call.dir(), call.repo_root()?)))
    }),
    ("get_env", 1, 2, get_env),
    ("get_platform", 0, 0, |_| Ok(std::env::consts::OS.replace("macos", "darwin").into())),
    ("get_terraform_command", 0, 0, |call| Ok((*call.scope.config.reading.reader.command).into())),
    ("get_terraform_commands_that_need_vars", 0, 0, |_| {
        Ok(words("apply console destroy import plan push refresh"))
    }),
    ("get_terraform_commands_that_need_locking", 0, 0, |_| {
        Ok(words("apply destroy import plan refresh taint untaint"))
    }),
    ("get_terraform_commands_that_need_input", 0, 0, |_| {
        Ok(words("apply import init plan refresh"))
    }),
    ("get_terraform_commands_that_need_parallelism", 0, 0, |_| Ok(words("apply plan destroy"))),
    // A unit is refused if TG_SOURCE is set, so there never is such a source.
    ("get_terragrunt_source_cli_flag", 0, 0, |_| Ok("".into())),
    ("read_terragrunt_config", 1, 2, read_terragrunt_config),
    ("read_tfvars_file", 1, 1, |call| {
        let variables = call.scope.read_variables(&call.path(), call.span)?;
        json::encode_plain(&variables).map(Value::from).map_err(|error| call.failed(error))
    }),
    ("mark_as_read", 1, 1, |call| {
        call.scope.config.reading.mark_as_read(&call.path());
        Ok(call.texts[0].into())
    }),
    ("run_cmd", 1, usize::MAX, run_cmd),
    ("constraint_check", 2, 2, |call| {
        let version = call.texts[0].strip_prefix('v').unwrap_or(call.texts[0]);
        let version: Version = version.parse().map_err(|error| call.failed(error))?;
        let constraints: Constraints = call.texts[1].parse().map_err(|error| call.failed(error))?;
        Ok(constraints.allows(&version).into())
    }),
];

struct Call<'a> {
    scope: &'a FileScope<'a>,
    name: &'a str,
    span: Span,
    /// The arguments that are strings, which is all of them but `fallback`.
    texts: Vec<&'a str>,
    /// The second argument of `read_terragrunt_config`.
    fallback: Option<&'a Value>,
}

impl ScopeFunctions for FileScope<'_> {
    fn names(&self) -> Vec<&'static str> {
        FUNCTIONS.iter().map(|(name, ..)| *name).collect()
    }

    fn call(&self, name: &str, args: &[Value], span: Span) -> Option<Result<Value, CallFailure>> {
        if REFUSED.contains(&name) {
            let detail = format!(
                "orogen does not have Terragrunt's function {name}. Use get_env or run_cmd for the same value."
            );
            let error = Diagnostic::error(codes::UNSUPPORTED_TERRAGRUNT, detail).at(span);
            return Some(Err(CallFailure::Refused(error)));
        }
        let &(_, least, most, body) = FUNCTIONS.iter().find(|(known, ..)| *known == name)?;
        let outcome = if (least..=most).contains(&args.len()) {
            self.call_with_texts(name, args, span, body)
        } else {
            let (bound, count) = if args.len() < least { ("least", least) } else { ("most", most) };
            let detail = format!("{name} takes at {bound} {count}, but has {}.", args.len());
            Err(Diagnostic::error(codes::WRONG_ARGUMENT_COUNT, detail).at(span).into())
        };
        Some(outcome.map_err(|errors| {
            let refusals = [codes::UNSUPPORTED_TERRAGRUNT, codes::CYCLE, codes::CHAIN_TOO_LONG];
            let is_refusal =
                |error: &&Diagnostic| refusals.iter().any(|it| it.code() == error.code);
            let refusal = errors.iter().find(is_refusal).cloned();
            refusal.map_or(CallFailure::Failed(errors), CallFailure::Refused)
        }))
    }
}

impl FileScope<'_> {
    /// Converts the arguments to strings, and runs `body` if all of them are known.
    fn call_with_texts(&self, name: &str, args: &[Value], span: Span, body: Body) -> Outcome {
        let (args, fallback) =
            args.split_at(if name == "read_terragrunt_config" { 1 } else { args.len() });
        let strings =
            args.iter().map(|it| it.convert(&Type::String).ok().filter(|it| !it.is_null()));
        let Some(strings) = strings.collect::<Option<Vec<_>>>() else {
            let detail = format!("The arguments of {name} must be strings, and not null.");
            return Err(Diagnostic::error(codes::INVALID_FUNCTION_ARGUMENT, detail)
                .at(span)
                .into());
        };
        let marks = strings.iter().fold(Marks::NONE, |marks, arg| marks | arg.marks());
        let Some(texts) = strings.iter().map(Value::as_str).collect() else {
            return Ok(Value::DYNAMIC.with_marks(marks));
        };
        let call = Call { scope: self, name, span, texts, fallback: fallback.first() };
        body(&call).map(|value| value.with_marks(marks)).map_err(|mut errors| {
            for error in errors.iter_mut().filter(|_| !marks.is_empty()) {
                error.detail = format!(
                    "{name} failed. The reason is not shown, because an argument is sensitive."
                );
            }
            errors
        })
    }

    /// Reads a variable file as an object.
    pub fn read_variables(&self, path: &Path, span: Span) -> Outcome {
        let (reading, mut variables) = (self.config.reading, Vec::new());
        let reader = reading.reader;
        reading.mark_as_read(path);
        let bytes = reader.read(path).map_err(|error| located(error, Some(span)))?;
        for (name, raw) in read_variable_file(&reader.sources, &reader.name_of(path), &bytes)? {
            if let RawValue::Expression(expression) = raw {
                variables.push((name, expression.constant()?));
            }
        }
        Ok(Value::object(variables))
    }
}

impl Call<'_> {
    fn dir(&self) -> &Path {
        &self.scope.config.dir
    }

    /// Returns the first argument as an absolute path.
    fn path(&self) -> PathBuf {
        paths::resolve(self.dir(), self.texts[0])
    }

    fn failed(&self, reason: impl std::fmt::Display) -> Diagnostics {
        let detail = format!("The call of {} failed: {reason}", self.name);
        Diagnostic::error(codes::FUNCTION_FAILED, detail).at(self.span).into()
    }

    /// Returns the folder of the included file that the call is written in, or that it names.
    fn included_dir(&self) -> Outcome<&Path> {
        let layers = &self.scope.config.layers;
        let layer = match &layers[..] {
            _ if self.scope.layer != OWN => Some(&layers[self.scope.layer]),
            [only] | [_, only] => Some(only),
            _ => layers[1..].iter().find(|layer| self.texts == [&*layer.name]),
        };
        let layer = layer.ok_or_else(|| {
            self.failed("this file has several include blocks, so give the label of one of them.")
        })?;
        Ok(paths::folder_of(&layer.file.path))
    }

    fn repo_root(&self) -> Outcome<&Path> {
        let root = self.dir().ancestors().find(|folder| folder.join(".git").exists());
        root.ok_or_else(|| self.failed("this folder is not in a Git repository."))
    }
}

fn words(text: &str) -> Value {
    Value::list(Type::String, text.split(' ').map(Value::from))
}

fn find_in_parent_folders(call: &Call) -> Outcome {
    let name = call.texts.first().copied().filter(|name| !name.is_empty());
    let found = call.dir().ancestors().skip(1).find_map(|folder| match name {
        Some(name) => {
            Some(paths::resolve(folder, name.trim_start_matches('/'))).filter(|it| it.exists())
        }
        None => unit_file(folder),
    });
    let fallback = || call.texts.get(1).map(|text| Value::from(*text));
    found.map(to_value).or_else(fallback).ok_or_else(|| {
        let start = call.scope.config.reading.reader.name_of(call.dir());
        call.failed(format!("no folder above {start} has {}.", name.unwrap_or(UNIT_FILES[1])))
    })
}

fn get_env(call: &Call) -> Outcome {
    let name = call.texts[0];
    let text = match call.scope.config.reading.reader.environment.find(name) {
        Some(value) => value.to_str().ok_or("is not UTF-8"),
        None => call.texts.get(1).copied().ok_or("is not set, and no default is given"),
    };
    text.map(Value::from)
        .map_err(|fault| call.failed(format!("the environment variable {name} {fault}.")))
}

fn read_terragrunt_config(call: &Call) -> Outcome {
    let (reading, path) = (call.scope.config.reading, call.path());
    let path = if path.is_dir() { unit_file(&path).unwrap_or(path) } else { path };
    match call.fallback {
        Some(fallback) if !path.exists() => {
            reading.mark_as_read(&path);
            Ok(fallback.clone())
        }
        _ => reading.read_config(&path, call.span),
    }
}

fn run_cmd(call: &Call) -> Outcome {
    let (mut words, mut sharing) = (&call.texts[..], Sharing::Folder);
    while let [option, rest @ ..] = words {
        sharing = match (*option, sharing) {
            ("--terragrunt-quiet", _) => sharing,
            ("--terragrunt-global-cache", Sharing::Never)
            | ("--terragrunt-no-cache", Sharing::Global) => {
                return Err(call.failed("it cannot have both a global cache and no cache."));
            }
            ("--terragrunt-global-cache", _) => Sharing::Global,
            ("--terragrunt-no-cache", _) => Sharing::Never,
            (program, _) => {
                let reader = call.scope.config.reading.reader;
                let printed = reader.run_command(call.dir(), program, rest, sharing);
                return printed.map(Value::from).map_err(|reason| call.failed(reason));
            }
        };
        words = rest;
    }
    Err(call.failed("it names no program."))
}
