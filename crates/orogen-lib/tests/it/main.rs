//! The library as another program uses it. Its commands are tested through the command line.

use std::fs;
use std::sync::Arc;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use orogen_lib::{
    Activity, ApplyRequest, Environment, Event, Locking, PlanRequest, Root, Session, State,
    TestStatus, codes,
};
use tempfile::TempDir;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn environment(folder: &TempDir) -> Environment {
    Environment::default().with("PATH", "/usr/bin:/bin").in_folder(folder).unwrap()
}

fn approved() -> ApplyRequest {
    ApplyRequest { auto_approve: true, ..ApplyRequest::default() }
}

fn output(state: &State, name: &str) -> String {
    state.outputs[name].value.as_str().unwrap().to_owned()
}

fn wait_until(is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Each root waits in its provisioner until the other has reached its own, so they must overlap.
#[test]
fn two_roots_run_at_once_each_with_its_own_folder_and_environment() {
    const MAIN: &str = r#"
        variable "name" {}
        variable "other" {}
        module "child" { source = "./child" }
        resource "terraform_data" "meet" {
          provisioner "local-exec" {
            command = "echo $COLOUR$CARGO > seen; for n in $(seq 600); do test -e ${var.other}/seen && exit; sleep 0.1; done; false"
          }
        }
        output "all" { value = "${var.name} ${terraform.workspace} ${module.child.text}" }
        output "cwd" { value = "${path.cwd} ${abspath(".")} ${pathexpand("~")}" }
    "#;
    const CHILD: &str =
        r#"output "text" { value = "${path.module} ${file("${path.module}/text")}" }"#;
    let folders = ["one", "two"]
        .map(|text| folder(&[("main.tf", MAIN), ("child/main.tf", CHILD), ("child/text", text)]));
    let session = Session::new();
    let root = |own: usize, name: &str, colour: &str| {
        let environment =
            environment(&folders[own]).with("TF_VAR_name", name).with("COLOUR", colour);
        let other = folders[1 - own].path().to_str().unwrap();
        session
            .root(environment.with("HOME", format!("/home/{name}")))
            .with_variable("other", other)
    };
    let roots = [root(0, "a", "red"), root(1, "b", "blue")];
    roots.iter().for_each(|root| assert!(root.init(&Default::default()).unwrap()));
    roots[1].create_workspace("second", None).unwrap();

    let apply = |root: &Root| {
        root.apply_plan(root.plan(&PlanRequest::default()).unwrap(), &approved()).unwrap()
    };
    let states = std::thread::scope(|scope| {
        roots.each_ref().map(|root| scope.spawn(move || apply(root))).map(|it| it.join().unwrap())
    });

    assert_eq!(output(&states[0], "all"), "a default child one");
    assert_eq!(output(&states[1], "all"), "b second child two");
    let path = orogen_platform::file::real_path(folders[1].path()).unwrap();
    assert_eq!(output(&states[1], "cwd"), format!("{0} {0} /home/b", path.display()));
    let read = |own: usize, name: &str| fs::read_to_string(folders[own].path().join(name)).unwrap();
    assert_eq!([read(0, "seen"), read(1, "seen")], ["red\n", "blue\n"]);
    assert!(read(0, "terraform.tfstate").contains("a default child one"));
    assert!(read(1, "terraform.tfstate.d/second/terraform.tfstate").contains("b second child two"));
}

const NEVER_ENDS: &str = r#"
    resource "terraform_data" "first" {}
    resource "terraform_data" "slow" {
      input = terraform_data.first.id
      provisioner "local-exec" { command = "touch started; exec sleep 600" }
    }
    resource "terraform_data" "last" { input = terraform_data.slow.id }
"#;

#[test]
fn one_interrupt_stores_and_unlocks_every_root() {
    let folders = [(); 2].map(|()| folder(&[("main.tf", NEVER_ENDS)]));
    let session = &Session::new();
    let fresh = |folder| Session::new().root(environment(folder));
    std::thread::scope(|scope| {
        let runs = folders
            .each_ref()
            .map(|it| scope.spawn(move || session.root(environment(it)).apply(&approved())));
        wait_until(|| folders.iter().all(|it| it.path().join("started").exists()));
        let (activity, while_locked) =
            (session.activity(), fresh(&folders[0]).plan(&Default::default()));
        session.interrupt();
        assert_eq!(activity, Some(Activity::Run));
        assert_eq!(while_locked.err().unwrap()[0].code.as_str(), "state-not-locked");
        runs.into_iter().for_each(|run| assert!(run.join().unwrap().is_err()));
    });
    assert_eq!(session.activity(), None);
    for root in folders.iter().map(fresh) {
        let file = root.existing_state().unwrap();
        let stored = Vec::from_iter(file.state.instances().map(|(addr, ..)| addr.to_string()));
        assert_eq!(stored, ["terraform_data.first", "terraform_data.slow"]);
        root.plan(&Default::default()).unwrap();
    }
}

#[test]
fn an_interrupt_ends_the_wait_for_a_lock() {
    let folder = folder(&[("main.tf", NEVER_ENDS)]);
    let (holder, waiter, (sender, waiting)) = (Session::new(), Session::new(), mpsc::channel());
    let observer = move |event: Event<'_>| {
        if matches!(event, Event::WaitingForLock) {
            sender.send(()).unwrap();
        }
    };
    let root = waiter.root(environment(&folder)).with_observer(Arc::new(observer));
    std::thread::scope(|scope| {
        scope.spawn(|| holder.root(environment(&folder)).apply(&approved()).is_err());
        wait_until(|| folder.path().join("started").exists());
        let plan = scope.spawn(|| {
            root.with_locking(Locking::Wait(Duration::from_secs(3600)))
                .plan(&Default::default())
                .err()
        });
        waiting.recv().unwrap();
        waiter.interrupt();
        let errors = plan.join().unwrap();
        holder.interrupt();
        assert_eq!(errors.unwrap()[0].code.as_str(), "state-not-locked");
    });
}

