//! What every system must do alike.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use orogen_platform::file::{self, Access, Opening, Status};
use orogen_platform::{Environment, lock, memory, private, process, user};

#[test]
fn a_new_file_is_private_and_an_old_one_keeps_its_permissions() {
    let folder = tempfile::tempdir().unwrap();
    let (new, old) = (folder.path().join("new"), folder.path().join("old"));
    file::create(&old, Access::Public).unwrap();
    // The umask, or the folder on Windows, may admit nobody else.
    let was_private = file::is_private(&old);
    for path in [&new, &old] {
        private::replace(path, b"secret", |_| {}).unwrap();
        assert_eq!(fs::read(path).unwrap(), b"secret");
    }
    assert!(file::is_private(&new) && file::is_own(&new).unwrap());
    assert_eq!(file::is_private(&old), was_private);
    private::overwrite(&old).unwrap().write_all(b"s").unwrap();
    assert!(file::is_private(&old));
    assert_eq!(fs::read(old).unwrap(), b"s");
}

#[test]
fn each_opening_keeps_what_it_should() {
    let folder = tempfile::tempdir().unwrap();
    // This is past the length at which Windows needs another form of path.
    let deep = folder.path().join("d".repeat(200));
    fs::create_dir(&deep).unwrap();
    let path = deep.join("f".repeat(100));
    for (opening, text, left) in [
        (Opening::New, "abc", "abc"),
        (Opening::Append, "d", "abcd"),
        (Opening::Update, "x", "xbcd"),
        (Opening::Truncate, "y", "y"),
    ] {
        private::open(&path, opening).unwrap().write_all(text.as_bytes()).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), left);
    }
    assert_eq!(private::create_new(&path).unwrap_err().kind(), std::io::ErrorKind::AlreadyExists);
}

#[test]
fn a_file_is_replaced_though_a_reader_has_it_open() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    fs::write(&path, "old").unwrap();
    let (reader, before) = (File::open(&path).unwrap(), Status::at(&path).unwrap());
    assert!(file::is_at(&reader, &path));
    std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(200));
        drop(reader);
    });
    let file = private::replace(&path, b"newer", |_| {}).unwrap();
    let after = Status::at(&path).unwrap();
    // Wine forgets the device of a file that was renamed while open.
    assert_eq!(Status::of(&file).unwrap().identity.1, after.identity.1);
    assert!(after.identity != before.identity && after.stamp() != before.stamp());
}

#[test]
fn a_lock_keeps_out_another_lock_but_no_reader() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    fs::write(&path, "text").unwrap();
    let open = || private::open(&path, Opening::Update).unwrap();
    let holder = open();
    assert!(lock::try_lock(&holder).unwrap() && !lock::try_lock(&open()).unwrap());
    assert_eq!(fs::read(&path).unwrap(), b"text");

    let journal = folder.path().join("journal");
    fs::write(&journal, "").unwrap();
    assert!(!lock::has_writer(&File::open(&journal).unwrap()));
    let _writer = private::replace(&journal, b"entry", |it| _ = lock::mark_as_written(it)).unwrap();
    assert!(lock::has_writer(&File::open(&journal).unwrap()));
    assert_eq!(fs::read(&journal).unwrap(), b"entry");
}

#[test]
fn a_real_path_can_be_joined_with_slashes() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("a/b")).unwrap();
    let real = file::real_path(folder.path().join("a/b/..")).unwrap();
    assert!(real.is_absolute() && real.ends_with("a"));
    assert!(std::path::Path::new(&format!("{}/b", real.display())).is_dir());
}

#[test]
fn a_process_is_known_until_it_ends() {
    // Both shells have this command, and wait for a line.
    let line = if cfg!(windows) { "set /p line=" } else { "read line" };
    let mut shell = process::shell(&Environment::of_process(), line);
    let mut child = shell.stdin(Stdio::piped()).spawn().unwrap();
    let id = child.id().try_into().unwrap();
    let living = process::status(id).unwrap();
    assert!(!living.has_ended && !process::is_absent(id));
    assert_eq!(process::status(id).unwrap().started, living.started);
    child.kill().and_then(|()| child.wait()).unwrap();
    drop(child);
    assert!(process::status(id).map_or_else(|| process::is_absent(id), |it| it.has_ended));
    assert!(process::space().is_some() && process::space() == process::space());
    assert!(process::file_of_space().unwrap().try_lock().is_ok());
}

#[test]
fn the_machine_and_the_user_are_known() {
    assert!(memory::total().unwrap() > 64 << 20);
    assert!(!user::name().is_empty() && !user::host_name().is_empty());
}

#[test]
fn names_of_variables_have_a_case_except_on_windows() {
    let environment = Environment::from_iter([("Tf_Var_region", "a")]).with("TF_VAR_REGION", "b");
    let found = Vec::from_iter(environment.with_prefix("TF_VAR_").map(|(name, _)| name));
    match cfg!(windows) {
        true => assert_eq!((found, environment.get("tf_var_region")), (vec!["region"], Some("b"))),
        false => assert_eq!((found, environment.get("tf_var_region")), (vec!["REGION"], None)),
    }
}
