//! Real Heat and orogen, behind one trait.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use reqwest::Method;
use serde_json::{Value, json};

use super::TEMPLATES;
use super::login::Login;
use crate::facts::{self, text};
use crate::sandbox::Sandbox;
use crate::stacks::outputs_in;
use crate::{OROGEN, Result};

/// One way to run the stack `s`.
pub trait Tool {
    /// Creates it, or updates it with more parameters.
    fn change(&mut self, template: &str, parameters: &[&str], is_new: bool) -> Result;
    fn outputs(&self) -> Result<Value>;
    fn delete(&self) -> Result;
}

pub struct Heat {
    login: Login,
    place: String,
}

impl Heat {
    pub fn of(user: &str) -> Result<Self> {
        Ok(Self { login: Login::of(user)?, place: "8004/v1/PROJECT/stacks".into() })
    }

    /// It asks the API itself, because the clients take seconds to start and to notice the end.
    fn wait_for(&self, verb: &str, since: &Value) -> Result {
        let started = Instant::now();
        while started.elapsed() < Duration::from_secs(900) {
            let stack = self.login.call(
                Method::GET,
                &format!("{}?resolve_outputs=false", self.place),
                Value::Null,
            )?["stack"]
                .take();
            match text(&stack["stack_status"])
                .strip_prefix(verb)
                .filter(|_| verb != "UPDATE" || stack["updated_time"] != *since)
            {
                Some("_COMPLETE") => return Ok(()),
                Some("_FAILED") => {
                    return Err(format!("Heat failed: {}", stack["stack_status_reason"]).into());
                }
                _ => thread::sleep(Duration::from_millis(500)),
            }
        }
        Err(format!("Heat's {verb} has not ended").into())
    }
}

impl Tool for Heat {
    fn change(&mut self, template: &str, parameters: &[&str], is_new: bool) -> Result {
        let parameters: Value = parameters.iter().filter_map(|it| it.split_once('=')).collect();
        if !is_new {
            let since =
                self.login.call(Method::GET, &self.place, Value::Null)?["stack"]["updated_time"]
                    .take();
            self.login.call(Method::PATCH, &self.place, json!({"parameters": parameters}))?;
            return self.wait_for("UPDATE", &since);
        }
        let read = |name: &str| fs::read_to_string(format!("{TEMPLATES}/{name}"));
        let files = json!({"cloud-config.yaml": read("cloud-config.yaml")?, "member.yaml": read("member.yaml")?});
        let body = json!({"stack_name": "s", "template": read(template)?, "files": files, "parameters": parameters});
        let made = self.login.call(Method::POST, &self.place, body)?;
        self.place += &format!("/s/{}", text(&made["stack"]["id"]));
        self.wait_for("CREATE", &Value::Null)
    }

    fn outputs(&self) -> Result<Value> {
        Ok(outputs_in(&self.login.call(Method::GET, &self.place, Value::Null)?["stack"]))
    }

    fn delete(&self) -> Result {
        self.login.call(Method::DELETE, &self.place, Value::Null)?;
        self.wait_for("DELETE", &Value::Null)
    }
}

pub struct Orogen {
    pub sandbox: Sandbox,
    user: &'static str,
}

impl Orogen {
    pub fn of(user: &'static str) -> Result<Self> {
        Ok(Self { sandbox: Sandbox::new()?, user })
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        self.start(OROGEN, arguments)
    }

    /// Runs a line of bash, in which `$TOOL` is orogen.
    pub fn shell(&self, line: &str) -> Result<String> {
        self.start("bash", &["-c", line])
    }

    fn start(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let clouds = format!("{}/clouds.yaml", env::var("LAB_OPENSTACK")?);
        let done = self.sandbox.run(
            program,
            arguments,
            &[("OS_CLIENT_CONFIG_FILE", &clouds), ("OS_CLOUD", self.user), ("TOOL", OROGEN)],
        )?;
        if done.status == 0 {
            Ok(done.stdout)
        } else {
            Err(format!("{arguments:?}\n{}", done.stderr).into())
        }
    }

    pub fn assert_settled(&self) -> Result {
        let plan =
            self.run(&["stack", "update", "s", "-x", "--converge", "--dry-run", "-no-color"])?;
        if plan.contains("No changes.") { Ok(()) } else { Err(plan.into()) }
    }
}

