//! How orogen's cost grows with the number of instances: in seconds for people, in instructions for CI.

use std::path::Path;

use super::folder::Folder;
use super::workloads::{Kind, Step, WORKLOADS, Workload};
use super::{Options, race};
use crate::Result;
use crate::install::Settings;

/// Ten times the instances may cost this many times as much: maps and sorting add a logarithm.
const MOST_GROWTH: f64 = 12.0;

/// Small, because a debug build is slow under valgrind.
const COUNTED_SIZE: usize = 40;

/// What `measure` gives for each step, at one size.
fn each_step<T>(
    workload: &Workload,
    tool: &Path,
    settings: &Settings,
    size: usize,
    measure: impl Fn(&Folder, &Step) -> Result<T>,
) -> Result<Vec<T>> {
    let mut folder = Folder::new(tool, settings, size, |dir| workload.write(dir, size))?;
    let measured = workload.steps.iter().map(|step| {
        let figure = measure(&folder, step)?;
        folder.advance().map(|()| figure)
    });
    measured.collect()
}

pub fn print_times(workloads: &[&Workload], options: &Options, settings: &Settings) -> Result {
    let size = options.size;
    println!("| work | {size} instances | {} | growth |\n|---|---|---|---|", size * 10);
    for workload in workloads {
        let time = |folder: &Folder, step: &Step| race::median(folder, step, options);
        let at = |size| each_step(workload, &options.tool, settings, size, time);
        for ((step, small), large) in workload.steps.iter().zip(at(size)?).zip(at(size * 10)?) {
            let growth = large.seconds / small.seconds;
            let (small, large) = (race::cell(small), race::cell(large));
            println!("| `{}` {} | {small} | {large} | {growth:.1} |", workload.name, step.name);
        }
    }
    Ok(())
}

/// Fails if any command's instructions grow faster than its instances.
pub fn check_instructions(tool: &Path) -> Result {
    // Saves that a timer sets off would make the count depend on the machine's speed.
    let settings = vec![("TF_STATE_PERSIST_INTERVAL", "100000".into())];
    let mut too_steep = Vec::new();
    for workload in WORKLOADS.iter().filter(|it| matches!(it.kind, Kind::Engine | Kind::Shape)) {
        let at = |size| each_step(workload, tool, &settings, size, Folder::instructions);
        let counts = at(COUNTED_SIZE)?.into_iter().zip(at(COUNTED_SIZE * 10)?);
        for (step, (small, large)) in workload.steps.iter().zip(counts) {
            let name = format!("{} {}", workload.name, step.name);
            let growth = large as f64 / small as f64;
            println!("{name:20} {small:12} {large:13} {growth:5.1}");
            too_steep.extend((growth > MOST_GROWTH).then_some(name));
        }
    }
    match too_steep.is_empty() {
        true => Ok(()),
        false => Err(format!("Growth is over {MOST_GROWTH} for: {}.", too_steep.join(", ")).into()),
    }
}
