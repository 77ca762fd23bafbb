// Applies the configuration in a folder, unless that would destroy something.

use std::error::Error;
use std::process::ExitCode;
use std::sync::Arc;

use orogen_lib::{ApplyRequest, Environment, Event, InitRequest, PlanRequest, Session};

fn report(event: Event<'_>) {
    match event {
        Event::Warnings(warnings, _) => warnings.iter().for_each(|it| eprintln!("Warning: {it}")),
        Event::LockNotReleased(error) => eprintln!("Error: {error}"),
        _ => {}
    }
}

fn apply() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let (Some(folder), Some(cidr)) = (arguments.next(), arguments.next()) else {
        return Err("give a folder and an address range".into());
    };
    let environment = Environment::of_process().in_folder(folder)?;
    let root = Session::new().root(environment).with_observer(Arc::new(report));
    let root = root.with_variable("cidr", cidr);

    root.init(&InitRequest::default())?;
    let planned = root.plan(&PlanRequest::default())?;
    for change in &planned.plan.changes {
        if change.action.destroys() {
            return Err(format!("the plan would destroy {}", change.addr).into());
        }
        println!("{:?} {}", change.action, change.addr);
    }

    let state = root.apply_plan(planned, &ApplyRequest::default())?;
    println!("Instances in the state: {}", state.instances().count());
    Ok(())
}

fn main() -> ExitCode {
    match apply() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("Error: {error}");
            ExitCode::FAILURE
        }
    }
}
