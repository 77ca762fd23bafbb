//! `console`

mod input;

use std::io;

use orogen_engine::Basis;
use orogen_state::State;
use orogen_syntax::{Diagnostic, Diagnostics, parse_expression};

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::project::{Execution, Project, inputs};
use crate::variables::Variables;
use input::Input;

const HELP: &str = "\
Type an expression to see its value, or type(EXPRESSION) to see its type. It may use
variables, locals, module outputs, and resources as the state has them. It goes on
to the next line while a bracket is open. Nothing here changes the state.

To leave, type exit, or press Ctrl-D or Ctrl-C.";

/// Evaluate expressions against the configuration and the state
///
/// Each expression read from standard input is printed with its value. Variables that are not set, and
/// resources that are not in the state, are unknown. When input is piped, the first error ends the run.
#[derive(clap::Args)]
pub struct Console {
    /// Read this file instead of the backend's state
    #[arg(long, value_name = "PATH")]
    state: Option<String>,
    #[command(flatten)]
    variables: VariableFlags,
}

impl Run for Console {
    fn run(self, cx: &Context) -> Outcome {
        cx.reserve_stdout();
        let variables = Variables::collect(&self.variables, false, cx)?;
        let (project, stores) = Project::load(cx, &variables, ".")?;
        let inputs = inputs(&variables, &project.config.module)?;
        let (file, empty) = (stores.read(cx, self.state.as_deref())?, State::default());
        let state = file.as_ref().map_or(&empty, |file| &file.state);
        let engine = project.engine(state, Execution::default())?;

        // What is wrong with the configuration only leaves some values unknown. The engine tells it
        // at the end, which is too late for a person.
        let (input, basis) = (Input::open().map_err(unreadable)?, Basis::State(state));
        let interactive = input.is_terminal();
        if interactive {
            cx.report(engine.evaluate(basis, &inputs, |_| ()).1);
        }
        let (outcome, problems) =
            engine.evaluate(basis, &inputs, |scope| converse(cx, input, scope));
        let Some(outcome) = outcome else {
            return Err(problems);
        };
        if !interactive {
            cx.report(problems);
        }
        outcome
    }
}

fn unreadable(error: io::Error) -> Diagnostic {
    Diagnostic::error(codes::UNREADABLE_INPUT, format!("{error}."))
}

fn converse(cx: &Context, mut input: Input, scope: &orogen_lang::Context<'_>) -> Outcome {
    while let Some(entry) = input.next_entry().map_err(unreadable)? {
        let answer: Result<String, Diagnostics> = match entry.trim() {
            "exit" => break,
            "help" => Ok(HELP.to_owned()),
            "" => Ok(String::new()),
            _ => parse_expression(&cx.sources, "<console-input>", &entry)
                .and_then(|expr| orogen_lang::console::answer(&expr, scope)),
        };
        match answer {
            Ok(text) => cx.terminal.print_line(&text),
            Err(errors) if input.is_terminal() => cx.report(errors),
            Err(errors) => return Err(errors),
        }
        cx.terminal.flush();
    }
    Ok(Exit::SUCCESS)
}
