//! The parameters of a template or a cluster, whose names are the same in any case.

use serde_json::Value as Json;

/// One parameter of a template or a cluster.
pub struct Parameter {
    pub name: String,
    pub value: Json,
    pub is_password: bool,
}

/// The parameters of a template or a cluster.
pub struct Parameters {
    all: Vec<Parameter>,
    /// Whether the server listed them. If not, the template may have others, and no default is
    /// known.
    pub is_listed: bool,
}

const COMMON: &str = "Credentials Region SubnetId SchedulerImageName";
const PBS: &str = "serverMachineType ExecuteMachineType ImageName MaxExecuteCoreCount";
const SLURM: &str = "SchedulerMachineType HPCMachineType HPCImageName HTCMachineType HTCImageName";
const SLURM_BY_CORES: &str = "MaxHPCExecuteCoreCount MaxHTCExecuteCoreCount";
const SLURM_BY_NODES: &str = "MaxHPCExecuteNodeCount MaxHTCExecuteNodeCount GPUMachineType GPUImageName \
    MaxGPUExecuteNodeCount DynamicMachineType DynamicImageName MaxDynamicExecuteCoreCount EnableDynamicPartition";

impl Parameters {
    pub fn listed(all: Vec<Parameter>) -> Self {
        Self { is_listed: !all.is_empty(), all }
    }

    /// What the published template of that name has, for a server that lists nothing.
    pub fn presumed(template: &str) -> Self {
        let template = template.to_lowercase();
        let groups: &[&str] = match version_of(&template, "slurm") {
            Some(version) if version[..] < [3, 0, 12][..] => &[COMMON, SLURM, SLURM_BY_CORES],
            _ if template.contains("slurm") => &[COMMON, SLURM, SLURM_BY_NODES],
            _ if template.contains("pbs") => &[COMMON, PBS],
            _ => &[],
        };
        let parameter =
            |name: &str| Parameter { name: name.into(), value: Json::Null, is_password: false };
        let names = groups.iter().flat_map(|group| group.split_whitespace());
        Self { all: names.map(parameter).collect(), is_listed: false }
    }

    pub fn get(&self, name: &str) -> Option<&Parameter> {
        self.iter().find(|parameter| parameter.name.eq_ignore_ascii_case(name))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Parameter> {
        self.all.iter()
    }
}

impl Parameter {
    /// Whether the server keeps the value to itself, as it may a password.
    pub fn is_withheld(&self) -> bool {
        self.is_password && self.value.is_null() || self.is_masked()
    }

    /// Whether it is a password that is set, and shown only as asterisks.
    pub fn is_masked(&self) -> bool {
        let is_mask = |text: &str| !text.is_empty() && text.chars().all(|c| c == '*');
        self.is_password && self.value.as_str().is_some_and(is_mask)
    }

    /// Whether the parameter has this value. `10`, `10.0` and `"10"` are the same, since the server
    /// may convert what it is given.
    pub fn holds(&self, value: &Json) -> bool {
        match (&self.value, value) {
            (Json::Number(a), Json::Number(b)) => a.as_f64() == b.as_f64(),
            (Json::String(text), other @ (Json::Number(_) | Json::Bool(_)))
            | (other @ (Json::Number(_) | Json::Bool(_)), Json::String(text)) => {
                text.eq_ignore_ascii_case(&other.to_string())
            }
            (a, b) => a == b,
        }
    }
}

/// The numbers in a name such as `slurm_template_4.0.9`, if it is of that `family`.
pub fn version_of(template: &str, family: &str) -> Option<Vec<u64>> {
    let template = template.to_lowercase();
    let version = template.strip_prefix(&family.to_lowercase())?.strip_prefix("_template_")?;
    Some(version.split(['.', '-']).map_while(|part| part.parse().ok()).collect())
}
