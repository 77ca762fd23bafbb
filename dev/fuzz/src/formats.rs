//! Stored formats: what is read can be written, and then read again.
//!
//! A fuzzer cannot guess a checksum, so each input is also tried with the right ones.

use orogen_backend::encryption::Cipher;
use orogen_state::plan::SavedPlan;
use orogen_state::{State, StateFile};
use orogen_value::{Type, json};

fn written_and_read(file: &StateFile) -> Option<String> {
    let text = file.encode().ok()?;
    let again = StateFile::decode(text.as_bytes()).expect("a state that was written can be read");
    again.expect("it is not empty").encode().ok()
}

pub fn state(input: &[u8]) -> bool {
    let Ok(Some(file)) = StateFile::decode(input) else {
        return false;
    };
    assert_eq!(written_and_read(&file), file.encode().ok(), "the state has changed in being read");
    true
}

/// The input is a plan file without its first line.
pub fn plan(input: &[u8]) -> bool {
    drop(SavedPlan::decode(input));
    let header = format!("orogen-plan 1 {:08x}\n", crc32fast::hash(input));
    let Ok(plan) = SavedPlan::decode(&[header.as_bytes(), input].concat()) else {
        return false;
    };
    if let Ok(bytes) = plan.encode() {
        SavedPlan::decode(&bytes).expect("a plan that was written can be read");
    }
    true
}

/// The input is a journal's entries, without their checksums.
pub fn journal(input: &[u8]) -> bool {
    drop(orogen_backend::journal_changes(input, &Cipher::default()));
    let mut bytes = b"orogen-journal 1\n".to_vec();
    for entry in input.trim_ascii_end().split(|byte| *byte == b'\n') {
        bytes
            .extend([format!("{:08x} ", crc32fast::hash(entry)).as_bytes(), entry, b"\n"].concat());
    }
    let Ok(changes) = orogen_backend::journal_changes(&bytes, &Cipher::default()) else {
        return false;
    };
    let mut state = State::default();
    changes.iter().for_each(|change| state.apply(change));
    written_and_read(&StateFile::new(state));
    true
}

/// The input is a type in JSON, a newline, and a value.
pub fn msgpack(input: &[u8]) -> bool {
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let ty = json::decode_type(parts.next().unwrap_or_default()).unwrap_or(Type::Dynamic);
    let Ok(value) = orogen_value::msgpack::decode(parts.next().unwrap_or_default(), &ty) else {
        return false;
    };
    drop(json::encode(&value, &ty));
    if let Ok(bytes) = orogen_value::msgpack::encode(&value, &ty) {
        orogen_value::msgpack::decode(&bytes, &ty).expect("a value that was written can be read");
    }
    true
}
