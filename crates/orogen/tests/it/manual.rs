//! What the README and the manual show: their commands are run, and print what is shown.

use std::fs;
use std::path::Path;

use libtest_mimic::Trial;

use crate::sandbox::Sandbox;
use crate::stacks::Project;
use crate::{OROGEN, Result, trial};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// What the reader of a page is taken to have, as a line of bash.
const GIVEN: [(&str, &str); 5] = [
    ("README", "cp examples/quickstart/main.tf ."),
    (
        "concepts/cloud-config",
        r"printf '#cloud-config\nwrite_files:\n  - path: /etc/motd\n    permissions: 644\n' >web.yaml",
    ),
    ("concepts/refactoring", "cp examples/quickstart/main.tf ."),
    ("concepts/planning", "cp examples/quickstart/main.tf ."),
    ("concepts/heat", "touch openrc && orogen stack create network -t t.yaml"),
];

const NETWORK: &str = "
resources:
  key: {type: OS::Nova::KeyPair, properties: {name: mykey}}
  net: {type: OS::Neutron::Net, properties: {name: private}}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}";

pub fn trials() -> Result<Vec<Trial>> {
    let mut trials = vec![
        trial("manual::quickstart".into(), quickstart),
        trial("manual::reviews".into(), reviews_are_tested_ones),
    ];
    let mut pages = vec![("README".to_owned(), Path::new(ROOT).join("README.md"))];
    for folder in ["", "concepts/", "guides/", "reference/"] {
        let path = Path::new(ROOT).join("docs").join(folder);
        for entry in path.is_dir().then(|| fs::read_dir(path)).transpose()?.into_iter().flatten() {
            let page = entry?.path();
            let stem = page.file_stem().unwrap_or_default().display().to_string();
            let stem = if stem == "README" { "index" } else { &stem };
            pages.push((format!("{folder}{stem}"), page));
        }
    }
    for (name, page) in pages.into_iter().filter(|(_, page)| page.is_file()) {
        let examples = examples_in(&fs::read_to_string(page)?);
        if !examples.is_empty() {
            trials.push(trial(format!("manual::page::{name}"), move || follow(&name, &examples)));
        }
    }
    Ok(trials)
}

/// Commands, and what the page says that they print.
struct Example {
    script: String,
    shown: String,
}

/// The `console` blocks, and each `sh` block that runs orogen with the `text` block right after it.
fn examples_in(page: &str) -> Vec<Example> {
    let parts: Vec<_> = page.split("```").collect();
    let example = |at: usize| match parts[at].split_once('\n')? {
        ("sh", script) if script.lines().any(|line| line.starts_with("orogen ")) => {
            let next = parts.get(at + 2).filter(|_| parts[at + 1].trim().is_empty());
            let shown = next.and_then(|it| it.strip_prefix("text\n")).unwrap_or_default();
            Some(Example { script: script.into(), shown: shown.into() })
        }
        ("console", lines) => {
            let lines = lines.split_inclusive('\n');
            let script = lines.clone().filter_map(|line| line.strip_prefix("$ ")).collect();
            Some(Example { script, shown: lines.filter(|it| !it.starts_with("$ ")).collect() })
        }
        _ => None,
    };
    (1..parts.len()).step_by(2).filter_map(example).collect()
}

/// In a folder with the examples, with a stand-in for OpenStack, and answering yes.
fn follow(page: &str, examples: &[Example]) -> Result {
    let project = Project::new(NETWORK)?;
    let orogen = r#"unset TF_CLI_CONFIG_FILE; export NO_COLOR=1; orogen() { "$TOOL" "$@"; }"#;
    let run =
        |script: &str| project.shell(&format!("set -e; {orogen}; {{ {script}\n}} 2>&1 <<<yes"));
    let given = GIVEN.iter().find(|(name, _)| *name == page).map_or("", |(_, line)| line);
    let prepared = run(&format!("cp -R '{ROOT}/examples' .; {given}"));
    assert_eq!(prepared.status, 0, "{}", prepared.stdout);
    for Example { script, shown } in examples {
        let done = run(script);
        let status = i64::from(shown.starts_with("Error: "));
        assert!(done.status == status && done.stdout.contains(shown), "{script}\n{}", done.stdout);
    }
    Ok(())
}

/// It needs no `init`.
fn quickstart() -> Result {
    let sandbox = Sandbox::new()?;
    sandbox.write("quickstart/main.tf", include_str!("../../../../examples/quickstart/main.tf"))?;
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

/// These need providers and an earlier apply, so they are held to the case that makes them.
fn reviews_are_tested_ones() -> Result {
    let cluster = include_str!("../checks/review/cluster.case");
    for (page, start, case) in [
        ("README.md", "Plan: ", cluster),
        ("README.md", "$ orogen why ", include_str!("../checks/roots/replacement.case")),
        ("docs/concepts/review.md", "$ orogen why ", cluster),
    ] {
        let text = fs::read_to_string(Path::new(ROOT).join(page))?;
        let mut blocks = text.split("```").filter_map(|it| it.strip_prefix("text\n"));
        let block = blocks.find(|it| it.starts_with(start)).ok_or("the block is gone")?;
        let shown: String =
            block.split_inclusive('\n').filter(|it| !it.starts_with("$ ")).collect();
        assert!(case.contains(&format!("--- want\n{shown}! ")), "{page}");
    }
    Ok(())
}
