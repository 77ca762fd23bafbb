use crate::{Diagnostics, Sources, parse_file};

/// The line and the whole message of each error.
fn errors(name: &str, bytes: &[u8]) -> Vec<(u32, String)> {
    let (sources, mut diagnostics) = (Sources::new(), Diagnostics::new());
    parse_file(&sources, name, bytes, &mut diagnostics);
    let line = |span: crate::Span| sources.get(span.file).unwrap().position(span.start).line;
    diagnostics
        .iter()
        .map(|diagnostic| (line(diagnostic.span.unwrap()), diagnostic.to_string()))
        .collect()
}

#[test]
fn errors_are_on_the_lines_where_the_reference_puts_them() {
    let cases: &[(&str, &[u32])] = &[
        ("locals {\n  a = \"two\nlines\"\n}\n", &[2]),
        ("locals {\n  a = \"open\n}\n", &[2, 3]),
        ("locals {\n  a = [\n    1\n    2\n  ]\n}\n", &[4]),
        ("locals {\n  a = true\n    ? 1\n    : 2\n}\n", &[3]),
        ("locals {\n  a = <<E\nnever\n}\n", &[5]),
        ("a {}\n\nb {\n  c = 1\n", &[3]),
        ("a = 1\nb = \"\\d\"\na = 2\nc = 1.2.3\n", &[2, 3, 4]),
        ("a: 1\nb: 2\n", &[1, 2]),
        ("a = 1;\nb = 2;\n", &[1]),
    ];
    for (text, expected) in cases {
        let mut lines: Vec<u32> =
            errors("a.tf", text.as_bytes()).into_iter().map(|(line, _)| line).collect();
        lines.sort_unstable();
        lines.dedup();
        assert_eq!(lines, *expected, "{text}");
    }
}

#[test]
fn messages_name_the_cause() {
    let utf16: Vec<u8> = "\u{feff}a = 1\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: &[(&str, &[u8], &str)] = &[
        ("a.tf", b"# first\rlocals {}\r", "LF or CRLF"),
        ("a.tf", b"# first\rlocals {}\r\n", "LF or CRLF"),
        ("a.tf", b"```hcl\nlocals {}\n```\n", "Markdown"),
        ("a.tf.json", b"\n", "empty"),
        ("a.tfvars", &utf16[2..], "UTF-16"),
        ("a.tf.json", b"{\0}\0", "UTF-16"),
        ("a.tf", b"a = \"\xd6\xd0\xce\xc4\"\n", "GBK or Big5"),
        ("a.tf", b"a = \"caf\xe9\"\n", "Windows-1252"),
        ("a.tf", "a = “x”\n".as_bytes(), "typographic quote"),
        ("a.tf", "a = [1，2]\n".as_bytes(), "Type , in its place"),
        ("a.tf", "\u{a0}a = 1\n".as_bytes(), "no-break space"),
        ("a.tf.json", "{“a”: 1}".as_bytes(), "typographic quote"),
        ("a.tfvars", b"region: north\n", "region = \"value\""),
        ("a.tfvars", b"{\"a\": 1}", "looks like JSON"),
        ("a.tf.json", b"{\"a\": 1,}", "no comma after the last"),
    ];
    for (name, bytes, cause) in cases {
        let found = errors(name, bytes);
        assert!(found[0].1.contains(cause), "{found:?}");
    }
}

#[test]
fn comments_may_be_in_any_encoding() {
    assert_eq!(errors("a.tf", b"# \xd6\xd0\xce\xc4\na = 1 /* \xe9 */\n"), []);
    assert_eq!(errors("a.tf", b"# \xe9\na = \"\xef\xbf\xbd\"\n"), []);
    for bytes in [&b"# \xe9\na = \"\xe9\"\n"[..], b"a = <<E\n# \xe9\nE\n"] {
        assert_eq!(errors("a.tf", bytes)[0].0, 2);
    }
}

#[test]
fn deep_blocks_and_deep_json_are_refused() {
    for (name, text) in [("a.tf", "a {\n".repeat(9_000)), ("a.json", "[".repeat(9_000))] {
        let found = errors(name, text.as_bytes());
        assert!(found.len() == 1 && found[0].1.starts_with("Nesting"), "{found:?}");
    }
}
