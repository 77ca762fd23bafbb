//! The codes of errors and warnings, read from each crate's `src/codes.rs`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::Result;

/// One line of a `codes.rs`.
pub struct Declaration {
    /// The name of the crate's folder.
    pub folder: String,
    pub constant: String,
    pub code: String,
    pub summary: String,
}

pub fn declarations() -> Result<Vec<Declaration>> {
    let line = Regex::new(r#"(?m)^ +(\w+) =\s+"([^"]*)",\s+"(.*)";"#)?;
    let mut found = Vec::new();
    let mut folders = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("..")];
    while let Some(folder) = folders.pop() {
        let list = folder.join("src/codes.rs");
        if list.exists() {
            let text = fs::read_to_string(list)?;
            found.extend(line.captures_iter(&text).map(|it| Declaration {
                folder: folder.file_name().unwrap_or_default().display().to_string(),
                constant: it[1].into(),
                code: it[2].into(),
                summary: it[3].replace("\\\"", "\""),
            }));
        } else if folder.is_dir() && !folder.join("Cargo.toml").exists() {
            for entry in fs::read_dir(folder)? {
                folders.push(entry?.path());
            }
        }
    }
    Ok(found)
}

pub fn is_declared(code: &str) -> Result<bool> {
    Ok(declarations()?.iter().any(|it| it.code == code))
}

/// The settings under which errors are plain text with codes.
pub const SHOW: [(&str, &str); 2] = [("OROGEN_SHOW_CODES", "1"), ("NO_COLOR", "1")];

/// The code of each error in text that was printed under [`SHOW`].
pub fn of_errors(printed: &str) -> Vec<&str> {
    static HEADING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"Error: .* \[([a-z-]+)\]").unwrap());
    HEADING.captures_iter(printed).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

pub fn each_is_declared_once() -> Result {
    let kebab_case = Regex::new("^[a-z]+(-[a-z]+)*$")?;
    let mut seen = BTreeSet::new();
    for Declaration { constant, code, .. } in declarations()? {
        assert!(kebab_case.is_match(&code), "{code} is not in kebab case");
        assert_eq!(constant, code.to_uppercase().replace('-', "_"));
        assert!(seen.insert(code), "{constant} is declared twice");
    }
    for code in ["invalid-syntax", "provider-problem", "unknown-parameter", "unknown-command"] {
        assert!(seen.contains(code), "the list that declares {code} was not read");
    }
    Ok(())
}
