//! What tofu answers: recorded beside a case, or asked for now and cached under `target/`.

use std::path::Path;
use std::sync::OnceLock;
use std::{env, fs};

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::case::Case;
use crate::sandbox::Sandbox;
use crate::{Result, TOFU, difference, play};

/// A changed way of gathering facts makes cached answers stale.
const METHOD: &str = concat!(include_str!("facts.rs"), include_str!("play.rs"));

/// From `NAME.answers`: a digest of the case, then a line of JSON for each step that runs something.
/// With `OROGEN_RECORD` set, that file is first written from tofu's answers.
pub fn recorded(case: &Case) -> Result<Vec<Value>> {
    let path = case.path.with_extension("answers");
    let stamp = format!("case {:.16}", digest(&case.text));
    if env::var_os("OROGEN_RECORD").is_some() {
        let lines: String = live(case)?.iter().map(|facts| format!("{facts}\n")).collect();
        fs::write(&path, format!("{stamp}\n{lines}"))?;
    }
    let text = fs::read_to_string(&path).unwrap_or_default();
    let mut lines = text.lines();
    if lines.next() != Some(&stamp) {
        let command = format!("OROGEN_RECORD=1 cargo test -p orogen recorded::{}", case.name);
        return Err(format!(
            "{} is missing or stale. With tofu on PATH, run: {command}",
            path.display()
        )
        .into());
    }
    Ok(lines.map(serde_json::from_str).collect::<serde_json::Result<_>>()?)
}

pub fn live(case: &Case) -> Result<Vec<Value>> {
    // The steps hold the files of an example, which the text only names.
    let steps: String = case.steps.iter().map(ToString::to_string).collect();
    cached(&format!("{METHOD}{}{steps}", case.text), || {
        let (first, second) = (play::facts_of(case, TOFU)?, play::facts_of(case, TOFU)?);
        if first.iter().any(|facts| facts["plan"].is_string()) {
            return Err("tofu could not show one of its plans".into());
        }
        Ok(first.iter().zip(&second).map(|(a, b)| difference::stable_part(a, b)).collect())
    })
}

/// What `ask` gave for the same `question` and the same version of tofu, or else what it gives now.
pub fn cached(question: &str, ask: impl FnOnce() -> Result<Vec<Value>>) -> Result<Vec<Value>> {
    static VERSION: OnceLock<String> = OnceLock::new();
    let version = match VERSION.get() {
        Some(version) => version,
        None => {
            let printed = Sandbox::new()?.run(TOFU, &["version"], &[])?.stdout;
            VERSION.get_or_init(|| printed)
        }
    };
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tofu-answers");
    let path = folder.join(digest(&format!("{version}{question}")));
    if let Some(answers) =
        fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok())
    {
        return Ok(answers);
    }
    let answers = ask()?;
    fs::create_dir_all(folder)?;
    fs::write(path, serde_json::to_vec(&answers)?)?;
    Ok(answers)
}

fn digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}
