use orogen_value::Value;
use orogen_value::limits::{MAX_DEPTH, MAX_STRING_BYTES};

use crate::fixture::{Fixture, with_stack};

fn refusal(fixture: &Fixture, text: &str) -> String {
    fixture.evaluate(&format!("try({text}, 0)")).unwrap_err()[0].summary.clone()
}

#[test]
fn endless_templates_are_refused() {
    with_stack(|| {
        let call = "templatestring(t, { t = t })";
        let calling = |template: String| {
            let mut fixture = Fixture::new();
            fixture.set("var.t", template.into());
            refusal(&fixture, "templatestring(var.t, { t = var.t })")
        };
        assert_eq!(calling(format!("${{{call}}}${{{call}}}")), "Template recursion too deep");
        for (open, close) in
            [("[", "]"), ("try(", ")"), ("[for x in [1] : ", "]"), ("[0][", "]"), ("upper(", ")")]
        {
            let nested = format!("${{{}{call}{}}}", open.repeat(100), close.repeat(100));
            assert_eq!(calling(nested), "Expression nested too deeply", "{open}");
        }
    });
}

#[test]
fn values_cannot_grow_without_bound() {
    let mut fixture = Fixture::new();
    fixture.set("var.deep", (0..MAX_DEPTH).fold(Value::NULL, |inner, _| Value::tuple([inner])));
    fixture.set("var.long", "a".repeat(MAX_STRING_BYTES / 999).into());
    assert_eq!(refusal(&fixture, "[var.deep]"), "Value too large");
    assert_eq!(
        refusal(&fixture, "[for a in range(1000) : [for b in range(1000) : range(1000)]]"),
        "Value too large"
    );
    assert_eq!(
        refusal(&fixture, "\"%{ for i in range(1000) }${var.long}%{ endfor }\""),
        "String too long"
    );
    assert!(fixture.evaluate("1e999999999").is_err());
    assert!(fixture.evaluate("1e99999 * 1e99999").is_err());
}

#[test]
fn long_chains_do_not_recurse() {
    assert_eq!(
        Fixture::new().evaluate(&format!("0{}", " + 1".repeat(50_000))).unwrap(),
        50_000.into()
    );
    assert!(
        Fixture::new()
            .evaluate(&format!("local.unknown{}", ".a".repeat(50_000)))
            .unwrap()
            .is_unknown()
    );
}
