use std::sync::Arc;

use orogen_lang::CompiledBlock;
use orogen_syntax::{Diagnostics, parse_file};
use orogen_value::schema::{Attribute, Block, NestedBlock, Nesting};
use orogen_value::{Path, Type, Value};

use crate::fixture::Fixture;

fn schema() -> Arc<Block> {
    let port = || Block::of_attributes([("port", Attribute::required(Type::Number))]);
    let rule = Block::new(
        [("name", Attribute::optional(Type::String))],
        [("to", NestedBlock::new(Nesting::List, port()))],
    );
    let route = Type::object([("from", Type::String), ("to", Type::String)]);
    Arc::new(Block::new(
        [
            ("name", Attribute::optional(Type::String)),
            ("route", Attribute::optional(Type::set(route))),
            ("zones", Attribute::optional(Type::list(Type::String))),
        ],
        [
            ("rule", NestedBlock { max_items: 3, ..NestedBlock::new(Nesting::List, rule) }),
            ("open", NestedBlock::new(Nesting::Set, port())),
            ("named", NestedBlock::new(Nesting::Map, port())),
            ("health", NestedBlock::new(Nesting::Single, port())),
        ],
    ))
}

fn compile(
    fixture: &Fixture,
    file: &str,
    text: &str,
    schema: &Arc<Block>,
) -> Result<CompiledBlock, Diagnostics> {
    let mut errors = Diagnostics::new();
    let body = parse_file(&fixture.sources, file, text.as_bytes(), &mut errors);
    assert!(errors.is_empty(), "{errors}");
    let (block, errors) = CompiledBlock::compile(&body, schema);
    errors.into_result(block)
}

fn run(file: &str, text: &str, schema: &Arc<Block>) -> Result<Value, Vec<String>> {
    let fixture = Fixture::new();
    let value =
        compile(&fixture, file, text, schema).and_then(|block| block.evaluate(&fixture.context()));
    let value = value.map_err(|errors| fixture.places(&errors))?;
    assert!(value.ty().conforms_to(schema.implied_type()), "{:?}", value.ty());
    Ok(value)
}

fn part(text: &str, name: &str) -> String {
    format!("{:?}", run("main.tf", text, &schema()).unwrap().get(name).unwrap())
}

fn errors(text: &str) -> Vec<String> {
    run("main.tf", text, &schema()).unwrap_err()
}

fn dynamic(kind: &str, settings: &str, content: &str) -> String {
    format!("dynamic \"{kind}\" {{\n{settings}\ncontent {{\n{content}\n}}\n}}\n")
}

#[test]
fn an_empty_body_gives_the_empty_value() {
    assert_eq!(run("main.tf", "", &schema()), Ok(schema().empty_value()));
}

