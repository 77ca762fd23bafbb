//! Why a function, a value or an action on a cloud failed.

/// A failure that does not yet have a place in a template; the caller makes a diagnostic of it.
///
/// Its text has no full stop, and never quotes a value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display, derive_more::From)]
pub enum Error {
    /// A value is past the limits on size or depth.
    #[display("The result is too large, or nested too deeply")]
    TooLarge,
    /// The user interrupted the run while it waited for the cloud.
    #[display("The run was interrupted before the cloud had finished")]
    Interrupted,
    /// The stack's timeout ran out while the run waited for the cloud.
    #[display("The cloud had not finished when the stack's timeout ran out")]
    TimedOut,
    /// Another resource failed while this one waited.
    #[display("The wait was given up, since another resource has failed")]
    GivenUp,
    /// An operand of a yaql function or operator is wrong. The text is a clause, which the innermost
    /// call or operator makes into a sentence that names itself.
    Operand(String),
    /// Any other failure, told in a sentence.
    #[from(String, &str)]
    Other(String),
}

impl std::error::Error for Error {}

impl Error {
    pub(crate) fn operand(clause: impl Into<String>) -> Self {
        Self::Operand(clause.into())
    }

    /// Completes an [`Operand`](Self::Operand) error by saying where it arose. Others stay as they are.
    pub(crate) fn arising(self, place: std::fmt::Arguments<'_>) -> Self {
        match self {
            Self::Operand(clause) => Self::Other(format!("{place}, {clause}")),
            other => other,
        }
    }

    /// Returns the text with its full stop, for the detail of a diagnostic.
    pub(crate) fn sentence(&self) -> String {
        with_full_stop(self.to_string())
    }
}

/// A rule that a value breaks, told as the end of a sentence about the value: `must be a number`.
#[derive(Debug, derive_more::Display, derive_more::From)]
#[from(String, &str)]
pub(crate) struct Violation(pub String);

/// Ends a sentence, unless a suggestion at its end has done so already.
pub(crate) fn with_full_stop(text: String) -> String {
    if text.ends_with(['.', '?']) { text } else { text + "." }
}