impl Tool for Orogen {
    fn change(&mut self, template: &str, parameters: &[&str], is_new: bool) -> Result {
        let path = PathBuf::from(TEMPLATES).join(template).display().to_string();
        let mut words = if is_new {
            vec!["heat", "stack-create", "-f", &path, "s"]
        } else {
            vec!["heat", "stack-update", "-x", "s"]
        };
        words.extend(parameters.iter().flat_map(|it| ["-P", it]));
        self.run(&words).map(drop)
    }

    fn outputs(&self) -> Result<Value> {
        self.assert_settled()?;
        Ok(outputs_in(&facts::json(&self.run(&["stack", "show", "s", "-f", "json"])?)))
    }

    fn delete(&self) -> Result {
        self.run(&["stack", "delete", "s", "--yes"]).map(drop)
    }
}

/// Heat makes the stack, and orogen adopts it and does all the rest.
pub struct Adopted {
    heat: Heat,
    pub orogen: Orogen,
}

impl Adopted {
    pub fn of(user: &'static str) -> Result<Self> {
        Ok(Self { heat: Heat::of(user)?, orogen: Orogen::of(user)? })
    }

    /// Has Heat let go of the stack in the way that the manual gives for a cloud that allows no abandoning.
    pub fn release_by_retaining(&self) -> Result {
        let Heat { login, place } = &self.heat;
        let mut template = login.call(Method::GET, &format!("{place}/template"), Value::Null)?;
        for resource in template["resources"].as_object_mut().ok_or("no resources")?.values_mut() {
            resource["deletion_policy"] = "Retain".into();
        }
        login.call(Method::PATCH, place, json!({"template": template}))?;
        self.heat.wait_for("UPDATE", &Value::Null)?;
        self.heat.delete()
    }
}

impl Tool for Adopted {
    fn change(&mut self, template: &str, parameters: &[&str], is_new: bool) -> Result {
        if !is_new {
            return self.orogen.change(template, parameters, false);
        }
        self.heat.change(template, parameters, true)?;
        let said = self.orogen.run(&["stack", "adopt", "s", "--yes", "-no-color"]);
        if !said.as_ref().is_ok_and(|it| it.contains("No changes.")) {
            self.heat.delete()?;
            return Err(said?.into());
        }
        Ok(())
    }

    fn outputs(&self) -> Result<Value> {
        self.orogen.outputs()
    }

    /// The lab's Heat, like most, allows no stack to be abandoned. It finds its objects gone.
    fn delete(&self) -> Result {
        self.orogen.delete()?;
        self.heat.delete()
    }
}

/// Orogen, killed just after each resource's create begins, and taken up again until the stack is whole.
pub struct Killed(pub Orogen);

/// Runs its arguments, and kills them once a resource begins that is not yet in the file `begun`.
const KILL_ONCE: &str = r#"
exec 3< <(exec "$0" "$@" 2>&1)
run=$!
while read -r -a words <&3; do
  echo "${words[*]}" >&2
  if [[ ${words[3]} == CREATE_IN_PROGRESS && ${words[2]} == *.* ]] && ! grep -sqxF "${words[2]}" begun; then
    echo "${words[2]}" >>begun
    sleep 0.02
    kill -KILL $run
    echo killed
    exit
  fi
done
wait $run"#;

impl Tool for Killed {
    fn change(&mut self, template: &str, _: &[&str], _: bool) -> Result {
        let path = format!("{TEMPLATES}/{template}");
        let (mut command, mut kills) = (vec!["stack", "create", "s", "-t", &path], 0);
        while !self
            .0
            .start("bash", &[&["-c", KILL_ONCE, OROGEN], &command[..]].concat())?
            .is_empty()
        {
            // The service is still at work on the request.
            thread::sleep(Duration::from_secs(3));
            (command, kills) = (vec!["stack", "update", "s", "-x"], kills + 1);
        }
        if kills > 0 { Ok(()) } else { Err("It was never killed".into()) }
    }

    fn outputs(&self) -> Result<Value> {
        self.0.outputs()
    }

    fn delete(&self) -> Result {
        self.0.delete()
    }
}
