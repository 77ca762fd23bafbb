//! Functions that providers offer.

use std::fmt;

use orogen_functions::{CallError, Signature};
use orogen_syntax::{Name, Span};
use orogen_value::{Str, Value};

/// A call's name of the form `provider::NAME::FUNCTION` or `provider::NAME::ALIAS::FUNCTION`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProviderFunctionRef {
    /// The provider's local name.
    pub provider: Str,
    pub alias: Option<Str>,
    pub function: Str,
    pub span: Span,
}

/// A provider's function, ready to call.
pub trait ProviderFunction {
    /// Returns the function's parameters and result type.
    fn signature(&self) -> &Signature;

    /// Calls the function. The evaluator has already fitted `args` to the signature, and will mark
    /// the result. Put what the provider says in [`CallError::showing`], as it may quote a secret
    /// argument.
    fn call(&self, args: &[Value]) -> Result<Value, CallError>;
}

impl ProviderFunctionRef {
    pub(crate) fn parse(name: &Name) -> Option<ProviderFunctionRef> {
        let parts: Vec<&str> = name.strip_prefix("provider::")?.split("::").collect();
        let (provider, alias, function) = match parts[..] {
            [provider, function] => (provider, None, function),
            [provider, alias, function] => (provider, Some(alias), function),
            _ => return None,
        };
        Some(ProviderFunctionRef {
            provider: provider.into(),
            alias: alias.map(Str::from),
            function: function.into(),
            span: name.span,
        })
    }
}

impl fmt::Display for ProviderFunctionRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "provider::{}::", self.provider)?;
        self.alias.iter().try_for_each(|alias| write!(f, "{alias}::"))?;
        f.write_str(&self.function)
    }
}
