//! Hidden parameters and generated secrets stay out of what people read.

use super::Test;
use super::cloud::Mishap;
use super::project::Project;
use crate::Result;

pub const TESTS: &[Test] =
    &[("quoted-secrets-are-concealed", quoted), ("secret-ids-are-concealed", ids)];

fn quoted() -> Result {
    let project = Project::new(
        "
parameters:
  start: {type: string, hidden: true, default: sword}
  word: {type: string, hidden: true}
  keys: {type: json, hidden: true, default: {db: [hunter2]}}
resources:
  password: {type: OS::Heat::RandomString, properties: {character_classes: [], character_sequences: [sequence: Z]}}
  token: {type: OS::Heat::RandomString, properties: {character_classes: [], character_sequences: [sequence: Q]}}
  server:
    type: OS::Nova::Server
    properties:
      image: debian-12
      flavor: m1.small
      admin_pass: {get_attr: [password, value]}
      user_data: {get_param: word}
      metadata:
        word: {get_param: word}
        key: {get_param: [keys, db, 0]}
        token: {get_attr: [token, value]}",
    )?;
    project.cloud().mishaps.push(("POST servers", Mishap::Refuse(400, "Invalid input: BODY")));
    let mut said = project.refuses("stack create s -t t.yaml -P word=swordfish", "Invalid input");
    for command in ["stack show s", "stack event list s", "stack update s --existing --dry-run"] {
        said += &project.run(command);
    }
    project.run("stack update s --existing");
    project.cloud().mishaps.push(("DELETE servers", Mishap::Refuse(400, "Kept: swordfish")));
    said += &project.refuses("stack delete s --yes", "Kept: ******");
    assert!(
        !["fish", "c3dvcmRmaXNo", "ZZZZ", "QQQQ", "hunter2"]
            .iter()
            .any(|secret| said.contains(secret)),
        "{said}"
    );
    Ok(())
}

fn ids() -> Result {
    let project = Project::new(
        "
parameters:
  word: {type: string, hidden: true}
  theirs: {type: string, hidden: true}
resources:
  random: {type: OS::Heat::RandomString, properties: {character_classes: [], character_sequences: [sequence: Z]}}
  given: {type: alias.yaml, properties: {id: {get_param: word}}}
  generated: {type: alias.yaml, properties: {id: {get_attr: [random, value]}}}
  plain: {type: alias.yaml, properties: {id: in-plain-sight}}
  group:
    type: OS::Heat::ResourceGroup
    properties: {resource_def: {type: alias.yaml, properties: {id: {get_param: word}}}}
  key: {type: OS::Nova::KeyPair, properties: {name: {get_param: word}}}
  net: {type: OS::Neutron::Net, external_id: {get_param: theirs}}
  a: {type: OS::Heat::Value, properties: {value: {get_resource: given}}}
  b: {type: OS::Heat::Value, properties: {value: {get_resource: generated}}}
  c: {type: OS::Heat::Value, properties: {value: {get_attr: [group, refs]}}}
  d: {type: OS::Heat::Value, properties: {value: {get_attr: [group, resource.0]}}}
  e: {type: OS::Heat::Value, properties: {value: {get_resource: key}}}
  f: {type: OS::Heat::Value, properties: {value: {get_resource: net}}}",
    )?;
    project.sandbox.write(
        "alias.yaml",
        "heat_template_version: rocky\nparameters: {id: {type: string}}\noutputs: {OS::stack_id: {value: {get_param: id}}}",
    )?;
    project.sandbox.write("empty.yaml", "heat_template_version: rocky")?;
    project.cloud().insert("networks", serde_json::json!({"id": "catfish"}));
    let create = "stack create s -t t.yaml -P word=swordfish -P theirs=catfish";
    let list = "stack resource list s -n 2";
    let commands = [
        &format!("{create} --dry-run"),
        create,
        list,
        "stack show s",
        "stack event list s -n 2",
        "stack update s -x -P word=goldfish --dry-run",
        "stack update s -t empty.yaml --dry-run",
    ];
    let mut said = commands.map(|it| project.says(it)).concat();
    assert!(project.says(list).contains("in-plain-sight"));
    project.forget_later_fields()?;
    said += &project.says(list);
    assert!(!said.contains("fish") && !said.contains("ZZZZ"), "{said}");
    project.run("stack update s --existing");
    assert!(project.says(list).contains("in-plain-sight"));
    Ok(())
}
