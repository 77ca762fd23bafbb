//! Each line of `tests/expressions/*.jsonl` is an expression with what OpenTofu 1.11.5's console
//! printed for it in `tests/expressions/context`, or `"error": true`. OpenTofu has no `convert`,
//! so the answers in `constraints.jsonl` are those of a module variable with that type and value.
//! The answers in `later-releases.jsonl` follow the manuals of OpenTofu 1.12 and 1.13.
//! `"windows"` is the answer there, where it differs. Those were not recorded: they follow Go's rules for paths.

use crate::fixture::{Fixture, expressions_folder, with_stack};

#[test]
fn expressions_give_the_recorded_answers() {
    with_stack(|| {
        let fixture = Fixture::new();
        let (mut count, mut wrong) = (0, Vec::new());
        let files =
            std::fs::read_dir(expressions_folder()).unwrap().map(|entry| entry.unwrap().path());
        for file in files.filter(|file| file.extension().is_some_and(|ending| ending == "jsonl")) {
            for line in std::fs::read_to_string(file).unwrap().lines() {
                let case: serde_json::Value = serde_json::from_str(line).unwrap();
                let text = case["expr"].as_str().unwrap();
                let got = fixture
                    .parse(text)
                    .and_then(|expr| orogen_lang::console::answer(&expr, &fixture.context()));
                let wanted = wanted_here(&case);
                if got.as_ref().ok() != wanted.as_ref() {
                    wrong.push(format!(
                        "{text}\n  want {wanted:?}\n  got  {:?}",
                        got.map_err(|errors| errors.to_string())
                    ));
                }
                count += 1;
            }
        }
        assert!(count > 1600, "only {count} cases were found");
        assert!(wrong.is_empty(), "{} of {count} differ:\n{}", wrong.len(), wrong.join("\n"));
    });
}

/// The answer on this system, or none for an error.
fn wanted_here(case: &serde_json::Value) -> Option<String> {
    match case["windows"].as_str().filter(|_| cfg!(windows)) {
        Some(answer) => {
            let folder = std::path::absolute(expressions_folder()).unwrap();
            Some(answer.replace("DRIVE", &folder.to_str().unwrap()[..1]))
        }
        None => case["out"].as_str().map(String::from),
    }
}
