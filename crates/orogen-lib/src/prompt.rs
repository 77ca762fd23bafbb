//! The questions that a root may ask.

use orogen_addr::{ProviderAddr, ResourceAddr};
use orogen_config::Variable;
use orogen_state::plan::Plan;
use orogen_syntax::Diagnostic;

use crate::{RootsPlan, codes};

/// Answers a root's questions, for a person or by a rule.
///
/// ```
/// use std::sync::Arc;
/// use orogen_lib::{Approval, Diagnostic, Environment, Prompt, Session};
///
/// struct OnlySmallPlans;
///
/// impl Prompt for OnlySmallPlans {
///     fn approve(&self, request: Approval<'_>) -> Result<bool, Diagnostic> {
///         Ok(matches!(request, Approval::Apply { plan, .. } if plan.changes.len() < 3))
///     }
/// }
///
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let folder = tempfile::tempdir()?;
/// std::fs::write(folder.path().join("main.tf"), r#"resource "terraform_data" "a" { count = 5 }"#)?;
/// let root = Session::new().root(Environment::default().in_folder(&folder)?);
/// let applied = root.with_prompt(Arc::new(OnlySmallPlans)).apply(&Default::default())?;
/// assert!(applied.is_none());
/// # Ok(())
/// # }
/// ```
pub trait Prompt: Send + Sync {
    /// Whether to go ahead. An error ends the command.
    fn approve(&self, request: Approval<'_>) -> Result<bool, Diagnostic>;

    /// The value of a required variable that is not set, written as for `-var`. After `None`, which is the
    /// default, the command asks for no other variable.
    fn variable(&self, _variable: &Variable) -> Option<String> {
        None
    }

    /// The answer to a question, which is not empty. The default is `None`, for a question that is not answered.
    fn answer(&self, _question: Question<'_>) -> Option<String> {
        None
    }

    /// Leads the user to a web page, for a login.
    fn show_page(&self, _address: &str) {}
}

/// Something that a root needs to be told.
pub enum Question<'a> {
    /// Which workspace to select, since the backend does not have the current one.
    Workspace {
        /// Those that it has. If there is none, the answer names one to create.
        existing: &'a [String],
    },
    /// The name that a workspace is to have in the backend that its state is copied to.
    NewName {
        /// Its name so far, which it keeps if there is no answer. `default` cannot be kept.
        workspace: &'a str,
    },
    /// The token that the user has made on the page that was just shown.
    Token {
        /// The host that it is for.
        host: &'a str,
    },
    /// The code that a device for multi-factor authentication shows now.
    OneTimeCode {
        /// The device's serial number or ARN.
        device: &'a str,
    },
}

/// Something that a root will do only if it is approved.
pub enum Approval<'a> {
    /// Apply a plan, which the observer has just been given.
    Apply {
        /// The plan.
        plan: &'a Plan,
        /// The workspace that it changes.
        workspace: &'a str,
    },
    /// Apply the plans of many roots, which the observer has just been given.
    ApplyRoots(&'a RootsPlan),
    /// Copy a state to a new backend. The text says what it holds, and what it would replace.
    CopyState(&'a str),
    /// Remove a lock whose holder may still be running.
    ForceUnlock,
    /// Get a token, and save it.
    Login {
        /// The host that it is for.
        host: &'a str,
        /// A phrase that says how it would be kept, such as "as plain text in" a file.
        kept: &'a str,
    },
    /// Point resources in the state at another provider.
    ReplaceProvider {
        /// The provider that they have now.
        from: &'a ProviderAddr,
        /// The provider that they would have.
        to: &'a ProviderAddr,
        /// The resources.
        resources: &'a [ResourceAddr],
    },
    /// Delete the stacks of these names, with all their objects.
    DeleteStacks(&'a [String]),
    /// Take over the stack of this name, whose plan the observer has just been given.
    AdoptStack(&'a str),
    /// Forget the stack of this name, and leave its objects.
    AbandonStack(&'a str),
}

/// The prompt of a root that has been given none.
pub(crate) struct NoPrompt;

impl Prompt for NoPrompt {
    fn approve(&self, _: Approval<'_>) -> Result<bool, Diagnostic> {
        let detail = "This needs approval, and the root has no prompt. Give it one, or approve in the request.";
        Err(Diagnostic::error(codes::APPROVAL_REQUIRED.titled("Approval required"), detail))
    }
}
