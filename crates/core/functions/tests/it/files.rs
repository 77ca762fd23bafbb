use std::fs;

use orogen_functions::{DiskHost, Phase};
use orogen_value::{Type, Value};

use crate::call_on;

fn folder_with(files: &[(&str, &[u8])]) -> (tempfile::TempDir, DiskHost) {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let host = DiskHost::new(Phase::Plan).in_folder(folder.path());
    (folder, host)
}

#[test]
fn fileset_descends_into_folders() {
    let names = ["t/f.txt", "t/a/g.txt", "t/a/b/h.tf", "t/.hidden/i.txt", "t/x[1]/k"];
    let (_folder, host) = folder_with(&names.map(|name| (name, &b""[..])));
    let cases = [
        ("t", "*", "f.txt"),
        ("t", "*/*.txt", ".hidden/i.txt a/g.txt"),
        ("t/", "**/*.txt", ".hidden/i.txt a/g.txt f.txt"),
        ("./t", "a/**", "a/b/h.tf a/g.txt"),
        ("t", "{f.txt,a/{b/*,g*}}", "a/b/h.tf a/g.txt f.txt"),
        ("t", if cfg!(windows) { r"x[[]1]\?" } else { r"x\[1\]/?" }, "x[1]/k"),
        ("t/a", "../[e-g].*", "../f.txt"),
        ("t", "a", ""),
    ];
    for (path, pattern, names) in cases {
        let wanted = Value::set(Type::String, names.split_whitespace().map(Value::from));
        assert_eq!(
            call_on(&host, "fileset", &[path.into(), pattern.into()]),
            Ok(wanted),
            "{pattern}"
        );
    }
}

#[test]
fn file_keeps_bytes_and_names_other_encodings() {
    let (_folder, host) = folder_with(&[
        ("bom", b"\xef\xbb\xbfa\r\n"),
        ("wide", b"\xff\xfea\0"),
        ("gbk", b"a\n\xcc\xa8\xc6"),
    ]);
    let file =
        |name: &str| call_on(&host, "file", &[name.into()]).map_err(|error| error.to_string());
    assert_eq!(file("bom"), Ok("\u{feff}a\r\n".into()));
    assert!(file("wide").unwrap_err().contains("UTF-16"));
    assert!(file("gbk").unwrap_err().contains("line 2 of the file is not UTF-8"));
    assert_eq!(call_on(&host, "filebase64", &["wide".into()]), Ok("//5hAA==".into()));
}
