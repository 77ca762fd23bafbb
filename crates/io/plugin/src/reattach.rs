//! `TF_REATTACH_PROVIDERS`: providers that are already running, under a debugger or a test.

use std::collections::BTreeMap;

use orogen_addr::ProviderAddr;
use orogen_provider::Problem;
use serde::Deserialize;

use crate::package::Source;
use crate::process::Address;
use crate::wire::Protocol;
use orogen_platform::Environment;

/// One provider in `TF_REATTACH_PROVIDERS`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entry {
    protocol: String,
    #[serde(default)]
    protocol_version: u32,
    addr: EntryAddress,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct EntryAddress {
    network: String,
    string: String,
}

pub(crate) fn from(environment: &Environment) -> Result<Vec<(ProviderAddr, Source)>, Problem> {
    let Some(json) = environment.get_os("TF_REATTACH_PROVIDERS") else {
        return Ok(Vec::new());
    };
    parse(json.as_encoded_bytes()).map_err(|error| {
        let detail = format!("{error}. Set it to what the provider printed, or unset it.");
        Problem::error("Invalid TF_REATTACH_PROVIDERS", detail)
    })
}

fn parse(json: &[u8]) -> Result<Vec<(ProviderAddr, Source)>, String> {
    let entries: BTreeMap<String, Entry> =
        serde_json::from_slice(json).map_err(|error| error.to_string())?;
    let running = |(name, entry): (String, Entry)| {
        let provider = name.parse().map_err(|error| format!("{name}: {error}"))?;
        // The oldest SDKs leave the version out.
        let protocol = match (entry.protocol.as_str(), entry.protocol_version) {
            ("grpc", 0 | 5) => Protocol::V5,
            ("grpc", 6) => Protocol::V6,
            _ => return Err(format!("{name} does not speak protocol 5 or 6 over gRPC")),
        };
        let address = Address::parse(&entry.addr.network, &entry.addr.string)
            .map_err(|error| format!("{name}: {error}"))?;
        Ok((provider, Source::Running(protocol, address)))
    };
    entries.into_iter().map(running).collect()
}
