//! What the README says: its first command, and the summary that it shows.

use crate::sandbox::Sandbox;
use crate::{OROGEN, Result};

pub fn applies_without_init() -> Result {
    let sandbox = Sandbox::new()?;
    sandbox.write("quickstart/main.tf", include_str!("../../../../examples/quickstart/main.tf"))?;
    let run = |line: &str| sandbox.run("bash", &["-c", line], &[("TOOL", OROGEN)]);

    let applied = run("echo yes | $TOOL -chdir=quickstart apply -no-color")?;
    assert_eq!((applied.status, &*applied.stderr), (0, ""));
    assert!(applied.stdout.contains("Apply complete! Resources: 4 added, 0 changed, 0 destroyed."));
    assert!(applied.stdout.contains(r#""web" = "10.0.2.0/24""#), "{}", applied.stdout);
    assert_eq!(run("$TOOL -chdir=quickstart plan -detailed-exitcode")?.status, 0);
    let destroyed = run("$TOOL -chdir=quickstart destroy -auto-approve -no-color")?;
    assert!(destroyed.stdout.contains("Destroy complete! Resources: 4 destroyed."));
    Ok(())
}

pub fn summary_is_a_tested_one() -> Result {
    let (_, rest) = (include_str!("../../../../README.md").split_once("```text\nPlan: "))
        .ok_or("no summary")?;
    let (summary, _) = rest.split_once("```").ok_or("the block has no end")?;
    let wanted = format!("--- want\nPlan: {summary}! ");
    assert!(include_str!("../checks/review/cluster.case").contains(&wanted));
    Ok(())
}
