//! Why a function, a value or an action on a cloud failed.

/// A failure that does not yet have a place in a template; the caller makes a diagnostic of it.
///
/// Its text has no full stop, and never quotes a value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A value is past the limits on size or depth.
    #[error("The result is too large, or nested too deeply")]
    TooLarge,
    /// The user interrupted the run while it waited for the cloud.
    #[error("The run was interrupted before the cloud had finished")]
    Interrupted,
    /// The stack's timeout ran out while the run waited for the cloud.
    #[error("The cloud had not finished when the stack's timeout ran out")]
    TimedOut,
    /// An operand of a yaql function or operator is wrong. The text is a clause, which the innermost
    /// call or operator makes into a sentence that names itself.
    #[error("{0}")]
    Operand(String),
    /// Any other failure, told in a sentence.
    #[error("{0}")]
    Other(String),
}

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

impl From<String> for Error {
    fn from(sentence: String) -> Self {
        Self::Other(sentence)
    }
}

impl From<&str> for Error {
    fn from(sentence: &str) -> Self {
        Self::Other(sentence.to_owned())
    }
}

/// A rule that a value breaks, told as the end of a sentence about the value: `must be a number`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Violation(pub String);

impl From<String> for Violation {
    fn from(clause: String) -> Self {
        Self(clause)
    }
}

impl From<&str> for Violation {
    fn from(clause: &str) -> Self {
        Self(clause.to_owned())
    }
}

/// Ends a sentence, unless a suggestion at its end has done so already.
pub(crate) fn with_full_stop(text: String) -> String {
    if text.ends_with(['.', '?']) { text } else { text + "." }
}
