//! How orogen's cost grows with the number of instances: in seconds for people, in instructions for CI.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, thread};

use super::folder::Folder;
use super::squares::{SQUARES, Square};
use super::workloads::{APPLY, Kind, Step, WORKLOADS, Workload, write_files};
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

fn count_square(square: &Square, tool: &Path, settings: &Settings, size: usize) -> Result<u64> {
    let first = square.before.unwrap_or(square.files);
    let mut folder = Folder::new(tool, settings, size, |dir| write_files(dir, first(size)))?;
    if square.before.is_some() {
        folder.run(&Step { prints: "Apply complete!", ..APPLY })?;
        folder.advance()?;
        write_files(&folder.work(), (square.files)(size))?;
    }
    folder.instructions(&square.step)
}

/// Something whose instructions are counted at two sizes.
enum Counted {
    Square(&'static Square),
    Workload(&'static Workload),
}

impl Counted {
    fn name(&self) -> &'static str {
        match self {
            Self::Square(square) => square.name,
            Self::Workload(workload) => workload.name,
        }
    }

    /// Prints the counts of each step, and returns the names of those that grow too fast.
    fn too_steep(&self, tool: &Path) -> Result<Vec<String>> {
        // Saves that a timer sets off would make the count depend on the machine's speed.
        let settings = vec![("TF_STATE_PERSIST_INTERVAL", "100000".into())];
        let (steps, size) = match *self {
            Self::Square(square) => (std::slice::from_ref(&square.step), square.size),
            Self::Workload(workload) => (workload.steps, COUNTED_SIZE),
        };
        let at = |size| match self {
            Self::Square(square) => count_square(square, tool, &settings, size).map(|it| vec![it]),
            Self::Workload(it) => each_step(it, tool, &settings, size, Folder::instructions),
        };
        let mut too_steep = Vec::new();
        for (step, (small, large)) in steps.iter().zip(at(size)?.into_iter().zip(at(size * 10)?)) {
            let name = format!("{} {}", self.name(), step.name);
            let growth = large as f64 / small as f64;
            println!("{name:20} {small:12} {large:13} {growth:5.1}");
            too_steep.extend((growth > MOST_GROWTH).then_some(name));
        }
        Ok(too_steep)
    }
}

/// Fails if any command's instructions grow faster than its instances. Without `names`, it counts all.
pub fn check_instructions(tool: &Path, names: &[&str]) -> Result {
    let workloads = WORKLOADS.iter().filter(|it| matches!(it.kind, Kind::Engine | Kind::Shape));
    let all = workloads.map(Counted::Workload).chain(SQUARES.iter().map(Counted::Square));
    let wanted = Vec::from_iter(all.filter(|it| names.is_empty() || names.contains(&it.name())));
    if let Some(name) = names.iter().find(|name| wanted.iter().all(|it| it.name() != **name)) {
        return Err(format!("No workload named {name} is counted.").into());
    }
    // A count does not depend on what else runs, so every core takes part.
    let next = AtomicUsize::new(0);
    let work = || -> Vec<_> {
        let taken = iter::from_fn(|| wanted.get(next.fetch_add(1, Ordering::Relaxed)));
        taken.map(|it| it.too_steep(tool).map_err(|error| error.to_string())).collect()
    };
    let cores = thread::available_parallelism()?.get();
    let too_steep = thread::scope(|scope| -> Result<_> {
        let mut too_steep = Vec::new();
        for worker in Vec::from_iter((0..cores).map(|_| scope.spawn(work))) {
            for outcome in worker.join().map_err(|_| "a count panicked")? {
                too_steep.extend(outcome?);
            }
        }
        Ok(too_steep)
    })?;
    match too_steep.is_empty() {
        true => Ok(()),
        false => Err(format!("Growth is over {MOST_GROWTH} for: {}.", too_steep.join(", ")).into()),
    }
}
