//! A driver's view of its settings, with the environment behind them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use orogen_http::{Environment, Tls};
use orogen_value::Value;
use reqwest::Url;

use super::caller::{Caller, NoCaller};
use super::wire::Client;
use super::wire::codec::{base64, from_base64};
use super::{Fault, Result};
use crate::Argument;

/// How long a service may stay silent.
const TIMEOUT: Duration = Duration::from_secs(30);

/// A backend's settings as its driver reads them, with environment variables for those that are not set.
#[derive(Clone)]
pub struct Config {
    arguments: &'static [Argument],
    values: Value,
    pub environment: Arc<Environment>,
    pub caller: Arc<dyn Caller>,
    /// Where a setting can be given, for messages.
    pub origin: &'static str,
}

impl Config {
    pub fn new(arguments: &'static [Argument], values: Value, environment: Environment) -> Self {
        let origin = "the `backend` block, with `init -backend-config`";
        Self {
            arguments,
            values,
            environment: Arc::new(environment),
            caller: Arc::new(NoCaller),
            origin,
        }
    }

    pub fn of_key_provider(
        arguments: &'static [Argument],
        values: Value,
        environment: Environment,
        caller: Arc<dyn Caller>,
    ) -> Self {
        let origin = "the `key_provider` block, in TF_ENCRYPTION";
        Self { arguments, values, environment: Arc::new(environment), caller, origin }
    }

    /// The same values, as a backend with these arguments would read them.
    pub fn read_as(&self, arguments: &'static [Argument]) -> Self {
        Self { arguments, ..self.clone() }
    }

