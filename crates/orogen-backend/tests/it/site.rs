//! A remote backend on its stand-in.

use std::sync::Mutex;

use orogen_backend::{Access, Backend, Remote, Settings, Store, StoreOptions};
use orogen_backend_stand_ins::{Reply, Request, Service};
use orogen_state::State;
use orogen_syntax::Diagnostic;
use serde_json::Value;

use crate::fixture::LOCKED;

pub const EVERY: [&str; 6] = ["cos", "gcs", "gitlab", "http", "oss", "s3"];

/// The home folder, the data folder and the place for `errored.tfstate` are all one.
pub struct Site {
    pub service: Service,
    pub interval: std::time::Duration,
    dir: tempfile::TempDir,
}

impl Site {
    pub fn new(name: &str) -> Self {
        let (service, dir) = (Service::start(name).unwrap(), tempfile::tempdir().unwrap());
        let home = dir.path().display().to_string();
        let site = Self { service, dir, interval: std::time::Duration::MAX };
        site.with("HOME", &home).with("TF_HTTP_RETRY_WAIT_MIN", "0")
    }

    /// An empty value unsets the variable.
    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.service.variables.retain(|(it, _)| *it != name);
        self.service.variables.push((name, value.into()));
        self
    }

    pub fn setting(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.service.arguments[name] = value.into();
        self
    }

    pub fn path(&self, name: &str) -> String {
        self.dir.path().join(name).display().to_string()
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub fn backend(&self) -> Remote {
        let Service { backend, arguments, variables, .. } = &self.service;
        let arguments = orogen_value::json::decode_plain(arguments.to_string()).unwrap();
        let settings = Settings::from_object(backend, &arguments).unwrap();
        settings.remote(|| variables.iter().cloned().collect(), self.dir.path()).unwrap()
    }

    pub fn try_open(&self, access: Access) -> Result<Store, Diagnostic> {
        let options = StoreOptions {
            access,
            persist_interval: self.interval,
            rescue_dir: self.dir.path().into(),
            ..StoreOptions::default()
        };
        Store::open(self.backend().storage("default").unwrap(), options, &|| {})
    }

    pub fn open(&self) -> Store {
        self.try_open(LOCKED).unwrap()
    }

    pub fn refusal(&self) -> String {
        self.try_open(LOCKED).err().unwrap().to_string()
    }

    /// What the backend itself has, whatever a journal may add.
    pub fn stored(&self) -> State {
        let bytes = self.backend().storage("default").unwrap().read().unwrap();
        orogen_state::StateFile::decode(&bytes).unwrap().map(|it| it.state).unwrap_or_default()
    }

    /// Every request so far, with its body, as text.
    pub fn sent(&self) -> String {
        use base64::Engine;

        let (_, log) = self.service.variables.iter().find(|it| it.0 == "STAND_IN_LOG").unwrap();
        let with_body = |line: &str| {
            let entry: Value = serde_json::from_str(line).unwrap();
            let body =
                base64::engine::general_purpose::STANDARD.decode(entry["body"].as_str().unwrap());
            format!("{line} {}\n", String::from_utf8_lossy(&body.unwrap()))
        };
        std::fs::read_to_string(log).unwrap().lines().map(with_body).collect()
    }

    /// Gives these replies, in turn, to uploads of the state, which then take no effect.
    pub fn refuse_uploads(&self, replies: impl Iterator<Item = Reply> + Send + 'static) {
        let replies = Mutex::new(replies);
        self.service.interfere(move |request, answer| {
            let reply = is_upload(request).then(|| replies.lock().unwrap().next()).flatten();
            reply.unwrap_or_else(|| answer(request))
        });
    }
}

pub fn is_upload(request: &Request) -> bool {
    String::from_utf8_lossy(&request.body).contains("\"lineage\"")
}
