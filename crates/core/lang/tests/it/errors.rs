use orogen_lang::constant;

use crate::fixture::Fixture;

fn places(text: &str) -> Vec<String> {
    let fixture = Fixture::new();
    fixture.places(&fixture.evaluate(text).unwrap_err())
}

fn all_text(text: &str) -> String {
    format!("{:?}", Fixture::new().evaluate(text).unwrap_err())
}

#[test]
fn each_error_is_at_the_part_that_causes_it() {
    assert_eq!(
        places("[\n[][0],\n{}.a,\n1 +\n[]]"),
        ["2: Invalid index", "3: Unsupported attribute", "5: Invalid operand"]
    );
    assert_eq!(places("join(\n\",\",\n1)"), ["3: Invalid function argument"]);
    assert_eq!(places("upper(\n)"), ["2: Not enough function arguments"]);
    assert_eq!(places("upper(\n1,\n2)"), ["3: Too many function arguments"]);
    assert_eq!(places("true ?\n[] :\n1"), ["2: Inconsistent conditional result types"]);
    assert_eq!(places("{ for x in [1, 1] :\nx => x }"), ["2: Duplicate object key"]);
}

#[test]
fn errors_carry_the_values_involved() {
    let errors = Fixture::new().evaluate("[for i in [7] : var.zones[i]]").unwrap_err();
    let values: Vec<String> =
        errors[0].values.iter().map(|(name, what)| format!("{name} {what}")).collect();
    assert_eq!(values, ["i is 7", "var.zones is a list of string with 3 elements"]);
}

#[test]
fn misspellings_get_the_nearest_name() {
    for (text, name) in [
        ("lenght([])", "length"),
        ("var.tags.tean", "team"),
        ("var.pools.web[\"lables\"]", "labels"),
        ("templatestring(\"$${nmae}\", { name = 1 })", "name"),
    ] {
        assert!(all_text(text).contains(&format!("Did you mean \\\"{name}\\\"?")), "{text}");
    }
}

#[test]
fn no_error_shows_a_secret() {
    for text in [
        "var.tags[var.secret]",
        "var.secret + 1",
        "tonumber(var.secret)",
        "{ (var.secret) = 1 }.hunter3",
        "{ for x in [1, 2] : var.secret => x }",
        "{ for x in sensitive([nonsensitive(var.secret), nonsensitive(var.secret)]) : x => 1 }",
        "[for x in split(\",\", var.secret) : tonumber(x)]",
        "[for x in split(\",\", var.secret) : var.tags[x]]",
        "[for x in split(\",\", var.secret) : file(x)]",
        "[for x in split(\",\", var.secret) : try(x.a, var.tags[x])]",
        "[for x in split(\",\", var.secret) : true ? { (x) = [], a = 1 } : {}]",
        "[for x in split(\",\", var.secret) : convert({ (x) = [] }, map(string))]",
        "sensitive([{ (nonsensitive(var.secret)) = 1 }])[*].hunter3",
        "templatestring(\"$${${var.secret}}\", {})",
        "templatestring(\"$${{}[x]}\", { x = var.secret })",
        "templatefile(var.secret, {})",
    ] {
        assert!(!all_text(text).contains("hunter2"), "{text}: {}", all_text(text));
    }
}

#[test]
fn a_loop_that_always_fails_reports_a_few_errors() {
    assert_eq!(places("[for i in range(1000) : [][i]]").len(), 20);
    assert_eq!(places("[for i in range(1000) : [][i]] == [] && false ? 1 : (1 + null)").len(), 1);
}

#[test]
fn constants_use_no_variables_and_no_functions() {
    let fixture = Fixture::new();
    let value =
        |text| constant(&fixture.parse(text).unwrap()).map_err(|errors| fixture.places(&errors));
    assert_eq!(value("[for x in [1] : x + 1][0]"), Ok(2.into()));
    assert_eq!(value("var.zones").unwrap_err(), ["1: Variables not allowed"]);
    for call in ["upper(1)", "convert(1, string)"] {
        assert_eq!(value(call).unwrap_err(), ["1: Function calls not allowed"]);
    }
}
