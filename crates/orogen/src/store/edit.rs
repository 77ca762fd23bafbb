//! What the commands that edit a state by hand have in common.

use std::io::Read;
use std::str::FromStr;
use std::sync::Arc;

use orogen_addr::AddressError;
use orogen_backend::{LocalPaths, Settings, Store, decode_state, journal_state};
use orogen_state::StateFile;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::{Encryption, Stores, access, file_error, path};
use crate::codes;
use crate::context::Context;
use crate::flags::{LockFlags, VariableFlags};

#[derive(clap::Args)]
pub struct EditFlags {
    /// Edit this file instead of the backend's state
    #[arg(long, value_name = "PATH")]
    pub state: Option<String>,
    /// Where to keep the previous state. The default is beside a local state, with the time in its name.
    #[arg(long, value_name = "PATH")]
    pub backup: Option<String>,
    /// Has no effect, since it concerns the "remote" backend
    #[arg(long)]
    ignore_remote_version: bool,
    #[command(flatten)]
    lock: LockFlags,
    #[command(flatten)]
    variables: VariableFlags,
}

impl EditFlags {
    /// With `-state` the backend is not consulted, and need not be set up.
    pub fn stores(&self, cx: &Context) -> Result<Stores, Diagnostics> {
        if path(self.state.as_deref()).is_none() {
            return Stores::load(cx, &self.variables);
        }
        let encryption = Encryption::load(cx, &self.variables)?;
        Stores::with(cx, Settings::implicit(), encryption)
    }

    pub fn open(
        &self,
        cx: &Context,
        stores: &Stores,
        operation: &'static str,
    ) -> Result<Store, Diagnostic> {
        let (state, backup) = (self.state.as_deref(), self.backup.as_deref());
        self.open_file(cx, stores, state, backup, operation)
    }

    /// Opens a local file, or with `None` the backend's state.
    pub fn open_file(
        &self,
        cx: &Context,
        stores: &Stores,
        state: Option<&str>,
        backup: Option<&str>,
        operation: &'static str,
    ) -> Result<Store, Diagnostic> {
        let paths = LocalPaths {
            state: path(state),
            state_out: None,
            // These commands always keep a backup: to the references "-" means the default here.
            backup: path(backup.filter(|backup| *backup != "-")),
            dated_backup: true,
        };
        let mut stores = stores.clone();
        if paths.state.is_some() {
            (stores.settings, stores.remote) = (Settings::implicit(), None);
        }
        stores.open_at(cx, paths, access(&self.lock, operation))
    }
}

impl Encryption {
    /// Reads a state that the user hands us, from standard input if `path` is `-`. It may be plain,
    /// as `state pull` prints it, or encrypted, as `errored.tfstate` is, or the journal of a first apply.
    pub fn read_given_state(&self, path: &str) -> Result<StateFile, Diagnostic> {
        let mut bytes = Vec::new();
        let read = match path {
            "-" => std::io::stdin().read_to_end(&mut bytes),
            _ => std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
        };
        read.map_err(|error| file_error("read the state file", path.as_ref(), &error))?;
        let name = if path == "-" { "The input" } else { path };
        let cipher = self.state.or_plain();
        let journaled = journal_state(&bytes, &cipher).map_err(|reason| {
            Diagnostic::error(
                codes::UNREADABLE_JOURNAL,
                format!("{name} cannot be used: {reason}."),
            )
        })?;
        if let Some(file) = journaled {
            return Ok(file);
        }
        decode_state(&bytes, &cipher, name)?
            .ok_or_else(|| Diagnostic::error(codes::UNREADABLE_STATE, format!("{name} is empty.")))
    }
}

pub fn no_state() -> Diagnostic {
    Diagnostic::error(
        codes::NO_STATE,
        "Nothing has been applied in this workspace. Run the command in the folder of an applied \
         configuration, or name a file with -state.",
    )
}

pub fn required_state(store: &Store) -> Result<Arc<StateFile>, Diagnostic> {
    store.file().ok_or_else(no_state)
}

pub fn parse_address<T: FromStr<Err = AddressError>>(text: &str) -> Result<T, Diagnostic> {
    text.parse().map_err(|error| {
        let quoting = match text.contains('[') && !text.contains('"') {
            true => {
                " If a key is a string, keep the shell from removing its quotes: 'a.b[\"key\"]'."
            }
            false => "",
        };
        let detail = format!("{text:?} cannot be used here: {error}.{quoting}");
        Diagnostic::error(codes::INVALID_ADDRESS, detail)
    })
}
