//! The licences of what is linked into the program, which must go wherever it does.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::target::{System, Target};
use crate::{Result, cargo, output};

const PREFACE: &str =
    "orogen is linked with the Rust standard library (MIT or Apache-2.0), and the crates below.\n";
const GLIBC: &str = "\
It is also linked with the GNU C Library (LGPL-2.1-or-later, https://www.gnu.org/software/libc/). To link it with
another glibc, build it from its source.
";

/// `metadata` is that of the workspace.
pub fn of(metadata: &Value, target: Target) -> Result<String> {
    let mut tree = cargo(&[
        "tree",
        "--locked",
        "--package=orogen",
        "--edges=normal,no-proc-macro",
        "--prefix=none",
    ]);
    let tree = output(tree.args(["--target", target.triple]))?;
    let linked: BTreeSet<_> =
        tree.lines().map(|line| line.split(" (").next().unwrap_or(line)).collect();

    let glibc = if target.system == System::Linux { GLIBC } else { "" };
    let (mut notices, mut texts) =
        (format!("{PREFACE}{glibc}\n"), BTreeMap::<_, BTreeSet<_>>::new());
    for package in metadata["packages"].as_array().ok_or("no packages")? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        if package["source"].is_null() || !linked.contains(&*name) {
            continue;
        }
        notices += &format!("{name}: {}\n", field("license"));
        for file in fs::read_dir(Path::new(field("manifest_path")).with_file_name(""))? {
            let file = file?;
            let title = file.file_name().to_string_lossy().to_uppercase();
            if ["LICEN", "COPY", "NOTICE"].iter().any(|it| title.starts_with(it))
                && file.path().is_file()
            {
                let text = String::from_utf8_lossy(&fs::read(file.path())?).trim().to_owned();
                texts.entry(text).or_default().insert(name.clone());
            }
        }
    }
    for (text, names) in texts {
        notices += &format!("\n======== {}\n\n{text}\n", Vec::from_iter(names).join(", "));
    }
    Ok(notices)
}
