//! Groups that change in batches, and groups that are scaled by signals and alarms.

use serde_json::{Value, json};

use super::Test;
use super::cloud::Mishap;
use super::project::Project;
use crate::Result;

pub const TESTS: &[Test] = &[
    ("group-is-made-and-replaced-in-batches", batches),
    ("failed-batch-stops-the-rest", failed_batch),
    ("group-keeps-enough-in-service", in_service),
    ("signals-scale-within-limits", signals),
    ("signal-waits-for-the-cooldown", cooldown),
    ("signal-changes-only-its-group", scope),
    ("alarms-signal-their-policies", alarms),
    ("instance-group-follows-its-policy", instance_group),
    ("restricted-actions-refuse-a-plan", restricted),
];

const CREATE: &str = "stack create s -t t.yaml";

fn rolling(policy: &str) -> Result<Project> {
    Project::new(&format!(
        "
parameters: {{script: {{type: string, default: a}}, image: {{type: string, default: debian-12}}}}
resources:
  pool:
    type: OS::Heat::ResourceGroup
    update_policy: {policy}
    properties:
      count: 3
      resource_def:
        type: OS::Nova::Server
        properties: {{name: 'n%index%', flavor: m1.tiny, image: {{get_param: image}}, user_data: {{get_param: script}}}}
outputs: {{ids: {{value: {{get_attr: [pool, refs]}}}}}}"
    ))
}

/// The starts and ends of the members' changes in what a run says, such as `0:CREATE_COMPLETE`.
fn turns(said: &str) -> Vec<String> {
    let events = said.split("[s.pool.").skip(1).filter_map(|it| it.split_once("]: "));
    events.map(|(name, rest)| format!("{name}:{}", rest.split(' ').next().unwrap())).collect()
}

/// The most members that were being changed at once.
fn busiest(turns: &[String]) -> i32 {
    let steps = turns.iter().map(|it| if it.ends_with("PROGRESS") { 1 } else { -1 });
    steps.fold((0, 0), |(now, most), step| (now + step, most.max(now + step))).1
}

fn batches() -> Result {
    let project = rolling(
        "{batch_create: {max_batch_size: 2}, rolling_update: {max_batch_size: 1, pause_time: 0.1}}",
    )?;
    let made = turns(&project.says(CREATE));
    assert_eq!((busiest(&made), made[4].as_str()), (2, "2:CREATE_IN_PROGRESS"));
    project.take_writes();
    let said = project.says("stack update s -x -P script=b");
    assert_eq!(project.take_writes(), ["POST servers", "DELETE servers"].repeat(3));
    assert!(!said.contains("Warning") && said.matches("[s]: ").count() == 2, "{said}");
    let ids: Value = project.cloud().made("servers").iter().map(|it| it["id"].clone()).collect();
    assert_eq!(project.outputs()["ids"], ids);
    project.assert_settled();
    project.assert_deletes_whole()
}

fn failed_batch() -> Result {
    let project = rolling("{rolling_update: {max_batch_size: 1}}")?;
    project.run(CREATE);
    let before = project.cloud().made("servers");
    project.refuses("stack update s -x -P script=b -P image=broken", "No valid host");
    let after = project.cloud().made("servers");
    assert_eq!((&after[..3], after.len()), (&before[..], 4));
    project.kill_at("DELETE servers", "stack update s -x -P image=debian-13");
    project.run("stack update s -x");
    assert_eq!(project.census(), "3 servers");
    project.assert_settled();
    project.assert_deletes_whole()
}

fn in_service() -> Result {
    let project = rolling("{rolling_update: {max_batch_size: 3, min_in_service: 2}}")?;
    project.run(CREATE);
    assert_eq!(busiest(&turns(&project.says("stack update s -x -P image=debian-13"))), 1);

    let project = rolling("{rolling_update: {max_batch_size: 3, min_in_service: 3}}")?;
    project.run(CREATE);
    let ids = project.outputs();
    let rebuilt = turns(&project.says("stack update s -x -P image=debian-13"));
    let ends: Vec<_> = rebuilt.iter().filter(|it| it.ends_with("COMPLETE")).collect();
    assert_eq!(
        ends,
        [
            "3:CREATE_COMPLETE",
            "0:UPDATE_COMPLETE",
            "1:UPDATE_COMPLETE",
            "2:UPDATE_COMPLETE",
            "3:DELETE_COMPLETE"
        ]
    );
    assert_eq!(
        (busiest(&rebuilt), project.outputs(), project.census()),
        (1, ids, "3 servers".into())
    );
    assert_eq!(project.show()["stack_status"], "UPDATE_COMPLETE");
    Ok(())
}

fn scaling(more: &str) -> Result<Project> {
    let project = Project::new(&format!(
        "
parameters: {{cooldown: {{type: number, default: 0}}, label: {{type: string, default: a}}, most: {{type: number, default: 4}}}}
outputs: {{size: {{value: {{get_attr: [pool, current_size]}}}}, ids: {{value: {{get_attr: [pool, refs]}}}}}}
resources:
  pool:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: {{get_param: most}}
      resource: {{type: OS::Neutron::Net, properties: {{name: {{get_param: label}}}}}}
  up:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {{get_resource: pool}}
      adjustment_type: change_in_capacity
      scaling_adjustment: 2
      cooldown: {{get_param: cooldown}}
  down:
    type: OS::Heat::ScalingPolicy
    properties:
      auto_scaling_group_id: {{get_resource: pool}}
      adjustment_type: percent_change_in_capacity
      scaling_adjustment: -50
{more}"
    ))?;
    project.run(CREATE);
    Ok(project)
}

