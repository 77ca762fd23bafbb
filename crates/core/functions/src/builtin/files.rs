//! The functions of paths and files.

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use orogen_addr::{PathStyle, clean_file_path};
use orogen_value::limits::MAX_STRING_BYTES;
use orogen_value::{Type, Value};

use super::encoding::encode_base64;
use super::{outer_marks, string};
use crate::error::{Outcome, check_string_size};
use crate::function::Call;
use crate::{CallError, FileKind, Function, Host, glob, paths};

const STYLE: PathStyle = PathStyle::NATIVE;

pub(super) fn functions() -> Vec<Function> {
    let on_path = |name, description| Function::new(name, description).takes([string("path")]);
    let on_file =
        |name, description| Function::new(name, description).takes([string("path").or_marked()]);
    vec![
        on_path("abspath", "A path made absolute from the working folder.")
            .returns(Type::String, abspath),
        on_path("basename", "The last part of a path.")
            .returns(Type::String, |call| Ok(paths::base_name(STYLE, call.str(0)).into())),
        on_path("dirname", "A path without its last part.")
            .returns(Type::String, |call| Ok(paths::parent(STYLE, call.str(0)).into())),
        on_path("pathexpand", "A path with the home folder in place of a leading ~.")
            .returns(Type::String, |call| expand_home(call.host, call.str(0)).map(Value::from)),
        on_file("file", "The text of a UTF-8 file.").returns(Type::String, |call| {
            Ok(Value::from(read_text_file(call.host, call.str(0))?).with_marks(call[0].marks()))
        }),
        on_file("filebase64", "The bytes of a file, as Base64.").returns(Type::String, |call| {
            Ok(Value::from(encode_base64(&read(call.host, call.str(0))?))
                .with_marks(call[0].marks()))
        }),
        on_file("fileexists", "Whether there is a file at a path.").returns(Type::Bool, fileexists),
        on_file("fileset", "The files under a folder whose relative paths match a pattern.")
            .takes([string("pattern").or_marked()])
            .returns(Type::set(Type::String), fileset),
    ]
}

/// Reads a file as `file` does. Errors are at argument 0, and show the path unless they pass through
/// [`Signature::call`](crate::Signature::call) with a marked argument.
pub fn read_text_file(host: &dyn Host, path: &str) -> Result<String, CallError> {
    String::from_utf8(read(host, path)?).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        let message = format!(
            "line {line} of the file is not UTF-8; if it is text in UTF-16, GBK or the like, save it as UTF-8, \
             and if it is binary, use filebase64 or filesha256"
        );
        CallError::at(0, message).quoting(path)
    })
}

fn read(host: &dyn Host, path: &str) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    read_with(host, path, |file| file.take(MAX_STRING_BYTES as u64 + 1).read_to_end(&mut bytes))?;
    check_string_size(bytes.len())?;
    Ok(bytes)
}

pub(super) fn read_with<T>(
    host: &dyn Host,
    path: &str,
    read: impl FnOnce(&mut dyn Read) -> io::Result<T>,
) -> Outcome<T> {
    let file = host.open(Path::new(&locate(host, path)?));
    file.and_then(|mut file| read(&mut file)).map_err(|error| unreadable(&error, path))
}

fn unreadable(error: &io::Error, path: &str) -> CallError {
    let message = match error.kind() {
        ErrorKind::NotFound => "there is no such file (it must exist before the run starts, so it cannot be one that a resource makes)".into(),
        kind => format!("the file cannot be read ({kind})"),
    };
    CallError::at(0, message).quoting(path)
}

fn locate(host: &dyn Host, path: &str) -> Outcome<String> {
    Ok(STYLE.clean(&expand_home(host, path)?))
}

fn expand_home(host: &dyn Host, path: &str) -> Outcome<String> {
    let Some(rest) = path.strip_prefix('~') else {
        return Ok(path.into());
    };
    if !rest.is_empty() && !rest.starts_with(['/', '\\']) {
        return Err(CallError::at(0, "only the current user's home folder can be expanded, as ~/")
            .quoting(path));
    }
    let home = host
        .home_dir()
        .ok_or_else(|| CallError::at(0, "the home folder is not known; set HOME"))?;
    Ok(STYLE.with_own_separators(paths::join(STYLE, &home.to_string_lossy(), rest)))
}

fn abspath(call: &Call) -> Outcome {
    let here = call
        .host
        .working_dir()
        .map_err(|error| CallError::new("the working folder is not known").showing(error))?;
    let path = std::path::absolute(here.join(call.str(0)))
        .map_err(|error| CallError::at(0, "this is not a path").showing(error))?;
    Ok(clean_file_path(path).into())
}

fn fileexists(call: &Call) -> Outcome {
    let path = call.str(0);
    let not_a_file = |what| CallError::at(0, format!("this is {what}, not a file")).quoting(path);
    let exists = match call.host.file_kind(Path::new(&locate(call.host, path)?)) {
        Ok(FileKind::File) => true,
        Ok(FileKind::Folder) => return Err(not_a_file("a folder")),
        Ok(FileKind::Other) => return Err(not_a_file("a device, pipe or socket")),
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        Err(error) => return Err(unreadable(&error, path)),
    };
    Ok(Value::bool(exists).with_marks(call[0].marks()))
}

fn fileset(call: &Call) -> Outcome {
    let folder = STYLE.clean(call.str(0));
    let found = glob::find(call.host, &paths::join(STYLE, &folder, call.str(1)))
        .map_err(|why| CallError::at(1, format!("the pattern cannot be used: {why}")))?;
    let mut files = Vec::new();
    for path in found.iter().filter(|path| !path.is_empty()) {
        if call.host.file_kind(Path::new(path)).map_err(|error| unreadable(&error, path))?
            == FileKind::File
        {
            files.push(Value::from(paths::relative(&folder, path)));
        }
    }
    Ok(call.sequence(files).with_marks(outer_marks(call.args)))
}
