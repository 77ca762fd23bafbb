//! Small plans and states of `terraform_data`.

use std::io::{self, Write};

use orogen_addr::{InstanceKey, ModulePath, ProviderAddr, ProviderConfigAddr};
use orogen_state::plan::{Action, Plan, ResourceChange};
use orogen_value::{Marks, Type, Value};

pub fn written(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

pub fn provider() -> ProviderConfigAddr {
    ProviderConfigAddr {
        module: ModulePath::root(),
        provider: ProviderAddr::built_in(),
        alias: None,
    }
}

pub fn secret(text: &str) -> Value {
    Value::from(text).with_marks(Marks::SENSITIVE)
}

pub fn data(input: Value, output: Value) -> Value {
    Value::object([
        ("id", "one".into()),
        ("input", input),
        ("output", output),
        ("triggers_replace", Value::NULL),
    ])
}

pub fn unknown_string() -> Value {
    Value::unknown(Type::String)
}

pub fn change(addr: &str, action: Action, before: Value, after: Value) -> ResourceChange {
    ResourceChange {
        addr: addr.parse().unwrap(),
        moved_from: None,
        deposed: None,
        provider: provider(),
        provider_key: InstanceKey::None,
        action,
        reason: None,
        before,
        after,
        before_identity: None,
        after_identity: None,
        requires_replace: Vec::new(),
        private: Vec::new(),
        importing: None,
        unmarked_secrets: Vec::new(),
        generated_config: None,
    }
}

pub fn plan_of(action: Action, before: Value, after: Value) -> Plan {
    Plan { changes: vec![change("terraform_data.a", action, before, after)], ..Plan::default() }
}
