//! The client against our own plugin, which this same program serves, and against real ones.

mod cache;
mod calls;
mod failures;
mod fixture;
mod interop;
mod processes;

use libtest_mimic::{Arguments, Trial};
use orogen_test_provider::Flavor;

fn main() {
    orogen_test_provider::serve_if_launched();
    processes::act_as_engine_if_asked();
    let all = [cache::trials, calls::trials, failures::trials, interop::trials, processes::trials];
    let trials = all.iter().flat_map(|trials| trials()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// Makes a trial of a test, named after it.
fn trial<F: Fn() + Send + 'static>(test: F) -> Trial {
    named::<F>("", test)
}

fn in_each_flavor<F: Fn(Flavor) + Copy + Send + 'static>(test: F) -> [Trial; 3] {
    Flavor::ALL.map(|flavor| named::<F>(&format!("::{flavor:?}"), move || test(flavor)))
}

fn named<F>(suffix: &str, test: impl Fn() + Send + 'static) -> Trial {
    let name = std::any::type_name::<F>().trim_start_matches("it::");
    Trial::test(format!("{name}{suffix}"), move || {
        test();
        Ok(())
    })
}
