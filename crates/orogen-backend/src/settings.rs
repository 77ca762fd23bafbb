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
    pub kind: Kind,
    /// An object of the type [`Kind::arguments`], wholly known and unmarked.
    pub arguments: Value,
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

    /// An object type with an attribute for each argument that the references know, since
    /// [`Settings::hash`] covers them all. Any may be null.
    pub fn arguments(self) -> Type {
        match self {
            Self::Local => Type::object([("path", Type::String), ("workspace_dir", Type::String)]),
        }
    }
}

impl Settings {
    /// The backend of a configuration that names none.
    pub fn implicit() -> Self {
        let unset = |name| (name, Value::null(Type::String));
        Self {
            kind: Kind::Local,
            arguments: Value::object(["path", "workspace_dir"].map(unset)),
        }
    }

    /// `paths` matters only to the local backend.
    pub fn open(&self, paths: LocalPaths) -> Result<Box<dyn Backend>, Diagnostic> {
        let text = |name| match self.arguments.get(name).and_then(Value::as_str) {
            Some("") => Err(Diagnostic::error(
                "Invalid backend setting",
                format!("The setting {name:?} must not be empty. Leave it out to use the default."),
            )),
            text => Ok(text.map(Into::into)),
        };
        match self.kind {
            Kind::Local => Ok(Box::new(Local::new(
                text("path")?,
                text("workspace_dir")?,
                paths,
            ))),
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