    /// The same settings, but for these texts.
    pub fn with(&self, changes: &[(&'static str, String)]) -> Self {
        let value = |argument: &Argument| {
            let changed = changes.iter().find(|(name, _)| *name == argument.name);
            let value = changed.map(|(_, text)| Value::from(text.as_str()));
            Some((argument.name, value.or_else(|| self.value(argument.name).cloned())?))
        };
        Self { values: Value::object(self.arguments.iter().filter_map(value)), ..self.clone() }
    }

    fn declared(&self, name: &str) -> Option<&'static Argument> {
        let argument = self.arguments.iter().find(|argument| argument.name == name);
        debug_assert!(argument.is_some(), "{name} is not declared");
        argument
    }

    fn value(&self, name: &str) -> Option<&Value> {
        self.values.get(self.declared(name)?.name).filter(|value| !value.is_null())
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(name)
    }

    /// Gives a setting as it is written, even if it is empty, and without regard to the environment.
    pub fn written(&self, name: &str) -> Option<&str> {
        self.value(name)?.as_str()
    }

    /// An empty text counts as unset.
    pub fn text(&self, name: &str) -> Option<&str> {
        let variables = self.declared(name)?.variables;
        (self.written(name).filter(|text| !text.is_empty()))
            .or_else(|| variables.iter().find_map(|variable| self.variable(variable)))
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.text(name).ok_or_else(|| {
            let variable = self.declared(name).and_then(|argument| argument.variables.first());
            let variable = variable.map(|it| format!(", or in {it}")).unwrap_or_default();
            format!("the setting {name:?} is required. Give it in {}{variable}", self.origin).into()
        })
    }

    /// Gives the address in a setting. Without a `default`, the setting is required.
    pub fn endpoint(&self, name: &str, default: Option<&str>) -> Result<Url> {
        let address = self.text(name).or(default).map_or_else(|| self.required(name), Ok)?;
        endpoint(&format!("the setting {name:?}"), address)
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        let is_on = |text: &str| matches!(&*text.to_lowercase(), "1" | "t" | "true");
        self.value(name).and_then(Value::as_bool).or_else(|| self.text(name).map(is_on))
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.flag(name).unwrap_or(false)
    }

    pub fn number(&self, name: &str) -> Result<Option<u64>> {
        let set = self.value(name).and_then(Value::as_number).map(ToString::to_string);
        let text = set.as_deref().or_else(|| self.text(name));
        let number = text.map(|text| text.parse::<u32>().map(u64::from)).transpose();
        number.map_err(|_| invalid_setting(name, "must be a whole number, 0 or more"))
    }

    /// Gives a setting that must be base64, as it is.
    pub fn base64(&self, name: &str) -> Result<Option<String>> {
        let checked = |text: &str| from_base64(text, &format!("the setting {name:?}")).map(base64);
        self.text(name).map(checked).transpose()
    }

    pub fn list(&self, name: &str) -> Vec<&str> {
        let items = self.value(name).map_or(&[][..], Value::children);
        items.iter().filter_map(Value::as_str).collect()
    }

    pub fn map(&self, name: &str) -> Vec<(&str, &str)> {
        let entries = self.value(name).and_then(Value::as_entries).unwrap_or_default();
        entries.iter().filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some_and(|value| value.as_slice().is_none_or(|it| !it.is_empty()))
    }

    /// The settings inside an object or block. If it is not given, only the environment sets them.
    pub fn nested(&self, name: &str) -> Self {
        let value = self.value(name).and_then(|it| it.as_slice().map_or(Some(it), <[_]>::first));
        Self {
            arguments: self.declared(name).map_or(&[], Argument::members),
            values: value.cloned().unwrap_or(Value::NULL),
            ..self.clone()
        }
    }

    pub fn one_of(&self, name: &str, allowed: &[&str]) -> Result<Option<&str>> {
        match self.text(name) {
            Some(text) if !allowed.contains(&text) => {
                Err(invalid_setting(name, &format!("must be one of: {}", allowed.join(", "))))
            }
            text => Ok(text),
        }
    }

    pub fn at_most_one(&self, first: &str, second: &str) -> Result<()> {
        let is_set =
            |name| self.text(name).is_some() || (self.has(name) && self.written(name).is_none());
        match is_set(first) && is_set(second) {
            true => Err(format!("only one of {first:?} and {second:?} may be set").into()),
            false => Ok(()),
        }
    }

    /// Checks `prefix` and `key`, for the backends that name an object by them.
    pub fn check_object_name(&self) -> Result<()> {
        if self.text("prefix").is_some_and(|it| it.starts_with('/') || it.starts_with("./")) {
            return Err(invalid_setting("prefix", "must not start with / or ./"));
        }
        if self.text("key").is_some_and(|key| key.starts_with('/') || key.ends_with('/')) {
            return Err(invalid_setting("key", "must not start or end with a slash"));
        }
        self.text("key").map_or(Ok(()), super::names::check_key)
    }

    /// Resolves a path, in which a leading `~` is the home folder.
    pub fn path(&self, path: &str) -> PathBuf {
        match (path.strip_prefix("~/"), self.environment.named_home()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => self.environment.resolve(path),
        }
    }

    /// Names a file that another tool keeps in the home folder, but on Windows under `APPDATA`.
    pub fn user_file(&self, in_home: &str, in_app_data: &str) -> String {
        match self.environment.on_windows("APPDATA") {
            Some(folder) => folder.join(in_app_data).display().to_string(),
            None => format!("~/{in_home}"),
        }
    }

    pub fn read(&self, path: &str) -> Result<String> {
        let text = std::fs::read(self.path(path))
            .and_then(|bytes| Ok(orogen_text::decode(&bytes)?.into_owned()));
        Ok(text.map_err(|error| format!("cannot read {path}: {error}"))?)
    }

    pub fn read_if_present(&self, path: &str) -> Result<Option<String>> {
        self.path(path).exists().then(|| self.read(path)).transpose()
    }

    pub fn duration_variable(&self, name: &str) -> Result<Option<Duration>> {
        let duration = self.variable(name).map(crate::parse_duration).transpose();
        Ok(duration.map_err(|fault| format!("in {name}, {fault}"))?)
    }

    pub fn timeout(&self) -> Result<Duration> {
        let timeout = self.duration_variable("OROGEN_BACKEND_TIMEOUT")?;
        Ok(timeout.filter(|it| !it.is_zero()).unwrap_or(TIMEOUT))
    }

    pub fn client(&self, tls: &Tls) -> Result<Client> {
        Client::new(&self.environment, tls, self.timeout()?)
    }
}

pub fn invalid_setting(name: &str, rule: &str) -> Fault {
    format!("the setting {name:?} {rule}").into()
}

/// Reads an address, which is HTTPS unless it says otherwise. `name` says where it is from, for the error.
pub fn endpoint(name: &str, address: &str) -> Result<Url> {
    let scheme = if address.contains("://") { "" } else { "https://" };
    let url = Url::parse(&format!("{scheme}{address}")).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host());
    Ok(url.ok_or_else(|| format!("{name} does not give an HTTP or HTTPS address"))?)
}
