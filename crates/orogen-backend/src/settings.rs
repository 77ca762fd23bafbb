//! The kinds of backend, and the settings that make one.

use orogen_syntax::Diagnostic;
use orogen_value::{Type, Value, View};

use crate::{Backend, Local, LocalPaths};

/// Backends of Terraform and OpenTofu that are not supported.
const UNSUPPORTED: &[&str] = &[
    "azurerm",
    "cloud",
    "consul",
    "cos",
    "gcs",
    "http",
    "kubernetes",
    "oci",
    "oss",
    "pg",
    "remote",
    "s3",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Local,
}

/// A kind of backend with its arguments.
#[derive(Clone, PartialEq, Eq)]
pub struct Settings {
    kind: Kind,
    arguments: Value,
}

impl Kind {
    pub fn named(name: &str) -> Result<Self, Diagnostic> {
        let detail = match name {
            "local" => return Ok(Self::Local),
            _ if UNSUPPORTED.contains(&name) => {
                format!("This version of orogen does not support the {name:?} backend")
            }
            _ => format!("There is no backend named {name:?}"),
        };
        Err(Diagnostic::error(
            "Unsupported backend type",
            format!("{detail}. The supported backend is \"local\"."),
        ))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
        }
    }

    /// It lists all that the references know, since [`Settings::hash`] covers them all.
    fn arguments(self) -> Type {
        match self {
            Self::Local => Type::object([("path", Type::String), ("workspace_dir", Type::String)]),
        }
    }
}

impl Settings {
    /// Every argument unset.
    pub fn new(kind: Kind) -> Self {
        let types = kind.arguments();
        let types = types.as_object().into_iter().flat_map(|types| types.iter());
        let unset = types.map(|(name, ty)| (name.clone(), Value::null(ty.clone())));
        Self { kind, arguments: Value::object(unset) }
    }

    /// The backend of a configuration that names none.
    pub fn implicit() -> Self {
        Self::new(Kind::Local)
    }

    /// From an object that has some of the arguments.
    pub fn from_object(kind: &str, arguments: &Value) -> Result<Self, Diagnostic> {
        let mut settings = Self::new(Kind::named(kind)?);
        for (name, value) in arguments.as_entries().unwrap_or_default() {
            settings.set(name, value)?;
        }
        Ok(settings)
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// An object with every argument that the references know, wholly known and unmarked.
    pub fn arguments(&self) -> &Value {
        &self.arguments
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let names = self.arguments.as_entries().unwrap_or_default().keys();
        names.iter().map(|name| name.as_str())
    }

    /// Checks and converts one argument. Errors never show its value.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<(), Diagnostic> {
        let kind = self.kind.name();
        let invalid = |fault: &str| {
            let detail = format!("The setting {name:?} of the {kind:?} backend {fault}.");
            Diagnostic::error("Invalid backend setting", detail)
        };
        let Some(current) = self.arguments.get(name) else {
            let names = self.names().collect::<Vec<_>>().join(", ");
            return Err(invalid(&format!("does not exist. Its settings are: {names}")));
        };
        let value = (value.without_marks_deep().convert(current.ty()))
            .map_err(|error| invalid(&format!("has the wrong type: {error}")))?;
        if !value.is_wholly_known() {
            return Err(invalid("must be known before anything is planned"));
        }
        if value.as_str() == Some("") {
            return Err(invalid("must not be empty. Leave it out to use the default"));
        }
        self.arguments = self.arguments.with_entry(name, value);
        Ok(())
    }

    /// `paths` matters only to the local backend.
    pub fn open(&self, paths: LocalPaths) -> Box<dyn Backend> {
        let path = |name| Some(self.arguments.get(name)?.as_str()?.into());
        match self.kind {
            Kind::Local => Box::new(Local::new(path("path"), path("workspace_dir"), paths)),
        }
    }

    /// The number by which the references see that a `backend` block has not changed since `init`.
    pub fn hash(&self) -> u32 {
        let mut text = String::new();
        let whole = Value::tuple([self.kind.name().into(), self.arguments.clone()]);
        write_hashed(&mut text, &whole);
        crc32fast::hash(text.as_bytes())
    }
}

/// A wrong hash is harmless: the references then compare the settings themselves.
fn write_hashed(out: &mut String, value: &Value) {
    match value.view() {
        View::String(text) => out.push_str(&format!("{:?}", text.as_str())),
        View::Tuple(_) | View::Object(_) => {
            out.push('<');
            for child in value.children() {
                write_hashed(out, child);
                out.push(';');
            }
            out.push('>');
        }
        _ => out.push('~'),
    }
}
