//! `TF_LOG`, `TF_LOG_CORE`, `TF_LOG_PROVIDER` and `TF_LOG_PATH`.
//!
//! Only our own events and the providers' (target `provider`) are written: those of HTTP libraries can hold
//! credentials.

use std::fmt::{Debug, Write as _};
use std::io::{self, Write};

use orogen_platform::file::Opening;
use orogen_platform::private;
use orogen_syntax::Diagnostic;
use parking_lot::Mutex;
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata};

use crate::codes;
use crate::errors::file_error;
use crate::terminal::setting;

pub fn start() -> Result<(), Diagnostic> {
    let choice = |name| setting(name).or_else(|| setting("TF_LOG")).map(|it| it.to_uppercase());
    let (core, provider) = (choice("TF_LOG_CORE"), choice("TF_LOG_PROVIDER"));
    if core.is_none() && provider.is_none() {
        return Ok(());
    }
    let sink: Box<dyn Write + Send> = match setting("TF_LOG_PATH") {
        None => Box::new(io::stderr()),
        Some(path) => {
            let file = private::open(path.as_ref(), Opening::Append);
            let subject = format!("TF_LOG_PATH is {path}");
            Box::new(file.map_err(|error| file_error("Cannot open the log", subject, error))?)
        }
    };
    let log = Log {
        json: [&core, &provider].iter().any(|it| it.as_deref() == Some("JSON")),
        core: level(core.as_deref()),
        provider: level(provider.as_deref()),
        sink: Mutex::new(sink),
    };
    tracing::subscriber::set_global_default(log).map_err(|error| {
        Diagnostic::error(codes::FILE_ERROR.titled("Cannot start the log"), error.to_string())
    })
}

fn level(name: Option<&str>) -> LevelFilter {
    match name {
        None | Some("OFF") => LevelFilter::OFF,
        Some("ERROR") => LevelFilter::ERROR,
        Some("WARN") => LevelFilter::WARN,
        Some("INFO") => LevelFilter::INFO,
        Some("DEBUG") => LevelFilter::DEBUG,
        Some(_) => LevelFilter::TRACE,
    }
}

struct Log {
    json: bool,
    core: LevelFilter,
    provider: LevelFilter,
    sink: Mutex<Box<dyn Write + Send>>,
}

impl tracing::Subscriber for Log {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let limit = match metadata.target() {
            target if target.starts_with("provider") => self.provider,
            target if target.starts_with("orogen") => self.core,
            _ => LevelFilter::OFF,
        };
        metadata.is_event() && *metadata.level() <= limit
    }

    fn event(&self, event: &Event<'_>) {
        let (mut message, mut fields) = (String::new(), String::new());
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = match field.name() {
                "message" => write!(message, "{value:?}"),
                name => write!(fields, " {name}={value:?}"),
            };
        });
        message += &fields;
        let (level, module) = (event.metadata().level().as_str(), event.metadata().target());
        let now = format!("{:.3}", jiff::Timestamp::now());
        let line = match self.json {
            true => serde_json::json!({
                "@level": level.to_lowercase(), "@message": message, "@module": module, "@timestamp": now,
            })
            .to_string(),
            false => format!("{now} [{level}] {module}: {message}"),
        };
        // A log that cannot be written must not stop the work that it describes.
        let _ = self.sink.lock().write_all((line + "\n").as_bytes());
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
