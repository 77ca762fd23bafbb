//! `cargo xtask fuzz`: runs `cargo fuzz` on each target in turn.

use std::fs;

use crate::{Result, cargo, run, workspace};

pub fn fuzz(words: &[&str], fuzzer_flags: &[&str]) -> Result {
    let (flags, named): (Vec<&str>, Vec<&str>) =
        words.iter().partition(|word| word.starts_with('-'));
    let folder = workspace().join("dev/fuzz");
    let mut targets: Vec<String> = named.into_iter().map(String::from).collect();
    if targets.is_empty() {
        for entry in fs::read_dir(folder.join("samples"))? {
            targets.push(entry?.file_name().to_string_lossy().into_owned());
        }
        targets.sort();
    }
    let mut failed = Vec::new();
    for target in targets {
        let corpus = workspace().join("target/corpus").join(&target);
        fs::create_dir_all(&corpus)?;
        // The parsers have no unsafe code, and without a sanitizer the stable compiler will do.
        let mut command =
            cargo(&["fuzz", "run", "--sanitizer=none", "--features=libfuzzer", "--fuzz-dir"]);
        command
            .arg(&folder)
            .args(&flags)
            .arg(&target)
            .arg(corpus)
            .arg(folder.join("samples").join(&target));
        command.args([
            "--",
            "-max_total_time=600",
            "-max_len=8192",
            "-timeout=30",
            "-rss_limit_mb=4096",
        ]);
        if run(command.args(fuzzer_flags)).is_err() {
            failed.push(target);
        }
    }
    match failed.is_empty() {
        true => Ok(()),
        false => Err(format!("These failed: {}.", failed.join(", ")).into()),
    }
}
