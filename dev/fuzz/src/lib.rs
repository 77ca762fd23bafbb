//! What the fuzzer runs. Each target feeds any bytes to one parser, and panics if a promise is broken.
//!
//! No target reads a file that its input names, or uses the network. `samples/TARGET` holds the inputs that
//! fuzzing starts from, and each one that it has found a fault with; `cargo test` runs them all.

mod formats;
mod heat;
mod language;

pub use formats::{journal, msgpack, plan, state};
pub use heat::{hot, yaql};
pub use language::{hcl, hcl_json, template};

/// Says whether the input was accepted.
pub type Target = fn(&[u8]) -> bool;

pub fn run(target: Target, input: &[u8]) -> bool {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new()
            .stack_size(orogen_lang::STACK_SIZE)
            .spawn_scoped(scope, || target(input));
        worker.expect("a thread starts").join().expect("the target does not panic")
    })
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    const TARGETS: &[(&str, Target)] = &[
        ("hcl", hcl),
        ("hcl_json", hcl_json),
        ("hot", hot),
        ("journal", journal),
        ("msgpack", msgpack),
        ("plan", plan),
        ("state", state),
        ("template", template),
        ("yaql", yaql),
    ];

    #[test]
    fn seeds_are_accepted_and_no_sample_breaks_a_promise() {
        let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("samples");
        assert_eq!(fs::read_dir(&samples).unwrap().count(), TARGETS.len());
        for (name, target) in TARGETS {
            for file in fs::read_dir(samples.join(name)).unwrap().map(Result::unwrap) {
                println!("{}", file.path().display());
                let is_accepted = run(*target, &fs::read(file.path()).unwrap());
                assert!(is_accepted || !file.file_name().to_string_lossy().starts_with("seed"));
            }
        }
    }
}
