//! Reading other configurations' states, for `terraform_remote_state`.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use orogen_addr::Name;
use orogen_backend::encryption::Cipher;
use orogen_backend::{Kind, LocalPaths, Settings, check_workspace_name, decode_state};
use orogen_provider::Problem;
use orogen_provider::built_in::StateReader;
use orogen_syntax::Diagnostic;
use orogen_value::Value;

use super::Stores;

/// The default reads only states that are not encrypted.
#[derive(Default)]
pub struct RemoteStates {
    cipher: Cipher,
}

impl Stores {
    pub fn remote_states(&self) -> Arc<dyn StateReader> {
        let cipher = self.encryption.remote_states.clone();
        Arc::new(RemoteStates { cipher })
    }
}

fn problem(error: &Diagnostic) -> Problem {
    Problem::error(&error.summary, &error.detail)
}

fn settings(backend: &str, config: &Value) -> Result<Settings, Problem> {
    Kind::named(backend).map_err(|error| problem(&error).at("backend"))?;
    Settings::from_object(backend, config).map_err(|error| problem(&error).at("config"))
}

#[async_trait]
impl StateReader for RemoteStates {
    fn validate(&self, backend: &str, config: &Value) -> Vec<Problem> {
        settings(backend, config).err().into_iter().collect()
    }

    async fn outputs(
        &self,
        backend: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<Option<BTreeMap<Name, Value>>, Problem> {
        check_workspace_name(workspace).map_err(|error| problem(&error).at("workspace"))?;
        let backend = settings(backend, config)?.open(LocalPaths::default());
        let read = backend.storage(workspace).and_then(|mut storage| {
            let bytes = storage.read()?;
            Ok((bytes, storage.location()))
        });
        let (bytes, location) =
            read.map_err(|error| problem(&error.into_diagnostic("Cannot read the state")))?;
        let file = decode_state(&bytes, &self.cipher, &location).map_err(|e| problem(&e))?;
        let outputs = file.map(|file| file.state.outputs.into_iter());
        Ok(outputs.map(|outputs| outputs.map(|(name, output)| (name, output.value)).collect()))
    }
}
