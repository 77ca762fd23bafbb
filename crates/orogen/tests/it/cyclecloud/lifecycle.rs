//! Clusters and templates are made, changed, imported and destroyed.

use std::fs::{self, File};
use std::io::Write;

use orogen_http::stand_in::Reply;
use serde_json::json;

use super::server::{Record, SLURM};
use super::{Site, Test};
use crate::Result;

pub const TESTS: &[Test] = &[
    ("example", example),
    ("idle-arguments", idle_arguments),
    ("drift", drift),
    ("parameters", parameters),
    ("started", started),
    ("cores", cores),
    ("own-template", own_template),
    ("archives", archives),
    ("import", import),
    ("no-datastore", no_datastore),
    ("unknown-endpoint", unknown_endpoint),
];

pub const TEMPLATE: &str = "slurm_template_4.0.9";
const SUBNET: &str = "/subscriptions/0/resourceGroups/hpc/providers/Microsoft.Network/virtualNetworks/main/subnets/compute";
pub const QUEUE: &str =
    "queue {\nname = \"hpc\"\nmachine_type = \"Standard_D4s_v3\"\nmax_nodes = 10\n}";

fn example(site: &Site) -> Result {
    fs::remove_file(site.sandbox.folder().join("provider.tf"))?;
    site.sandbox.write("main.tf", include_str!("../../../../../examples/cyclecloud/main.tf"))?;
    let variables = json!({
        "endpoint": site.stand_in.https(),
        "ca_certificate": site.stand_in.certificate,
        "username": "admin",
        "password": "pass word",
        "subnet_id": SUBNET,
    });
    site.sandbox.write("terraform.tfvars.json", &variables.to_string())?;
    site.run("init", 0).has("hashicorp/cyclecloud v1.0.0 is built into orogen");
    site.run("apply", 0)
        .has(r#"template_id = "slurm_template_4.0.10""#)
        .has("10.0.0.4")
        .lacks("Warning");
    assert_eq!(site.changes(), "import research, start research");
    let wanted = json!({
        "Credentials": "azure", "Region": "eastus", "SubnetId": "hpc/main/compute",
        "SchedulerMachineType": "Standard_D2s_v3", "SchedulerImageName": "cycle.image.ubuntu22",
        "HPCMachineType": "Standard_D4s_v3", "HPCImageName": null, "MaxHPCExecuteNodeCount": 10,
        "HTCMachineType": "Standard_F2s_v2", "MaxHTCExecuteNodeCount": 0, "MaxGPUExecuteNodeCount": 0,
        "EnableDynamicPartition": false, "FilesystemSize": 200, "NodeTags": null, "DatabasePassword": null,
    });
    assert_eq!(json!(site.server().records["research"].parameters), wanted);
    site.run("plan", 0);

    site.edit("main.tf", "= 10", "= 20")?;
    site.run("apply", 0).has("0 added, 1 changed, 0 destroyed").has("azslurm scale");
    assert_eq!(site.changes(), "overwrite research, start research");
    assert_eq!(site.parameter("research", "MaxHPCExecuteNodeCount"), 20);

    site.server().records.insert("slurm_template_5.0.0".into(), Record::new(SLURM, true));
    site.run("apply", 0).has("0 added, 1 changed, 0 destroyed");
    assert_eq!(site.changes(), "overwrite research, start research");

    site.edit("main.tf", "\"research\"\n", "\"a/b c\"\n")?;
    site.run("apply", 0).has("1 added, 0 changed, 1 destroyed");
    assert_eq!(site.changes(), "terminate research, remove research, import a/b c, start a/b c");
    site.run("destroy", 0);
    assert!(site.server().records.values().all(|record| record.is_template));

    site.edit("main.tf", "~> 1.0", "~> 2.0")?;
    site.run("init", 1).has("~> 2.0");
    Ok(())
}

fn idle_arguments(site: &Site) -> Result {
    let both = format!(
        "subnet_id = {SUBNET:?}\nos_image = \"OpenLogic:CentOS:7_9:latest\"\nssh_public_key = \"k\"\nmachine_type = \"m\""
    );
    let body = format!(
        "description = \"d\"\nnode {{\nname = \"head\"\nstorage_account_id = \"s\"\n{both}\n}}\n\
         queue {{\nname = \"execute\"\nmin_nodes = 0\nmax_nodes = 3\n{both}\n}}\n\
         azure {{\nresource_group_name = \"g\"\n}}\nparameters = {{ FileSystemSise = 1 }}"
    );
    site.cluster(TEMPLATE, &body)?;
    let idle = "description node.name node.ssh_public_key node.storage_account_id queue[0].name \
                queue[0].ssh_public_key azure.resource_group_name parameters.FileSystemSise";
    for shown in [site.run("plan", 2), site.run("apply", 0)] {
        assert_eq!(shown.0.matches("has no effect").count(), 8, "{}", shown.0);
        let shown = idle
            .split(' ')
            .fold(shown, |shown, it| shown.has(&format!("Warning: {it} has no effect")));
        shown.has("The image may not suit the template");
    }
    assert_eq!(site.parameter("a", "MaxHPCExecuteNodeCount"), 3);
    site.changes();
    site.edit("main.tf", "\"d\"", "\"e\"")?;
    site.run("apply", 0).has("1 changed");
    assert_eq!(site.changes(), "");
    Ok(())
}

fn drift(site: &Site) -> Result {
    site.cluster(TEMPLATE, QUEUE)?;
    site.run("apply", 0);
    site.set_parameter("a", "MaxHPCExecuteNodeCount", "10");
    site.set_parameter("a", "FilesystemSize", 500);
    site.run("plan", 0);

    site.set_parameter("a", "MaxHPCExecuteNodeCount", 7);
    site.set_parameter("a", "MaxHTCExecuteNodeCount", 50);
    site.run("apply", 0).has("max_nodes = 7 -> 10").has("- MaxHTCExecuteNodeCount = 50");
    let names = ["MaxHPCExecuteNodeCount", "MaxHTCExecuteNodeCount", "FilesystemSize"];
    assert_eq!(names.map(|name| site.parameter("a", name)), [10, 0, 500]);
    site.run("plan", 0);

    site.server().records.remove("a");
    site.run("plan", 2).has("1 to add, 0 to change, 0 to destroy");
    Ok(())
}

fn parameters(site: &Site) -> Result {
    let given = "parameters = {\nfilesystemsize = 300\nNodeTags = { team = \"x\" }\nMaxHTCExecuteNodeCount = 5\nDatabasePassword = sensitive(\"hunter2\")\n}";
    site.cluster(TEMPLATE, &format!("{QUEUE}\n{given}"))?;
    site.run("apply", 0).lacks("hunter2");
    let names = ["FilesystemSize", "NodeTags", "MaxHTCExecuteNodeCount", "DatabasePassword"];
    let held = || json!(names.map(|name| site.parameter("a", name)));
    assert_eq!(held(), json!([300, {"team": "x"}, 5, "hunter2"]));
    site.run("plan", 0);

    site.set_parameter("a", "NodeTags", json!({"team": "y"}));
    site.edit("main.tf", "filesystemsize = 300", "")?;
    site.run("apply", 0).has(r#""y" -> "x""#).lacks("hunter2");
    assert_eq!(held(), json!([100, {"team": "x"}, 5, "hunter2"]));
    Ok(())
}

fn started(site: &Site) -> Result {
    site.cluster(TEMPLATE, "started = false")?;
    site.run("apply", 0);
    site.run("plan", 0);
    site.run("destroy", 0);
    assert_eq!(site.changes(), "import a, remove a");

    site.run("apply", 0);
    site.server().records.remove(TEMPLATE);
    site.cluster(TEMPLATE, "")?;
    site.run("apply", 0).has("started = false -> true");
    assert_eq!(
        (site.changes(), site.parameter("a", "MaxHTCExecuteNodeCount")),
        ("import a, start a".into(), json!(100))
    );
    assert_eq!(site.server().records["a"].head, "Ready");
    site.cluster(TEMPLATE, "started = false")?;
    site.run("apply", 0);
    assert_eq!(site.changes(), "terminate a");
    assert_eq!(site.server().records["a"].head, "Off");
    site.server().records.get_mut("a").unwrap().is_started = true;
    site.run("plan", 2).has("started = true -> false");
    Ok(())
}

fn cores(site: &Site) -> Result {
    site.cluster("openpbs", &QUEUE.replace("hpc", "execute"))?;
    site.run("apply", 0).lacks("Warning");
    assert_eq!(
        (site.changes(), site.parameter("a", "MaxExecuteCoreCount")),
        ("import a, start a".into(), json!(40))
    );
    site.set_parameter("a", "MaxExecuteCoreCount", 42);
    site.run("plan", 2).has("max_nodes = 10.5 -> 10");

    // Its name does not tell that this size has 8 vCPUs.
    site.edit("main.tf", "D4s_v3", "DS13_v2")?;
    site.run("apply", 0);
    assert_eq!(site.parameter("a", "MaxExecuteCoreCount"), 80);
    site.run("plan", 0);
    site.edit("main.tf", "DS13_v2", "A1")?;
    site.run("apply", 1).has("Unknown machine size").has("MaxExecuteCoreCount");
    Ok(())
}

const OWN: &str = "[cluster Grid]\n[[node boss]]\n[[nodearray fast]]\n[[parameter BossMachineType]]\n\
                   [[parameter FastMachineType]]\n[[parameter SshPublicKey]]\n";

fn own_template(site: &Site) -> Result {
    site.sandbox.write("grid.txt", OWN)?;
    site.sandbox.write(
        "main.tf",
        r#"resource "cyclecloud_template" "own" {
             name = "own"
             file = "grid.txt"
           }
           resource "cyclecloud_cluster" "a" {
             name              = "a"
             template_id       = cyclecloud_template.own.id
             template_revision = cyclecloud_template.own.revision
             node {
               name           = "boss"
               machine_type   = "big"
               ssh_public_key = "key"
             }
             queue {
               name         = "fast"
               machine_type = "small"
               min_nodes    = 0
             }
           }"#,
    )?;
    site.run("apply", 0).lacks("Warning");
    assert_eq!(site.changes(), "import own, import a, start a");
    assert_eq!(
        ["BossMachineType", "FastMachineType", "SshPublicKey"].map(|it| site.parameter("a", it)),
        ["big", "small", "key"]
    );
    site.run("plan", 0);

    site.sandbox.write("grid.txt", &format!("{OWN}[[parameter MinFastNodeCount]]"))?;
    site.edit("main.tf", "= 0", "= 2")?;
    site.run("apply", 0).has("0 added, 2 changed");
    assert_eq!(site.changes(), "overwrite own, overwrite a, start a");
    assert_eq!(site.parameter("a", "MinFastNodeCount"), 2);

    site.run("state rm cyclecloud_template.own", 0);
    site.run("apply", 1).has("The name is already taken");
    site.run("import cyclecloud_template.own a", 1).has("No such template");
    site.run("import cyclecloud_template.own own", 0);
    site.run("apply", 0).has("0 added, 1 changed");
    site.run("destroy", 0);
    assert_eq!(site.changes(), "overwrite own, terminate a, remove a, remove own");
    Ok(())
}

fn archives(site: &Site) -> Result {
    let pack = |files: &[(&str, &str)]| -> Result {
        let mut archive = zip::ZipWriter::new(File::create(site.sandbox.folder().join("own.zip"))?);
        for (name, text) in files {
            archive.start_file(*name, zip::write::SimpleFileOptions::default())?;
            archive.write_all(text.as_bytes())?;
        }
        Ok(archive.finish().map(drop)?)
    };
    site.sandbox.write(
        "main.tf",
        "resource \"cyclecloud_template\" \"own\" {\nname = \"own\"\nfile = \"own.zip\"\n}",
    )?;
    site.run("apply", 1).has("The template's file is missing").has("Cannot read the template");
    site.sandbox.write("own.zip", "PK broken")?;
    site.run("plan", 1).has("Cannot read the template");
    pack(&[("a.txt", OWN), ("b.txt", OWN)])?;
    site.run("plan", 1).has("several templates: a.txt, b.txt");
    pack(&[("project.ini", "[project]")])?;
    site.run("plan", 1).has("has a [cluster NAME] section");
    assert_eq!(site.changes(), "");

    pack(&[("templates/a.txt", OWN), ("README.md", OWN), ("project.ini", "[project]")])?;
    site.run("apply", 0).has("other files (2) are not uploaded");
    assert_eq!(site.server().records["own"].text, OWN);

    site.edit("main.tf", "file = \"own.zip\"", r#"content = "[cluster x]\n[cluster y]""#)?;
    site.run("plan", 1).has("several clusters: x, y");
    site.edit("main.tf", "cluster y", "cluster own")?;
    site.run("apply", 0);
    assert_eq!(site.server().records["own"].text, "[cluster x]\n[cluster own]");
    Ok(())
}

fn import(site: &Site) -> Result {
    site.server().records.insert(
        "a".into(),
        Record { is_started: true, head: "Ready", ..Record::new(SLURM, false) },
    );
    site.set_parameter("a", "HPCMachineType", "Standard_D4s_v3");
    site.set_parameter("a", "FilesystemSize", 900);
    site.cluster(TEMPLATE, QUEUE)?;
    site.run("import cyclecloud_cluster.a b", 1).has("No such cluster");
    site.run(&format!("import cyclecloud_cluster.a {TEMPLATE}"), 1).has("No such cluster");
    site.run("import cyclecloud_cluster.a a", 0);
    assert_eq!(site.changes(), "");
    site.run("apply", 0)
        .has("max_nodes = 16 -> 10")
        .has(r#"- name = "htc""#)
        .has("0 added, 1 changed, 0 destroyed");
    assert_eq!(site.parameter("a", "FilesystemSize"), 900);
    site.run("plan", 0);
    Ok(())
}

fn no_datastore(site: &Site) -> Result {
    site.server().hook = Some(Box::new(|_, request| {
        request.url.path().starts_with("/exec").then(|| Reply::new(403, ""))
    }));
    site.cluster(TEMPLATE, QUEUE)?;
    site.run("apply", 0).has("The template's parameters are not known");
    assert_eq!(site.parameter("a", "MaxHPCExecuteNodeCount"), 10);
    site.run("plan", 0).has("changes that others make to them are not seen");
    Ok(())
}

fn unknown_endpoint(site: &Site) -> Result {
    let server =
        format!("resource \"terraform_data\" \"server\" {{ input = {:?} }}", site.stand_in.https());
    site.sandbox.write("server.tf", &server)?;
    site.edit("provider.tf", "insecure", "endpoint = terraform_data.server.output\ninsecure")?;
    site.cluster(TEMPLATE, QUEUE)?;
    site.run("apply", 0).has("2 added");
    assert_eq!(site.changes(), "import a, start a");
    Ok(())
}