#[test]
fn a_plan_is_not_applied_without_approval_or_once_it_is_stale() {
    let folder = folder(&[("main.tf", r#"resource "terraform_data" "a" {}"#)]);
    let root = Session::new().root(environment(&folder));
    assert!(root.apply(&ApplyRequest::default()).unwrap_err()[0].is(codes::APPROVAL_REQUIRED));
    assert!(root.state().unwrap().is_none());
    let earlier = root.plan(&Default::default()).unwrap();
    root.apply(&approved()).unwrap();
    assert!(root.apply_plan(earlier, &approved()).unwrap_err()[0].is(codes::STALE_PLAN));
}

#[test]
fn a_plan_is_not_applied_in_another_root() {
    let [own, other] =
        [(); 2].map(|()| folder(&[("main.tf", r#"resource "terraform_data" "a" {}"#)]));
    let [own, other] = [&own, &other].map(|folder| Session::new().root(environment(folder)));
    let errors = other.apply_plan(own.plan(&Default::default()).unwrap(), &approved()).unwrap_err();
    assert!(errors[0].is(codes::PLAN_ROOT_DIFFERS));
    assert!(other.state().unwrap().is_none());
}

#[test]
fn files_that_requests_name_are_in_the_folder_of_the_root() {
    let other = r#"output "a" { value = "far" }"#;
    let main = r#"
        data "terraform_remote_state" "other" {
          backend = "local"
          config  = { path = "other/terraform.tfstate" }
        }
        output "b" { value = data.terraform_remote_state.other.outputs.a }
    "#;
    let test =
        "run \"r\" {\n assert {\n condition = output.b == \"far\"\n error_message = \"no\"\n }\n}";
    let folder =
        folder(&[("main.tf", main), ("other/main.tf", other), ("tests/a.tftest.hcl", test)]);
    let session = Session::new();
    session.root(environment(&folder).in_folder("other").unwrap()).apply(&approved()).unwrap();
    let root = session.root(environment(&folder));
    root.plan(&PlanRequest { out: Some("saved".into()), ..PlanRequest::default() }).unwrap();
    assert!(folder.path().join("saved").exists());
    assert_eq!(output(&root.apply_plan_file("saved".as_ref(), &approved()).unwrap(), "b"), "far");
    assert_eq!(root.test(&Default::default()).unwrap().runs, [TestStatus::Pass]);
}

#[test]
fn deep_input_needs_no_large_stack_of_the_caller() {
    let text = format!("output \"a\" {{ value = {}\"deep\"{} }}", "(".repeat(150), ")".repeat(150));
    let folder = folder(&[("main.tf", &text)]);
    let root = Session::new().root(environment(&folder));
    let small = std::thread::Builder::new().stack_size(128 << 10);
    let state = small.spawn(move || root.apply(&approved())).unwrap().join().unwrap();
    assert_eq!(output(&state.unwrap().unwrap(), "a"), "deep");
}

#[test]
fn listing_providers_reports_a_broken_cli_configuration() {
    let folder = folder(&[("main.tf", "locals {}"), ("broken.tfrc", "provider_installation {")]);
    let environment = environment(&folder).with("TF_CLI_CONFIG_FILE", "broken.tfrc");
    let errors = Session::new().root(environment).provider_needs(".", None).err().unwrap();
    assert_eq!(errors[0].code.as_str(), "invalid-cli-config");
}
