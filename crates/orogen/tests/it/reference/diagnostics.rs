//! The page of diagnostic codes, made from each crate's `codes.rs`.

use super::{prose, table};
use crate::{Result, codes};

const INTRODUCTION: &str = "\
# Codes of errors and warnings

Each error and warning has a code. With `OROGEN_SHOW_CODES=1`, it is printed after the summary:

```text
Error: Missing required argument [missing-argument]
```

In JSON, the code is always there, in the field `code`. A later release may reword a message, but it keeps
the code, so scripts should match on the code.

The tables give the usual summary of each code. One code can cover several related problems, and so appear
with other summaries.
";

/// Each section, with the folders of the crates whose codes it lists.
const SECTIONS: [(&str, &[&str]); 8] = [
    ("Syntax and expressions", &["syntax", "yaml", "lang"]),
    ("Configuration", &["config"]),
    ("Planning and applying", &["engine"]),
    ("Commands, saved plans, tests and many roots", &["orogen", "orogen-lib"]),
    ("State and backends", &["backend"]),
    ("Installing providers", &["install"]),
    ("Terragrunt", &["terragrunt"]),
    ("Heat templates", &["heat"]),
];

pub fn page() -> Result<String> {
    let mut left = codes::declarations()?;
    left.sort_by(|a, b| a.code.cmp(&b.code));
    let mut page = INTRODUCTION.to_owned();
    for (title, folders) in SECTIONS {
        let own = left.extract_if(.., |it| folders.contains(&&*it.folder));
        let rows = own.map(|it| vec![format!("`{}`", it.code), prose(&it.summary)]);
        page += &format!("\n## {title}\n{}", table(&["code", "usual summary"], rows));
    }
    match left.first() {
        Some(code) => Err(format!("Add {} to SECTIONS in {}.", code.folder, file!()).into()),
        None => Ok(page),
    }
}
