//! Gives a root what its Terragrunt unit says: inputs, arguments, backend settings and the source.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use orogen_addr::{Constraints, clean_file_path};
use orogen_install::{HiddenFiles, Workdir};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_terragrunt::{Part, Unit, VariableArgument};
use orogen_value::Value;

use super::member::Opened;
use crate::install::{Installation, copy_package};
use crate::root::file_error;
use crate::{Locking, Root, VariableSource, codes};

/// The outputs for a command that reads no state: any may exist, and none is known.
pub fn unknown_outputs(_: &Path) -> Result<Option<Value>, Diagnostics> {
    Ok(Some(Value::DYNAMIC))
}

/// Arguments that hang on an unknown output are left out. A plan defers such a unit.
pub fn configure(opened: &mut Opened, unit: Unit, command: &str) -> Result<(), Diagnostics> {
    let arguments_for =
        |command| match unit.not_known(command).iter().any(|it| it.part == Part::Arguments) {
            true => Ok(Default::default()),
            false => unit.arguments(command),
        };
    let (arguments, for_init) = (arguments_for(command)?, arguments_for("init")?);
    if let Some((word, span)) = arguments.others.first().filter(|_| command != "init") {
        let detail = format!(
            "orogen does not take {word} from extra_arguments. Give it on the command line, if \
             `orogen {command} -all` has it."
        );
        return Err(Diagnostic::error(codes::UNSUPPORTED_TERRAGRUNT, detail).at(*span).into());
    }
    let text = |value: &Value| match value.as_str() {
        Some(text) => text.to_owned(),
        None => value.without_marks_deep().to_string(),
    };
    if let Ok(Some(backend)) = &unit.backend
        && !backend.is_generated
    {
        let settings = backend.settings.as_entries().unwrap_or_default().iter();
        let settings = settings.filter(|(_, value)| !value.is_null());
        opened
            .backend_config
            .extend(settings.map(|(name, value)| format!("{name}={}", text(value))));
    }
    opened.backend_config.extend(for_init.backend_config.iter().map(text));

    let root = &mut opened.root;
    root.chosen_flavor = root.chosen_flavor.or(unit.flavor);
    let variables = arguments.variables.iter().map(|argument| match argument {
        VariableArgument::Text { name, text: value } => {
            VariableSource::Value { name: name.to_string(), text: text(value) }
        }
        VariableArgument::File(path) => VariableSource::File(path.display().to_string()),
    });
    root.variables.splice(..0, variables);
    for argument in &arguments.variables {
        if let VariableArgument::Text { name, text } = argument {
            root.concealed_variables.extend(text.is_marked().then(|| name.to_string()));
        }
    }
    for (name, value) in &arguments.env_vars {
        let secret = name.strip_prefix("TF_VAR_").filter(|_| value.is_marked());
        root.concealed_variables.extend(secret.map(String::from));
        root.environment = root.environment.clone().with(name.as_str(), text(value));
    }
    if let (Locking::Wait(Duration::ZERO), Some(timeout)) = (root.locking, arguments.lock_timeout) {
        root.locking = Locking::Wait(timeout);
    }
    if let Some(width) = arguments.parallelism.filter(|_| !root.parallelism.is_shared()) {
        root.parallelism = root.parallelism.clone().each(width);
    }
    let secret_files = unit.generated.iter().filter(|file| file.is_sensitive);
    let secret_files = secret_files.map(|file| clean_file_path(&file.path));
    root.sources = root.sources.with_secret_files(&Vec::from_iter(secret_files));
    root.unit = Some(Arc::new(unit));
    Ok(())
}

/// Downloads a unit's source into a new folder, as a module's source is downloaded.
pub fn fetch(root: &Root, source: &str, into: &Path) -> Result<(), Diagnostic> {
    let invalid = |detail: String| Diagnostic::error(codes::INVALID_MODULE_SOURCE, detail);
    // A registry's module is written tfr://HOST/NAMESPACE/NAME/SYSTEM?version=V, where HOST may be empty.
    let (source, version) = match source.strip_prefix("tfr://") {
        Some(rest) => {
            let (address, version) = rest.split_once("?version=").ok_or_else(|| {
                invalid(
                    "A source that starts with tfr:// must end with ?version= and a version."
                        .into(),
                )
            })?;
            let version =
                version.parse().map_err(|error| invalid(format!("Its version: {error}.")))?;
            (address.trim_start_matches('/'), version)
        }
        None => (source, Constraints::default()),
    };
    std::fs::create_dir_all(into).map_err(|error| file_error("make the folder", into, &error))?;
    let mut installation = Installation::open(root)
        .map_err(|errors| Diagnostic::error(codes::MODULE_INSTALL_FAILED, errors.to_string()))?;
    installation.workdir = Workdir::new(into, root.resolve(&root.data_dir));
    installation.workdir.flavor = installation.lock.flavor;
    copy_package(&installation, source, &version, HiddenFiles::Kept)
}
