use super::{parsed, shape};
use crate::{Body, Content, Diagnostics, Schema, Sources};

const SCHEMA: Schema = Schema {
    required: &["a"],
    optional: &["b"],
    blocks: &[("item", &["name"]), ("dynamic", &["kind"])],
};

fn listing(content: &Content) -> String {
    let attributes = content
        .attributes
        .iter()
        .map(|attribute| format!("{}={}", attribute.name, shape(&attribute.expr)));
    let blocks = content.blocks.iter().map(|block| format!("{}:{}", block.kind, block.labels[0]));
    attributes.chain(blocks).collect::<Vec<_>>().join(" ")
}

fn read(body: &Body) -> (String, Vec<String>) {
    let mut diagnostics = Diagnostics::new();
    let content = body.content(&SCHEMA, &mut diagnostics);
    (listing(&content), diagnostics.iter().map(|diagnostic| diagnostic.summary.clone()).collect())
}

#[test]
fn both_syntaxes_read_alike() {
    let native = parsed("a.tf", "a = \"x${y}\"\nitem one {}\nitem \"two\" { c = 1 }\nitem two {}");
    let json = parsed(
        "a.tf.json",
        r#"[{"//": 1, "a": "x${y}"}, {"item": {"one": {}, "two": [{"c": 1}, {}]}}]"#,
    );
    assert_eq!(read(&native), (r#"a=(join "x" y) item:one item:two item:two"#.to_owned(), vec![]));
    assert_eq!(read(&json), read(&native));
}

#[test]
fn what_the_schema_does_not_name_is_refused() {
    let (_, errors) = read(&parsed("a.tf", "c = 1\nb {}\nitem {}\nitem a b {}"));
    let expected = [
        "Unsupported argument",
        "Unsupported block type",
        "Missing name for item",
        "Extraneous label for item",
        "Missing required argument",
    ];
    assert_eq!(errors, expected);
    let (_, errors) = read(&parsed("a.json", r#"{"a": 1, "a": 2, "c": 3, "item": {}}"#));
    assert_eq!(
        errors,
        ["Duplicate argument", "Extraneous JSON object property", "Missing block label"]
    );
}

#[test]
fn a_remainder_holds_only_what_was_not_read() {
    for body in [
        parsed("a.tf", "a = 1\nc = 2\nitem x {}"),
        parsed("a.json", r#"{"a": 1, "c": 2, "item": {"x": {}}}"#),
    ] {
        let mut diagnostics = Diagnostics::new();
        let (_, rest) = body.partial_content(&SCHEMA, &mut diagnostics);
        let attributes = rest.just_attributes(&mut diagnostics);
        assert_eq!(listing(&Content { attributes, blocks: vec![] }), "c=2");
        assert!(diagnostics.is_empty());
    }
}

#[test]
fn an_override_replaces_arguments_and_whole_kinds_of_block() {
    let base = parsed("a.tf", "a = 1\nb = 2\nitem x {}\ndynamic item {}\ndynamic other {}");
    let merged = base.overridden_by(&parsed("b.json", r#"{"b": 3, "item": {"y": {}}}"#));
    assert_eq!(read(&merged), ("a=1 b=3 dynamic:other item:y".to_owned(), vec![]));
    assert_eq!(read(&base.joined_with(&parsed("b.tf", "b = 3"))).1, ["Duplicate argument"]);
}

#[test]
fn json_strings_are_read_as_the_reader_wishes() {
    let items = parsed(
        "a.json",
        r#"{"a": ["${x} \ud83d\ude00", -1.5e3], "b": "a.b[0]", "c": "list(string)", "d": "${"}"#,
    )
    .items();
    let expr = |name| items.expr(name).unwrap();
    assert_eq!(shape(expr("a")), r#"(tuple (join x " 😀") -1.5e3)"#);
    assert_eq!(shape(&expr("a").as_literal()), r#"(tuple "${x} 😀" -1.5e3)"#);
    assert_eq!(expr("b").as_traversal().unwrap().to_string(), "a.b[0]");
    assert_eq!(shape(&expr("c").as_native().unwrap()), "(list string)");
    assert_eq!(shape(&expr("d").as_literal()), r#""${""#);
}

#[test]
fn the_enclosing_block_is_found_from_the_source() {
    let sources = Sources::new();
    let context = |name, text: &str| {
        let source = sources.get(sources.add(name, text)).unwrap();
        source.block_context(text.find('7').unwrap() as u32).map(str::to_owned)
    };
    assert_eq!(
        context("a.tf", "locals {}\nresource a \"b\" {\n c {\n d = 7\n}\n}").unwrap(),
        r#"resource "a" "b""#
    );
    assert_eq!(context("a.tf", "locals {}\na = 7"), None);
    assert_eq!(
        context("a.tf.json", r#"{"resource": {"a": {"b": {"c": 7}}}}"#).unwrap(),
        "resource.a.b"
    );
}