fn signals() -> Result {
    let project = scaling("")?;
    let size_after = |policy: &str| {
        project.run(&format!("stack resource signal s {policy}"));
        let size = project.cloud().made("networks").len();
        assert_eq!(project.outputs()["size"], size);
        size
    };
    assert_eq!(["up", "up", "up"].map(size_after), [3, 4, 4]);
    assert_eq!(project.show()["stack_status"], "CREATE_COMPLETE");
    let ids = project.outputs()["ids"].take();
    assert_eq!(size_after("down"), 2);
    assert_eq!(project.outputs()["ids"], json!([ids[2], ids[3]]));
    // An update keeps the size, within the new limits.
    project.run("stack update s -x -P label=b");
    assert_eq!(project.outputs()["ids"], json!([ids[2], ids[3]]));
    project.run("stack update s -x -P most=1");
    assert_eq!(project.outputs()["ids"], json!([ids[3]]));
    project.refuses("stack resource signal s pool", "Only a scaling policy");

    project.run("stack update s -x -P most=3");
    project.cloud().mishaps.push(("POST networks", Mishap::Refuse(409, "Quota exceeded")));
    project.refuses("stack resource signal s up", "Quota exceeded");
    assert_eq!(size_after("up"), 3);
    project.kill_at("DELETE networks", "stack resource signal s down");
    assert_eq!(size_after("down"), 1);
    project.assert_settled();
    project.assert_deletes_whole()
}

fn cooldown() -> Result {
    let project = scaling("")?;
    project.run("stack update s -x -P cooldown=3600");
    project.run("stack resource signal s up");
    for policy in ["up", "down"] {
        let said = project.says(&format!("stack resource signal s {policy}"));
        assert!(said.contains("pool is cooling down"), "{said}");
    }
    assert_eq!(project.census(), "3 networks");
    Ok(())
}

fn scope() -> Result {
    let project = scaling(
        "
  front:
    type: OS::Nova::Server
    properties: {flavor: m1.tiny, image: debian-12, user_data: {list_join: [' ', {get_attr: [pool, refs]}]}}",
    )?;
    project.take_writes();
    project.run("stack resource signal s up");
    assert_eq!(project.take_writes(), ["POST networks"; 2]);
    assert!(
        project
            .says("stack update s -x --dry-run")
            .contains("os_nova_server.front must be replaced")
    );
    Ok(())
}

fn alarms() -> Result {
    let project = scaling(
        "
  busy:
    type: OS::Aodh::GnocchiResourcesAlarm
    properties:
      {metric: cpu, resource_id: x, resource_type: instance, threshold: 1, repeat_actions: false,
       alarm_actions: [{list_join: ['+', [trust, {get_attr: [up, signal_url]}]]}], ok_actions: [{get_attr: [down, alarm_url]}]}",
    )?;
    let size_in = |state: &str| {
        project.edit("alarms", json!({"state": state}));
        let listed = project.run("stack alarm poll s -f value -c alarm -c state");
        assert_eq!(listed, format!("busy {state}\n"));
        project.cloud().made("networks").len()
    };
    assert_eq!(
        ["insufficient data", "alarm", "alarm", "ok", "ok", "alarm"].map(size_in),
        [1, 3, 3, 2, 2, 4]
    );
    project.assert_deletes_whole()
}

fn instance_group() -> Result {
    let template = |policy: &str| {
        format!(
            "
parameters: {{image: {{type: string, default: debian-12}}, size: {{type: number, default: 2}}}}
resources:
  launch:
    type: AWS::AutoScaling::LaunchConfiguration
    properties: {{ImageId: {{get_param: image}}, InstanceType: m1.tiny}}
  pool:
    type: OS::Heat::InstanceGroup
    update_policy: {{{policy}}}
    properties:
      AvailabilityZones: [nova]
      LaunchConfigurationName: {{get_resource: launch}}
      Size: {{get_param: size}}
      Tags: [{{Key: role, Value: web}}]"
        )
    };
    let project = Project::new(&template(""))?;
    project.run(CREATE);
    assert_eq!(project.cloud().made("servers")[0]["metadata"]["role"], "web");
    project.take_writes();
    project.run("stack update s -x -P image=debian-13 -P size=3");
    assert_eq!(project.take_writes(), ["POST servers"]);
    project.template("t.yaml", &template("RollingUpdate: {MaxBatchSize: 1}"))?;
    project.run("stack update s -x -t t.yaml");
    assert_eq!(project.take_writes(), ["POST servers", "DELETE servers"].repeat(2));
    project.assert_deletes_whole()
}

fn restricted() -> Result {
    let project = rolling("{}")?;
    let restrict = |rule: &str| {
        project.sandbox.write("e.yaml", &format!("resource_registry: {{resources: {rule}}}"))
    };
    restrict("{pool: {'*': {restricted_actions: replace}}}")?;
    project.run(&format!("{CREATE} -e e.yaml"));
    project.take_writes();
    project.refuses("stack update s -x -P script=b", "This would replace pool/0");
    assert_eq!(
        (project.take_writes(), project.show()["stack_status"].take()),
        (vec![], json!("CREATE_COMPLETE"))
    );
    project.run("stack update s -x -P image=debian-13");
    restrict("{pool: {restricted_actions: [update]}}")?;
    project.refuses("stack update s -x -e e.yaml -P image=debian-12", "This would update pool,");
    project.assert_deletes_whole()
}
