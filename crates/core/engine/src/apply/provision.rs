//! Runs an object's provisioners.

use orogen_addr::InstanceAddr;
use orogen_config::OnFailure;
use orogen_provider::{Lifecycle, Problem};
use orogen_state::event::Event;
use orogen_value::Value;

use super::Applier;
use crate::dag::{Failed, Outcome};
use crate::program::ProvisionerItem;
use crate::walk::InstanceScope;

impl Applier<'_> {
    /// Runs the provisioners in order, and stops at the first failure that `on_failure` does not
    /// allow.
    pub(super) async fn provision<'p>(
        &self,
        addr: &InstanceAddr,
        provisioners: impl Iterator<Item = &'p ProvisionerItem<'p>>,
        env: InstanceScope<'_>,
    ) -> Outcome {
        for item in provisioners {
            if self.walk.is_stopping() {
                return Err(Failed);
            }
            let config = env.block(&item.config)?;
            let connection = item
                .connection
                .as_ref()
                .map_or(Ok(Value::NULL), |connection| env.block(connection))?;
            let problems = self.run_provisioner(addr, item, &config, &connection).await;
            if matches!(item.block.on_failure, OnFailure::Fail) || self.walk.is_stopping() {
                self.walk
                    .problems(problems, |problem| item.describe(problem).with_address(addr))?;
            }
        }
        Ok(())
    }

    pub(super) fn tell_provisioners(&self, event: Lifecycle) {
        let provisioners = self.walk.engine.setup.provisioners;
        provisioners.values().for_each(|provisioner| provisioner.follow(event));
    }

    async fn run_provisioner(
        &self,
        addr: &InstanceAddr,
        item: &ProvisionerItem<'_>,
        config: &Value,
        connection: &Value,
    ) -> Vec<Problem> {
        let setup = &self.walk.engine.setup;
        let (observer, provisioner) = (setup.observer, item.block.type_name.as_str());
        let show =
            |line: &str| observer.event(Event::ProvisionerOutput { addr, provisioner, line });
        let marks = config.deep_marks();
        let hidden = match (marks.is_secret() && !setup.shows_secrets, marks.is_ephemeral()) {
            (true, _) => Some("(output suppressed due to sensitive value in config)"),
            (_, true) => Some("(output suppressed due to ephemeral value in config)"),
            _ => None,
        };
        self.walk.tell(Event::ProvisionerStarted { addr, provisioner });
        hidden.inspect(|notice| show(notice));
        let output = |line: &str| {
            if hidden.is_none() {
                show(line);
            }
        };
        let (config, connection) = (config.without_marks_deep(), connection.without_marks_deep());
        let mut problems = setup.provisioners[provisioner].run(&config, &connection, &output).await;
        if let Some(notice) = hidden {
            problems.iter_mut().for_each(|problem| problem.detail = notice.into());
        }
        self.walk.tell(Event::ProvisionerEnded {
            addr,
            provisioner,
            failed: problems.iter().any(Problem::is_error),
        });
        problems
    }
}
