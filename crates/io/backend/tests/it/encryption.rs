use std::sync::Arc;

use orogen_backend::encryption::{
    Cipher, CipherError, HashFunction, KeyProvider, Method, Pbkdf2, Secret,
};

use crate::fixture::*;

fn method(passphrase: &str) -> Method {
    let keys = Arc::new(KeyProvider::new(Pbkdf2 {
        label: "key_provider.pbkdf2.main".into(),
        secret: Secret::Passphrase(passphrase.into()),
        iterations: 10.try_into().unwrap(),
        hash_function: HashFunction::Sha256,
        key_length: 32,
        salt_length: 32,
    }));
    let aad = Vec::new();
    Method::AesGcm { keys, aad }
}

#[test]
fn a_state_from_opentofu_is_read() {
    let mut folder = Folder::new();
    folder.write(STATE, include_bytes!("encrypted-by-opentofu.json"));
    folder.cipher = Cipher::new(vec![method("a long enough passphrase")]);
    let file = folder.open().file().unwrap();
    assert_eq!(file.state.outputs["a"].value, "2".into());
}

#[test]
fn without_the_right_key_nothing_is_read_or_changed() {
    let mut folder = Folder::new();
    folder.cipher = Cipher::new(vec![method("right")]);
    folder.open().save(&state(&["a"])).unwrap();
    let stored = folder.read(STATE);
    folder.cipher = Cipher::new(vec![method("wrong")]);
    assert!(folder.refusal().contains("the passphrase is wrong"));
    folder.cipher = Cipher::default();
    assert!(folder.refusal().contains("no encryption is configured"));
    assert_eq!(folder.read(STATE), stored);
}

#[test]
fn plain_state_is_migrated_only_through_a_fallback_and_leaves_no_plain_copy() {
    let mut folder = Folder::new();
    folder.open().save(&state(&["secret"])).unwrap();
    folder.cipher = Cipher::new(vec![method("new")]);
    assert!(folder.refusal().contains("it is not encrypted"));
    folder.cipher = Cipher::new(vec![method("new"), Method::Unencrypted]);
    folder.open().save(&state(&["secret"])).unwrap();
    for name in folder.names() {
        assert!(!folder.read(&name).contains("id-secret"), "{name}");
    }
    folder.cipher = Cipher::new(vec![method("new")]);
    assert_eq!(folder.open().file().unwrap().state, state(&["secret"]));
}

#[test]
fn the_journal_is_encrypted_as_the_state_is() {
    let mut folder = Folder::new();
    folder.cipher = Cipher::new(vec![method("right")]);
    apply(&folder.open(), &[], [created("secret")]);
    assert!(!folder.read(JOURNAL).contains("secret"));
    folder.cipher = Cipher::new(vec![method("wrong")]);
    assert!(folder.refusal().contains("the passphrase is wrong"));
    folder.cipher = Cipher::new(vec![method("wrong"), method("right")]);
    assert_eq!(folder.open().file().unwrap().state, state(&["secret"]));
}

#[test]
fn altered_data_is_refused() {
    let cipher = Cipher::new(vec![method("right")]);
    let sealed = String::from_utf8(cipher.seal(b"abcdef".to_vec()).unwrap()).unwrap();
    assert_eq!(*cipher.open(sealed.as_bytes()).unwrap().plain, *b"abcdef");
    let altered = sealed.replace("_data\":\"", "_data\":\"AAAA");
    let refusal = cipher.open(altered.as_bytes()).err();
    assert_eq!(refusal, Some(CipherError::WrongKey));
}
