use proptest::prelude::*;

use super::*;

/// The tree in the notation of Python.
fn show(node: &Node) -> String {
    let scalar = |scalar: &Scalar| match &scalar.meaning {
        Meaning::Null => "None".to_owned(),
        Meaning::Bool(value) => value.to_string(),
        Meaning::Int(value) => value.to_string(),
        Meaning::Float(value) => format!("{value:?}"),
        Meaning::Timestamp => format!("date({})", scalar.text),
        Meaning::String => format!("{:?}", scalar.text).replace('"', "'"),
        Meaning::Binary(bytes) => format!("{bytes:?}"),
    };
    match &node.value {
        Value::Scalar(value) => scalar(value),
        Value::Sequence(items) => {
            format!("[{}]", items.iter().map(show).collect::<Vec<_>>().join(", "))
        }
        Value::Mapping(mapping) => {
            let entry = |entry: &Entry| format!("{}: {}", scalar(&entry.key), show(&entry.value));
            format!("{{{}}}", mapping.entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
    }
}

fn read_as(dialect: Dialect, bytes: &[u8]) -> String {
    let sources = Sources::new();
    match parse_file(&sources, "a.yaml", bytes, dialect) {
        Ok(node) => show(&node),
        Err(error) => format!("{}: {}", sources.describe(error.span.unwrap()), error.detail),
    }
}

fn read(text: &str) -> String {
    read_as(Dialect::LibYaml, text.as_bytes())
}

#[test]
fn scalars_mean_what_they_do_in_yaml_1_1() {
    for (text, expected) in [
        (
            "[0644, 644, 0o644, 089, 0, -0_7, 0x1F, 0b11, 1_000, +1]",
            "[420, 644, '0o644', '089', 0, -7, 31, 3, 1000, 1]",
        ),
        ("[22:22, 80:80, 1:2:3, 0:30, -1:00, 1:30.5]", "[1342, '80:80', 3723, '0:30', -60, 90.5]"),
        (
            "[1e3, 1.0e3, 1.0e+3, 1., .5, -.5, 1.2.3, ., 3.10]",
            "['1e3', '1.0e3', 1000.0, 1.0, 0.5, '-.5', '1.2.3', '.', 3.1]",
        ),
        ("[-.inf, .NaN, -.nan, inf]", "[-inf, NaN, '-.nan', 'inf']"),
        (
            "[yes, Off, y, n, tRUE, ~, Null, 'no']",
            "[true, false, 'y', 'n', 'tRUE', None, None, 'no']",
        ),
        (
            "[2016-10-14, 2016-1-4, 2016-1-4 1:02:03.4 -5, 2016-10-14T01:02:03Z]",
            "[date(2016-10-14), '2016-1-4', date(2016-1-4 1:02:03.4 -5), date(2016-10-14T01:02:03Z)]",
        ),
        (
            "[!!str 1, !!int '010', !!float 1, !!bool YeS, !!binary aGk=]",
            "['1', 8, 1.0, true, [104, 105]]",
        ),
        (
            "123456789012345678901234567890123456789012",
            "123456789012345678901234567890123456789012",
        ),
        ("a: |\n  12\nb: >\n  x\n  y", r"{'a': '12\n', 'b': 'x y'}"),
        ("# nothing\n", "None"),
    ] {
        assert_eq!(read(text), expected);
    }
}

#[test]
fn own_keys_beat_merged_ones_and_only_repeats_are_duplicates() {
    let text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]\n  w: 4\n  w: 5\n  '<<': 6\n";
    let sources = Sources::new();
    let root = parse_file(&sources, "a.yaml", text.as_bytes(), Dialect::PyYaml).unwrap();
    let merged = root.get("c").unwrap();
    assert_eq!(show(merged), "{'y': 1, 'z': 2, 'x': 3, 'w': 5, '<<': 6}");
    let [duplicate] = &merged.as_mapping().unwrap().duplicates[..] else { panic!("one duplicate") };
    assert_eq!(sources.describe(duplicate.lost.key_span), "a.yaml line 6");
    assert_eq!(sources.describe(duplicate.again), "a.yaml line 7");
}

#[test]
fn spans_are_in_the_original_text() {
    let text = "\u{feff}名: 'x'#c\r\nb: [-, {c: 1}]\r\nd:\r\ne:\r\n  - f\r\n\r\n# end\r\n";
    let sources = Sources::new();
    let root = parse_file(&sources, "a.yaml", text.as_bytes(), Dialect::LibYaml).unwrap();
    let written = |key| sources.snippet(root.get(key).unwrap().span).unwrap();
    assert_eq!(["名", "b", "d", "e"].map(written), ["'x'", "[-, {c: 1}]", "d", "- f"]);
}

#[test]
fn slips_are_named_at_their_line() {
    for (text, line, cure) in [
        ("a:\n  type X\n  b: 1\n", 2, "no colon"),
        ("a:\n  b: 1\n  properties\n    c: 2\n", 3, "no colon"),
        ("a: 1\nb\nc: 2\n", 2, "no colon"),
        ("a: 1\nb", 2, "no colon"),
        ("resources\n  # note\n  b: 1\n", 1, "no colon"),
        ("a:\n  b:1\n  c: 2\n", 2, "space must follow the colon"),
        ("a:\n- b\n-c\nd: 1\n", 3, "follow the dash"),
        ("a: b: c\n", 1, "whole value in quotes"),
        ("a: 1\n  b: 2\n", 2, "indented under"),
        ("a:\n    b: 1\n  c: 2\n", 3, "line up"),
        ("a:\n\tb: 1\n", 2, "tab"),
        ("a: 1\nb: 'x\nc: 2\n", 2, "never closed"),
        ("a: 'x' y\n", 1, "More text follows"),
        ("a: [ -f x ] && y\n", 1, "quotes"),
        ("a: \"\\d\"\n", 1, "backslash"),
        ("a: [1, 2\n", 1, "not closed"),
        ("a: @x\n", 1, "cannot start"),
        ("a: *.txt\n", 1, "no &anchor"),
        ("a: {{ b }}\n", 1, "key must be a scalar"),
        ("a: !Ref b\n", 1, "tag"),
        ("a: &a [*a]\n", 1, "part of"),
        ("a: 1\n---\nb: 2\n", 2, "second document"),
        ("a: 1\nb: \u{1b}\n", 2, "control character"),
        ("<<: 1\n", 1, "merge key"),
    ] {
        let error = read(text);
        assert!(
            error.starts_with(&format!("a.yaml line {line}: ")) && error.contains(cure),
            "{text:?}: {error}"
        );
    }
    assert_eq!(read_as(Dialect::LibYaml, b"\xff\xfea\0:\0"), read_as(Dialect::LibYaml, b"a:"));
    assert!(read_as(Dialect::LibYaml, b"a: !!binary /w==").contains("not UTF-8"));
}

#[test]
fn pyyaml_alone_is_stricter() {
    for text in ["a: b\t\n", "a: b\tc\n", "a: [http://x?y]\n", "a: &x 1\nb: &x 2\n"] {
        assert!(read(text).starts_with('{'), "{text:?}");
        assert!(read_as(Dialect::PyYaml, text.as_bytes()).starts_with("a.yaml line"), "{text:?}");
    }
    let text = b"# a\tb\na: 'b\tc' #\t\nd: |\n  \te\n  \t\nf: |\n  g\t\n";
    assert_eq!(read_as(Dialect::PyYaml, text), r"{'a': 'b\tc', 'd': '\te\n\t\n', 'f': 'g\t\n'}");
}

#[test]
fn size_and_depth_are_bounded() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    let bomb = "a0: &a0 x\n".to_owned() + &(1..30).map(level).collect::<String>();
    assert!(read(&bomb).starts_with("a.yaml line 8: With this alias"), "{}", read(&bomb));
    let link = |n: usize| format!("a{n}: &a{n} [*a{}]\n", n - 1);
    let chain = "a0: &a0 x\n".to_owned() + &(1..200).map(link).collect::<String>();
    for text in [chain, "[".repeat(100_000), "- ".repeat(101) + "x"] {
        assert!(read(&text).contains("too deeply"));
    }
}

proptest! {
    #[test]
    fn no_text_panics(text in r#"([-a1.:,?#&*!|>'"\\\[\]{}<\t\r\n é\u{85}\u{feff}]|: |\n  |- ){0,40}"#) {
        for dialect in [Dialect::LibYaml, Dialect::PyYaml] {
            read_as(dialect, text.as_bytes());
        }
    }
}
