//! What the reader of each page is taken to have: a folder, credentials, and stand-ins for clouds.

use std::any::Any;

use orogen_backend_stand_ins::Service;
use orogen_test_provider::{Cloud, Flavor};
use serde_json::json;

use super::{ROOT, library, page};
use crate::sandbox::Sandbox;
use crate::stacks::Project;
use crate::{Result, cyclecloud};

/// Bash that runs before a page's first step. For a page that is no guide, it finds a copy of `examples`.
const GIVEN: &[(&str, &str)] = &[
    ("README", r#"cp "$ROOT/examples/quickstart/main.tf" . && orogen apply -auto-approve"#),
    (
        "concepts/cloud-config",
        r"printf '#cloud-config\nwrite_files:\n  - path: /etc/motd\n    permissions: 644\n' >web.yaml",
    ),
    ("concepts/refactoring", "cp examples/quickstart/main.tf ."),
    ("concepts/planning", "cp examples/quickstart/main.tf ."),
    ("concepts/heat", "touch openrc && orogen stack create network -t t.yaml"),
    // On a busy machine, the state could otherwise be stored before the crash.
    ("guides/recovery", "export TF_STATE_PERSIST_INTERVAL=600"),
    ("guides/heat", "orogen stack create network -t t.yaml && mkdir new && cd new && touch openrc"),
];

const NETWORK: &str = "
resources:
  key: {type: OS::Nova::KeyPair, properties: {name: mykey}}
  net: {type: OS::Neutron::Net, properties: {name: private}}
  subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.9.0.0/24}}";

/// Without the state that someone has left by trying an example.
const COPY_EXAMPLES: &str =
    r#"tar -C "$ROOT" --exclude='*.tfstate*' --exclude=.terraform -cf - examples | tar -xf -"#;

pub struct Desk {
    pub sandbox: Sandbox,
    /// Bash that prepares the folder and the shell.
    pub given: String,
    /// It ends when it is dropped.
    _server: Option<Box<dyn Any>>,
}

impl Desk {
    pub fn new(sandbox: Sandbox, given: &str) -> Self {
        Self { sandbox: sandbox.with(&[("ROOT", ROOT.into())]), given: given.into(), _server: None }
    }

    pub fn for_page(name: &str) -> Result<Self> {
        let given = GIVEN.iter().find(|(page, _)| *page == name).map_or("", |(_, line)| line);
        match name {
            "guides/ack" => Ok(Self::new(imitating(Cloud::Alibaba)?, given)),
            "guides/cyclecloud" => Self::with_cyclecloud(),
            "guides/gitlab" => Self::with_backend(imitating(Cloud::Tencent)?, "cos", given),
            "guides/heat" => Self::with_openstack(given),
            "guides/library" => Ok(Self::new(sealed()?, &library::cargo()?)),
            _ if page::is_guide(name) => Ok(Self::new(sealed()?, given)),
            _ => Self::with_openstack(&format!("{COPY_EXAMPLES}\n{given}")),
        }
    }

    pub fn with_backend(sandbox: Sandbox, stand_in: &str, given: &str) -> Result<Self> {
        let service = Service::start(stand_in)?;
        Ok(Self::new(sandbox.with(&service.variables), given).keeping(service))
    }

    fn with_openstack(given: &str) -> Result<Self> {
        let Project { sandbox, server, settings, .. } = Project::new(NETWORK)?;
        let given = format!("unset TF_CLI_CONFIG_FILE\n{given}");
        Ok(Self::new(sandbox.with(&settings), &given).keeping(server))
    }

    /// An automatic file of variables wins over the page's `terraform.tfvars`, and so leads to the stand-in.
    fn with_cyclecloud() -> Result<Self> {
        let (sandbox, server) = (sealed()?, cyclecloud::stand_in()?);
        let variables = json!({"endpoint": server.https(), "ca_certificate": server.certificate});
        sandbox.write("stand-in.auto.tfvars.json", &variables.to_string())?;
        Ok(Self::new(sandbox, "export TF_VAR_password='pass word'").keeping(server))
    }

    fn keeping(self, server: impl Any) -> Self {
        Self { _server: Some(Box::new(server)), ..self }
    }
}

pub fn sealed() -> Result<Sandbox> {
    Sandbox::sealed(Flavor::Protocol6)
}

fn imitating(cloud: Cloud) -> Result<Sandbox> {
    let sandbox = sealed()?;
    sandbox.imitate(cloud)?;
    Ok(sandbox)
}
