//! `orogen providers`

use orogen_addr::Constraints;
use orogen_config::{Config, ProviderRequirements};
use orogen_install::Requirements;
use orogen_lib::TestedConfig;
use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::{TestFlags, VariableFlags};

/// Show which providers each module and the state need
#[derive(clap::Args)]
pub struct Providers {
    #[command(flatten)]
    tests: TestFlags,
    #[command(flatten)]
    variables: VariableFlags,
    /// The root module's folder
    #[arg(value_name = "DIR", default_value = ".")]
    dir: String,
}

impl Run for Providers {
    fn run(self, cx: &Context) -> Outcome {
        let needs = cx
            .root(&self.variables)?
            .provider_needs(&self.dir, Some(&self.tests.test_directory))?;
        if needs.tested.config.module.files.is_empty() {
            let detail = "The folder has no .tf, .tofu or .tf.json file.";
            return Err(Diagnostic::error(codes::NO_CONFIGURATION, detail).into());
        }
        let mut text = String::from("\nProviders required by configuration:\n.\n");
        let mut hosts = Requirements::new(&needs.lock_file, Vec::new());
        hosts.with_hosts = needs.tested.providers_with_hosts();
        draw(&root(&needs.tested, &hosts), "", &mut text);
        text.push('\n');
        if !needs.of_state.is_empty() {
            text += "Providers required by state:\n\n";
            text.extend(
                needs.of_state.iter().map(|provider| format!("    provider[{provider}]\n\n")),
            );
        }
        cx.terminal.print(&text);
        Ok(Exit::SUCCESS)
    }
}

/// A line of a tree, and what is drawn below it.
pub struct Node(pub String, pub Vec<Node>);

fn root(TestedConfig { config, tests }: &TestedConfig, hosts: &Requirements<'_>) -> Vec<Node> {
    let mut nodes = leaves(config.own_provider_requirements(), hosts);
    for (file, modules) in tests {
        let mut inside = leaves(file.provider_requirements(&config.module), hosts);
        for (run, module) in file.runs.iter().zip(modules) {
            inside.extend(
                module.iter().map(|it| Node(format!("run.{}", run.name), branch(it, hosts))),
            );
        }
        let stem = file.path.strip_suffix(".tftest.hcl").unwrap_or(&file.path);
        nodes.push(Node(format!("test.{}", stem.replace('/', ".")), inside));
    }
    nodes.extend(calls(config, hosts));
    nodes
}

fn branch(config: &Config, hosts: &Requirements<'_>) -> Vec<Node> {
    let mut nodes = leaves(config.own_provider_requirements(), hosts);
    nodes.extend(calls(config, hosts));
    nodes
}

fn calls(config: &Config, hosts: &Requirements<'_>) -> Vec<Node> {
    let call = |(name, child)| Node(format!("module.{name}"), branch(child, hosts));
    config.children.iter().map(call).collect()
}

fn leaves(requirements: ProviderRequirements, hosts: &Requirements<'_>) -> Vec<Node> {
    let mut nodes = Vec::new();
    for (provider, asked) in requirements {
        let mut constraints = Constraints::default();
        asked.iter().for_each(|it| constraints.merge(&it.constraints));
        let label = format!("provider[{}] {constraints}", hosts.address_of(&provider));
        nodes.push(Node(label.trim_end().to_owned(), Vec::new()));
    }
    nodes
}

pub fn draw(nodes: &[Node], indent: &str, text: &mut String) {
    for (index, Node(label, children)) in nodes.iter().enumerate() {
        let (fork, below) = match index + 1 == nodes.len() {
            true => ("└── ", "    "),
            false => ("├── ", "│   "),
        };
        text.extend([indent, fork, label, "\n"]);
        draw(children, &format!("{indent}{below}"), text);
    }
}
