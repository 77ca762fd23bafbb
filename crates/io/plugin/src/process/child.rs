//! The operating system's side of a plugin, from spawning to reaping.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use orogen_addr::Name;
use orogen_platform::process::{Guard, in_own_group};
use orogen_platform::{local_socket, terminal};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::Command;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use super::START_TIMEOUT;
use super::handshake::{Address, Handshake};
use super::output::Output;
use crate::channel::Channel;
use crate::wire;

/// How long a plugin has to exit, once it is asked to or its connection breaks.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long to wait for the last output of a dead plugin, whose children may hold the pipe open.
const OUTPUT_TIMEOUT: Duration = Duration::from_millis(200);

/// The handle that ends all plugin processes at once. Each child holds a receiver until it is reaped.
#[derive(Default)]
pub(crate) struct Supervisor(watch::Sender<bool>);

impl Supervisor {
    pub async fn end_all(&self) {
        self.0.send_replace(true);
        self.0.closed().await;
    }
}

/// A running plugin. Dropping it ends the process.
pub(super) struct Child {
    socket_folder: Option<PathBuf>,
    output: Output,
    /// How the process ended, once it has.
    ending: watch::Receiver<Option<String>>,
    shutdown_channel: Arc<OnceLock<Channel>>,
    wanted: oneshot::Sender<()>,
}

impl Child {
    pub async fn spawn(
        mut command: Command,
        provider: Name,
        folder: Option<TempDir>,
        supervisor: &Supervisor,
    ) -> Result<(Self, Handshake), String> {
        let mut closing = supervisor.0.subscribe();
        if *closing.borrow() {
            return Err("orogen is shutting down".into());
        }
        let socket_folder = folder.as_ref().map(|folder| folder.path().to_owned());
        command
            .envs(socket_folder.iter().map(|folder| ("PLUGIN_UNIX_SOCKET_DIR", folder)))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let own_group = isolate(&mut command);
        let mut guard = Guard::start(socket_folder.as_deref()).ok();
        let mut process = spawn_when_free(&mut command).await.map_err(|error| {
            let program = command.as_std().get_program().display();
            format!(
                "{program} could not be run: {error}. Check that it is a program for this \
                 system and may be executed, or remove it and run `orogen init` again"
            )
        })?;
        if let Some((guard, pid)) = guard.as_mut().zip(process.id()) {
            let _ = guard.watch(pid, own_group);
        }

        let output = Output::new(provider);
        let mut stdout = BufReader::new(process.stdout.take().expect("it is piped"));
        let stderr = process.stderr.take().expect("it is piped");
        let drained = tokio::spawn(output.clone().drain(stderr));
        let (wanted, unwanted) = oneshot::channel();
        let (report_ending, ending) = watch::channel(None);
        let child =
            Self { socket_folder, output, ending, shutdown_channel: Arc::default(), wanted };

        let shutdown_channel = child.shutdown_channel.clone();
        tokio::spawn(async move {
            let exited = tokio::select! {
                _ = process.wait() => true,
                _ = unwanted => false,
                _ = closing.changed() => false,
            };
            if !exited {
                end(&mut process, shutdown_channel.get()).await;
            }
            let status = process.wait().await;
            drop((guard, folder, closing));
            let _ = timeout(OUTPUT_TIMEOUT, drained).await;
            report_ending.send_replace(Some(match status {
                Ok(status) => format!("its process ended ({status})"),
                Err(error) => format!("its process was lost ({error})"),
            }));
        });

        let mut line = Vec::new();
        let mut limited = (&mut stdout).take(64 << 10);
        let handshake = match timeout(START_TIMEOUT, limited.read_until(b'\n', &mut line)).await {
            Ok(Ok(1..)) => Handshake::parse(&String::from_utf8_lossy(&line)),
            Ok(_) => return Err(child.explain("it closed its output".into()).await),
            // Terratest tries again when it sees the second line.
            Err(_) => Err(format!(
                "it did not announce itself within {} seconds:\ntimeout while waiting for plugin to start",
                START_TIMEOUT.as_secs()
            )),
        };
        match handshake {
            Ok(handshake) => {
                tokio::spawn(child.output.clone().drain(stdout));
                Ok((child, handshake))
            }
            Err(reason) => Err(with_tail(reason, &child.kill().await)),
        }
    }

    pub fn is_private(&self, address: &Address) -> bool {
        matches!(address, Address::Unix(path) if path.parent() == self.socket_folder.as_deref())
    }

    pub fn drain_stdio_call(&self, channel: &Channel) {
        tokio::spawn(self.output.clone().drain_stdio_call(channel.clone()));
    }

    pub fn end_through(&self, channel: Channel) {
        self.shutdown_channel.get_or_init(|| channel);
    }

    pub fn has_ended(&self) -> bool {
        self.ending.borrow().is_some()
    }

    /// Says how the process ended, or `otherwise` if it lives on, and adds what it last printed.
    pub async fn explain(&self, otherwise: String) -> String {
        let mut ending = self.ending.clone();
        let _ = timeout(EXIT_TIMEOUT, ending.wait_for(Option::is_some)).await;
        let reason = ending.borrow().clone().unwrap_or(otherwise);
        with_tail(reason, &self.output)
    }

    /// Ends a plugin that listens outside our folder, and removes its socket.
    pub async fn discard(self, address: &Address) {
        self.kill().await;
        if let Address::Unix(path) = address {
            local_socket::remove(path);
        }
    }

    async fn kill(mut self) -> Output {
        drop(self.wanted);
        let _ = self.ending.wait_for(Option::is_some).await;
        self.output
    }
}

fn with_tail(reason: String, output: &Output) -> String {
    match output.tail() {
        tail if tail.is_empty() => reason,
        tail => format!("{reason}. The last that it printed:\n\n{tail}"),
    }
}

async fn end(process: &mut tokio::process::Child, channel: Option<&Channel>) {
    if let Some(channel) = channel {
        // A plugin that obeys drops the connection instead of answering.
        let request = wire::frame::encode(&());
        tokio::spawn(channel.clone().unary(wire::SHUTDOWN_PATH, request));
        if timeout(EXIT_TIMEOUT, process.wait()).await.is_ok() {
            return;
        }
    }
    let _ = process.start_kill();
}

/// Gives the plugin its own process group, so that a signal sent to ours does not cut a change
/// short, and says whether it did. At a terminal it stays in ours, for only the foreground group can
/// prompt (for a one-time password, say); there the signal is Ctrl-C, which plugins ignore.
fn isolate(command: &mut Command) -> bool {
    if !terminal::exists() {
        in_own_group(command.stdin(Stdio::null()).as_std_mut());
        return true;
    }
    if !io::IsTerminal::is_terminal(&io::stdin()) {
        command.stdin(Stdio::null());
    }
    false
}

/// A program that was just installed is busy for as long as any forked process holds it open.
async fn spawn_when_free(command: &mut Command) -> io::Result<tokio::process::Child> {
    for _ in 0..50 {
        match command.spawn() {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            result => return result,
        }
    }
    command.spawn()
}
