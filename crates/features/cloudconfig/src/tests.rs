use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::{Destination, Finding, MAX_SIZE, Weight, check, check_part};

const STRICT: Destination = Destination { is_cloud_init: true, is_nova: true };
const UNSURE: Destination = Destination { is_cloud_init: false, is_nova: false };
const MISSPELT: &str = "#cloud-config\npakages: [git]\n";

fn brief(findings: &[Finding]) -> String {
    let line = |it: &Finding| format!("{:?}{}: {}", it.weight, it.place(""), it.summary);
    findings.iter().map(line).collect::<Vec<_>>().join("; ")
}

fn found(user_data: impl AsRef<[u8]>) -> String {
    brief(&check(user_data.as_ref(), STRICT))
}

fn config(body: &str) -> String {
    format!("#cloud-config\n{body}\n")
}

#[track_caller]
fn assert_all(cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        assert_eq!(found(config(body)), *expected, "{body}");
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn multipart(parts: &[(&str, &str)]) -> String {
    let parts = parts
        .iter()
        .map(|(headers, body)| format!("--B\r\nContent-Type: {headers}\r\n\r\n{body}\r\n"));
    let parts: String = parts.collect();
    format!(
        "Content-Type: multipart/mixed;\r\n boundary=\"B\"\r\nMIME-Version: 1.0\r\n\r\n{parts}--B--\r\n"
    )
}

#[test]
fn valid_user_data_draws_nothing() {
    for text in [
        "",
        "#cloud-config",
        "\n  #Cloud-Config\r\nruncmd:\r\n - ls\r\n",
        "#!/bin/sh\r\necho a: b\n",
        "#include\nhttps://example.com/a\n",
        "#cloud-boothook\n#!/bin/sh\n",
        "<powershell>\nls\n</powershell>",
        "## template: jinja\n#cloud-config\n{% if a %}\nhostname: {{ v1.region }}\n{% endif %}\n",
        "## template: jinja\n#!/bin/sh\necho {{ v1.region }}\n",
        "#cloud-config\n# hostname: {{ v1.region }}\nwrite_files: [{path: /a, content: !!binary aGk=...}]\n",
        "#cloud-config\ncoreos: {units: []}\n",
        "#cloud-config\nkeys: &keys [ssh-rsa AAAA]\nx-more: 1\nssh_authorized_keys: *keys\n",
        "#cloud-config\npackages: [git, [curl, '8.1'], '@Development Tools', {snap: [[go, --classic]]}]\n",
        "#cloud-config\nruncmd: [[sleep, 5], [find, -exec, rm, {}, +], 'echo a: b', null]\n",
        "#cloud-config\nusers: [default, {name: a, passwd: $6$salt$hash, lock_passwd: no, sudo: false}]\n",
        "#cloud-config\nusers:\n- default\n- a:\n  name: a\n- b: {shell: /bin/sh}\n",
        "#cloud-config\nwrite_files: [{path: /a, permissions: 420}, {path: /b, permissions: '0o640'}]\n",
        "#cloud-config\nwrite_files: [{path: /a, encoding: b64, content: aGk=}, {path: /b, content: !!binary aGk=}]\n",
        "#cloud-config\npuppet: {install: yes, conf: {agent: {server: a}}}\nchef: {server_url: a, validation_name: b}\n",
    ] {
        assert_eq!(found(text), "", "{text}");
    }
}

#[test]
fn keys_and_kinds() {
    assert_all(&[
        ("pakages: [git]", "Fault line 2, in pakages: Unknown key"),
        ("commands: [ls]", "Fault line 2, in commands: Unknown key"),
        ("runcmd: [a]\nruncmd: [b]", "Fault line 3, in runcmd: Duplicate key"),
        ("package_update: sure", "Fault line 2, in package_update: Wrong kind of value"),
        ("apt_upgrade: true", "Remark line 2, in apt_upgrade: Deprecated key"),
        ("packages:", "Doubt line 2, in packages: Empty setting"),
        ("packages: git", "Fault line 2, in packages: Wrong kind of value"),
        ("packages: [git curl]", "Doubt line 2, in packages[0]: Several packages in one item"),
        ("packages: [[a, b, c]]", "Fault line 2, in packages[0]: Not a name and a version"),
        ("packages: [[a, 1.10]]", "Fault line 2, in packages[0][1]: Wrong kind of value"),
        ("puppet: {install_type: gem}", "Fault line 2, in puppet.install_type: Unknown value"),
        ("puppet: {conf: {agnet: {}}}", "Fault line 2, in puppet.conf.agnet: Unknown key"),
        ("chef: {server_url: a}", "Fault line 2, in chef: Missing key"),
        ("apt: {sources: {mine: {sorce: a}}}", "Fault line 2, in apt.sources.*.sorce: Unknown key"),
        ("network: {version: 2}", "Doubt line 2, in network: Setting is ignored"),
        ("hostname: '{{ v1.region }}'", "Doubt line 2: Template is not filled in"),
        ("- runcmd: []", "Fault line 2: User data is ignored"),
        ("runcmd:\n\t- ls", "Fault line 3: Invalid YAML"),
    ]);
    assert!(check(MISSPELT.as_bytes(), STRICT)[0].detail.ends_with("Did you mean \"packages\"?"));
}

#[test]
fn commands() {
    assert_all(&[
        ("runcmd:\n- ls\n- echo a: b", "Fault line 4, in runcmd[1]: No command is run"),
        ("bootcmd: [true]", "Fault line 2, in bootcmd[0]: No command is run"),
        ("runcmd: ls", "Fault line 2, in runcmd: No command is run"),
        ("runcmd: [[chmod, 0644, a]]", "Fault line 2, in runcmd[0][1]: Argument is changed"),
        ("runcmd: [[set, yes]]", "Doubt line 2, in runcmd[0][1]: Argument is changed"),
    ]);
}

#[test]
fn files() {
    for (settings, expected) in [
        (
            "permissions: 644",
            "Fault line 2, in write_files[0].permissions: Mode is read as decimal",
        ),
        (
            "permissions: 400",
            "Fault line 2, in write_files[0].permissions: Mode is read as decimal",
        ),
        ("permissions: 0644", "Remark line 2, in write_files[0].permissions: Mode is not quoted"),
        ("permissions: rw-r--r--", "Fault line 2, in write_files[0].permissions: Invalid mode"),
        ("encoding: hex", "Fault line 2, in write_files[0].encoding: Unknown encoding"),
        ("content: 5", "Fault line 2, in write_files[0].content: Files are not written"),
        (
            "content: hello, encoding: b64",
            "Fault line 2, in write_files[0].content: Files are not written",
        ),
        (
            "content: aGk=, encoding: gz+b64",
            "Fault line 2, in write_files[0].content: Files are not written",
        ),
        ("owner: 'bob:bob'", "Doubt line 2, in write_files[0].owner: Owner does not exist yet"),
        ("owner: bob, defer: true", ""),
    ] {
        let body = format!("write_files: [{{path: /a, {settings}}}]\nusers: [default, bob]");
        assert_eq!(found(config(&body)), expected);
    }
    assert_all(&[("write_files: [{content: a}]", "Fault line 2, in write_files[0]: Missing key")]);
    let decimal = check(config("write_files: [{path: /a, permissions: 644}]").as_bytes(), STRICT);
    assert!(decimal[0].detail.ends_with("gets mode 1204. Write '0644'."));
}

#[test]
fn users() {
    for (settings, expected) in [
        ("shel: /bin/bash", "Fault line 2, in users[1].shel: Unknown key"),
        ("lock-passwd: false", "Remark line 2, in users[1].lock_passwd: Deprecated key"),
        ("passwd: letmein", "Fault line 2, in users[1].passwd: Password is not a hash"),
        ("passwd: $6$a$b", "Doubt line 2, in users[1].passwd: Password is locked"),
        ("sudo: true", "Fault line 2, in users[1].sudo: Users are not made"),
        ("expiredate: 2030-01-01", "Fault line 2, in users[1].expiredate: Wrong kind of value"),
        (
            "ssh_authorized_keys: [~/.ssh/id.pub]",
            "Fault line 2, in users[1].ssh_authorized_keys[0]: Not a public key",
        ),
    ] {
        assert_eq!(found(config(&format!("users: [default, {{name: a, {settings}}}]"))), expected);
    }
    assert_all(&[
        ("users: [{name: a}]", "Doubt line 2, in users: Default user is not made"),
        (
            "users: [{name: a, ssh_import_id: [a]}]",
            "Remark line 2, in users: Default user is not made",
        ),
        ("users: [default, {shell: /bin/sh}]", "Fault line 2, in users[1]: User has no name"),
        ("users: {name: a}", "Fault line 2, in users: Wrong kind of value"),
        ("ssh_pwauth: maybe", "Fault line 2, in ssh_pwauth: Unknown value"),
        ("ssh_pwauth: 'yes'", "Remark line 2, in ssh_pwauth: Deprecated value"),
        (
            "chpasswd: {users: [{name: a, password: b}]}",
            "Fault line 2, in chpasswd.users[0].password: Password is not a hash",
        ),
    ]);
}

#[test]
fn a_bad_header_is_faulted_even_where_other_programs_read_user_data() {
    for text in [
        "packages: [git]\n",
        "# cloud-config\nhostname: a\n",
        "---\n#cloud-config\nhostname: a\n",
        "\u{feff}#cloud-config\nhostname: a\n",
        "\u{feff}packages: [git]\n",
        "Content-Type: multipart/mixed; boundary=B\n\n--B\n\n#!/bin/sh\n--B--\n",
    ] {
        assert_eq!(
            brief(&check(text.as_bytes(), UNSURE)),
            "Fault line 1: User data is ignored",
            "{text}"
        );
    }
    assert_eq!(brief(&check(b"  #!/bin/sh\n  ls\n", UNSURE)), "Fault line 1: Script cannot be run");
    for text in [
        "{\"ignition\": {\"version\": \"3.0.0\"}}",
        "[settings.kubernetes]\ncluster-name = \"a\"\n",
        "version: v1alpha1\nmachine: {}\n",
        "hostname: a\npassword: b\n",
        "role=web",
    ] {
        assert_eq!(brief(&check(text.as_bytes(), UNSURE)), "", "{text}");
        assert_eq!(found(text), "Fault line 1: User data is ignored");
    }
}

#[test]
fn every_wrapping_is_taken_off() {
    let zipped = gzip(MISSPELT.as_bytes());
    let whole = "Fault line 2, in pakages: Unknown key";
    assert_eq!(found(STANDARD.encode(MISSPELT)), whole);
    assert_eq!(found(&zipped), whole);
    assert_eq!(found(STANDARD.encode(&zipped)), whole);
    assert_eq!(found(&zipped[..zipped.len() - 9]), "Fault: Damaged gzip data");
    assert_eq!(brief(&check_part(b"\npakages: []", "text/cloud-config")), whole);
    assert_eq!(
        found("## template: jinja\n#cloud-config\npakages: [{{ a }}]\n"),
        whole.replace('2', "3")
    );

    let second = "Fault part 2 line 2, in pakages: Unknown key";
    let encoded = "\r\nContent-Transfer-Encoding:";
    for (headers, body) in [
        ("text/cloud-config".to_owned(), "\npakages: []".to_owned()),
        ("text/plain".to_owned(), MISSPELT.to_owned()),
        ("text/x-shellscript".to_owned(), MISSPELT.to_owned()),
        (format!("text/cloud-config{encoded} base64"), STANDARD.encode(MISSPELT)),
        (
            format!("text/cloud-config{encoded} quoted-printable"),
            "\r\npak=\r\nages=3A []".to_owned(),
        ),
        (format!("application/x-gzip{encoded} base64"), STANDARD.encode(&zipped)),
    ] {
        let message = multipart(&[("text/x-shellscript", "#!/bin/sh"), (&headers, &body)]);
        assert_eq!(found(STANDARD.encode(gzip(message.as_bytes()))), second, "{headers}");
    }
    assert_eq!(
        found("#cloud-config-archive\n- '#!/bin/sh'\n- content: \"\\npakages: []\"\n"),
        second
    );
}

#[test]
fn parts_are_judged_together() {
    let part = ("text/cloud-config", "runcmd: [a]");
    assert_eq!(
        found(multipart(&[part, part])),
        "Doubt part 2 line 1, in runcmd: An earlier part is overridden"
    );
    let own = ("text/one", "#!/bin/sh");
    assert_eq!(found(multipart(&[own])), "Doubt part 1: Part is ignored");
    assert_eq!(found(multipart(&[("text/part-handler", "#part-handler"), own])), "");
    assert_eq!(
        found(multipart(&[part]).replace("\"B\"", "C")),
        "Fault: Multipart message has no parts"
    );
}

#[test]
fn merges_that_lose_something() {
    let dropped = "Doubt part 2 line 1, in runcmd: Lists are not joined";
    let overridden = "Doubt part 2 line 1, in runcmd: An earlier part is overridden";
    let ignored = "Fault part 2 line 1: User data is ignored";
    let first = ("text/cloud-config", "runcmd: [a]\nntp: {servers: [a]}");
    for (header, expected) in [
        ("X-Merge-Type: list(append)+dict(no_replace,recurse_list)+str()", ""),
        ("Merge-Type: dict(recurse_array) + List(prepend)", ""),
        ("Merge-Type: dict(replace)", ""),
        ("X-Merge-Type: list(append)+dict()+str()", dropped),
        ("X-Merge-Type: dict(recurse_list)", dropped),
        ("X-Merge-Type: list()+dict(recurse_list)", dropped),
        ("X-Merge-Type: list(append)+dict(replace,recurse_list)", overridden),
        ("x-merge-type: list(append)+dict(recurse_list)", overridden),
        ("X-Merge-Type: list(append)", ignored),
        ("X-Merge-Type: list(append)+dict", ignored),
        ("X-Merge-Type: lists(append)+dict()", ignored),
    ] {
        let second = (&*format!("text/cloud-config\r\n{header}"), "runcmd: [b]");
        assert_eq!(found(multipart(&[first, second])), expected, "{header}");
    }
    let how = |dict: &str| {
        format!("merge_how: [{{name: list, settings: [append]}}, {{name: dict{dict}}}]")
    };
    for (second, expected) in [
        (format!("runcmd: [b]\n{}", how(", settings: [recurse_list]")), ""),
        (format!("ntp: {{pools: [b]}}\n{}", how(", settings: []")), ""),
        (
            format!("ntp: {{servers: [b]}}\n{}", how(", settings: []")),
            &dropped.replace("runcmd", "ntp"),
        ),
        (how(""), ignored),
    ] {
        assert_eq!(
            found(multipart(&[first, ("text/cloud-config", &second)])),
            expected,
            "{second}"
        );
    }
}

#[test]
fn scripts_that_cannot_start() {
    for first_line in ["#!cloud-config", "#!bash", "#!", "#!/usr/bin/env bash -e", "#!/bin/sh\r\r"]
    {
        let text = format!("{first_line}\nls\n");
        assert_eq!(found(&text), "Fault line 1: Script cannot be run", "{text}");
    }
    for text in [
        "#! /bin/sh -e\nls",
        "#!/usr/bin/env -S bash -e\n",
        "#cloud-boothook\r\n#!/bin/sh\r\nls\r\n",
    ] {
        assert_eq!(found(text), "", "{text}");
    }
    assert_eq!(found("#cloud-boothook\n#!/bin/sh\r\nls\r\n"), "Fault line 2: Script cannot be run");
    assert_eq!(found("#!/bin/sh\nls\r\n"), "Doubt line 2: Line ends are mixed");
    assert_eq!(found(b"#!/bin/sh\n# f\xfcr\n"), "Fault line 2: Invalid character encoding");
    assert_eq!(brief(&check(b"#/bin/bash\nls\n", UNSURE)), "Fault line 1: User data is ignored");
    let crlf = b"#!/bin/sh\r\nls\r\n";
    for (encoding, content) in [("b64", crlf.to_vec()), ("gz+b64", gzip(crlf))] {
        let file = format!(
            "path: /a, permissions: '0755', encoding: {encoding}, content: {}",
            STANDARD.encode(content)
        );
        assert_eq!(
            found(config(&format!("write_files: [{{{file}}}]"))),
            "Fault line 2, in write_files[0].content: Script cannot be run"
        );
    }
}

#[test]
fn values_that_cannot_be_loaded_or_come_too_late() {
    assert_all(&[
        ("runcmd: [[test, a, =, b]]", "Fault line 2: Invalid YAML"),
        ("runcmd: [[cat, <<, b]]", "Fault line 2: Invalid YAML"),
        ("x-day: 2025-02-29", "Fault line 2: Invalid YAML"),
        ("x-time: 2025-02-28 24:00:00", "Fault line 2: Invalid YAML"),
        ("x-number: 0x_", "Fault line 2: Invalid YAML"),
        ("x-fine: {=: '=', a: ==, b: !!str =, c: 2024-02-29T23:59:59.5Z}", ""),
        ("datasource_list: [NoCloud]", "Doubt line 2, in datasource_list: Setting is ignored"),
        ("datasource: {Ec2: {}}", "Doubt line 2, in datasource: Setting is ignored"),
    ]);
}

#[test]
fn templates_that_are_dropped() {
    let template = |body: &str| format!("## template: jinja\n#!/bin/sh\n{body}\n");
    for body in [
        "{% if a %}",
        "{% endif %}",
        "{{ v1.region }",
        "echo ${#list[@]}",
        "docker ps --format '{{.Names}}'",
        "{{ v1.region | b64encode }}",
        "{{ ds.meta_data.local-hostname }}",
    ] {
        assert_eq!(found(template(body)), "Fault line 3: Invalid Jinja", "{body}");
    }
    for body in [
        "{% raw %}${#list[@]} {{.Id}}{% endraw %} | b64encode",
        "{% set all = [] %}{% do all.append(v1.region | upper) %}{{ all | join('\\d') }}",
        "{%- for a, b in ds.items() if a is not none -%}{{ v1.count - b }}{% else %}{% endfor %}",
        "{% if a: %}{% endif %}",
        "{% for a in 1, 2 %}{% endfor %}",
        &format!("{{{{ {}1 }}}}", "1 + ".repeat(10_000)),
    ] {
        assert_eq!(found(template(body)), "", "{body}");
    }
    let body = "#cloud-config\nhostname: n-{{ v1.region }}";
    for (content_type, header, expected) in [
        ("text/jinja2", "##template:jinja\n", ""),
        ("text/jinja2", "", "Fault part 1 line 1: User data is ignored"),
        ("text/plain", "\n## template: jinja\n", "Fault part 1 line 1: User data is ignored"),
        ("text/plain", "## template: jinja2\n", "Fault part 1 line 1: User data is ignored"),
        (
            "text/plain",
            "## template: jinja\n# A note\n",
            "Fault part 1 line 2: User data is ignored",
        ),
        (
            "text/cloud-config",
            "## template: jinja\n",
            "Fault part 1 line 1: Template is not filled in",
        ),
    ] {
        assert_eq!(
            found(multipart(&[(content_type, &format!("{header}{body}"))])),
            expected,
            "{header}"
        );
    }
}

#[test]
fn only_base64_carries_more_than_ascii_through_mime() {
    let (script, lost) = ("#!/bin/sh\n# für\n", "Fault part 1 line 2: Part is ignored");
    let base64 = |content_type: &str, bytes: &[u8]| {
        let headers = format!("{content_type}\r\nContent-Transfer-Encoding: base64");
        found(multipart(&[(&headers, &STANDARD.encode(bytes))]))
    };
    assert_eq!(found(script), "");
    assert_eq!(base64("text/x-shellscript", script.as_bytes()), "");
    assert_eq!(base64("application/x-gzip", &gzip(script.as_bytes())), lost);
    assert_eq!(found(multipart(&[("text/x-shellscript; charset=utf-8", script)])), lost);
    assert_eq!(found(format!("{script}echo MIME-Version: 1.0")), lost.replace(" part 1", ""));
    assert_eq!(brief(&check_part(script.as_bytes(), "text/plain")), lost.replace(" part 1", ""));
    let config = |body| found(multipart(&[("text/cloud-config", body)]));
    assert_eq!(config("# 5 €\nfinal_message: \"5 €\""), "");
    assert_eq!(config("final_message: 5 €"), "Doubt part 1 line 1: Character is garbled");
}

#[test]
fn nova_counts_the_size_in_base64() {
    let script = |size: usize| format!("#!/{}", "x".repeat(size - 3));
    assert_eq!(found(script(49_149)), "");
    assert_eq!(found(STANDARD.encode(script(49_149))), "");
    assert_eq!(found(script(49_150)), "Fault: User data is too large");
    assert_eq!(found(gzip(script(100_000).as_bytes())), "");
    assert_eq!(check(script(100_000).as_bytes(), UNSURE), []);
}

#[test]
fn bombs_are_refused() {
    assert_eq!(
        brief(&check(&gzip(&vec![b'#'; MAX_SIZE + 1]), UNSURE)),
        "Fault: User data is too large"
    );
    let level =
        |n| format!("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary={n}\n\n--{n}\n");
    assert!(
        found((0..500).map(level).collect::<String>())
            .ends_with("part 1: Parts are nested too deeply")
    );
    let level = |n: usize| format!("x-{}: &a{0} [{}]\n", n + 1, format!("*a{n}, ").repeat(9));
    let bomb = config(&format!("x-0: &a0 [a]\n{}", (0..20).map(level).collect::<String>()));
    assert!(found(bomb).ends_with("Invalid YAML"));
}

#[test]
fn no_finding_holds_a_secret() {
    for body in [
        "users: [{name: a, passwd: S3CRET}]",
        "users: [{name: a, S3CRET: b}]",
        "runcmd:\n- curl -H Token: S3CRET\n- echo S3CRET: a",
        "runcmd: [[a, {S3CRET: S3CRET}]]",
        "password: \"S3CRET",
        "password: *S3CRET",
        "password: !S3CRET a",
        "ssh_pwauth: S3CRET",
        "S3CRET: a\nS3CRET: b",
        "apt: {sources: {S3CRET: 1}}",
        "write_files: [{path: /a, encoding: S3CRET, permissions: S3CRET, content: {S3CRET: a}}]",
    ] {
        let findings = check(config(body).as_bytes(), STRICT);
        assert!(findings.iter().any(|finding| finding.weight == Weight::Fault), "{body}");
        assert!(!format!("{findings:?}").contains("S3CRET"), "{findings:?}");
    }
}
