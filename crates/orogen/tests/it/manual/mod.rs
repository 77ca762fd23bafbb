//! What the README and the manual show: their files are written, their commands are run, and those
//! print what is shown.
//!
//! | in a page | in its test |
//! |---|---|
//! | a block after the words "Save this as `PATH`:" | is written to that file |
//! | a `console` block | each line after `$ ` is run, and prints the lines below it; `...` stands for any lines |
//! | an `sh` block that runs `orogen` | is run, and prints the `text` block right after it, among other lines |
//! | any other `sh` block | is not run |
//!
//! A guide may have no other kind of block. `desk.rs` says what each page starts with. The tests
//! named `guides::` need other programs, and `cargo xtask interop guides` runs them.

mod desk;
pub mod library;
mod page;
mod reader;
mod workflow;

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use self::desk::Desk;
use self::page::Page;
use crate::sandbox::Sandbox;
use crate::{NEEDS_SERVERS, OROGEN, Result, ignored, trial};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// A page, a file that it has the reader save, and the same file in the repository.
const ALSO_IN_THE_REPOSITORY: [(&str, &str, &str); 7] = [
    ("getting-started", "main.tf", "examples/quickstart/main.tf"),
    ("guides/ack", "main.tf", "examples/ack/main.tf"),
    ("guides/cyclecloud", "main.tf", "examples/cyclecloud/main.tf"),
    ("guides/eks", "main.tf", "examples/eks-karpenter/main.tf"),
    ("guides/eks", "karpenter.tf", "examples/eks-karpenter/karpenter.tf"),
    ("guides/heat", "web.yaml", "examples/heat/web.yaml"),
    ("guides/library", "src/main.rs", "crates/orogen-lib/examples/apply_safely.rs"),
];

pub fn trials() -> Result<Vec<Trial>> {
    let mut trials = vec![
        trial("manual::quickstart".into(), quickstart),
        trial("manual::reviews".into(), review_is_a_tested_one),
        trial("manual::examples".into(), examples_are_as_shown),
        trial("manual::wrong-pages".into(), reader::wrong_pages_fail),
        ignored("guides::from-terraform".into(), NEEDS_SERVERS, || switch_from("terraform")),
        ignored("guides::from-opentofu".into(), NEEDS_SERVERS, || switch_from("tofu")),
        ignored("guides::github-actions".into(), NEEDS_SERVERS, workflow::passes_and_runs),
    ];
    for name in page_names()? {
        // The first needs a cloud and public modules. The others have tests of their own, above.
        if matches!(&*name, "guides/eks" | "switching" | "guides/github-actions") {
            continue;
        }
        let page = Page::read(&name);
        if page::is_guide(&name) || page.as_ref().map_or(true, Page::has_commands) {
            let page = page.map_err(|error| error.to_string());
            trials.push(trial(format!("manual::page::{name}"), move || {
                reader::follow(&page?, &Desk::for_page(&name)?)
            }));
        }
    }
    Ok(trials)
}

/// Paths from `docs`, without `.md`. `README` is the repository's, and `index` the manual's.
fn page_names() -> Result<Vec<String>> {
    let mut names = vec!["README".to_owned()];
    for folder in ["", "concepts/", "guides/", "reference/"] {
        for entry in fs::read_dir(Path::new(ROOT).join("docs").join(folder))? {
            match entry?.file_name().to_string_lossy().strip_suffix(".md") {
                Some("README") => names.push("index".into()),
                Some(stem) => names.push(format!("{folder}{stem}")),
                None => {}
            }
        }
    }
    Ok(names)
}

fn switch_from(tool: &str) -> Result {
    let text = page::text_of("switching")?.replace("$ terraform ", &format!("$ {tool} "));
    reader::follow(&Page::parse(&text, true)?, &Desk::new(Sandbox::new()?, ""))
}

fn examples_are_as_shown() -> Result {
    for (name, shown_as, path) in ALSO_IN_THE_REPOSITORY {
        let example = fs::read_to_string(Path::new(ROOT).join(path))?;
        if Page::read(name)?.file(shown_as) != Some(&example) {
            return Err(format!("{shown_as} in {name} is not the same as {path}").into());
        }
    }
    Ok(())
}

/// It needs no `init`.
fn quickstart() -> Result {
    let sandbox = Sandbox::new()?;
    let example = include_str!("../../../../../examples/quickstart/main.tf");
    sandbox.write("quickstart/main.tf", example)?;
    let settings = [("TOOL", OROGEN), ("TF_CLI_CONFIG_FILE", "")];
    let run = |line: &str| sandbox.run("bash", &["-c", line], &settings);

    let applied = run("echo yes | $TOOL -chdir=quickstart apply -no-color")?;
    assert_eq!((applied.status, &*applied.stderr), (0, ""));
    assert!(applied.stdout.contains("Apply complete! Resources: 4 added, 0 changed, 0 destroyed."));
    assert!(applied.stdout.contains(r#""web" = "10.0.2.0/24""#), "{}", applied.stdout);
    assert_eq!(run("$TOOL -chdir=quickstart plan -detailed-exitcode")?.status, 0);
    let destroyed = run("$TOOL -chdir=quickstart destroy -auto-approve -no-color")?;
    assert!(destroyed.stdout.contains("Destroy complete! Resources: 4 destroyed."));
    Ok(())
}

/// It needs providers and an earlier apply, so it is held to the case that makes it.
fn review_is_a_tested_one() -> Result {
    let text = page::text_of("concepts/review")?;
    let mut blocks = text.split("```").filter_map(|it| it.strip_prefix("text\n"));
    let block = blocks.find(|it| it.starts_with("$ orogen why ")).ok_or("the block is gone")?;
    let shown: String = block.split_inclusive('\n').filter(|it| !it.starts_with("$ ")).collect();
    let case = include_str!("../../checks/review/cluster.case");
    assert!(case.contains(&format!("--- want\n{shown}! ")), "{shown}");
    Ok(())
}
