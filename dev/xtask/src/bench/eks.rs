//! A VPC, an EKS cluster and Karpenter from unedited public modules, with four real providers.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::folder::Folder;
use super::workloads::{PLAN_AGAIN, Step};
use super::{Options, race, registry};
use crate::groups::Need;
use crate::install::Settings;
use crate::{Result, run};

pub const NEEDS: &[Need] = &[
    Need::Provider("hashicorp/aws", "5.99.1"),
    Need::Provider("hashicorp/helm", "2.17.0"),
    Need::Provider("hashicorp/kubernetes", "2.38.0"),
    Need::Provider("alekc/kubectl", "2.1.3"),
    Need::Moto,
    Need::Kubernetes,
];

const STACK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/stacks/eks/.");

const PLAN: Step = Step { name: "plan", prints: " to add", ..PLAN_AGAIN };
const APPLY: Step =
    Step { name: "apply", arguments: "apply -auto-approve", prints: " added", ..PLAN_AGAIN };

/// Times a plan from nothing, and one of the stack once orogen has applied it.
pub fn race(modules: &Path, options: &Options, settings: &Settings) -> Result {
    let setting = |name| {
        let found = settings.iter().find(|(it, _)| *it == name);
        found.map(|(_, value)| value.clone()).ok_or(format!("{name} is not set"))
    };
    let config = setting("TF_CLI_CONFIG_FILE")?;
    fs::write(&config, fs::read_to_string(&config)? + &registry::serve(modules.into())?)?;
    let mut settings = settings.clone();
    settings.push(("TF_VAR_kube_host", setting("LAB_KUBE_HOST")?));
    settings.push(("TF_VAR_kube_ca_file", setting("LAB_KUBE_CA")?));

    let copy = |dir: &Path| run(Command::new("cp").args(["-R", STACK]).arg(dir));
    let open = |tool: &Path| Folder::new(tool, &settings, 0, copy);
    let mut ours = open(&options.tool)?;
    let peers = options.peers.iter().map(|peer| open(peer.as_ref()));
    let mut peers = peers.collect::<Result<Vec<_>>>()?;
    ours.run(&PLAN)?;
    race::row("eks", &PLAN, true, &mut ours, &mut peers, options)?;

    ours.run(&APPLY)?;
    ours.advance()?;
    peers.iter_mut().try_for_each(|peer| peer.adopt(&ours))?;
    race::row("eks", &PLAN_AGAIN, true, &mut ours, &mut peers, options)
}
