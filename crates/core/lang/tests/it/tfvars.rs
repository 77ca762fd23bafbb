use orogen_lang::tfvars::call;

use crate::fixture::Fixture;

const TEXT: &str = r#"a   = 1
bbb = "x\ny$${z} %%{ $ é\u0001"
c   = [1, "a", []]
dd = {
  long = {
    q = null
  }
  x     = 1
  "y z" = {}
  zz    = 2
}
ffff = [{
  a  = 1
  bb = 2
}]
g = true
"#;

#[test]
fn text_in_the_references_layout_survives_a_round_trip() {
    let value = call("decode_tfvars", &TEXT.into()).unwrap();
    assert_eq!(value.get("bbb").unwrap().as_str(), Some("x\ny${z} %{ $ é\u{1}"));
    assert_eq!(call("encode_tfvars", &value).unwrap().as_str(), Some(TEXT));
}

#[test]
fn expressions_have_no_final_newline() {
    let value = Fixture::new().evaluate("{ a = -1.5, b = [{}] }").unwrap();
    assert_eq!(call("encode_expr", &value).unwrap().as_str(), Some("{\n  a = -1.5\n  b = [{}]\n}"));
}

#[test]
fn what_is_no_tfvars_file_is_refused() {
    assert!(call("decode_tfvars", &"a = b".into()).is_err());
    assert!(call("decode_tfvars", &"a {}".into()).is_err());
    for text in ["[1]", "{ \"a b\" = 1 }"] {
        assert!(call("encode_tfvars", &Fixture::new().evaluate(text).unwrap()).is_err());
    }
}
