//! A stand-in for a CycleCloud server, written from its documents and from what public clients send.
//! Time passes only when nodes are asked for: each look moves them one step on.

use std::collections::BTreeMap;

use orogen_http::stand_in::{Reply, Request};
use serde_json::{Value, json};

pub const TOKEN: &str = "entra-token";
/// `admin:pass word`.
const BASIC: &str = "Basic YWRtaW46cGFzcyB3b3Jk";

pub const SLURM: &str = "[cluster Slurm]
[[node scheduler]]
[[nodearray hpc]]
[[nodearray htc]]
[[nodearray gpu]]
[[nodearray dynamic]]
[[parameter Credentials]]
[[parameter Region]]
[[parameter SubnetId]]
[[parameter SchedulerMachineType]]
[[parameter SchedulerImageName]]
DefaultValue = cycle.image.ubuntu22
[[parameter HPCMachineType]]
[[parameter HPCImageName]]
[[parameter MaxHPCExecuteNodeCount]]
DefaultValue = 16
[[parameter HTCMachineType]]
DefaultValue = Standard_F2s_v2
[[parameter MaxHTCExecuteNodeCount]]
DefaultValue = 100
[[parameter MaxGPUExecuteNodeCount]]
DefaultValue = 8
[[parameter EnableDynamicPartition]]
DefaultValue = true
[[parameter FilesystemSize]]
DefaultValue = 100
[[parameter NodeTags]]
[[parameter DatabasePassword]]";

pub const PBS: &str = "[cluster OpenPBS]
[[node server]]
[[nodearray execute]]
[[parameter Region]]
[[parameter SubnetId]]
[[parameter serverMachineType]]
[[parameter ExecuteMachineType]]
[[parameter MaxExecuteCoreCount]]
DefaultValue = 100";

const VCPUS: [(&str, u64); 2] = [("Standard_D4s_v3", 4), ("Standard_DS13_v2", 8)];

/// A cluster or a template.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub text: String,
    pub is_template: bool,
    pub parameters: BTreeMap<String, Value>,
    pub is_started: bool,
    /// The head node's status.
    pub head: &'static str,
}

type Hook = Box<dyn FnMut(&mut Server, &Request) -> Option<Reply> + Send>;

#[derive(Default)]
pub struct Server {
    pub records: BTreeMap<String, Record>,
    /// Each request that asked for a change, such as `import a`, `overwrite a` or `start a`.
    pub changes: Vec<String>,
    /// A head node goes no further than this status, or ends in it if it is `Failed`.
    pub stuck_at: Option<&'static str>,
    /// Sees each request first, and may answer it.
    pub hook: Option<Hook>,
}

fn sections<'t>(text: &'t str, kind: &str) -> impl Iterator<Item = &'t str> {
    text.lines().filter_map(move |line| {
        line.trim_matches(['[', ']', ' ']).strip_prefix(kind)?.strip_prefix(' ')
    })
}

impl Record {
    pub fn new(text: &str, is_template: bool) -> Self {
        let (mut parameters, mut last) = (BTreeMap::new(), "");
        for line in text.lines() {
            if let Some(name) = sections(line, "parameter").next() {
                parameters.insert(name.to_owned(), Value::Null);
                last = name;
            } else if let Some(default) = line.trim().strip_prefix("DefaultValue = ") {
                parameters.insert(last.to_owned(), default.parse().unwrap_or(default.into()));
            }
        }
        Self { text: text.into(), is_template, parameters, is_started: false, head: "Off" }
    }

    fn status(&self) -> Value {
        let array = |name: &str| {
            let wanted = format!("{name}MachineType");
            let machine = self.parameters.iter().find(|(key, _)| key.eq_ignore_ascii_case(&wanted));
            let sizes = VCPUS.iter().filter(|(size, _)| machine.is_some_and(|(_, it)| it == size));
            let bucket = |(size, vcpus): &_| json!({"definition": {"machineType": size}, "virtualMachine": {"vcpuCount": vcpus}});
            json!({"name": name, "buckets": Vec::from_iter(sizes.map(bucket))})
        };
        let state = match (self.is_started, self.head) {
            (true, "Off" | "Acquiring") => "Starting",
            (true, _) => "Started",
            (false, "Off") => "Terminated",
            (false, _) => "Terminating",
        };
        let target = if self.is_started { "Started" } else { "Terminated" };
        json!({"state": state, "targetState": target, "nodearrays": Vec::from_iter(sections(&self.text, "nodearray").map(array))})
    }

    fn nodes(&mut self, stuck_at: Option<&'static str>) -> Value {
        let name = sections(&self.text, "node").next();
        let mut node = json!({"Name": name, "Template": name, "Status": self.head});
        if self.head == "Ready" {
            node["PrivateIp"] = "10.0.0.4".into();
        }
        self.head = match (self.is_started, self.head) {
            (false, "Ready" | "Acquiring" | "Preparing" | "Failed") => "Terminating",
            (_, status) if stuck_at == Some(status) => status,
            (true, "Off") => "Acquiring",
            (true, "Acquiring") => "Preparing",
            (true, "Preparing") => stuck_at.unwrap_or("Ready"),
            (false, "Terminating") => "Off",
            (_, status) => status,
        };
        json!({"nodes": [node]})
    }
}

