use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::remote_modules::{main_tf, publish};
use super::server::{Reply, Server};
use super::{Home, assert_has};

/// Runs git in `~/repo`.
fn git(home: &Home, arguments: &str) -> String {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    let output =
        command.args(arguments.split(' ')).current_dir(home.path("repo")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn make_repository(home: &Home) {
    home.write("repo/main.tf", "ours");
    for line in ["init -b main", "add .", "commit -m one"] {
        git(home, line);
    }
}

#[test]
#[ignore = "needs git: cargo xtask interop"]
fn git_sources_take_branches_tags_commits_and_folders() {
    let home = Home::new();
    let git = |arguments: &str| git(&home, arguments);
    home.write("repo/sub/main.tf", "one");
    for line in ["init -b main", "add .", "commit -m one", "tag -a v1 -m v1", "branch feature/x"] {
        git(line);
    }
    let commit = git("rev-parse HEAD");
    home.write("repo/sub/main.tf", "two");
    git("commit -am two");

    let source = |query: &str| format!("git::file://{}//sub{query}", home.path("repo").display());
    for (query, expected) in [
        ("".to_owned(), "two"),
        ("?ref=v1".to_owned(), "one"),
        ("?depth=1&ref=feature%2Fx".to_owned(), "one"),
        (format!("?ref={}", commit.trim()), "one"),
        (format!("?ref={}", &commit[..8]), "one"),
    ] {
        let dirs = home.get(&[("a", &source(&query), "")], false).unwrap();
        assert_eq!(main_tf(&home, &dirs[0]), expected, "{query}");
    }
    assert_has(home.get(&[("a", &source("?ref=v9"), "")], false).unwrap_err(), "v9");
    assert_eq!(main_tf(&home, ".terraform/modules/a/sub"), "one");

    let server = Server::start();
    let missing = format!("git::http://me:s3cret@{}/none.git", server.host);
    let message = home.get(&[("a", &missing, "")], false).unwrap_err();
    assert!(message.contains("`git clone` failed") && !message.contains("s3cret"), "{message}");
}

#[test]
#[ignore = "needs git: cargo xtask interop"]
fn git_sources_get_the_settings_of_the_projects_folder() {
    let server = Server::start();
    let (home, registry) = (server.home(), publish(&server, &["1.0.0"]));
    make_repository(&home);
    let url = format!("https://{}/a.git", server.host);
    home.write(".gitconfig", "[includeIf \"gitdir:~/project/\"]\npath = ~/work.conf\n");
    home.write(
        "work.conf",
        format!("[url \"{}\"]\ninsteadOf = {url}\n", home.path("repo").display()),
    );
    let source = format!("git::{url}");
    server.route(
        "/m/acme/net/aws/1.0.0/download",
        [Reply::Head(204, format!("x-terraform-get: {source}"))],
    );
    for dir in home.get(&[("a", &source, ""), ("b", &registry, "")], false).unwrap() {
        assert_eq!(main_tf(&home, &dir), "ours");
    }
}

#[test]
#[ignore = "needs git: cargo xtask interop"]
fn git_sources_may_name_a_remote_helper() {
    let mut home = Home::new();
    make_repository(&home);
    let helper = "bin/git-remote-codecommit";
    let script =
        "#!/bin/sh\nread _; printf 'connect\\n\\n'; read _; echo; exec git upload-pack ~/repo\n";
    home.write(helper, script);
    std::fs::set_permissions(home.path(helper), PermissionsExt::from_mode(0o755)).unwrap();
    home.set("PATH", &format!("{}:{}", home.path("bin").display(), std::env::var("PATH").unwrap()));
    for source in ["git::codecommit://me@net?ref=main", "git::codecommit::eu-west-1://net"] {
        let dirs = home.get(&[("a", source, "")], false).unwrap();
        assert_eq!(main_tf(&home, &dirs[0]), "ours");
    }
}

#[test]
#[ignore = "needs git: cargo xtask interop"]
fn git_sources_follow_no_redirect_to_http() {
    let server = Server::start();
    let mut home = server.home();
    home.set("GIT_SSL_CAINFO", home.path("ca.pem").to_str().unwrap());
    let plain =
        format!("location: http://{}/plain.git/info/refs?service=git-upload-pack", server.host);
    server.route("/a.git/info/refs", [Reply::Head(302, plain)]);
    home.get(&[("a", &format!("git::https://{}/a.git", server.host), "")], false).unwrap_err();
    let heads = server.requests();
    assert!(!heads.is_empty() && heads.iter().all(|head| head.contains(" https\n")), "{heads:?}");
}
