//! What the provisioners share: a thread for each run, lines passed back, and stopping.

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use orogen_provider::{Lifecycle, Problem, Provisioner};
use orogen_value::Value;
use orogen_value::schema::Block;
use tokio::sync::{mpsc, watch};

use crate::ssh::KnownHosts;

/// One kind of provisioner.
pub(crate) trait Job: 'static {
    fn schema() -> Block;

    /// Is called again before each run, when nothing is unknown.
    fn validate(config: &Value) -> Result<(), Problem>;

    /// Runs on a tokio runtime of its own, so it may block. It is dropped to stop it.
    async fn run(
        config: &Value,
        connection: &Value,
        hosts: &KnownHosts,
        printer: Printer,
    ) -> Result<(), Problem>;
}

enum Event {
    Line(String),
    Ended(Result<(), Problem>),
}

/// Shows lines to the user, from any thread.
#[derive(Clone)]
pub(crate) struct Printer(mpsc::UnboundedSender<Event>);

impl Printer {
    pub fn print(&self, line: impl Into<String>) {
        // Nobody listens once the run is stopped.
        let _ = self.0.send(Event::Line(line.into()));
    }
}

struct Runner<J> {
    schema: Arc<Block>,
    hosts: Arc<KnownHosts>,
    stopped: watch::Sender<bool>,
    job: PhantomData<fn() -> J>,
}

pub(crate) fn provisioner<J: Job>(hosts: &Arc<KnownHosts>) -> Arc<dyn Provisioner> {
    Arc::new(Runner::<J> {
        schema: Arc::new(J::schema()),
        hosts: hosts.clone(),
        stopped: watch::Sender::new(false),
        job: PhantomData,
    })
}

fn run_until_stopped<J: Job>(
    config: &Value,
    connection: &Value,
    hosts: &KnownHosts,
    printer: Printer,
    mut stopped: watch::Receiver<bool>,
) -> Result<(), Problem> {
    J::validate(config)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(not_started)?;
    let result = runtime.block_on(async {
        tokio::select! {
            biased;
            _ = stopped.wait_for(|&stopped| stopped) => Err(Problem::error(
                "Provisioner was interrupted",
                "It was stopped before it had finished.",
            )),
            result = J::run(config, connection, hosts, printer) => result,
        }
    });
    // A pipe or a name lookup may still be blocking.
    runtime.shutdown_background();
    result
}

fn not_started(error: std::io::Error) -> Problem {
    Problem::error("Provisioner failed to start", format!("{error}."))
}

#[async_trait]
impl<J: Job> Provisioner for Runner<J> {
    fn schema(&self) -> Arc<Block> {
        self.schema.clone()
    }

    fn validate(&self, config: &Value) -> Vec<Problem> {
        J::validate(config).err().into_iter().collect()
    }

    async fn run(
        &self,
        config: &Value,
        connection: &Value,
        output: &(dyn for<'line> Fn(&'line str) + Sync),
    ) -> Vec<Problem> {
        let (sender, mut events) = mpsc::unbounded_channel();
        let (config, connection) = (config.clone(), connection.clone());
        let (hosts, stopped) = (self.hosts.clone(), self.stopped.subscribe());
        let thread = std::thread::Builder::new().spawn(move || {
            let printer = Printer(sender.clone());
            let result = run_until_stopped::<J>(&config, &connection, &hosts, printer, stopped);
            let _ = sender.send(Event::Ended(result));
        });
        if let Err(error) = thread {
            return vec![not_started(error)];
        }
        while let Some(event) = events.recv().await {
            match event {
                Event::Line(line) => output(&line),
                Event::Ended(result) => return result.err().into_iter().collect(),
            }
        }
        vec![Problem::error("Provisioner failed", "It ended without a result.")]
    }

    fn follow(&self, event: Lifecycle) {
        self.hosts.follow(event);
    }

    fn stop(&self) {
        self.stopped.send_replace(true);
    }
}

/// A string argument that is neither null, unknown nor empty.
pub(crate) fn text<'a>(block: &'a Value, name: &str) -> Option<&'a str> {
    block.get(name)?.as_str().filter(|text| !text.is_empty())
}

/// The elements of a list or map argument; none if it is null.
pub(crate) fn elements<'a>(block: &'a Value, name: &str) -> &'a [Value] {
    block.get(name).map_or(&[], Value::children)
}

/// Checks that exactly one of the arguments is set. One that is unknown counts.
pub(crate) fn exactly_one(
    config: &Value,
    provisioner: &str,
    names: &[&str],
) -> Result<(), Problem> {
    let is_set = |name: &&&str| config.get(name).is_some_and(|value| !value.is_null());
    if names.iter().filter(is_set).count() == 1 {
        return Ok(());
    }
    Err(Problem::error(
        format!("Invalid {provisioner} provisioner"),
        format!("Set exactly one of these arguments: {}.", names.join(", ")),
    ))
}