fn ok(body: Value) -> Reply {
    Reply::new(200, body.to_string())
}

impl Server {
    pub fn new() -> Self {
        let templates =
            [("slurm_template_4.0.9", SLURM), ("slurm_template_4.0.10", SLURM), ("OpenPBS", PBS)];
        let records = templates.map(|(name, text)| (name.to_owned(), Record::new(text, true)));
        Self { records: records.into(), ..Self::default() }
    }

    pub fn answer(&mut self, request: &Request) -> Reply {
        if ![BASIC, &format!("Bearer {TOKEN}")]
            .contains(&request.header("authorization").unwrap_or_default())
        {
            return Reply::new(401, "<html>Log in</html>");
        }
        let mut hook = self.hook.take();
        let hooked = hook.as_mut().and_then(|hook| hook(self, request));
        self.hook = hook;
        hooked.unwrap_or_else(|| self.route(request).unwrap_or(Reply::new(404, "Not found")))
    }

    pub fn route(&mut self, request: &Request) -> Option<Reply> {
        let decode = |part: &str| {
            percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned()
        };
        let path: Vec<_> = request.url.path_segments()?.map(decode).collect();
        let is_on = |name| request.query(name).as_deref() == Some("true");
        Some(match (&*request.method, &Vec::from_iter(path.iter().map(String::as_str))[..]) {
            ("GET", ["cloud", "api", "clusters"]) => {
                let shown =
                    self.records.iter().filter(|(_, it)| is_on("templates") || !it.is_template);
                ok(shown.map(|(name, _)| json!({"ClusterName": name})).collect())
            }
            ("GET", ["clusters", name, "status"]) => ok(self.records.get(*name)?.status()),
            ("GET", ["clusters", name, "nodes"]) => {
                ok(self.records.get_mut(*name)?.nodes(self.stuck_at))
            }
            ("GET", ["exec", "query", ""]) if request.header("accept") != Some("*/*") => {
                Reply::new(406, "")
            }
            ("GET", ["exec", "query", ""]) => self.query(&request.query("q")?)?,
            ("POST", ["cloud", "api", "import_cluster", name]) => {
                self.import(name, &request.body)?
            }
            ("POST", ["cloud", "actions", action, name]) => {
                let verb = action.strip_suffix("cluster")?;
                self.changes.push(format!("{verb} {name}"));
                let record =
                    self.records.get_mut(*name).filter(|it| it.is_template == is_on("template"))?;
                match verb {
                    "start" => record.is_started = true,
                    "terminate" if record.is_started || record.head != "Off" => {
                        record.is_started = false
                    }
                    "remove" if !record.is_started && record.head == "Off" => {
                        drop(self.records.remove(*name))
                    }
                    _ => return Some(Reply::new(409, "The cluster is in the wrong state")),
                }
                Reply::new(200, "Done")
            }
            _ => return None,
        })
    }

    fn query(&self, query: &str) -> Option<Reply> {
        let name: String = serde_json::from_str(query.split_once("== ")?.1).ok()?;
        let record = self.records.get(&name).cloned().unwrap_or_default();
        if query.contains("using cloud.node.node_status") {
            let error = json!({"Status": "Error", "Message": "The quota is used up", "Recommendation": "Ask for more"});
            return Some(ok((record.head == "Failed").then_some(error).into_iter().collect()));
        }
        let row = |(name, value): (String, Value)| match name.ends_with("Password") {
            true => {
                let shown = value.as_str().map(|_| "****");
                json!({"Name": name, "ParameterType": "Password", "Value": shown})
            }
            false => json!({"Name": name, "Value": value}),
        };
        Some(ok(record.parameters.into_iter().map(row).collect()))
    }

    /// Takes the harshest reading of what is not documented: a parameter that is left out goes back to
    /// its default, and an unknown one is refused.
    fn import(&mut self, name: &str, body: &[u8]) -> Option<Reply> {
        let form: BTreeMap<_, _> = form_urlencoded::parse(body).collect();
        let is_on = |name| form.get(name).is_some_and(|it| it == "true");
        self.changes
            .push(format!("{} {name}", if is_on("force") { "overwrite" } else { "import" }));
        let template = &**form.get("template")?;
        let text = match form.get("cluster") {
            Some(text) => sections(text, "cluster").any(|it| it == template).then_some(&**text)?,
            None => &self.records.get(template).filter(|it| it.is_template)?.text,
        };
        let mut record = Record::new(text, is_on("as_template"));
        let given: BTreeMap<String, Value> =
            serde_json::from_str(form.get("parameters").map_or("{}", |it| it)).ok()?;
        for (key, value) in given {
            if record.parameters.insert(key.clone(), value).is_none() {
                return Some(Reply::new(409, format!("Unknown parameter {key}")));
            }
        }
        match self.records.get(name) {
            Some(_) if !is_on("force") => return Some(Reply::new(409, "It exists")),
            Some(old) => (record.is_started, record.head) = (old.is_started, old.head),
            None => {}
        }
        self.records.insert(name.into(), record);
        Some(Reply::new(200, "Imported"))
    }
}