#[test]
fn arguments_are_converted_and_keep_their_marks() {
    assert_eq!(part("zones = [1, var.secret]", "zones"), r#"list["1", (sensitive value)]"#);
    assert_eq!(
        errors("\nname = []\nzones = [][0]"),
        ["2: Incorrect attribute value type", "3: Invalid index"]
    );
}

#[test]
fn blocks_are_collected_by_their_nesting() {
    let text = "open { port = 2 }\nopen { port = 1 }\nopen { port = 2 }\nnamed \"a\" { port = 3 }\nhealth { port = 4 }";
    assert_eq!(part(text, "open"), r#"set[{"port": 1}, {"port": 2}]"#);
    assert_eq!(part(text, "named"), r#"map{"a": {"port": 3}}"#);
    assert_eq!(part(text, "health"), r#"{"port": 4}"#);
}

#[test]
fn what_the_schema_does_not_allow_is_reported_where_it_is() {
    assert_eq!(
        errors("nmae = 1\nrule = 2\nhealth {\n}"),
        ["1: Unsupported argument", "2: Unsupported argument", "3: Missing required argument"]
    );
    assert_eq!(errors("rule {}\nrule {}\nrule {}\nrule {}"), ["4: Too many rule blocks"]);
    assert_eq!(errors("health { port = 1 }\nhealth { port = 2 }"), ["2: Too many health blocks"]);
    assert_eq!(
        errors("named \"a\" { port = 1 }\nnamed \"a\" { port = 2 }"),
        ["2: Duplicate named block"]
    );
    assert_eq!(errors(&dynamic("rules", "for_each = []", "")), ["1: Unsupported block type"]);
    assert_eq!(errors("dynamic \"rule\" { for_each = [] }"), ["1: Invalid dynamic block content"]);
    assert_eq!(
        errors(&dynamic("rule", "for_each = null", "")),
        ["2: Invalid dynamic for_each value"]
    );
}

#[test]
fn a_minimum_counts_generated_blocks_and_waits_for_unknown_ones() {
    let part = NestedBlock { min_items: 1, ..NestedBlock::new(Nesting::List, Block::default()) };
    let schema = Arc::new(Block::new::<&str, _>([], [("part", part)]));
    let with = |collection: &str| {
        run("main.tf", &dynamic("part", &format!("for_each = {collection}"), ""), &schema)
    };
    assert_eq!(with("[]").unwrap_err(), ["1: Insufficient part blocks"]);
    assert_eq!(run("main.tf", "", &schema).unwrap_err(), ["1: Insufficient part blocks"]);
    assert!(with("local.unknown").unwrap().get("part").unwrap().is_unknown());
}

#[test]
fn dynamic_blocks_nest_and_keep_their_place() {
    let inner = dynamic("to", "for_each = [1]\niterator = n", "port = rule.key * 10 + n.value");
    let text =
        dynamic("rule", "for_each = [\"a\", \"b\"]", &format!("name = upper(rule.value)\n{inner}"))
            + "rule {}";
    assert_eq!(
        part(&text, "rule"),
        r#"list[{"name": "A", "to": list[{"port": 1}]}, {"name": "B", "to": list[{"port": 11}]}, {"name": null(string), "to": list[]}]"#
    );
    let labelled =
        dynamic("named", "for_each = { a = 1 }\nlabels = [named.key]", "port = named.value");
    assert_eq!(part(&labelled, "named"), r#"map{"a": {"port": 1}}"#);
}

#[test]
fn an_unknown_for_each_makes_the_collection_unknown() {
    let unknown = |kind| dynamic(kind, "for_each = local.unknown", "port = 1");
    assert_eq!(
        part(&(unknown("open") + "open { port = 2 }"), "open"),
        "unknown(set(object({port = number})))"
    );
    assert_eq!(part(&unknown("health"), "health"), r#"{"port": unknown(number)}"#);
}

#[test]
fn a_sensitive_for_each_marks_the_arguments() {
    let text = dynamic("rule", "for_each = sensitive([1])", "name = \"plain\"");
    assert_eq!(part(&text, "rule"), r#"list[{"name": (sensitive value), "to": list[]}]"#);
}

#[test]
fn an_attribute_of_objects_may_be_written_as_blocks() {
    assert_eq!(part("route { to = 1 }", "route"), r#"set[{"from": null(string), "to": "1"}]"#);
    assert_eq!(part("route = []", "route"), "set[]");
    assert!(part(&dynamic("route", "for_each = []", ""), "route").starts_with("null("));
    assert_eq!(errors("route = []\nroute {}"), ["2: Unsupported block type"]);
}

#[test]
fn json_bodies_read_the_same() {
    let json = r#"{"name": "${var.zones[0]}", "health": {"port": 1}, "route": [{"from": "a", "to": "b"}],
        "dynamic": {"open": {"for_each": "${var.ports}", "iterator": "p", "content": {"port": "${p.value}"}}}}"#;
    let native =
        "name = var.zones[0]\nhealth { port = 1 }\nroute = [{ from = \"a\", to = \"b\" }]\n"
            .to_owned()
            + &dynamic("open", "for_each = var.ports", "port = open.value");
    assert_eq!(
        run("main.tf.json", json, &schema()).unwrap(),
        run("main.tf", &native, &schema()).unwrap()
    );
}

#[test]
fn nested_types_fill_in_optional_attributes() {
    let inner = Block::of_attributes([
        ("a", Attribute::required(Type::String)),
        ("b", Attribute::optional(Type::Bool)),
    ]);
    let schema =
        Arc::new(Block::of_attributes([("items", Attribute::nested(Nesting::List, inner))]));
    let value = run("main.tf", "items = [{ a = 1 }]", &schema).unwrap();
    assert_eq!(format!("{value:?}"), r#"{"items": list[{"a": "1", "b": null(bool)}]}"#);
    assert_eq!(
        run("main.tf", "items = [{}]", &schema).unwrap_err(),
        ["1: Incorrect attribute value type"]
    );
}

#[test]
fn references_leave_out_iterators() {
    let text = "name = provider::p::f(var.a)\n".to_owned()
        + &dynamic("rule", "for_each = rule.outer", "name = \"${rule.key}${local.b}\"");
    let block = compile(&Fixture::new(), "main.tf", &text, &schema()).unwrap();
    let references: Vec<String> = block.references().iter().map(ToString::to_string).collect();
    assert_eq!(references, ["var.a", "rule.outer", "local.b"]);
    assert_eq!(block.provider_functions()[0].to_string(), "provider::p::f");
}

#[test]
fn paths_lead_to_what_is_written() {
    let fixture = Fixture::new();
    let block =
        compile(&fixture, "main.tf", "zones = [1, 2]\nrule {}\nrule { name = \"x\" }", &schema())
            .unwrap();
    let shown = |path: Path| fixture.sources.snippet(block.span_of(&path).unwrap()).unwrap();
    assert_eq!(shown(Path::new().attr("zones")), "[1, 2]");
    assert_eq!(shown(Path::new().attr("zones").key(1)), "2");
    assert_eq!(shown(Path::new().attr("rule").key(1).attr("name")), "\"x\"");
    assert_eq!(shown(Path::new().attr("rule").key(0).attr("name")), "{");
}
