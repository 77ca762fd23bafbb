//! The library's questions, as they are put to a person. Wrappers wait for some of them word for word.

use std::process::{Command, Stdio};

use orogen_addr::{ProviderAddr, ResourceAddr};
use orogen_backend::DEFAULT_WORKSPACE;
use orogen_config::Variable;
use orogen_lib::{Approval, PlanMode, Prompt};
use orogen_platform::process::BROWSER;
use orogen_syntax::Diagnostic;

use crate::codes;
use crate::terminal::{Question, Terminal, setting};

/// Asks on standard output, and reads the answer from standard input.
pub struct TerminalPrompt {
    pub terminal: Terminal,
    /// False while standard output is a stream of JSON.
    pub can_ask: bool,
    /// False with `-input=false`. As in Terraform and OpenTofu, most approvals are asked for all the same.
    pub takes_input: bool,
}

impl Prompt for TerminalPrompt {
    fn variable(&self, variable: &Variable) -> Option<String> {
        let question = Question {
            title: &format!("var.{}", variable.name),
            description: variable.description.as_deref().unwrap_or(""),
            secret: variable.sensitive || variable.ephemeral,
        };
        self.takes_input.then(|| self.terminal.ask(&question).ok())?
    }

    fn answer(&self, question: orogen_lib::Question<'_>) -> Option<String> {
        use orogen_lib::Question::{NewName, OneTimeCode, Token, Workspace};
        let ask = |title: &str, description: &str, secret| {
            self.terminal.ask(&Question { title, description, secret }).ok()
        };
        let answer = match question {
            _ if !self.takes_input => None,
            Workspace { existing: [] } => {
                ask("The backend has no workspace yet.", "Enter a name to create one.", false)
            }
            Workspace { existing } => {
                let list = existing.iter().zip(1..).map(|(name, at)| format!("{at}. {name}\n"));
                let title = "Which workspace do you want to select?";
                let answer = ask(title, &String::from_iter(list), false)?;
                let numbered = existing.iter().zip(1..).find(|(_, at)| answer.parse() == Ok(*at));
                Some(numbered.map_or(answer, |(name, _)| name.clone()))
            }
            NewName { workspace } => {
                let title =
                    format!("What is the workspace {workspace:?} to be called in the new backend?");
                let hint = if workspace == DEFAULT_WORKSPACE {
                    ""
                } else {
                    "Enter nothing to keep its name."
                };
                ask(&title, hint, false)
            }
            Token { host } => ask(
                &format!("Token for {host}:"),
                "Make one on that page, and paste it here.",
                true,
            ),
            // On the terminal itself, since standard output may be a state or JSON.
            OneTimeCode { device } => {
                rpassword::prompt_password(format!("MFA code for {device}: ")).ok()
            }
        };
        answer.map(|answer| answer.trim().to_owned()).filter(|answer| !answer.is_empty())
    }

    fn show_page(&self, address: &str) {
        self.terminal
            .print_line(&format!("If no browser opens, go to this page:\n\n  {address}\n"));
        self.terminal.flush();
        let chosen = setting("BROWSER");
        let words = chosen.as_deref().map_or(BROWSER.to_vec(), |program| vec![program]);
        let mut browser = Command::new(words[0]);
        browser.args(&words[1..]);
        browser.arg(address).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // A browser may run for as long as its window is open.
        std::thread::spawn(move || browser.status());
    }

    fn approve(&self, request: Approval<'_>) -> Result<bool, Diagnostic> {
        let terminal = &self.terminal;
        match request {
            Approval::ForceUnlock if !self.can_ask => Err(cannot_ask("Add -force.")),
            Approval::ReplaceProvider { .. } if !self.can_ask => {
                Err(cannot_ask("Add -auto-approve."))
            }
            Approval::Apply { plan, workspace } => self.approve_plan(plan.mode, workspace),
            Approval::ApplyRoots(plan) => self.approve_plan(plan.mode(), DEFAULT_WORKSPACE),
            Approval::CopyState(offer) if self.takes_input => terminal.confirm(
                "Do you want to copy the state to the new backend?",
                &format!("{offer}\nEnter \"yes\" to copy it, or \"no\" to go on without it."),
            ),
            Approval::CopyState(offer) => Err(Diagnostic::error(
                codes::APPROVAL_REQUIRED.titled("Copying the state needs approval"),
                format!("{offer}\n\nAdd -force-copy to copy it without being asked."),
            )),
            Approval::ForceUnlock => terminal.confirm(
                "Do you want to remove the lock?",
                "If its holder is still running, two runs could then change the state at once.\n\
                 Only \"yes\" approves this.",
            ),
            Approval::Login { host, kept } if self.takes_input => terminal.confirm(
                "Do you want to proceed?",
                &format!("A token for {host} will be asked for in your browser, and kept {kept}.\nOnly \"yes\" approves this."),
            ),
            Approval::Login { .. } => Err(Diagnostic::error(
                codes::APPROVAL_REQUIRED.titled("Login is an interactive command"),
                "Without input, give the token in a TF_TOKEN_ variable, such as TF_TOKEN_app_terraform_io.",
            )),
            Approval::ReplaceProvider { from, to, resources } => {
                terminal.print_line(&provider_replacement(from, to, resources));
                terminal
                    .confirm("Do you want to make these changes?", "Only \"yes\" approves them.")
            }
            Approval::DeleteStacks(names) => self.approve_for_stacks("delete", &names.join(", ")),
            Approval::AdoptStack(name) => self.approve_for_stacks("adopt", name),
            Approval::AbandonStack(name) => self.approve_for_stacks("abandon", name),
        }
    }
}

impl TerminalPrompt {
    fn approve_plan(&self, mode: PlanMode, workspace: &str) -> Result<bool, Diagnostic> {
        let (question, effect) = match mode {
            PlanMode::Normal => {
                ("Do you want to perform these actions", "The changes above will be made.")
            }
            PlanMode::Destroy => (
                "Do you really want to destroy all resources",
                "The objects above will be destroyed for good.",
            ),
            PlanMode::RefreshOnly => (
                "Do you want to update the state",
                "The state will record the changes above. No real object is touched.",
            ),
        };
        let place = match workspace {
            DEFAULT_WORKSPACE => String::new(),
            _ => format!(" in workspace {workspace:?}"),
        };
        self.terminal.confirm(
            &format!("\n{question}{place}?"),
            &format!("{effect}\nOnly 'yes' will be accepted to approve."),
        )
    }

    fn approve_for_stacks(&self, verb: &str, names: &str) -> Result<bool, Diagnostic> {
        let title = format!("Are you sure you want to {verb} this stack(s) [y/N]? {names}");
        let question = Question { title: &title, description: "", secret: false };
        let answer = self.terminal.ask(&question).map_err(|mut error| {
            error.detail += &format!(" To {verb} without being asked, add --yes.");
            error
        })?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }
}

/// The error of a command that would have to put a question into a stream of JSON.
fn cannot_ask(advice: &str) -> Diagnostic {
    let detail = format!("With -json no question can be asked. {advice}");
    Diagnostic::error(codes::APPROVAL_REQUIRED.titled("Approval required"), detail)
}

/// Describes what `state replace-provider` changes.
pub fn provider_replacement(
    from: &ProviderAddr,
    to: &ProviderAddr,
    resources: &[ResourceAddr],
) -> String {
    let (count, list) =
        (resources.len(), String::from_iter(resources.iter().map(|it| format!("  {it}\n"))));
    format!(
        "  ~ Updating provider:\n    - {from}\n    + {to}\n\nChanging {count} resources:\n\n{list}"
    )
}
