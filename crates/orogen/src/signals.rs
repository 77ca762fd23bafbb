//! SIGINT and SIGTERM, or on Windows Ctrl-C, Ctrl-Break and the closing of the console.
//!
//! During a run or a test, the first signal asks it to stop in good order. A second one, or a signal at any
//! other time, stores what has finished, releases the locks and ends the process.

use orogen_lib::{Abandoned, Activity};

use crate::context::Context;
use crate::exit::Exit;

/// Takes over both signals. Otherwise the first process of a container ignores them, and a script's
/// background job ignores SIGINT.
pub fn listen(cx: &Context) {
    let cx = cx.clone();
    if let Err(error) = orogen_platform::process::on_interrupt(move || on_signal(&cx)) {
        tracing::warn!("signals will end the process at once: {error}");
    }
}

fn on_signal(cx: &Context) {
    let activity = cx.session.activity();
    let was_asking = cx.terminal.interrupt_question();
    let waiting_for = match activity {
        None if was_asking => return,
        Some(Activity::Run) if !cx.session.is_interrupted() => "Waiting for what is under way",
        Some(Activity::Tests) if !cx.session.is_interrupted() => "Destroying what the tests made",
        _ => leave(cx),
    };
    cx.session.interrupt();
    cx.announce(&format!("Interrupt received. {waiting_for}; interrupt again to leave at once."));
}

fn leave(cx: &Context) -> ! {
    for outcome in cx.session.abandon() {
        cx.announce(&match outcome {
            Abandoned::Stored => {
                "Interrupted again. What had finished is stored; the next run names what had not."
                    .into()
            }
            Abandoned::NotStored(error) => error.to_string(),
            Abandoned::Leftovers(leftovers) => leftovers.to_string(),
        });
    }
    cx.take_late_errors().iter().for_each(|error| cx.announce(&error.to_string()));
    std::process::exit(Exit::FAILURE.0.into())
}
