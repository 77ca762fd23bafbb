//! Plans and applies each folder that it is given, all at once and without asking.
//!
//! ```sh
//! cargo run -p orogen-lib --example apply_folders -- network database
//! ```

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;

use orogen_lib::{ApplyRequest, Environment, Event, InitRequest, PlanRequest, Session};

fn apply(session: &Session, folder: &str) -> Result<(), Box<dyn Error>> {
    let name = folder.to_owned();
    let observer = move |event: Event<'_>| match event {
        Event::Warnings(warnings, _) => warnings.iter().for_each(|it| eprintln!("{name}: {it}")),
        Event::LockNotReleased(error) => eprintln!("{name}: {error}"),
        _ => {}
    };
    let environment = Environment::of_process().in_folder(folder)?;
    let root = session.root(environment).with_observer(Arc::new(observer));

    root.init(&InitRequest::default())?;
    let planned = root.plan(&PlanRequest::default())?;
    for change in &planned.plan.changes {
        println!("{folder}: {:?} {}", change.action, change.addr);
    }
    let state = root.apply_plan(planned, &ApplyRequest::default())?;
    println!("{folder}: the state has {} instances", state.instances().count());
    Ok(())
}

fn main() -> ExitCode {
    let (session, folders) = (&Session::new(), Vec::from_iter(std::env::args().skip(1)));
    let succeeds =
        |folder: &str| apply(session, folder).inspect_err(|it| eprintln!("{folder}: {it}")).is_ok();
    let all_succeed = std::thread::scope(|scope| {
        let threads =
            Vec::from_iter(folders.iter().map(|folder| scope.spawn(move || succeeds(folder))));
        threads.into_iter().all(|thread| thread.join().unwrap_or(false))
    });
    if all_succeed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
