//! What needs no evaluator. The recorded answers for whole expressions are with `orogen-lang`.

mod departures;
mod files;
mod gzip;
mod limits;
mod protocol;
mod rsa;

use orogen_functions::{CallError, DiskHost, Host, Phase, lookup};
use orogen_value::Value;

fn call_on(host: &dyn Host, name: &str, arguments: &[Value]) -> Result<Value, CallError> {
    lookup(name).unwrap().call(arguments.to_vec(), host)
}

fn call(name: &str, arguments: &[Value]) -> Result<Value, CallError> {
    call_on(&DiskHost::new(Phase::Apply), name, arguments)
}

fn refusal(name: &str, arguments: &[Value]) -> String {
    call(name, arguments).unwrap_err().to_string()
}
